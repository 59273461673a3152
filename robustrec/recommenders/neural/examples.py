"""The interactions that a network learns from, without the users and items that have none."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Floats, Indices
from robustrec.data.ids import Ids
from robustrec.data.ratings import Ratings
from robustrec.recommenders.interactions import interactions


class Known(NamedTuple):
    """The users, or the items, that have interactions. Each has a row in a table of weights."""

    ids: Ids
    positions: Indices  # in the ratings
    counts: Indices  # of its examples

    @classmethod
    def of(cls, ids: Ids, counts: Indices) -> Self:
        positions = np.flatnonzero(counts)
        return cls(Ids(ids.names[positions]), positions, counts[positions])

    def carried(self, earlier: "Known", learnt: Floats, fresh: Floats) -> Floats:
        """A table for these rows, from the one that was `learnt` for the `earlier` rows.

        A row starts afresh as far as its count has changed. Otherwise a target would stay near its old
        place for longer than a short run lasts, and the attack would look weaker than it is.
        """
        _, old, new = np.intersect1d(earlier.positions, self.positions, True, return_indices=True)
        before, now = earlier.counts[old, None], self.counts[new, None]
        kept, table = np.minimum(before, now) / np.maximum(before, now), fresh.copy()
        table[new] = kept * learnt[old] + (1 - kept) * fresh[new]
        return table


@dataclass(frozen=True, eq=False)
class Examples:
    """Users and items are numbered afresh, so that those without entries cannot change a single sum."""

    known_users: Known
    known_items: Known
    audiences: Indices  # how many users each item has
    users: Indices  # one an example, ascending
    items: Indices

    @classmethod
    def pairs(cls, ratings: Ratings) -> Self:
        """Each user's items, once each."""
        counted = interactions(ratings)
        return cls._of(counted, counted.users, counted.items)

    @classmethod
    def sequences(cls, ratings: Ratings) -> Self:
        """Each user's items in the order of time. A run of events on one item counts once."""
        counted = interactions(ratings)
        events = counted.events
        moved = (np.diff(events.users, prepend=-1) != 0) | (np.diff(events.items, prepend=-1) != 0)
        return cls._of(counted, events.users[moved], events.items[moved])

    @classmethod
    def _of(cls, counted: Ratings, users: Indices, items: Indices) -> Self:
        return cls(
            Known.of(counted.user_ids, np.bincount(users)),
            Known.of(counted.item_ids, np.bincount(items)),
            counted.item_counts[counted.item_counts > 0],
            (np.cumsum(counted.user_counts > 0, dtype=np.int32) - 1)[users],
            (np.cumsum(counted.item_counts > 0, dtype=np.int32) - 1)[items],
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.known_users.ids), len(self.known_items.ids)

    @property
    def transitions(self) -> Indices:
        """The examples that another of the same user follows."""
        return np.flatnonzero(self.users[1:] == self.users[:-1])
