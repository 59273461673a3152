"""Which ratings are held out, and samples of users.

Chance comes from hashes of ids, so a slightly larger export splits almost alike.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from robustrec.core.requirements import NOTHING, Requirements
from robustrec.data.arrays import Flags, Indices, Keys
from robustrec.data.hashing import combine
from robustrec.data.ratings import Ratings


class Split(ABC):
    """Divides the data for each trial. It divides the ratings of some users as it does those of all."""

    requires: ClassVar[Requirements] = NOTHING
    one_per_user: ClassVar[bool] = False  # whether a trial holds out one item a user, as hit rates need
    disjoint: ClassVar[bool] = True  # whether no entry is held out in two trials

    @abstractmethod
    def held_out(self, ratings: Ratings, trial: int) -> Flags:
        """Marks the entries that this trial holds out."""

    def train(self, ratings: Ratings, trial: int) -> Ratings:
        return ratings.keeping(~self.held_out(ratings, trial))


@dataclass(frozen=True)
class KFold(Split):
    """Each entry is in exactly one fold."""

    seed: int
    folds: int

    def held_out(self, ratings: Ratings, trial: int) -> Flags:
        return entry_keys(ratings, self.seed, "fold") % np.uint64(self.folds) == trial


@dataclass(frozen=True)
class LeaveOneOut(Split):
    """One random entry of every user who has at least two."""

    one_per_user: ClassVar[bool] = True
    disjoint: ClassVar[bool] = False

    seed: int

    def held_out(self, ratings: Ratings, trial: int) -> Flags:
        keys = entry_keys(ratings, self.seed, f"leave-one-out {trial}")
        lowest = np.full(ratings.n_users, np.iinfo(np.uint64).max, np.uint64)
        np.minimum.at(lowest, ratings.users, keys)
        return (keys == lowest[ratings.users]) & (ratings.user_counts[ratings.users] > 1)


@dataclass(frozen=True)
class NoSplit(Split):
    def held_out(self, ratings: Ratings, trial: int) -> Flags:
        return np.zeros(len(ratings), bool)


def sample_users(ratings: Ratings, seed: int, count: int) -> Indices:
    """Up to `count` users, ascending."""
    return np.sort(np.argsort(ratings.user_ids.hash_keys(seed, "sample"))[:count]).astype(np.int32)


def draw_panel(ratings: Ratings, seed: int, count: int) -> Indices:
    """Up to `count` of the users who have ratings, ascending."""
    present = np.flatnonzero(ratings.user_counts)
    return present[np.sort(np.argsort(ratings.user_ids.hash_keys(seed, "panel")[present])[:count])]


def entry_keys(ratings: Ratings, seed: int, purpose: str) -> Keys:
    users = ratings.user_ids.hash_keys(seed, purpose)
    return combine(users[ratings.users], ratings.item_ids.keys[ratings.items])
