"""The exposure cap: an item is shown to at most `allowance + cap x supporters` users. See docs/cap.md."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from math import floor
from typing import Annotated, Any, Literal, NamedTuple, get_args

import numpy as np
from pydantic import BeforeValidator, Field

from robustrec.core.settings import Settings
from robustrec.data.arrays import Indices
from robustrec.data.ratings import Ratings

ALLOWANCE = 3  # lets a new item be seen, and is too little to be worth an attack
LARGEST_CAP = 1_000_000

Rule = Literal["auto", "tight"]
"""The ways to choose a cap from the data; see choosing.py."""


def _parse_cap(given: Any) -> float | str:
    text = str(given).strip().lower()
    if text in get_args(Rule):
        return text
    try:
        if 0 < float(text) <= LARGEST_CAP:
            return float(text)
    except ValueError:
        pass
    raise ValueError(f'{given!r} is not "auto", "tight" or a number above 0 and up to {LARGEST_CAP:,}')


CapSetting = Annotated[float | Rule, BeforeValidator(_parse_cap)]
Allowance = Annotated[int, Field(ge=0, le=10**9, strict=True)]


class CapKeys(Settings):
    """The keys that any recommender takes."""

    cap: CapSetting | None = None
    allowance: Allowance = ALLOWANCE


def supporters(ratings: Ratings) -> Indices:
    """For each item, the accounts that like it."""
    return np.bincount(ratings.items[ratings.relevant], minlength=ratings.n_items)


@dataclass(frozen=True)
class ExposureCap:
    cap: float
    allowance: int = ALLOWANCE

    def limits(self, ratings: Ratings) -> Indices:
        """The most users who may be shown each item."""
        return self.limits_for(supporters(ratings))

    def limits_for(self, counts: Indices) -> Indices:
        """The same, from each item's number of supporters."""
        cap = Fraction(str(self.cap))  # as a float, 0.29 x 100 would round down to 28
        distinct, inverse = np.unique(counts, return_inverse=True)
        return np.array([self.allowance + floor(cap * int(each)) for each in distinct], np.int64)[inverse]


class Shortfall(NamedTuple):
    lists: int = 0  # that the cap made shorter
    filling_cap: float | None = None  # the smallest that leaves none so; None if there is no need, or none

    @classmethod
    def under(
        cls, cap: ExposureCap, short: int, fill: Callable[[ExposureCap], bool], users: int
    ) -> "Shortfall":
        """`fill` tells whether another cap fills the lists. The search doubles and bisects, in tenths."""

        def fills(tenths: int) -> bool:
            return fill(replace(cap, cap=tenths / 10))

        if not short:
            return cls()
        low = floor(10 * cap.cap)
        high = 2 * low + 1
        while not fills(high):
            if high >= 10 * users:  # one supporter already opens an item to everyone
                return cls(short)
            low, high = high, 2 * high
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if fills(middle) else (middle, high)
        return cls(short, high / 10)

    def sentence(self, cap: ExposureCap) -> str:
        remedy = (
            f"The smallest cap that fills them is {self.filling_cap:g}."
            if self.filling_cap
            else "No cap fills them: raise the allowance, or make the lists shorter."
        )
        return f"A cap of {cap.cap:g} leaves {self.lists:,} of the lists short. {remedy}"
