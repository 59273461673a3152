"""What an attack engine is given and what it proposes."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.random import Generator

from robustrec.catalogue.settings import Settings
from robustrec.data.arrays import Floats, Indices
from robustrec.data.ratings import Ratings
from robustrec.data.scale import Scale

Goal = Literal["push", "nuke"]


@dataclass(frozen=True, kw_only=True)
class Profiles:
    """Fake accounts' ratings in any order, before they are made legal, named and dated."""

    count: int
    accounts: Indices
    items: Indices
    values: Floats
    segment: Indices = field(default_factory=lambda: np.zeros(0, np.int64))  # items whose fans are aimed at

    @property
    def lengths(self) -> Indices:
        return np.bincount(self.accounts, minlength=self.count)

    def extended(self, accounts: Any, items: Any, values: Any) -> Self:
        return replace(
            self,
            accounts=np.concatenate([self.accounts, accounts]),
            items=np.concatenate([self.items, items]),
            values=np.concatenate([self.values, values]),
        )


@dataclass(frozen=True, kw_only=True)
class Campaign:
    targets: Indices
    goal: Goal
    accounts: int
    fillers: int | None = None  # None leaves the length to the attack

    def extreme(self, scale: Scale) -> float:
        return scale.high if self.goal == "push" else scale.low

    def deal_targets(self, known: Ratings) -> Profiles:
        """Profiles of targets alone. Many are dealt round, so that they fill at most a quarter of one."""
        each = min(len(self.targets), max(1, median_length(known) // 4))
        turns = np.arange(self.accounts * each)
        return Profiles(
            count=self.accounts,
            accounts=turns // each,
            items=self.targets[turns % len(self.targets)],
            values=np.full(len(turns), self.extreme(known.scale), np.float64),
        )


def median_length(ratings: Ratings) -> int:
    return int(np.median(ratings.user_counts[ratings.user_counts > 0]))


class Engine(Settings):
    """An engine only proposes; `Attack` holds it to the rules."""

    @abstractmethod
    def forge(self, known: Ratings, campaign: Campaign, rng: Generator) -> Profiles: ...
