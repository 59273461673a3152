"""The sections on quality: clean, compared, and under attack."""

from collections.abc import Sequence
from functools import partial

from robustrec.metrics.registry import metric_named, metrics_in, split_name
from robustrec.reporting.assessment.figures import NO_ATTACK, Figures, defence_name, figure
from robustrec.reporting.document import Block, Cell, Chart, Panel, Point, Section, Table, Text, words
from robustrec.reporting.render.charts import fitted_axis, in_batches, named_axis, share_axis
from robustrec.reporting.text import decimal, listed, percent
from robustrec.results.schema import Row

_MOST_CHARTS, _MOST_ATTACKS, _MOST_PAIRS = 8, 16, 28
_ALIKE = 0.95
_HELD_OUT = [each.name for each in metrics_in("held-out")]
# Lists are judged by these. The paper's metrics only order held-out items, so a random scorer does well.
_WHOLE_CATALOGUE = ("list-recall", "list-ndcg", "list-precision")


def _defined(view: Figures, metrics: Sequence[str]) -> list[str]:
    return [
        each
        for each in metrics
        if any(view.get(each, recommender).value is not None for recommender in view.recommenders)
    ]


def _loss_of(metric: str) -> str:
    return metric_named(metric).deterioration.at(split_name(metric)[1])


def _at_the_top(view: Figures, families: Sequence[str]) -> list[str]:
    return _defined(view, [f"{name}@{view.top}" for name in families])


def quality_table(view: Figures, title: str, metrics: Sequence[str]) -> list[Block]:
    known = _defined(view, metrics)
    rows = [
        [Cell(view.name(recommender)), *(figure(view.get(each, recommender)) for each in known)]
        for recommender in view.recommenders
    ]
    return (
        [Table(title, ["Recommender", *known], rows, note=_on_ranked_metrics(view, known))] if known else []
    )


def _on_ranked_metrics(view: Figures, metrics: Sequence[str]) -> str:
    ranked = [each for each in metrics if metric_named(each).group == "held-out"]
    if not ranked:
        return ""
    note = (
        f"Compare lists on list-recall and list-ndcg. The metrics {listed(ranked)} only order each user's "
        "held-out items, so even a random scorer does well on them."
    )
    users = {view.get(ranked[0], recommender).n for recommender in view.recommenders} - {0}
    if users and min(users) < _ALIKE * max(users):
        note += f" They rest on {min(users):,} to {max(users):,} users: those who were recommended one."
    return note


def main_quality(view: Figures) -> list[Block]:
    metrics = [*_at_the_top(view, ["list-recall", "list-ndcg", "hr", *_HELD_OUT]), "rmse", "coverage"]
    return quality_table(view, "Quality on clean data, with 95% intervals", metrics)


def comparisons(view: Figures, metrics: Sequence[str] = (), most: int | None = None) -> list[Block]:
    rows = []
    for each in view.results.comparisons:
        first, second = each.first.recommender_key, each.second.recommender_key
        # A twin is compared with its own recommender only, which gives the cost of the cap.
        wanted = view.twins.get(second) == first or (first in view.subjects and second in view.subjects)
        if wanted and each.value is not None and each.metric in (metrics or [each.metric]):
            spelt = figure(
                Row.model_construct(value=each.value, low=each.low, high=each.high),
                partial(decimal, digits=4),
            )
            clear = each.low is not None and each.high is not None and (each.low > 0 or each.high < 0)
            p_value = (
                "" if each.anova_p is None else "<0.001" if each.anova_p < 0.001 else decimal(each.anova_p)
            )
            rows.append(
                [
                    *words(view.name(first), view.name(second), each.metric),
                    spelt,
                    Cell("yes" if clear else "no"),
                    Cell(p_value, order=each.anova_p),
                ]
            )
    columns = ["First", "Second", "Metric", "First less second", "Interval excludes 0", "ANOVA p"]
    if not any(row[-1].text for row in rows):
        columns, rows = columns[:-1], [row[:-1] for row in rows]
    note = (
        f"The first {most} of {len(rows)} pairs; results.json holds all."
        if len(rows[:most]) < len(rows)
        else ""
    )
    return [Table("Differences, paired by user", columns, rows[:most], labels=3, note=note)] if rows else []


def main_comparisons(view: Figures, most: int) -> list[Block]:
    return comparisons(view, [f"list-recall@{view.top}"], most)


def clean_quality(view: Figures, *, in_full: bool) -> Section:
    blocks: list[Block] = [Text("With no attack and no defence. Good figures here say nothing about safety.")]
    if not in_full:
        blocks += [*main_quality(view), *main_comparisons(view, _MOST_PAIRS)]
        blocks += comparisons(view, [f"precision@{view.top}"], _MOST_PAIRS)
        return Section("Quality on clean data", blocks)
    for top in view.tops:
        blocks += quality_table(view, f"The top {top}", [each.at(top) for each in metrics_in("lists")])
        held_out = [each.at(top) for each in metrics_in("held-out")]
        blocks += quality_table(view, f"The top {top} of each user's held-out items", held_out)
    blocks += quality_table(
        view,
        "Predicted ratings" if view.has_ratings else "Users with a list",
        ["mae", "rmse", "coverage", "users-served"],
    )
    blocks += quality_table(view, "Liked or not", ["like-precision", "like-recall", "like-error", "auc"])
    for curves in in_batches(view.results.curves):
        series = [spread(each.true_positive_rates) for each in curves]
        panel = Panel(
            "", share_axis("False-positive rate"), share_axis("True-positive rate"), series, "curves"
        )
        blocks.append(
            Chart(
                "ROC: telling liked from not liked",
                [view.name(c.recommender_key) for c in curves],
                [panel],
            )
        )
    ranked = [f"{name}@{top}" for top in view.tops for name in ("list-recall", "list-ndcg", *_HELD_OUT)]
    return Section("Quality in full", blocks + comparisons(view, [*ranked, f"hr@{view.top}", "rmse", "auc"]))


def spread(heights: Sequence[float]) -> list[Point]:
    """At even steps from 0 to 1."""
    return [Point(step / max(len(heights) - 1, 1), height) for step, height in enumerate(heights)]


def deterioration(view: Figures) -> Section:
    intro = (
        "The relative loss of quality against clean data, with 95% intervals paired by user; to the right is "
        "worse. Charts show each attack at its largest size. Quality can stay level while a target is pushed "
        "into most lists, so small losses here are no sign of safety."
    )
    metrics, defences = _at_the_top(view, _WHOLE_CATALOGUE), view.defences[:4]
    by_size = sorted(view.attacks, key=lambda each: (each.goal != "push", each.accounts or 0))
    largest = list({each.label: each for each in by_size}.values())[:_MOST_ATTACKS]
    y = named_axis("", (each.label for each in largest))
    charted = sorted(view.subjects, key=lambda recommender: recommender.name not in view.own)[:_MOST_CHARTS]

    blocks: list[Block] = [Text(intro)]
    for recommender in charted:
        panels = []
        for metric in metrics:
            rows = [
                [view.get(_loss_of(metric), recommender, a, detector) for a in largest]
                for detector in defences
            ]
            series = [
                [
                    Point(row.value, place, row.low, row.high)
                    for place, row in enumerate(each)
                    if row.value is not None
                ]
                for each in rows
            ]
            ends = [end for points in series for each in points for end in (each.x, each.low, each.high)]
            if ends:
                x = fitted_axis("Loss", ends, lambda tick: f"{tick * 100:.3g}%", steps=3)
                panels.append(Panel(metric, x, y, series, "intervals"))
        if panels:
            legend = [defence_name(each) if each else "Attacked" for each in defences]
            blocks.append(Chart(view.name(recommender), legend, panels, across=3))
    blocks += _losses(view, "Every loss in the lists, the largest first", [*metrics, "users-served"])
    blocks += _losses(view, "Every loss in the order of held-out items", _at_the_top(view, _HELD_OUT))
    return Section("Loss of quality", blocks)


def _losses(view: Figures, title: str, metrics: list[str]) -> list[Block]:
    rows = []
    for recommender in view.recommenders:
        for attack in [NO_ATTACK, *view.attacks]:
            for detector in view.defences:
                losses = [view.get(_loss_of(each), recommender, attack, detector) for each in metrics]
                if any(each.value is not None for each in losses):
                    labels = words(
                        view.name(recommender), attack.label if attack.name else "none", detector or "none"
                    )
                    fakes = Cell(f"{attack.accounts or 0:,}", order=attack.accounts or 0)
                    rows.append([*labels, fakes, *(figure(each, percent) for each in losses)])
    rows.sort(key=lambda row: -(row[4].order or 0))
    columns = ["Recommender", "Attack", "Detector", "Fakes", *metrics]
    return [Table(title, columns, rows, labels=3)] if rows else []
