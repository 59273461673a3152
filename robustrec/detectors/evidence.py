"""How unlikely it is that so many accounts from the top of a ranking gave one item the same rating.

Two things must both be chance: that they rated the item at all, and that they then agreed. Each is a
beta-binomial tail, since items really do differ in whom they draw and in how they are liked.
"""

from math import lgamma, log
from typing import NamedTuple

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.detectors.survey import BINS, LEVELS, MIDDLE, Survey
from robustrec.recommenders.kernels import kernel

FEWEST = 5  # accounts in a campaign
_TIERS = 14

# Variances of log-odds among honest items. They only shape the evidence: the file decides how much is enough.
_AUDIENCES, _VERDICTS, _TASTES = 0.3, 0.7, 0.1


class Evidence(NamedTuple):
    """For each item, its strongest case."""

    nats: Floats  # minus the log of the chance
    levels: Indices  # the rating that was agreed on
    cuts: Floats  # where the suspects begin: the lowest score in a ranking, or the start of a burst


def weigh(survey: Survey, scores: Floats, active: Flags) -> Evidence:
    """Tries every item, level and depth of the ranking, among the `active` accounts."""
    ratings, ranked = survey.ratings, np.sort(scores[active])[::-1]
    depths = np.geomspace(FEWEST + 1, max(len(ranked) / 3, FEWEST + 1), _TIERS).astype(int)
    cuts = np.append(ranked[np.minimum(depths, len(ranked)) - 1], -np.inf)
    tiers = np.where(active, np.searchsorted(-cuts, -scores), -1)
    tested = ratings.item_counts >= FEWEST
    # Items too rare to test share a last row, as they still show what is usual.
    rows = np.where(tested, np.cumsum(tested) - 1, tested.sum())
    table = np.zeros((tested.sum() + 1, _TIERS + 1, LEVELS), np.int32)
    usual = np.zeros((BINS, _TIERS + 1, LEVELS))
    _tally(ratings.users, ratings.items, survey.levels, tiers, rows, survey.bins, table, usual)
    nats, levels, best = np.zeros(ratings.n_items), *np.zeros((2, ratings.n_items), int)
    _strongest(
        table, np.flatnonzero(tested), survey.bins, *_chances(usual.cumsum(axis=1)), nats, levels, best
    )
    return Evidence(nats, levels, cuts[best])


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
    users: Indices,
    items: Indices,
    levels: Indices,
    tiers: Indices,
    rows: Indices,
    bins: Indices,
    table: Indices,
    usual: Floats,
) -> None:
    for at in range(len(users)):
        tier, item = tiers[users[at]], items[at]
        if tier >= 0:
            usual[bins[item], tier, levels[at]] += 1
            table[rows[item], tier, levels[at]] += 1


@kernel
def _strongest(
    table: Indices,
    tested: Indices,
    bins: Indices,
    audience: Floats,
    verdict: Floats,
    leaning: Floats,
    nats: Floats,
    levels: Indices,
    tiers: Indices,
) -> None:
    rated = np.zeros(_TIERS + 1)
    for row in range(len(tested)):
        item, given = tested[row], table[row]
        for tier in range(_TIERS + 1):
            rated[tier] = 0
            for level in range(LEVELS):
                given[tier, level] += given[tier - 1, level] if tier else 0
                rated[tier] += given[tier, level]
        for tier in range(_TIERS):
            came, share = rated[tier], audience[bins[item], tier]
            for level in range(LEVELS):
                agreed, all_agreed = float(given[tier, level]), float(given[-1, level])
                if level == MIDDLE or agreed < FEWEST or 3 * agreed < came:
                    continue
                usual = verdict[bins[item], tier, level]
                total = case(agreed, came, all_agreed, rated[-1], share, usual, leaning[tier, level])
                if total > nats[item]:
                    nats[item], levels[item], tiers[item] = total, level, tier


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
