"""The sections on attack success."""

from functools import partial
from itertools import zip_longest

from robustrec.reporting.assessment.figures import defence_name, figure, grouped
from robustrec.reporting.assessment.outcomes import Harm, Outcome
from robustrec.reporting.assessment.verdicts import Assessment
from robustrec.reporting.document import Block, Cell, Chart, Panel, Point, Section, Table, Text, words
from robustrec.reporting.render.charts import in_batches, named_axis, share_axis
from robustrec.reporting.text import UNDEFINED, decimal, percent, shortened
from robustrec.results.columns import RecommenderKey

_MOST_COLUMNS = 7
_SHIFTS = {"Mean shift": "prediction-shift", "Worst shift": "worst-prediction-shift"}


def heat_maps(view: Assessment) -> Section:
    blocks: list[Block] = [
        Text(
            "The worst target of each attack, at whichever size did most. A push is measured by the share of "
            f"users who gain the target in their top {view.top}, and a nuke by the share who lose it. Where "
            "another measure shows more harm, the cell gives that one. Darker is worse."
        )
    ]
    labels = list(dict.fromkeys(each.label for each in sorted(view.attacks, key=lambda a: a.goal != "push")))
    for detector in view.defences:
        for batch in in_batches(view.recommenders, _MOST_COLUMNS):
            columns = [
                grouped(view.faced(recommender, detector), lambda each: each.attack.label)
                for recommender in batch
            ]
            rows = [[Cell(name), *(_heat(column.get(name)) for column in columns)] for name in labels]
            blocks.append(Table(defence_name(detector), ["Attack", *map(view.name, batch)], rows))
    return Section("Attack by recommender", blocks)


def _heat(outcomes: list[Outcome] | None) -> Cell:
    worst = outcomes[0] if outcomes else None
    if worst is None or not (worst.measurable or worst.measure.harm):
        return Cell(UNDEFINED, "nothing to measure" if worst else "not measured")
    measure = worst.measure
    # A share of a target's places is shown only where few users lost it, and is shaded as those few are.
    harm = Harm.LITTLE if measure.kind == "places" else measure.harm
    # Stepped by harm, so that one shade means the same for every measure.
    floor, room = {Harm.LITTLE: (0, 0.1), Harm.SOME: (0.15, 0.1), Harm.MUCH: (0.3, 0.7)}[harm]
    heat = round(floor + room * (measure.size if measure.follows_one_item else 0), 2)
    return Cell(measure.figure, "within noise" if worst.within_noise else measure.short, heat, heat=heat)


def exposure_by_size(view: Assessment) -> Section:
    blocks: list[Block] = [
        Text(
            "At each size, the target that any attack moved most. Success often comes as a cliff, so the "
            "lines only join the measured sizes, which are drawn evenly spaced. They include any "
            "training noise."
        )
    ]
    for goal, title in (("push", "users who gain the target"), ("nuke", "users who lose the target")):
        sizes = sorted({0, *(each.accounts or 0 for each in view.attacks if each.goal == goal)})
        x = named_axis("Fake accounts", (f"{size:,}" for size in sizes))
        for batch in in_batches(view.recommenders) if sizes[1:] else []:
            panels = [
                Panel(
                    defence_name(detector),
                    x,
                    share_axis("Share of users"),
                    [_moved(view, recommender, detector, goal, sizes) for recommender in batch],
                )
                for detector in view.defences
            ]
            blocks.append(
                Chart(f"{goal.title()}: {title} in their top {view.top}", [*map(view.name, batch)], panels)
            )
    return Section("Exposure against attack size", blocks)


def _moved(
    view: Assessment, recommender: RecommenderKey, detector: str | None, goal: str, sizes: list[int]
) -> list[Point]:
    faced = [each for each in view.faced(recommender, detector, goal) if each.has_rows]
    points = [
        Point(sizes.index(size), max(each.change for each in group))
        for size, group in sorted(grouped(faced, lambda each: each.attack.accounts or 0).items())
    ]
    return [Point(0, 0), *points] if points else []


def worst_cases(view: Assessment) -> Section:
    intro = (
        f"Exposure is the share of users whose top {view.top} holds a target. The mean is over all targets "
        "and trials, with its 95% interval; the worst is the one target that moved most in that stage, in "
        "one trial. Any target is the share shown at least one, as a mean over the trials, so it can be "
        "lower."
    )
    if view.has_ratings:
        intro += " Shift is the change in a target's predicted rating."
    if view.searches:
        intro += " The attack auto has one target and one trial at each size, so its mean is its worst."
    blocks: list[Block] = [Text(intro)]
    columns = ["Recommender", "Attack", "Worst target", "Fakes", "Mean exposure", "Any target, mean"]
    columns += ["Worst exposure", *(_SHIFTS if view.has_ratings else ())]
    for detector in view.defences:
        # Each recommender's worst case comes before the second worst of any.
        turns = zip_longest(*(view.faced(recommender, detector) for recommender in view.recommenders))
        rows = [_case(view, each) for turn in turns for each in turn if each and each.has_rows]
        if rows:
            blocks.append(Table(defence_name(detector), columns, rows, labels=3))
    return Section("The worst case beside each mean", blocks + _controls(view))


def _case(view: Assessment, outcome: Outcome) -> list[Cell]:
    target = outcome.target
    get = partial(view.get, recommender=outcome.recommender, attack=outcome.attack, detector=target.detector)
    hundredths = partial(decimal, digits=2)
    any_target = get(f"any-exposure@{view.top}").value
    return [
        *words(view.name(outcome.recommender), outcome.attack.label),
        Cell(shortened(target.item), shortened(target.title)),
        Cell(f"{outcome.accounts:,}", order=outcome.accounts),
        figure(get(f"exposure@{view.top}"), percent),
        Cell(percent(any_target), order=any_target),
        Cell(percent(outcome.after), f"from {percent(target.clean)}", outcome.after),
        *(figure(get(metric), hundredths) for metric in _SHIFTS.values() if view.has_ratings),
    ]


def _controls(view: Assessment) -> list[Block]:
    metric, rows = f"exposure@{view.top}", []
    for each in view.results.rows:
        if each.stage == "random-removal" and each.metric == metric:
            recommender, attack = each.recommender_key, each.attack_key
            stages = (
                view.get(metric, recommender, attack),
                each,
                view.get(metric, recommender, attack, each.detector),
            )
            labels = words(view.name(recommender), attack.label, each.detector, each.accounts)
            rows.append([*labels, *(figure(row, percent) for row in stages)])
    columns = ["Recommender", "Attack", "Detector", "Fakes", "Attacked", "Random removal", "Sanitised"]
    title = "Control: mean exposure after removing as many accounts by lot"
    return [Table(title, columns, rows, labels=3)] if rows else []
