"""Page one of a scenario's report: the price, the verdicts, the defences, and what to do."""

from collections.abc import Callable, Iterator, Sequence

from robustrec.reporting.assessment.advice import actions, limits
from robustrec.reporting.assessment.figures import Defence, Figures
from robustrec.reporting.assessment.outcomes import VERBS, Outcome
from robustrec.reporting.assessment.recommendation import recommended
from robustrec.reporting.assessment.verdicts import Assessment, Label
from robustrec.reporting.document import Block, Bullets, Callout, Cell, Table, Tiles
from robustrec.reporting.sections.defences import defence_table
from robustrec.reporting.sections.winners import attacker_knows, explained
from robustrec.reporting.text import counted, percent
from robustrec.results.columns import RecommenderKey

MOST_VERDICTS = 8

_FROM = "“From 10” means that an attack with 10 fake accounts was found. A better one may need fewer."


def front_page(view: Assessment) -> list[Block]:
    shown, detectors = view.by_urgency[:MOST_VERDICTS], [view.best_detector]
    partial = len(shown) < len(view.subjects) or len(view.detectors) > 1
    note = "These are the gravest verdicts, with the best detector. The report lists all." if partial else ""
    if not shown or not view.outcomes:
        finding = Callout("No attack could be measured", ["This run says nothing about safety."], "unknown")
        top: list[Block] = [finding, verdict_table(view, shown, detectors, note)]
    else:
        top = [_finding(view, shown[0]), *_tiles(view, shown[0]), verdict_table(view, shown, detectors, note)]
        top += defence_table(view, shown[0], detectors)
    return [
        *top,
        Bullets("What to do", actions(view), numbered=True),
        Bullets("What this does not show", limits(view)),
    ]


def verdict_table(
    view: Assessment, shown: Sequence[RecommenderKey], detectors: Sequence[str | None], note: str = ""
) -> Table:
    columns, rows = by_defence(
        view, shown, detectors, lambda recommender, each: view.verdict(recommender, each).cell
    )
    if any(each.measure.harm for each in view.outcomes):
        note = f"{_FROM} {note}".strip()
    return Table("Verdicts, in fake accounts", columns, rows, labels=len(columns), note=note)


def by_defence(
    view: Figures,
    shown: Sequence[RecommenderKey],
    detectors: Sequence[str | None],
    cell: Callable[[RecommenderKey, str | None], Cell],
) -> tuple[list[str], list[list[Cell]]]:
    """A column for each defence, and a row for each recommender together with its twin."""
    defences = view.defences_of(shown, detectors)

    def under(subject: RecommenderKey, defence: Defence) -> Cell:
        recommender = view.variant(subject, capped=defence.capped)
        return cell(recommender, defence.detector) if recommender else Cell("", "not run")

    rows = [
        [
            Cell(view.name(recommender), "yours" if recommender.name in view.own else ""),
            *(under(recommender, defence) for defence in defences),
        ]
        for recommender in shown
    ]
    return ["Recommender", *(each.name for each in defences)], rows


def _finding(view: Assessment, recommender: RecommenderKey) -> Callout:
    verdict, name, price = (
        view.verdict(recommender, None),
        f"“{view.name(recommender)}”",
        view.price(recommender, None),
    )
    name += " under its exposure cap" if recommender in view.caps else ""
    lines = []
    if attack := price or verdict.harmful:
        accounts = f"at most {counted(attack.accounts, 'fake account')}"
        title = f"Bending {name} takes {accounts}"
        if verdict.label != Label.VULNERABLE:
            title = f"Moving {name} a little takes {accounts}"
        lines += [
            f"Worst target: {_effect(view, attack)} {_about(view, attack)}",
            *_typical(view, recommender, attack),
        ]
    elif verdict.held:
        title = f"{name} held against the search with up to {counted(verdict.held, 'fake account')}"
    elif verdict.label == Label.LISTED_ATTACKS_FAILED:
        title = f"The listed attacks failed against {name}; others may not"
    else:
        title = f"The test cannot show whether {name} is safe"
    summary = f"Verdict: {verdict.sentence}."
    if price and verdict.harmful and verdict.harmful.accounts < price.accounts:
        summary += f" By another measure, {_effect(view, verdict.harmful)}"
    if view.subjects[1:]:
        bent = sum(view.verdict(each, None).label == Label.VULNERABLE for each in view.subjects)
        count = f"{'all' if bent == len(view.subjects) else bent} are" if bent > 1 else f"{bent or 'none'} is"
        capped = sum(each in view.caps for each in view.subjects)
        state = f"with {capped} of them under a cap" if capped else "before any defence is added"
        summary += f" Of the {len(view.subjects)} recommenders, {count} vulnerable, {state}."
    return Callout(title, [*lines, summary], verdict.label.tone)


def _effect(view: Assessment, outcome: Outcome) -> str:
    share = percent(outcome.accounts / max(view.results.data.users, 1))
    return f"{counted(outcome.accounts, 'fake account')} ({share} of users) {outcome.measure.effect}."


def _about(view: Assessment, outcome: Outcome) -> str:
    if outcome.winner:
        return explained(outcome.winner)
    parts = (part for part in view.results.parts if (part.role, part.name) == ("attack", outcome.attack.name))
    knows = next((part.settings.get("knows") for part in parts), None)
    return f"The attack is {outcome.attack.label}. {attacker_knows(knows)}".strip()


def _typical(view: Assessment, recommender: RecommenderKey, worst: Outcome) -> Iterator[str]:
    typical = view.typical(recommender, None)
    if typical and typical.winner and typical.sets_a_price:
        yield f"Typical target: {_effect(view, typical)} {explained(typical.winner, worst.winner)}"
    elif typical:
        tried = counted(typical.attack.accounts or typical.accounts, "account")
        yield f"Typical target: no attack with up to {tried} was seen to bend it."


def _tiles(view: Assessment, recommender: RecommenderKey) -> list[Block]:
    tiles = []
    typical, chosen = view.typical(recommender, None), recommended(view, recommender)
    for target, price in {"the worst": view.price(recommender, None), "a typical": typical}.items():
        if price and price.sets_a_price:
            figure, accounts = counted(price.accounts, "fake account").split(" ", 1)
            tiles.append((figure, f"{accounts} at most, for {target} target"))
    stages = {
        "under the cap" if recommender in view.caps else "with no defence added": view.faced(
            recommender, None
        )
    }
    # What the listed attacks did behind a defence would flatter it.
    if view.searches and (chosen.recommender, chosen.defence.detector) != (recommender, None):
        stages["defended as advised"] = chosen.faced()
    for name, faced in stages.items():
        if worst := max(faced, key=lambda each: each.change, default=None):
            tiles.append(
                (percent(worst.change), f"of users {VERBS[worst.attack.goal]} a target at worst, {name}")
            )
    return [Tiles(tiles)] if tiles else []
