"""How unlikely it is that so many accounts from the top of a ranking gave one item the same rating.

Two things must both be chance: that they rated the item at all, and that they then agreed. Each is a
beta-binomial tail, since items really do differ in whom they draw and in how they are liked.
"""

from math import lgamma, log
from typing import NamedTuple

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.detectors.features.stats import BINS, LEVELS, MIDDLE, Survey
from robustrec.kernels.compiling import kernel

FEWEST = 5  # accounts in a campaign
_TIERS = 14

# Variances of log-odds among honest items. They only shape the evidence: the file decides how much is enough.
_AUDIENCES, _VERDICTS, _TASTES = 0.3, 0.7, 0.1


class Evidence(NamedTuple):
    """For each item, its strongest case."""

    nats: Floats  # minus the log of the chance
    levels: Indices  # the rating that was agreed on
    cuts: Floats  # where the suspects begin: the lowest score in a ranking, or the start of a burst

    def marks(self, items: Indices) -> Indices:
        return items * LEVELS + self.levels[items]

    @classmethod
    def empty(cls, items: int) -> "Evidence":
        return cls(np.zeros(items), np.zeros(items, np.int64), np.zeros(items))


def weigh(survey: Survey, scores: Floats, active: Flags) -> Evidence:
    """Tries every item, level and depth of the ranking, among the `active` accounts."""
    ratings, ranked = survey.ratings, np.sort(scores[active])[::-1]
    depths = np.geomspace(FEWEST + 1, max(len(ranked) / 3, FEWEST + 1), _TIERS).astype(int)
    cuts = ranked[np.minimum(depths, len(ranked)) - 1]
    tiers = np.where(active, np.searchsorted(-cuts, -scores), _TIERS)
    tested = np.flatnonzero(ratings.item_counts >= FEWEST)
    # Items too rare to test share a row for each bin, as they still show what is usual.
    rows, row_bins = len(tested) + survey.bins, np.append(survey.bins[tested], np.arange(BINS))
    rows[tested] = np.arange(len(tested))
    table, usual = (
        np.zeros((len(row_bins), _TIERS + 1, LEVELS), np.int32),
        np.zeros((BINS, _TIERS + 1, LEVELS)),
    )
    _tally(ratings.by_user.starts, ratings.items, survey.levels, tiers, rows, table)
    _accumulate(survey.mark_counts() - survey.mark_counts(~active), rows, row_bins, table, usual)
    found = Evidence.empty(ratings.n_items)
    _strongest(table, tested, row_bins, *_chances(usual), cuts, *found)
    return found


def _chances(given: Floats) -> tuple[Floats, Floats, Floats]:
    """From ratings by bin, depth and level: the top's share of a bin's ratings; how the rest rate that
    bin; and the odds ratio by which the top favours each level."""
    rated = given.sum(axis=2, keepdims=True)
    overall = (given[:, -1].sum(axis=0) + 1) / (rated[:, -1].sum() + LEVELS)

    def shares(counts: Floats, prior: Floats, weight: float) -> Floats:
        return (counts + weight * prior) / (counts.sum(axis=-1, keepdims=True) + weight)

    rest = given[:, -1:] - given
    inside, outside = (shares(side.sum(axis=0), overall, 2) for side in (given, rest))
    audience = ((rated + 0.5) / (rated[:, -1:] + 1))[:, :, 0]
    return audience, shares(rest, outside, 20), inside / (1 - inside) * (1 - outside) / outside


@kernel
def _tally(
    starts: Indices, items: Indices, levels: Indices, tiers: Indices, rows: Indices, table: Indices
) -> None:
    for account, tier in enumerate(tiers):
        for at in range(starts[account], starts[account + 1] if tier < _TIERS else 0):
            table[rows[items[at]], tier, levels[at]] += 1


@kernel
def _accumulate(totals: Indices, rows: Indices, bins: Indices, table: Indices, usual: Floats) -> None:
    """Make each depth hold the shallower ones and the last hold everyone, and sum the rows by bin."""
    for item, row in enumerate(rows):
        for level in range(LEVELS):
            table[row, _TIERS, level] += totals[item, level]
    for row, fame in enumerate(bins):
        for tier in range(_TIERS + 1):
            for level in range(LEVELS):
                if 0 < tier < _TIERS:
                    table[row, tier, level] += table[row, tier - 1, level]
                usual[fame, tier, level] += table[row, tier, level]


@kernel
def _strongest(
    table: Indices,
    tested: Indices,
    bins: Indices,
    audience: Floats,
    verdict: Floats,
    leaning: Floats,
    cuts: Floats,
    nats: Floats,
    levels: Indices,
    cut_at: Floats,
) -> None:
    for row, item in enumerate(tested):
        raters = 0.0
        for tier in range(_TIERS, -1, -1):
            came = 0.0
            for level in range(LEVELS):
                came += table[row, tier, level]
            raters = max(raters, came)
            for level in range(LEVELS if tier < _TIERS else 0):
                agreed, all_agreed = float(table[row, tier, level]), float(table[row, _TIERS, level])
                if level != MIDDLE and agreed >= max(FEWEST, came / 3):
                    share, usual = audience[bins[row], tier], verdict[bins[row], tier, level]
                    total = case(agreed, came, all_agreed, raters, share, usual, leaning[tier, level])
                    if total > nats[item]:
                        nats[item], levels[item], cut_at[item] = total, level, cuts[tier]


@kernel
def case(
    agreed: float, came: float, all_agreed: float, raters: float, share: float, usual: float, leaning: float
) -> float:
    """Of an item's `raters`, `came` were suspects, who elsewhere supply `share` of the ratings. A rating
    of `usual` frequency came from `all_agreed` accounts, among them `agreed` of the suspects."""
    # A real community is drawn to the item too, but it also supplies those who disagree.
    drawn = surprise(came, raters, share, _AUDIENCES)
    drawn -= surprise(came - agreed, raters - all_agreed, share, _AUDIENCES)
    # The item's other raters say how it is liked.
    ayes = 1 / (_VERDICTS * (1 - usual)) + all_agreed - agreed
    noes = 1 / (_VERDICTS * usual) + raters - came - (all_agreed - agreed)
    odds = leaning * ayes / noes
    return drawn + surprise(agreed, came, odds / (1 + odds), 1 / ayes + 1 / noes + _TASTES)


@kernel
def surprise(hits: float, tries: float, chance: float, variance: float) -> float:
    """About minus the log of P(at least `hits`), where the log-odds of `chance` have this variance."""
    if hits <= tries * chance:
        return 0.0
    a, b, misses = 1 / (variance * (1 - chance)), 1 / (variance * chance), tries - hits
    exactly = lgamma(tries + 1) - lgamma(hits + 1) - lgamma(misses + 1)
    exactly += lgamma(hits + a) + lgamma(misses + b) - lgamma(tries + a + b)
    exactly -= lgamma(a) + lgamma(b) - lgamma(a + b)
    # The rest of the tail, as a geometric series.
    decay = misses * (hits + a) / ((hits + 1) * (misses - 1 + b)) if misses else 0.0
    return max(-exactly + log(max(1 - decay, 1 / (misses + 1))), 0.0)
