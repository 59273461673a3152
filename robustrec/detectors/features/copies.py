"""Finds, for each account, the other profile that it most looks copied from."""

from typing import NamedTuple

import numpy as np

from robustrec.data.arrays import Floats, Indices, Sparse
from robustrec.detectors.features.stats import LEVELS, Survey
from robustrec.kernels.compiling import helper, kernel, unsigned
from robustrec.kernels.threads import in_blocks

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
    shares = survey.bin_counts / (survey.bin_widths + 1)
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
    best, most = np.empty(_CANDIDATES, np.int32), np.empty(_CANDIDATES, np.int32)
    for account in range(start, stop):
        marks = profiles.columns[profiles.starts[account] : profiles.starts[account + 1]]
        count = _vote(marks, holders, votes, met)
        votes[account] = 0
        _elect(met[:count], votes, best, most)
        for rank in range(_CANDIDATES):
            if most[rank]:
                items, ratings, shared = _likeness(profiles, account, best[rank], bins, shares)
                if items + ratings > found[account, 0] + found[account, 1]:
                    found[account, 0], found[account, 1], found[account, 2] = items, ratings, shared


@helper
def _elect(met: Indices, votes: Indices, best: Indices, most: Indices) -> None:
    """Fill `best` with the accounts that have the `most` votes, the first met first; and clear the votes."""
    for slot in range(_CANDIDATES):
        most[slot] = 0
    for at in range(len(met)):
        other, slot = np.uint32(met[at]), _CANDIDATES - 1
        if votes[other] > most[slot]:
            while slot and most[slot - 1] < votes[other]:
                best[slot], most[slot] = best[slot - 1], most[slot - 1]
                slot -= 1
            best[slot], most[slot] = other, votes[other]
        votes[other] = 0


@helper
def _vote(marks: Indices, holders: Sparse, votes: Indices, met: Indices) -> int:
    """Count who else holds these marks, rarest first, while the steps last. Returns how many were met."""
    count, steps, above = unsigned(0), _STEPS, 1
    while above < steps:
        for place in range(len(marks)):
            mark = marks[place]
            size = holders.starts[mark + 1] - holders.starts[mark]
            if above < size <= min(2 * above, steps):
                steps -= size
                for at in range(unsigned(holders.starts[mark]), unsigned(holders.starts[mark + 1])):
                    met[count] = other = np.uint32(holders.columns[at])
                    count += unsigned(votes[other] == 0)
                    votes[other] += 1
        above *= 2
    return count


@helper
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
