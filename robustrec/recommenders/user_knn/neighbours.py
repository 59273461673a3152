"""Chooses each user's neighbours, and remembers enough to do so again after accounts come or go."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices, Keys, read_only
from robustrec.data.ratings import Ratings
from robustrec.kernels.compiling import kernel, unsigned
from robustrec.kernels.sums import Sums
from robustrec.kernels.threads import in_blocks, per_thread
from robustrec.recommenders.user_knn.neighbour_lists import NeighbourLists, copy_rows
from robustrec.recommenders.user_knn.similarity import Measure, Raters, append_similar

_SPARE = 24  # runners-up, who step in when a neighbour is removed
_DEEPEST = 1024  # longer lists are found afresh: kept, they would grow towards users x users
_BLOCK, _BLOCK_CELLS = 128, 2**23  # the most users in a block, and the most candidates that they may have


class _Room(NamedTuple):
    lists: NeighbourLists
    products: Sums
    totals: Sums | None


@dataclass(frozen=True)
class NeighbourSearch:
    """Neighbours are found when a user is first asked about, so a sample of users costs only its share."""

    measure: Measure
    wanted: int
    seed: int
    hash_keys: Keys  # of users, for ties
    fitted: Raters
    # The strongest of the fitted, a row for each of them. A row's count is -1 until it is needed.
    memory: NeighbourLists
    removed: Flags
    added: Raters | None = None

    @classmethod
    def of(cls, ratings: Ratings, measure: Measure, wanted: int | None, seed: int) -> Self:
        wanted, hash_keys = (
            wanted or np.iinfo(np.int32).max,
            ratings.user_ids.hash_keys(seed, "neighbour ties"),
        )
        memory = (
            NeighbourLists.room_for(ratings.n_users, wanted + _SPARE)
            if wanted <= _DEEPEST
            else NeighbourLists.room_for(0, 0)
        )
        memory.counts[:] = -1
        fitted = Raters.since(0, ratings, measure)
        return cls(measure, wanted, seed, hash_keys, fitted, memory, np.zeros(ratings.n_users, bool))

    def updated(self, ratings: Ratings, measure: Measure) -> "NeighbourSearch":
        # Accounts that come or go change no similarity between the others, so the memory stays true.
        return replace(
            self,
            measure=measure,
            hash_keys=ratings.user_ids.hash_keys(self.seed, "neighbour ties"),
            removed=ratings.user_counts == 0,
            added=Raters.since(self.fitted.stop, ratings, measure),
        )

    def visit(self, users: Indices, work: Callable[[int, NeighbourLists], object], threads: int = 1) -> None:
        """Call `work(start, lists)` with the neighbours of each block of `users`, which begins at `start`."""
        self.prepare(users, threads)
        room = per_thread(self._room)

        def find(start: int, stop: int) -> None:
            work(start, self._neighbours(users[start:stop], room()))

        in_blocks(find, len(users), threads, self._block)

    def prepare(self, users: Indices, threads: int) -> None:
        """Find everyone's neighbours at once, where that is quicker than finding those of `users`."""
        counts = self.memory.counts
        # Threads share out blocks instead.
        worth_it = threads == 1 and 0 < 0.75 * len(counts) <= min(len(users), int(np.sum(counts < 0)))
        # It needs the profile of everyone in the index, and a removed account's is gone.
        if worth_it and not self.removed[self.fitted.by_item.columns].any():
            self.remember_everyone()

    def remember_everyone(self) -> None:
        """Similarity is symmetric, so a block is compared with earlier users alone, and offered to them."""
        (starts, items, _), room, depth = self.measure.profiles, self._room(), self._depth
        everyone, step, nobody = self.fitted.stop, self._block, np.zeros_like(self.removed)
        # Row 2i of this index holds the raters of item i who have been reached; row 2i + 1 holds the rest.
        reached = self.fitted.by_item._replace(starts=np.repeat(self.fitted.by_item.starts, 2))
        doubled = read_only(2 * items)
        measure = self.measure._replace(profiles=self.measure.profiles._replace(columns=doubled))
        offers, floors = (
            NeighbourLists.room_for(everyone, depth + 2 * step),
            np.full(everyone, np.inf, np.float32),
        )
        for start in range(0, everyone, step):
            stop = min(start + step, everyone)
            users, rows = np.arange(start, stop), np.arange(stop - start)
            np.add.at(reached.starts, doubled[starts[start] : starts[stop]] + 1, 1)
            lists = room.lists.emptied_for(users)
            append_similar(lists, rows, measure, Raters(reached, 0, stop), *room[1:])
            _offer(lists, offers, floors)
            floors[users] = lists.keep_strongest(rows, depth, self.hash_keys)
            copy_rows(lists, rows, offers, users, nobody)
            full = np.flatnonzero(offers.counts[:start] > depth + step)
            floors[full] = offers.keep_strongest(full, depth, self.hash_keys)
        rows = np.arange(everyone)
        offers.keep_strongest(rows, depth, self.hash_keys)
        copy_rows(offers, rows, self.memory, rows, nobody)

    def _neighbours(self, users: Indices, room: _Room) -> NeighbourLists:
        memory, lists, users = self.memory, room.lists.emptied_for(users), users.astype(np.int64)

        def compare(rows: Indices, raters: Raters) -> None:
            append_similar(lists, rows, self.measure, raters, *room[1:])

        present = ~self.removed[users]
        kept = np.flatnonzero(present & (users < len(memory.counts)))
        if len(new := kept[memory.counts[users[kept]] < 0]):
            compare(new, self.fitted)
            lists.keep_strongest(new, self._depth, self.hash_keys)
            copy_rows(lists, new, memory, users[new], np.zeros_like(self.removed))
        copy_rows(memory, users[kept], lists, kept, self.removed)
        unsettled = present.copy()
        unsettled[kept] = (lists.counts[kept] < self.wanted) & (memory.counts[users[kept]] == self._depth)
        if len(afresh := np.flatnonzero(unsettled)):
            lists.counts[afresh] = 0
            compare(afresh, self.fitted)
            if self.removed.any():
                copy_rows(lists, afresh, lists, afresh, self.removed)
        if self.added and len(self.added.by_item.columns):
            compare(np.flatnonzero(present), self.added)
        lists.keep_strongest(np.arange(len(users)), self.wanted, self.hash_keys)
        return lists

    @property
    def _depth(self) -> int:
        return self.wanted + _SPARE

    @property
    def _block(self) -> int:
        return min(max(_BLOCK_CELLS // (len(self.removed) + 1), 1), _BLOCK)

    def _room(self) -> _Room:
        users = len(self.removed)
        totals = Sums.room_for(users) if self.measure.recentred else None
        return _Room(NeighbourLists.room_for(self._block, users), Sums.room_for(users), totals)


@kernel
def _offer(lists: NeighbourLists, offers: NeighbourLists, floors: Floats) -> None:
    """Put each owner among the offers to those on their list whose floor they reach."""
    for row in range(len(lists.owners)):
        for at in range(lists.counts[row]):
            other, strength = np.uint32(lists.users[row, at]), lists.strengths[row, at]
            if strength >= floors[other]:
                count = unsigned(offers.counts[other])
                offers.users[other, count], offers.strengths[other, count] = lists.owners[row], strength
                offers.counts[other] += 1
