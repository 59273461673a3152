"""Turns crews into flags, reasons that a moderator can check, and the items under attack."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import expit

from robustrec.data.arrays import Flags, Floats, Indices, ratio
from robustrec.detectors.base import Findings, SuspectedItem
from robustrec.detectors.features.scaling import places
from robustrec.detectors.features.stats import LEVELS, MIDDLE, Survey, entries_of
from robustrec.detectors.features.traits import Traits, View
from robustrec.detectors.groups.bursts import WINDOW
from robustrec.detectors.groups.membership import Crew

_NOTABLE = 0.9  # a trait is a reason where the account has more of it than this share of the others


def verdicts(survey: Survey, crews: Sequence[Crew], traits: Traits, allowance: float) -> Findings:
    """Members of crews score above a half, by their odds; all others below, by `unease`."""
    odds = np.max([np.zeros(survey.ratings.n_users), *(crew.odds for crew in crews)], axis=0)
    scores = np.where(odds > 0, 0.5 + odds / (2 * odds + 40), places(traits.unease, traits.unease) / 2)
    flagged = affordable(odds, allowance)
    reasons = trait_reasons(survey, traits.views, flagged)
    for crew in crews:
        for account, reason in _crew_reasons(survey, crew.marks, crew.members & flagged, flagged):
            reasons[account] = f"{reason}; {reasons[account]}"
    marks = np.unique(np.concatenate([np.zeros(0, int), *(crew.marks for crew in crews)]))
    return Findings(scores, flagged, reasons, suspected_items(survey, marks, flagged))


def affordable(odds: Floats, allowance: float) -> Flags:
    """The likeliest fakes, for as long as the expected number of mistakes stays within the allowance."""
    ranked = np.sort(odds[odds > 0])[::-1]
    return odds >= ranked[np.cumsum(expit(-ranked)) <= allowance].min(initial=np.inf)


def trait_reasons(survey: Survey, views: Sequence[View], flagged: Flags) -> dict[int, str]:
    """For each flagged account, its size and the two ways in which it differs most from the rest."""
    accounts, ratings = np.flatnonzero(flagged), survey.ratings
    standing = np.array([places(view.scores[accounts], view.scores[~flagged]) for view in views])
    reasons = {}
    for account, own in zip(accounts.tolist(), standing.T, strict=True):
        notable = {views[k].claim: k for k in np.argsort(own, kind="stable") if own[k] >= _NOTABLE}
        parts = [
            _told(views[k], account, own[k]) for k in sorted(notable.values(), key=lambda k: -own[k])[:2]
        ]
        size = f"ratings given: {ratings.user_counts[account]}, mean {ratings.user_means[account]:.1f}"
        reasons[account] = "; ".join([*parts, size])
    return reasons


def _told(view: View, account: int, place: float) -> str:
    detail = f", as {view.detail(account)}" if view.detail else ""
    return f"{view.claim} (more so than {int(place * 100)}% of the rest{detail})"


def suspected_items(survey: Survey, marks: Indices, flagged: Flags) -> tuple[SuspectedItem, ...]:
    """The marked items, by how hard the flagged accounts pull them. Decoys are rated as they deserve."""
    ratings = survey.ratings
    own = entries_of(ratings, np.flatnonzero(flagged))
    given = survey.mark_counts(flagged).ravel()[marks]
    pulled = ratio(
        np.bincount(survey.marks[own], ratings.values[own], ratings.n_items * LEVELS)[marks], given, 0
    )
    pushes = marks % LEVELS > MIDDLE
    gaps = (pulled - _honest_means(survey, flagged)[marks // LEVELS]) * np.where(pushes, 1, -1)
    scores = (
        given
        * (gaps.clip(0) / (ratings.scale.span or 1)) ** 2
        / np.sqrt(ratings.item_counts[marks // LEVELS])
    )
    found: dict[int, SuspectedItem] = {}
    for k in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]:
        item = int(marks[k] // LEVELS)
        found.setdefault(
            item, SuspectedItem(item, "push" if pushes[k] else "nuke", float(scores[k]), int(given[k]))
        )
    return tuple(found.values())


def _honest_means(survey: Survey, flagged: Flags) -> Floats:
    """Item means without the flagged accounts, with one more rating at the middle of the scale."""
    ratings = survey.ratings
    own = entries_of(ratings, np.flatnonzero(flagged))
    totals = ratings.item_means * ratings.item_counts + ratings.scale.stars(3)
    totals -= np.bincount(ratings.items[own], ratings.values[own], ratings.n_items)
    return totals / (ratings.item_counts - np.bincount(ratings.items[own], minlength=ratings.n_items) + 1)


def _busiest(times: Floats) -> int:
    """The most of these times that fall in one window."""
    times = np.sort(times[np.isfinite(times)])
    return int(np.max(np.searchsorted(times, times + WINDOW, "right") - np.arange(len(times)), initial=0))


def _crew_reasons(
    survey: Survey, marks: Indices, members: Flags, flagged: Flags
) -> Iterator[tuple[int, str]]:
    """Each member's part in the attack on the most suspected item that it rated."""
    ratings, untold = survey.ratings, members.copy()
    own = entries_of(ratings, np.flatnonzero(members))
    own = own[np.isin(survey.marks[own], marks)]
    for suspected in suspected_items(survey, marks, flagged):
        entries = own[ratings.items[own] == suspected.item]
        story = f"item {ratings.item_ids.names[suspected.item]}, with {len(entries) - 1} accounts like it"
        if ratings.times is not None and 2 * (most := _busiest(ratings.times[entries])) > len(entries):
            story += f" ({most} in all within two days)"
        for entry in entries[untold[ratings.users[entries]]]:
            yield int(ratings.users[entry]), f"gave {ratings.values[entry]:g} to {story}"
        untold[ratings.users[entries]] = False
    for account in np.flatnonzero(untold).tolist():
        yield account, f"one of {members.sum()} accounts that are alike, and unlike the rest"
