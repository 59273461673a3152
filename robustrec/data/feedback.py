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


class Feedback(Protocol):
    name: ClassVar[FeedbackName]
    keeps_log: ClassVar[bool]  # whether the single events still matter once they are merged

    @property
    def scale(self) -> Scale:
        """The ratings that the system allows."""

    def aggregate(self, events: Events, order: Indices, first: Flags) -> tuple[Floats, Floats | None]:
        """One value and time for each pair of a user and an item.

        `order` sorts the events by pair, and `first` marks where each pair begins in that order.
        """

    def relevant(self, values: Floats) -> Flags:
        """Marks the values that show that the user wanted the item."""

    def action(self, goal: Goal) -> float:
        """The value that a fake account gives its target."""

    def legalise(self, actions: Events) -> Events:
        """What the system would record, if accounts tried to do this."""


@dataclass(frozen=True)
class Explicit:
    """Ratings. Of a repeated pair the latest rating counts and, if tied or undated, the lowest."""

    name: ClassVar[FeedbackName] = "ratings"
    keeps_log: ClassVar[bool] = False

    scale: Scale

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

    def action(self, goal: Goal) -> float:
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
    def scale(self) -> NoReturn:
        raise InputError("This data holds events such as clicks or purchases, and so has no rating scale.")

    def aggregate(self, events: Events, order: Indices, first: Flags) -> tuple[Floats, Floats | None]:
        values, starts = events.values[order], np.flatnonzero(first)
        if events.kinds is not None:
            values = (
                values * np.array([weight for _, weight in self.weights], np.float32)[events.kinds[order]]
            )
        times = None if events.times is None else np.fmin.reduceat(events.times[order], starts)
        return np.add.reduceat(values, starts, dtype=np.float64).astype(np.float32), times

    def relevant(self, values: Floats) -> Flags:
        return np.ones(np.shape(values), bool)

    def action(self, goal: Goal) -> float:
        return 1.0

    def legalise(self, actions: Events) -> Events:
        """Whole counts of the kind that weighs most, since an attacker would choose that one."""
        actions = replace(actions, values=np.maximum(np.round(actions.values), 1).astype(np.float32))
        if not self.weights:
            return actions
        names, weights = zip(*self.weights, strict=True)
        return replace(actions, kinds=np.full(len(actions), np.argmax(weights), np.int8), kind_names=names)
