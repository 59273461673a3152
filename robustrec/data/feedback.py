"""What the numbers in the data mean: ratings on a scale, or counts of events.

Code that should work on both asks the data's `Feedback`. Code that reads the scale requires "ratings".
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal, NoReturn, Protocol

import numpy as np

from robustrec.core.errors import InputError
from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.data.events import Events
from robustrec.data.scale import Scale

Goal = Literal["push", "nuke"]
FeedbackName = Literal["ratings", "events"]
NO_SCALE = "This data holds events such as clicks or purchases, and so has no rating scale."
_KEEN = 0.95  # a fake repeats its target until this share of the genuine pairs weigh no more
_MOST_VALUES = 100_000  # enough to find that level


class Feedback(Protocol):
    """What the values of `Ratings` mean. It is `Explicit` or `Implicit`."""

    name: ClassVar[FeedbackName]
    keeps_log: ClassVar[bool]  # whether the single events still matter once they are merged

    @property
    def scale(self) -> Scale:
        """The ratings that the system allows."""

    @property
    def star(self) -> float:
        """How far a value moves when an opinion moves by one star of five. Events carry no opinion."""

    def weighted(self, events: Events) -> Floats:
        """What each event is worth by itself."""

    def aggregate(self, events: Events, order: Indices, first: Flags) -> tuple[Floats, Floats | None]:
        """One value and time for each pair of a user and an item.

        `order` sorts the events by pair, and `first` marks where each pair begins in that order.
        """

    def relevant(self, values: Floats) -> Flags:
        """Marks the values that show that the user wanted the item."""

    def action(self, goal: Goal, genuine: Floats) -> float:
        """The value that lifts an item most, or least, of those that the `genuine` values make credible."""

    def legalise(self, actions: Events) -> Events:
        """What the system would record, if accounts tried to do this."""


@dataclass(frozen=True)
class Explicit:
    """Ratings. Of a repeated pair the latest rating counts and, if tied or undated, the lowest."""

    name: ClassVar[FeedbackName] = "ratings"
    keeps_log: ClassVar[bool] = False

    scale: Scale

    @property
    def star(self) -> float:
        return self.scale.star

    def weighted(self, events: Events) -> Floats:
        return events.values

    def aggregate(self, events: Events, order: Indices, first: Flags) -> tuple[Floats, Floats | None]:
        if not first.all():
            repeated = np.flatnonzero(~first | np.r_[~first[1:], False])
            rows, order = order[repeated], order.copy()
            age = np.zeros(len(rows)) if events.times is None else -events.times[rows]
            order[repeated] = rows[np.lexsort((events.values[rows], age, np.cumsum(first[repeated])))]
            order = order[first]
        return events.values[order], None if events.times is None else events.times[order]

    def relevant(self, values: Floats) -> Flags:
        return values >= self.scale.liked

    def action(self, goal: Goal, genuine: Floats) -> float:
        return self.scale.high if goal == "push" else self.scale.low

    def legalise(self, actions: Events) -> Events:
        return replace(actions, values=self.scale.snap(actions.values))


@dataclass(frozen=True)
class Implicit:
    """Clicks, views or purchases. A pair's value is its weighted count, and its time that of its first."""

    name: ClassVar[FeedbackName] = "events"
    keeps_log: ClassVar[bool] = True

    weights: tuple[tuple[str, float], ...] = ()  # each kind of event in `Events.kind_names`, and its weight

    @property
    def star(self) -> float:
        return 0.0

    @property
    def scale(self) -> NoReturn:
        raise InputError(NO_SCALE)

    def weighted(self, events: Events) -> Floats:
        return events.values if events.kinds is None else events.values * self._weights[events.kinds]

    def aggregate(self, events: Events, order: Indices, first: Flags) -> tuple[Floats, Floats | None]:
        values, starts = self.weighted(events)[order], np.flatnonzero(first)
        times = None if events.times is None else np.fmin.reduceat(events.times[order], starts)
        return np.add.reduceat(values, starts, dtype=np.float64).astype(np.float32), times

    def relevant(self, values: Floats) -> Flags:
        return np.ones(np.shape(values), bool)

    def action(self, goal: Goal, genuine: Floats) -> float:
        if goal == "nuke":
            return float(self._weights.min())
        keen = np.quantile(genuine[:: len(genuine) // _MOST_VALUES + 1], _KEEN, method="lower")
        return float(max(keen, self._weights.max()))

    def legalise(self, actions: Events) -> Events:
        """Each weighted count becomes a whole count of the heaviest kind that fits into it."""
        weights, ascending = self._weights, np.argsort(self._weights, kind="stable")
        kinds = ascending[(np.searchsorted(weights[ascending], actions.values, "right") - 1).clip(0)]
        counts = np.maximum(np.round(actions.values / weights[kinds]), 1).astype(np.float32)
        if not self.weights:
            return replace(actions, values=counts)
        names = tuple(name for name, _ in self.weights)
        return replace(actions, values=counts, kinds=kinds.astype(np.int8), kind_names=names)

    @property
    def _weights(self) -> Floats:
        return np.array([weight for _, weight in self.weights] or [1], np.float32)
