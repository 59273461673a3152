"""Chooses each user's neighbours, and remembers enough to do so again after accounts come or go."""

from typing import NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices, Keys, Sparse
from robustrec.recommenders.kernels import combine, kernel, signed, unsigned
from robustrec.recommenders.knn.similarity import Candidates, Measure, append_similar

_SPARE = 24  # runners-up, who step in when a neighbour is removed
_DEEPEST = 1024  # longer lists are found afresh: kept, they would grow towards users x users
_BINS = 512


class Memory(NamedTuple):
    """The fitted accounts' index, and the strongest of them for each user who has been asked about."""

    raters: Sparse
    counts: Indices  # -1 until asked about
    users: Indices
    strengths: Floats

    @classmethod
    def blank(cls, raters: Sparse, users: int, wanted: int) -> Self:
        shape = (users, wanted + _SPARE) if wanted <= _DEEPEST else (0, 0)
        return cls(
            raters, np.full(shape[0], -1, np.int32), np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        )


class Search(NamedTuple):
    measure: Measure
    wanted: int
    lots: Keys  # of users, for ties
    memory: Memory
    removed: Flags
    added: Sparse  # the index of accounts that came after the fit


@kernel
def find_neighbours(user: int, search: Search, candidates: Candidates) -> int:
    """Leave the user's neighbours at the head of `candidates`, and return how many they are."""
    memory, users, strengths = search.memory, candidates.users, candidates.strengths
    depth, empty = memory.users.shape[1], signed(0)
    count, settled = empty, False
    if search.removed[user]:
        return empty
    if user < len(memory.counts):
        if memory.counts[user] < 0:
            count = append_similar(user, search.measure, memory.raters, candidates, empty)
            memory.counts[user] = keep_strongest(user, search.lots, users, strengths, count, depth)
            for at in range(memory.counts[user]):
                memory.users[user, at], memory.strengths[user, at] = users[at], strengths[at]
        known = signed(memory.counts[user])
        count = _copy_remaining(memory.users[user], memory.strengths[user], known, search.removed, candidates)
        settled = count >= search.wanted or known < depth
    if not settled:
        count = append_similar(user, search.measure, memory.raters, candidates, empty)
        count = _copy_remaining(users, strengths, count, search.removed, candidates)
    if len(search.added.columns):
        count = append_similar(user, search.measure, search.added, candidates, count)
    return keep_strongest(user, search.lots, users, strengths, count, search.wanted)


@kernel
def _copy_remaining(users: Indices, strengths: Floats, count: int, removed: Flags, into: Candidates) -> int:
    kept = 0
    for at in range(count):
        user = users[at]
        into.users[kept], into.strengths[kept] = user, strengths[at]
        kept += not removed[user]
    return kept


@kernel
def keep_strongest(user: int, lots: Keys, users: Indices, strengths: Floats, count: int, wanted: int) -> int:
    """Shorten the list to its `wanted` strongest, in their order. Ties fall by a hash of both ids."""
    if count <= wanted:
        return count
    # A histogram settles all but the one bin in which the cut falls.
    bins = np.zeros(_BINS + 1, np.int32)
    for at in range(unsigned(count)):
        bins[np.uint32(strengths[at] * np.float32(_BINS))] += 1
    edge, open_places = _BINS, wanted
    while bins[edge] < open_places:
        open_places -= bins[edge]
        edge -= 1
    low, high = np.float32(edge / _BINS), np.float32((edge + 1) / _BINS)

    kept = unsigned(0)
    for at in range(unsigned(count)):
        strength = strengths[at]
        users[kept], strengths[kept] = users[at], strength
        kept += unsigned(strength >= low)

    # The bits of a positive float order as the float does.
    bits = strengths.view(np.uint32)
    keys, contested = np.empty(kept, np.uint64), np.empty(bins[edge] + 1, np.uint64)
    rivals = 0
    for at in range(kept):
        keys[at] = np.uint64(bits[at]) << np.uint64(32) | combine(lots[user], lots[users[at]]) >> np.uint64(
            32
        )
        contested[rivals] = keys[at]
        rivals += strengths[at] < high
    cut = _nth_highest(contested[:rivals], open_places)

    count = 0
    for at in range(kept):
        users[count], strengths[count] = users[at], strengths[at]
        count += keys[at] >= cut
    return min(count, wanted)


@kernel
def _nth_highest(keys: Keys, n: int) -> np.uint64:
    """Quickselect, counting from 1. It overwrites `keys`."""
    count = len(keys)
    while True:
        pivot, above, level = keys[count // 2], 0, 0
        for at in range(count):
            above += keys[at] > pivot
            level += keys[at] == pivot
        if above < n <= above + level:
            return pivot
        higher, kept = n <= above, 0
        for at in range(count):
            key = keys[at]
            keys[kept] = key
            kept += (key > pivot) if higher else (key < pivot)
        count, n = kept, n if higher else n - above - level
