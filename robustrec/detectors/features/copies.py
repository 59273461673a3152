"""Finds, for each account, the other profile that it most looks copied from."""

from typing import NamedTuple

import numpy as np

from robustrec.data.arrays import Floats, Indices, Sparse
from robustrec.detectors.features.stats import LEVELS, DatasetStats
from robustrec.kernels.compiling import helper, kernel, unsigned
from robustrec.kernels.threads import in_blocks


class CopyFeatures(NamedTuple):
    """Log-likelihood ratios of a copy against chance, by which items are shared and by how they are rated."""

    items: Floats
    ratings: Floats
    shared: Floats  # the number of items in common with that profile
    sources: Indices  # whose profile it is


def copy_features(stats: DatasetStats, threads: int, steps: int) -> CopyFeatures:
    ratings = stats.ratings
    item_levels, sizes = stats.item_levels, stats.item_level_counts().ravel()
    raters, settings = stats.raters, stats.settings.copies
    limits, kept = (steps, settings.candidates), (settings.items_kept, settings.ratings_kept)
    # Two people agree by chance where the item draws that rating, or where one gives it to everything.
    by_item = (
        sizes.astype(np.float32)[item_levels] / (ratings.item_counts + 2).astype(np.float32)[ratings.items]
    )
    by_user = (stats.level_counts / ratings.user_counts[:, None]).astype(np.float32)
    profiles = Sparse(
        ratings.by_user.starts, item_levels, np.maximum(by_item, by_user[ratings.users, stats.levels])
    )
    shares = stats.bin_counts / (stats.bin_widths + 1)
    found = np.zeros((ratings.n_users, 4))

    def search(start: int, stop: int) -> None:
        _search(profiles, raters, stats.bins, shares, limits, kept, start, stop, found)

    in_blocks(search, ratings.n_users, threads)
    return CopyFeatures(found[:, 0], found[:, 1], found[:, 2], found[:, 3].astype(np.int64))


@kernel
def _search(
    profiles: Sparse,
    raters: Sparse,
    bins: Indices,
    shares: Floats,
    limits: tuple[int, int],
    kept: tuple[float, float],
    start: int,
    stop: int,
    found: Floats,
) -> None:
    steps, candidates = limits
    votes, met = np.zeros(len(shares), np.int32), np.empty(steps + 1, np.int32)
    best, most = np.empty(candidates, np.int32), np.empty(candidates, np.int32)
    for account in range(start, stop):
        item_levels = profiles.columns[profiles.starts[account] : profiles.starts[account + 1]]
        count = _vote(item_levels, raters, steps, votes, met)
        votes[account] = 0
        _most_voted(met[:count], votes, best, most)
        for rank in range(candidates):
            if most[rank]:
                items, ratings, shared = _copy_odds(profiles, account, best[rank], bins, shares, kept)
                if items + ratings > found[account, 0] + found[account, 1]:
                    found[account, 0], found[account, 1], found[account, 2] = items, ratings, shared
                    found[account, 3] = best[rank]


@helper
def _most_voted(met: Indices, votes: Indices, best: Indices, most: Indices) -> None:
    """Fill `best` with the accounts that have the `most` votes, the first met first; and clear the votes."""
    for slot in range(len(best)):
        most[slot] = 0
    for at in range(len(met)):
        other, slot = np.uint32(met[at]), len(best) - 1
        if votes[other] > most[slot]:
            while slot and most[slot - 1] < votes[other]:
                best[slot], most[slot] = best[slot - 1], most[slot - 1]
                slot -= 1
            best[slot], most[slot] = other, votes[other]
        votes[other] = 0


@helper
def _vote(item_levels: Indices, raters: Sparse, steps: int, votes: Indices, met: Indices) -> int:
    """Count who else gave these ratings, rarest first, while the steps last. Returns how many were met."""
    count, above = unsigned(0), 1
    while above < steps:
        for place in range(len(item_levels)):
            rating = item_levels[place]
            size = raters.starts[rating + 1] - raters.starts[rating]
            if above < size <= min(2 * above, steps):
                steps -= size
                for at in range(unsigned(raters.starts[rating]), unsigned(raters.starts[rating + 1])):
                    met[count] = other = np.uint32(raters.columns[at])
                    count += unsigned(votes[other] == 0)
                    votes[other] += 1
        above *= 2
    return count


@helper
def _copy_odds(
    profiles: Sparse, account: int, other: int, bins: Indices, shares: Floats, kept: tuple[float, float]
) -> tuple[float, float, float]:
    items, ratings, shared, item_levels = 0.0, 0.0, 0.0, profiles.columns
    items_kept, ratings_kept = kept
    unshared = np.log(1 - items_kept)
    there, end = profiles.starts[other], profiles.starts[other + 1] - 1
    for at in range(profiles.starts[account], profiles.starts[account + 1]):
        item = item_levels[at] // LEVELS
        while there < end and item_levels[there] < item * LEVELS:
            there += 1
        if item_levels[there] // LEVELS != item:
            items += unshared
            continue
        shared += 1
        items += np.log(1 - items_kept + items_kept / shares[other, bins[item]])
        ratings += np.log(
            1 - ratings_kept + (item_levels[there] == item_levels[at]) * ratings_kept / profiles.values[at]
        )
    return items, ratings, shared
