"""Turns groups into flags, reasons that a moderator can check, and the items under attack."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import expit

from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.detectors.base import Findings
from robustrec.detectors.features.accounts import AccountFeatures, Ranking
from robustrec.detectors.features.scaling import percentiles
from robustrec.detectors.features.stats import DatasetStats, entries_of
from robustrec.detectors.groups.membership import SuspectGroup
from robustrec.detectors.groups.settings import BurstSettings
from robustrec.detectors.settings import ReportingSettings
from robustrec.detectors.targets import suspected_items


def group_findings(
    stats: DatasetStats,
    groups: Sequence[SuspectGroup],
    features: AccountFeatures,
    allowance: float,
    settings: ReportingSettings,
    bursts: BurstSettings,
) -> Findings:
    """Members of groups score above a half, by their odds; all others below, by `suspicion`."""
    odds = np.max([np.zeros(stats.ratings.n_users), *(group.odds for group in groups)], axis=0)
    as_member = 0.5 + odds / (2 * (odds + settings.score_midpoint))
    scores = np.where(odds > 0, as_member, percentiles(features.suspicion, features.suspicion) / 2)
    flagged = within_allowance(odds, allowance)
    reasons = feature_reasons(stats, features.rankings, flagged, settings)
    for group in groups:
        for account, reason in _group_reasons(
            stats, group.item_levels, group.members & flagged, flagged, bursts
        ):
            reasons[account] = f"{reason}; {reasons[account]}"
    item_levels = np.unique(np.concatenate([np.zeros(0, int), *(group.item_levels for group in groups)]))
    return Findings(scores, flagged, reasons, suspected_items(stats, item_levels, flagged))


def within_allowance(odds: Floats, allowance: float) -> Flags:
    """The likeliest fakes, for as long as the expected number of mistakes stays within the allowance."""
    ranked = np.sort(odds[odds > 0])[::-1]
    return odds >= ranked[np.cumsum(expit(-ranked)) <= allowance].min(initial=np.inf)


def feature_reasons(
    stats: DatasetStats, rankings: Sequence[Ranking], flagged: Flags, settings: ReportingSettings
) -> dict[int, str]:
    """For each flagged account, its size and the ways in which it differs most from the rest."""
    accounts, ratings = np.flatnonzero(flagged), stats.ratings
    standing = np.array(
        [percentiles(ranking.scores[accounts], ranking.scores[~flagged]) for ranking in rankings]
    )
    reasons = {}
    for account, own in zip(accounts.tolist(), standing.T, strict=True):
        notable = {rankings[k].claim: k for k in np.argsort(own, kind="stable") if own[k] >= settings.notable}
        parts = [
            _reason(rankings[k], account, own[k])
            for k in sorted(notable.values(), key=lambda k: -own[k])[: settings.max_reasons]
        ]
        size = f"items chosen: {ratings.user_counts[account]}"
        if stats.rated:
            size = f"ratings given: {ratings.user_counts[account]}, mean {ratings.user_means[account]:.1f}"
        reasons[account] = "; ".join([*parts, size])
    return reasons


def _reason(ranking: Ranking, account: int, place: float) -> str:
    detail = f", as {ranking.detail(account)}" if ranking.detail else ""
    return f"{ranking.claim} (more so than {int(place * 100)}% of the rest{detail})"


def _busiest(times: Floats, window: float) -> int:
    """The most of these times that fall in one window."""
    times = np.sort(times[np.isfinite(times)])
    return int(np.max(np.searchsorted(times, times + window, "right") - np.arange(len(times)), initial=0))


def _group_reasons(
    stats: DatasetStats, item_levels: Indices, members: Flags, flagged: Flags, bursts: BurstSettings
) -> Iterator[tuple[int, str]]:
    """Each member's part in the attack on the most suspected item that it rated."""
    ratings, unexplained = stats.ratings, members.copy()
    own = entries_of(ratings, np.flatnonzero(members))
    own = own[np.isin(stats.item_levels[own], item_levels)]
    for suspected in suspected_items(stats, item_levels, flagged):
        entries = own[ratings.items[own] == suspected.item]
        reason = f"item {ratings.item_ids.names[suspected.item]}, with {len(entries) - 1} accounts like it"
        if ratings.times is not None and 2 * (most := _busiest(ratings.times[entries], bursts.seconds)) > len(
            entries
        ):
            days = "two" if bursts.days == 2 else f"{bursts.days:g}"
            reason += f" ({most} in all within {days} days)"
        for entry in entries[unexplained[ratings.users[entries]]]:
            act = f"gave {ratings.values[entry]:g} to" if stats.rated else "chose"
            yield int(ratings.users[entry]), f"{act} {reason}"
        unexplained[ratings.users[entries]] = False
    for account in np.flatnonzero(unexplained).tolist():
        yield account, f"one of {members.sum()} accounts that are alike, and unlike the rest"
