"""From a few suspects to the whole group: who is in it, and which ratings they have in common.

Accounts are a mixture of the group and everyone else, told apart by their features and by the group's
shared ratings. Each account is scored by a fit that leaves it out, or any few suspects would form a group.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.detectors.features.stats import LEVELS, MIDDLE, DatasetStats
from robustrec.detectors.groups.settings import GroupSettings, MembershipSettings


@dataclass(frozen=True)
class SuspectGroup:
    odds: Floats  # the log-odds that each account belongs
    similarity: Floats  # the part of them that comes from features
    item_levels: Indices  # the ratings that the group agrees on, and gives far more than others do

    @property
    def members(self) -> Flags:
        return self.odds > 0

    def purity(self, active: Flags, quantile: float) -> float:
        """The group's share of the accounts that look like it. Real fans have lookalikes who are no fans."""
        lookalikes = (
            active & ~self.members & (self.similarity >= np.quantile(self.similarity[self.members], quantile))
        )
        return float(self.members.sum() / (self.members.sum() + lookalikes.sum()))


class Suspects(NamedTuple):
    accounts: Flags
    item_levels: Indices | None = None  # with these, only accounts that gave one of them can join
    present: Flags | None = None  # for a burst: who rated anything during it


def fit_group(
    stats: DatasetStats, features: Floats, suspects: Suspects, active: Flags, settings: GroupSettings
) -> SuspectGroup | None:
    """None where the suspects fall apart, or swell into too much of the file."""
    members = fitted = suspects.accounts & active
    lengths, own, group = stats.ratings.user_counts, settings.membership, None
    # On ratings a further target brings in further members. On events it would bring in a whole community.
    eligible = active if stats.rated or suspects.item_levels is None else stats.gave_any(suspects.item_levels)
    for _ in range(own.rounds):
        if not settings.min_accounts <= members.sum() <= active.sum() * settings.max_share:
            return None
        if group and np.sum(members != fitted) <= members.sum() * own.tolerance:
            break
        fitted, outside = members, active & ~members
        item_levels = _shared(stats, members, active, suspects.item_levels, settings)
        # Programs like to give every account the same number of ratings.
        similarity = _sign_odds(lengths == np.bincount(lengths[members]).argmax(), members, outside, own)
        similarity += _feature_odds(features, members, outside, own)
        if suspects.present is not None:
            similarity += _sign_odds(suspects.present, members, outside, own)
        odds = similarity + np.log(members.sum() / outside.sum())
        if suspects.item_levels is not None:
            item_levels = np.union1d(item_levels, suspects.item_levels)
            odds += _target_odds(stats, item_levels, members, outside, own)
            odds[~eligible] = -np.inf
        group = SuspectGroup(np.where(active, odds, -np.inf), similarity, item_levels)
        members = group.members
    return group if members.sum() >= settings.min_accounts else None


def shared_item_levels(stats: DatasetStats, accounts: Flags, settings: GroupSettings) -> Indices:
    """The ratings that these accounts agree on, and give far more than others do."""
    return _shared(stats, accounts, np.ones(len(accounts), bool), None, settings)


def _shared(
    stats: DatasetStats, members: Flags, active: Flags, first: Indices | None, settings: GroupSettings
) -> Indices:
    size, others = members.sum(), active.sum() - members.sum()
    given, counts = np.unique(stats.item_levels_of(members), return_counts=True)
    items, levels = np.divmod(given, LEVELS)
    own = settings.membership
    # With no rating to agree on, only the items that most of a group have tell it from a community.
    typical = np.min if stats.rated else np.max
    even = 0 if first is None else own.target_evenness * typical(_counts_of(first, given, counts))
    least = max(settings.min_accounts, even)
    raters = np.bincount(place := np.unique(items, return_inverse=True)[1], counts)[place]
    # A group that rates more than others, or rates everything low, shares some ratings by chance.
    cells = stats.bins[items] * LEVELS + levels
    expected = (np.bincount(cells, counts)[cells] - counts) / stats.bin_widths[stats.bins[items]]
    agreed = (counts >= least) & (counts >= own.target_agreement * raters) & (levels != MIDDLE)
    item_levels, counts, expected = given[agreed], counts[agreed], expected[agreed]
    users, which = stats.raters_of(item_levels)
    rest = np.bincount(which, active[users], len(item_levels)) - counts
    share, chance = counts / size, np.maximum(expected / size, (rest + 1) / (others + 2))
    evidence = size * (rel_entr(share, chance) + rel_entr(1 - share, 1 - chance))
    return item_levels[(share > chance) & (evidence > own.target_evidence)].astype(np.int64)


def _counts_of(wanted: Indices, item_levels: Indices, counts: Indices) -> Indices:
    percentiles = np.searchsorted(item_levels, wanted).clip(max=len(item_levels) - 1)
    return np.where(item_levels[percentiles] == wanted, counts[percentiles], 0)


def _target_odds(
    stats: DatasetStats, item_levels: Indices, members: Flags, outside: Flags, settings: MembershipSettings
) -> Floats:
    """The log-likelihood ratio of the shared ratings that each account gave and did not give."""
    (users, which), levels = stats.raters_of(item_levels), item_levels % LEVELS
    prior = settings.target_prior
    inside = (np.bincount(which, members[users], len(item_levels)) + prior) / (members.sum() + 2 * prior)
    # An outsider gives a shared rating in proportion to how many such ratings it gives.
    activity = stats.level_counts + 0.5
    rate = (np.bincount(which, outside[users], len(item_levels)) + 0.5) / (outside @ activity + 1)[levels]
    exposure = np.minimum(rate[which] * activity[users, levels[which]], 30)  # or expm1 could overflow
    gave = np.log(inside / (1 - inside))[which] - np.log(np.expm1(exposure))
    lacking = np.log1p(-inside).sum() + activity @ np.bincount(levels, rate, LEVELS)
    ratio = np.maximum(lacking + np.bincount(users, gave, len(members)), -settings.max_missing_penalty)
    return np.where(stats.gave_any(item_levels), ratio, -np.inf)


def _feature_odds(features: Floats, members: Flags, outside: Flags, settings: MembershipSettings) -> Floats:
    """The log-likelihood ratio of each account's features, under two multivariate t-distributions."""
    size, width = members.sum(), features.shape[1]
    (centre, own), (usual_centre, usual) = _moments(features, members), _moments(features, outside)
    ridge, borrowed, freedom = (
        settings.ridge * np.eye(width),
        settings.prior_accounts,
        settings.degrees_of_freedom,
    )
    usual += ridge
    own = ((size - 1) * own + borrowed * settings.prior_scale * usual) / (size - 1 + borrowed)
    near, own_volume = _distances(features, centre, own + ridge)
    far, usual_volume = _distances(features, usual_centre, usual)
    apart = near[members] * size / (size - 1)
    near[members] = (
        apart * size / (size - 1) / np.maximum(1 - apart / (size - 1 + borrowed), settings.min_leverage_gap)
    )
    return usual_volume - own_volume + (freedom + width) / 2 * np.log((freedom + far) / (freedom + near))


def _moments(features: Floats, accounts: Flags) -> tuple[Floats, Floats]:
    """The mean and covariance. Features are near zero, so products need no centring, which is slow."""
    theirs = features.compress(accounts, axis=0)
    size = len(theirs)
    mean = np.ones(size) @ theirs / size
    return mean, (theirs.T @ theirs - size * np.outer(mean, mean)) / (size - 1)


def _sign_odds(sign: Flags, members: Flags, outside: Flags, settings: MembershipSettings) -> Floats:
    """The log-likelihood ratio of something that part of the group may have by design."""
    common = (sign[outside].sum() + 1) / (outside.sum() + 2)
    designed = max((sign[members].sum() - settings.chance_matches) / members.sum() - common, 0) / (1 - common)
    return np.log(1 - designed + designed * sign / common)


def _distances(features: Floats, centre: Floats, covariance: Floats) -> tuple[Floats, float]:
    """Squared Mahalanobis distances, and the log of the volume that the covariance spans."""
    root = np.linalg.cholesky(covariance)
    inverse = np.linalg.inv(root)
    whitened = inverse @ features.T
    whitened -= (inverse @ centre)[:, None]
    return np.einsum("ij,ij->j", whitened, whitened), np.log(root.diagonal()).sum()
