"""Finds, for each account, the other profile that it most looks copied from."""

from typing import NamedTuple

import numpy as np

from robustrec.data.arrays import Floats, Indices, Sparse
from robustrec.detectors.survey import BINS, LEVELS, Survey
from robustrec.recommenders.kernels import in_blocks, kernel

_STEPS = 6_000  # of search for each account, spent on its rarest ratings
_CANDIDATES = 4
_ITEMS_KEPT, _RATINGS_KEPT = 0.9, 0.7  # what a copy is taken to keep


class Copies(NamedTuple):
    """Log-likelihood ratios of a copy against chance, by which items are shared and by how they are rated."""

    items: Floats
    ratings: Floats
    shared: Floats  # the number of items in common with that profile


def copies(survey: Survey, threads: int) -> Copies:
    ratings = survey.ratings
    marks, sizes = survey.marks, survey.mark_counts().ravel()
    holders = survey.holders
    # Two people agree by chance where the item draws that rating, or where one gives it to everything.
    by_item = sizes.astype(np.float32)[marks] / (ratings.item_counts + 2).astype(np.float32)[ratings.items]
    habits = (survey.level_counts / ratings.user_counts[:, None]).astype(np.float32)
    profiles = Sparse(
        ratings.by_user.starts, marks, np.maximum(by_item, habits[ratings.users, survey.levels])
    )
    shares = survey.bin_counts / (np.bincount(survey.bins, minlength=BINS) + 1)
    found = np.zeros((ratings.n_users, 3))

    def search(start: int, stop: int) -> None:
        _search(profiles, holders, survey.bins, shares, start, stop, found)

    in_blocks(search, ratings.n_users, threads)
    return Copies(found[:, 0], found[:, 1], found[:, 2])


@kernel
def _search(
    profiles: Sparse, holders: Sparse, bins: Indices, shares: Floats, start: int, stop: int, found: Floats
) -> None:
    votes, met = np.zeros(len(shares), np.int32), np.empty(_STEPS + 1, np.int32)
    for account in range(start, stop):
        marks = profiles.columns[profiles.starts[account] : profiles.starts[account + 1]]
        count = _vote(marks, holders, votes, met)
        votes[account] = 0
        for _ in range(min(_CANDIDATES, count)):
            best = met[0]
            for other in met[:count]:
                if votes[other] > votes[best]:
                    best = other
            if not votes[best]:
                break
            votes[best] = 0
            items, ratings, shared = _likeness(profiles, account, best, bins, shares)
            if items + ratings > found[account, 0] + found[account, 1]:
                found[account, 0], found[account, 1], found[account, 2] = items, ratings, shared
        for other in met[:count]:
            votes[other] = 0


@kernel
def _vote(marks: Indices, holders: Sparse, votes: Indices, met: Indices) -> int:
    """Count who else holds these marks, rarest first, while the steps last. Returns how many were met."""
    count, steps, above = 0, _STEPS, 1
    while above < steps:
        for mark in marks:
            size = holders.starts[mark + 1] - holders.starts[mark]
            if above < size <= min(2 * above, steps):
                steps -= size
                for other in holders.columns[holders.starts[mark] : holders.starts[mark + 1]]:
                    met[count] = other
                    count += votes[other] == 0
                    votes[other] += 1
        above *= 2
    return count


@kernel
def _likeness(
    profiles: Sparse, account: int, other: int, bins: Indices, shares: Floats
) -> tuple[float, float, float]:
    items, ratings, shared, marks = 0.0, 0.0, 0.0, profiles.columns
    there, end = profiles.starts[other], profiles.starts[other + 1] - 1
    for at in range(profiles.starts[account], profiles.starts[account + 1]):
        item = marks[at] // LEVELS
        while there < end and marks[there] < item * LEVELS:
            there += 1
        if marks[there] // LEVELS != item:
            items += np.log(1 - _ITEMS_KEPT)
            continue
        shared += 1
        items += np.log(1 - _ITEMS_KEPT + _ITEMS_KEPT / shares[other, bins[item]])
        ratings += np.log(
            1 - _RATINGS_KEPT + (marks[there] == marks[at]) * _RATINGS_KEPT / profiles.values[at]
        )
    return items, ratings, shared
