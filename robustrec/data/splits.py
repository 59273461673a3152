"""Which ratings are held out, and samples of users.

Chance comes from hashes of ids, so a slightly larger export splits almost alike.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self, cast

import numpy as np
import pandas as pd

from robustrec.core.requirements import NOTHING, Requirements
from robustrec.data.arrays import Flags, Floats, Indices, Keys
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

    def scorable(self, ratings: Ratings) -> Flags:
        """The users whom figures are taken over."""
        return np.ones(ratings.n_users, bool)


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
class LeaveLast(Split):
    """The last new item of every user who has at least two. Training stops where that user first met it."""

    requires: ClassVar[Requirements] = frozenset({"order"})
    one_per_user: ClassVar[bool] = True
    disjoint: ClassVar[bool] = False

    def held_out(self, ratings: Ratings, trial: int) -> Flags:
        cuts, held = self._cuts(ratings), np.zeros(len(ratings), bool)
        held[ratings.event_entries[cuts[ratings.user_counts > 1]]] = True
        return held

    def train(self, ratings: Ratings, trial: int) -> Ratings:
        users = ratings.events.users
        earlier = np.arange(len(users)) < self._cuts(ratings)[users]
        return ratings.keeping_events(earlier | (ratings.user_counts[users] == 1))

    def _cuts(self, ratings: Ratings) -> Indices:
        """For each user, the position in `events` at which they meet their last new item."""
        firsts, cuts = np.unique(ratings.event_entries, return_index=True)[1], np.zeros(ratings.n_users, int)
        np.maximum.at(cuts, ratings.users, firsts)
        return cuts


class _Fixed(Split):
    """The same in every trial. A user who is only in the test part is left out: no model could know them."""

    disjoint: ClassVar[bool] = False

    def scorable(self, ratings: Ratings) -> Flags:
        return np.bincount(ratings.users[~self.held_out(ratings, 0)], minlength=ratings.n_users) > 0


@dataclass(frozen=True)
class ByTime(_Fixed):
    """Trains on all that happened before `cut`, and holds out the items that users first met from then on."""

    requires: ClassVar[Requirements] = frozenset({"times"})

    cut: float

    @classmethod
    def holding_out(cls, share: float, ratings: Ratings) -> Self:
        times = np.zeros(1) if ratings.times is None else ratings.times
        return cls(float(np.nanquantile(times, 1 - share, method="higher")))

    def held_out(self, ratings: Ratings, trial: int) -> Flags:
        return cast(Floats, ratings.times) >= self.cut

    def train(self, ratings: Ratings, trial: int) -> Ratings:
        # An undated event may be a repeat of a held-out item.
        late = cast(Floats, ratings.events.times) >= self.cut
        return ratings.keeping_events(~late & ~self.held_out(ratings, trial)[ratings.event_entries])


@dataclass(frozen=True, eq=False)
class GivenTest(_Fixed):
    """Holds out the entries that came from a test file."""

    pairs: Keys

    @classmethod
    def joining(cls, train: Ratings, test: Ratings) -> tuple[Ratings, Self]:
        """Both as one dataset, and the split that parts them again. They have the same ids.

        A pair that is in both counts as training data alone, since no list may hold it.
        """
        test = test.keeping(~np.isin(_pair_keys(test), _pair_keys(train)))
        both = train.events.concat(test.events)
        both = replace(both, user_ids=train.user_ids, users=both.users % np.int32(train.n_users))
        if train.times is not None and both.times is None:
            both = replace(both, times=np.r_[train.events.times, np.full(len(test.events), np.nan)])
        whole = replace(Ratings.of_events(both, train.feedback), item_info=train.item_info)
        return whole, cls(_pair_keys(test))

    def held_out(self, ratings: Ratings, trial: int) -> Flags:
        return pd.Index(_pair_keys(ratings)).isin(self.pairs)


def _pair_keys(ratings: Ratings) -> Keys:
    return entry_keys(ratings, 0, "test file")


@dataclass(frozen=True)
class NoSplit(Split):
    def held_out(self, ratings: Ratings, trial: int) -> Flags:
        return np.zeros(len(ratings), bool)


def sample_users(ratings: Ratings, seed: int, count: int, among: Flags | None = None) -> Indices:
    """Up to `count` users, ascending."""
    drawn = np.argsort(ratings.user_ids.hash_keys(seed, "sample"))
    return np.sort((drawn if among is None else drawn[among[drawn]])[:count]).astype(np.int32)


def draw_panel(ratings: Ratings, seed: int, count: int) -> Indices:
    """Up to `count` of the users who have ratings, ascending."""
    present = np.flatnonzero(ratings.user_counts)
    return present[np.sort(np.argsort(ratings.user_ids.hash_keys(seed, "panel")[present])[:count])]


def entry_keys(ratings: Ratings, seed: int, purpose: str) -> Keys:
    users = ratings.user_ids.hash_keys(seed, purpose)
    return combine(users[ratings.users], ratings.item_ids.keys[ratings.items])
