"""Folds and samples. They come from hashes of ids, so a slightly larger export splits almost alike."""

import numpy as np

from robustrec.data.arrays import Flags, Indices, Keys
from robustrec.data.hashing import combine
from robustrec.data.ratings import Ratings


def held_out_fold(ratings: Ratings, seed: int, fold: int, folds: int) -> Flags:
    """Marks the entries of one fold; each entry is in exactly one."""
    return entry_lots(ratings, seed, "fold") % np.uint64(folds) == fold


def held_out_singles(ratings: Ratings, seed: int, run: int) -> Flags:
    """Marks one entry of every user who has at least two."""
    lots = entry_lots(ratings, seed, f"leave-one-out {run}")
    lowest = np.full(ratings.n_users, np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(lowest, ratings.users, lots)
    return (lots == lowest[ratings.users]) & (ratings.user_counts[ratings.users] > 1)


def sample_users(ratings: Ratings, seed: int, count: int) -> Indices:
    """Up to `count` users, ascending."""
    return np.sort(np.argsort(ratings.user_ids.lots(seed, "sample"))[:count]).astype(np.int32)


def draw_panel(ratings: Ratings, seed: int, count: int) -> Indices:
    """Up to `count` of the users who have ratings, ascending."""
    present = np.flatnonzero(ratings.user_counts)
    return present[np.sort(np.argsort(ratings.user_ids.lots(seed, "panel")[present])[:count])]


def entry_lots(ratings: Ratings, seed: int, purpose: str) -> Keys:
    return combine(ratings.user_ids.lots(seed, purpose)[ratings.users], ratings.item_ids.keys[ratings.items])
