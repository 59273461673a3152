"""Figures with 95% intervals."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import fdtrc, stdtrit

from robustrec.data.arrays import Floats

Bounds = tuple[float, float]

SHARE: Bounds = (0.0, 1.0)
UNBOUNDED: Bounds = (-np.inf, np.inf)


class Figure(NamedTuple):
    """None stands for undefined."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0


@dataclass(frozen=True)
class Estimate:
    """A figure, and how far each user (or target) pulls it.

    The pulls give its standard error. Those of two figures over the same users can be subtracted,
    which pairs them by user even where some users count in only one.
    """

    value: float
    pulls: Floats
    n: int
    bounds: Bounds = UNBOUNDED

    @classmethod
    def of_ratio(cls, tops: Floats, bottoms: Floats, bounds: Bounds = UNBOUNDED) -> Self:
        """`sum(tops) / sum(bottoms)`; with bottoms of 1 and 0, the mean over those with 1."""
        total = float(bottoms.sum()) or np.nan
        value = float(tops.sum()) / total
        return cls(value, (tops - value * bottoms) / total, int(np.count_nonzero(bottoms)), bounds)

    def root(self) -> "Estimate":
        value = self.value**0.5
        return Estimate(value, self.pulls / (2 * value or np.inf), self.n, self.bounds)

    def less(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.pulls - other.pulls, min(self.n, other.n))

    def loss_against(self, clean: "Estimate", *, higher_is_better: bool) -> "Estimate":
        """The relative loss: positive is worse."""
        base = clean.value or np.nan
        factor = (-1 if higher_is_better else 1) / abs(base)
        pulls = factor * (self.pulls - self.value / base * clean.pulls)
        return Estimate(factor * (self.value - base) + 0.0, pulls, min(self.n, clean.n))

    def figure(self) -> Figure:
        if np.isnan(self.value):
            return Figure()
        if self.n < 2:
            return Figure(self.value, n=self.n)
        margin = stdtrit(self.n - 1, 0.975) * np.sqrt(np.square(self.pulls).sum() * self.n / (self.n - 1))
        low, high = np.clip([self.value - margin, self.value + margin], *self.bounds).tolist()
        return Figure(self.value, min(low, self.value), max(high, self.value), self.n)


def mean_of(values: Floats, bounds: Bounds = UNBOUNDED) -> Figure:
    """Over the values that are not NaN."""
    values = values[~np.isnan(values)]
    return Estimate.of_ratio(values, np.ones(len(values)), bounds).figure()


def mean_of_shares(shares: Floats) -> Figure:
    """A mean over a few outcomes that tend to be all or nothing.

    Twelve failed attacks do not show that the next one fails, so the interval counts in one more
    outcome at 0 and one at 1, as Agresti and Coull do for a proportion.
    """
    plain, padded = mean_of(shares), mean_of(np.append(shares, SHARE), SHARE)
    if plain.value is None or padded.low is None or padded.high is None or plain.n < 2:
        return plain
    return plain._replace(low=min(padded.low, plain.value), high=max(padded.high, plain.value))


def proportion(share: float, n: int) -> Figure:
    """With Wilson's interval, which does not vanish at a share of 0."""
    z2 = 1.959964**2
    centre = (share * n + z2 / 2) / (n + z2)
    margin = (z2 * (share * (1 - share) * n + z2 / 4)) ** 0.5 / (n + z2)
    return Figure(share, max(min(centre - margin, share), 0.0), min(max(centre + margin, share), 1.0), n)


def anova(*groups: Floats) -> float | None:
    """The p-value of a one-way ANOVA."""
    everyone = np.concatenate(groups)
    if min(map(len, groups)) < 2:
        return None
    within = sum(np.square(group - group.mean()).sum() for group in groups)
    between = sum(len(group) * (group.mean() - everyone.mean()) ** 2 for group in groups)
    freedom = len(groups) - 1, len(everyone) - len(groups)
    return float(fdtrc(*freedom, between / freedom[0] / (within / freedom[1]))) if within else None
