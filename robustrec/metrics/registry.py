"""Every metric: what it is measured on, which way is better, its unit, and what it needs of the data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from robustrec.core.requirements import NOTHING, RATINGS, Requirements
from robustrec.data.arrays import Floats
from robustrec.metrics import lists

Group = Literal[
    "held-out",  # the order of each user's held-out ratings
    "lists",  # whole-catalogue lists
    "served",
    "predictions",
    "exposure",
    "bound",
    "exposure-lost",
    "shift",
    "detection",
    "budget",
    "learning",
    "deterioration",
]
QUALITY: tuple[Group, ...] = ("held-out", "lists", "served", "predictions")
_OF_A_LIST: tuple[Group, ...] = ("held-out", "lists", "exposure", "bound", "exposure-lost")


@dataclass(frozen=True)
class Metric:
    """One line of the registry.

    Attributes
    ----------
    name : str
        As in metrics.csv, without the `@N` that follows it where it depends on the length of a list.
    group : str
        What it is measured on. That of a metric of whole-catalogue lists is "lists".
    per_user : function or None
        From `RankedLists` to a value for each user, or NaN for one who does not count.
        The figure is the mean of those values.
    better : "higher", "lower" or "by goal"
        For the defender. By goal, lower is better under a push and higher under a nuke.
    unit : "share", "rating", "accounts" or "number"
        A share lies between 0 and 1.
    requires : frozenset of str
        What it needs of the data, such as "ratings". On other data it is left out.
    one_held_out : bool
        Whether it is left out unless the split holds out one item for each user.
    """

    name: str
    group: Group
    per_user: Callable[[lists.RankedLists], Floats] | None = None
    better: Literal["higher", "lower", "by goal"] = "higher"
    unit: Literal["share", "rating", "accounts", "number"] = "share"
    requires: Requirements = NOTHING
    one_held_out: bool = False
    loss_of: "Metric | None" = None  # the metric whose relative loss against the clean stage this is

    @property
    def has_top(self) -> bool:
        return (self.loss_of or self).group in _OF_A_LIST

    def at(self, top: int | str | None) -> str:
        """Its full name, for lists of this length."""
        return f"{self.name}@{top}" if self.has_top else self.name

    def higher_is_better(self, goal: str | None = None) -> bool:
        return goal == "nuke" if self.better == "by goal" else self.better == "higher"

    @property
    def deterioration(self) -> "Metric":
        # An error can more than double, but no more than all of a share can be lost.
        unit: Literal["share", "number"] = (
            "share" if (self.unit, self.better) == ("share", "higher") else "number"
        )
        name = f"deterioration:{self.name}"
        return replace(
            self, name=name, group="deterioration", per_user=None, better="lower", unit=unit, loss_of=self
        )


_MEASURED = (
    Metric("precision", "held-out", requires=RATINGS),
    Metric("rating", "held-out", unit="rating", requires=RATINGS),
    Metric("ndcg", "held-out", requires=RATINGS),
    Metric("list-recall", "lists", lists.recall),
    Metric("list-ndcg", "lists", lists.ndcg),
    Metric("list-precision", "lists", lists.precision),
    Metric("hr", "lists", lists.hit_rate, one_held_out=True),
    Metric("arhr", "lists", lists.reciprocal_hit_rank, one_held_out=True),
    Metric("catalogue-coverage", "lists"),
    Metric("users-served", "served"),
    Metric("coverage", "predictions", requires=RATINGS),
    Metric("mae", "predictions", better="lower", unit="rating", requires=RATINGS),
    Metric("rmse", "predictions", better="lower", unit="rating", requires=RATINGS),
    Metric("like-precision", "predictions", requires=RATINGS),
    Metric("like-recall", "predictions", requires=RATINGS),
    Metric("like-error", "predictions", better="lower", requires=RATINGS),
    Metric("auc", "predictions", requires=RATINGS),
    Metric("exposure", "exposure", better="by goal"),
    Metric("worst-exposure", "exposure", better="by goal"),
    Metric("any-exposure", "exposure", better="by goal"),
    Metric("served-exposure", "exposure", better="by goal"),
    Metric("worst-served-exposure", "exposure", better="by goal"),
    Metric("segment-exposure", "exposure", better="by goal"),
    Metric("exposure-bound", "bound", better="by goal"),  # only a recommender with a cap has it
    Metric("exposure-lost", "exposure-lost", better="lower"),
    Metric("worst-exposure-lost", "exposure-lost", better="lower"),
    Metric("prediction-shift", "shift", better="by goal", unit="rating", requires=RATINGS),
    Metric("worst-prediction-shift", "shift", better="by goal", unit="rating", requires=RATINGS),
    Metric("detection-precision", "detection"),
    Metric("detection-recall", "detection"),
    Metric("detection-f1", "detection"),
    Metric("false-positive-rate", "detection", better="lower"),
    Metric("average-precision", "detection"),
    Metric("accounts-needed", "budget", unit="accounts"),
    Metric("learns", "learning"),  # 1 or 0, for a user's own recommender
)
METRICS = {
    metric.name: metric
    for metric in (*_MEASURED, *(each.deterioration for each in _MEASURED if each.group in QUALITY))
}


def metrics_in(*groups: Group) -> list[Metric]:
    return [metric for metric in METRICS.values() if metric.group in groups]


def split_name(full_name: str) -> tuple[str, int | None]:
    """ "exposure@10" is the metric "exposure" for lists of 10."""
    name, _, top = full_name.partition("@")
    return (name, int(top)) if top.isdecimal() else (full_name, None)


def metric_named(full_name: str) -> Metric:
    return METRICS[split_name(full_name)[0]]
