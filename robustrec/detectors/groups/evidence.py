"""How unlikely it is that so many accounts from the top of a ranking gave one item the same rating.

Two things must both be chance: that they rated the item at all, and that they then agreed. Each is a
beta-binomial tail, since items really do differ in whom they draw and in how they are liked.
"""

from math import lgamma, log
from typing import NamedTuple

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.detectors.features.stats import BINS, LEVELS, MIDDLE, DatasetStats
from robustrec.detectors.groups.settings import EvidenceSettings, GroupSettings
from robustrec.kernels.compiling import kernel


class ItemTest(NamedTuple):
    """The settings of the test of one item, in a form that a kernel can take."""

    min_accounts: int
    min_agreement: float
    audience_variance: float
    rating_variance: float
    taste_variance: float

    @classmethod
    def of(cls, settings: GroupSettings, min_agreement: float) -> "ItemTest":
        own = settings.evidence
        return cls(
            settings.min_accounts,
            min_agreement,
            own.audience_variance,
            own.rating_variance,
            own.taste_variance,
        )


class Evidence(NamedTuple):
    """For each item, its strongest evidence."""

    strengths: Floats  # minus the log of the chance
    levels: Indices  # the rating that was agreed on
    cuts: Floats  # where the suspects begin: the lowest score in a ranking, or the start of a burst

    def item_levels(self, items: Indices) -> Indices:
        return items * LEVELS + self.levels[items]

    @classmethod
    def empty(cls, items: int) -> "Evidence":
        return cls(np.zeros(items), np.zeros(items, np.int64), np.zeros(items))


def ranking_evidence(stats: DatasetStats, scores: Floats, active: Flags, settings: GroupSettings) -> Evidence:
    """Tries every item, level and depth of the ranking, among the `active` accounts."""
    ratings, ranked = stats.ratings, np.sort(scores[active])[::-1]
    fewest, n_tiers = settings.min_accounts, settings.evidence.depths
    depths = np.geomspace(fewest + 1, max(len(ranked) * settings.max_share, fewest + 1), n_tiers).astype(int)
    cuts = ranked[np.minimum(depths, len(ranked)) - 1]
    tiers = np.where(active, np.searchsorted(-cuts, -scores), n_tiers)
    tested = np.flatnonzero(ratings.item_counts >= fewest)
    # Items too rare to test share a row for each bin, as they still show what is usual.
    rows, row_bins = len(tested) + stats.bins, np.append(stats.bins[tested], np.arange(BINS))
    rows[tested] = np.arange(len(tested))
    table, usual = (
        np.zeros((len(row_bins), n_tiers + 1, LEVELS), np.int32),
        np.zeros((BINS, n_tiers + 1, LEVELS)),
    )
    _tally(ratings.by_user.starts, ratings.items, stats.levels, tiers, rows, table)
    _accumulate(stats.item_level_counts() - stats.item_level_counts(~active), rows, row_bins, table, usual)
    found = Evidence.empty(ratings.n_items)
    test = ItemTest.of(settings, settings.evidence.min_agreement)
    _strongest(table, tested, row_bins, *_chances(usual, settings.evidence), cuts, test, *found)
    return found


def _chances(given: Floats, settings: EvidenceSettings) -> tuple[Floats, Floats, Floats]:
    """From ratings by bin, depth and level: the top's share of a bin's ratings; how the rest rate that
    bin; and the odds ratio by which the top favours each level."""
    rated = given.sum(axis=2, keepdims=True)
    overall = (given[:, -1].sum(axis=0) + 1) / (rated[:, -1].sum() + LEVELS)

    def shares(counts: Floats, prior: Floats, weight: float) -> Floats:
        return (counts + weight * prior) / (counts.sum(axis=-1, keepdims=True) + weight)

    rest = given[:, -1:] - given
    inside, outside = (shares(side.sum(axis=0), overall, settings.depth_prior) for side in (given, rest))
    audience = ((rated + 0.5) / (rated[:, -1:] + 1))[:, :, 0]
    return (
        audience,
        shares(rest, outside, settings.bin_prior),
        inside / (1 - inside) * (1 - outside) / outside,
    )


@kernel
def _tally(
    starts: Indices, items: Indices, levels: Indices, tiers: Indices, rows: Indices, table: Indices
) -> None:
    last = table.shape[1] - 1
    for account, tier in enumerate(tiers):
        for at in range(starts[account], starts[account + 1] if tier < last else 0):
            table[rows[items[at]], tier, levels[at]] += 1


@kernel
def _accumulate(totals: Indices, rows: Indices, bins: Indices, table: Indices, usual: Floats) -> None:
    """Make each depth hold the shallower ones and the last hold everyone, and sum the rows by bin."""
    last = table.shape[1] - 1
    for item, row in enumerate(rows):
        for level in range(LEVELS):
            table[row, last, level] += totals[item, level]
    for row, popularity in enumerate(bins):
        for tier in range(last + 1):
            for level in range(LEVELS):
                if 0 < tier < last:
                    table[row, tier, level] += table[row, tier - 1, level]
                usual[popularity, tier, level] += table[row, tier, level]


@kernel
def _strongest(
    table: Indices,
    tested: Indices,
    bins: Indices,
    audience: Floats,
    level_shares: Floats,
    odds_ratio: Floats,
    cuts: Floats,
    test: ItemTest,
    strengths: Floats,
    levels: Indices,
    cut_at: Floats,
) -> None:
    last = table.shape[1] - 1
    for row, item in enumerate(tested):
        raters = 0.0
        for tier in range(last, -1, -1):
            suspects = 0.0
            for level in range(LEVELS):
                suspects += table[row, tier, level]
            raters = max(raters, suspects)
            for level in range(LEVELS if tier < last else 0):
                agreed, all_agreed = float(table[row, tier, level]), float(table[row, last, level])
                if level != MIDDLE and agreed >= max(test.min_accounts, suspects * test.min_agreement):
                    share, usual = audience[bins[row], tier], level_shares[bins[row], tier, level]
                    total = item_evidence(
                        agreed, suspects, all_agreed, raters, share, usual, odds_ratio[tier, level], test
                    )
                    if total > strengths[item]:
                        strengths[item], levels[item], cut_at[item] = total, level, cuts[tier]


@kernel
def item_evidence(
    agreed: float,
    suspects: float,
    all_agreed: float,
    raters: float,
    share: float,
    usual: float,
    odds_ratio: float,
    test: ItemTest,
) -> float:
    """Of an item's `raters`, some are `suspects`, who elsewhere supply `share` of the ratings. A rating
    of `usual` frequency suspects from `all_agreed` accounts, among them `agreed` of the suspects."""
    # A real community is drawn to the item too, but it also supplies those who disagree.
    drawn = tail_evidence(suspects, raters, share, test.audience_variance)
    drawn -= tail_evidence(suspects - agreed, raters - all_agreed, share, test.audience_variance)
    # The item's other raters say how it is liked.
    agreeing = 1 / (test.rating_variance * (1 - usual)) + all_agreed - agreed
    differing = 1 / (test.rating_variance * usual) + raters - suspects - (all_agreed - agreed)
    odds = odds_ratio * agreeing / differing
    return drawn + tail_evidence(
        agreed, suspects, odds / (1 + odds), 1 / agreeing + 1 / differing + test.taste_variance
    )


@kernel
def tail_evidence(hits: float, tries: float, chance: float, variance: float) -> float:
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
