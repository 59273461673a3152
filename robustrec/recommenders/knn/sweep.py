"""Finds everyone's strongest candidates at once. Similarity is symmetric, so each pair is met only once."""

import numpy as np

from robustrec.data.arrays import Floats, Indices, Keys, read_only
from robustrec.recommenders.kernels import kernel, signed, unsigned
from robustrec.recommenders.knn.neighbours import Memory, keep_strongest
from robustrec.recommenders.knn.similarity import Candidates, Measure, append_similar

_BLOCK = 512  # users between chances to interrupt


def remember_everyone(measure: Measure, lots: Keys, memory: Memory) -> None:
    """Fill `memory` with what asking about each user would leave there. One thread's work."""
    users, depth = memory.users.shape
    # Row 2i of this index holds the raters of item i who have been swept; row 2i + 1 holds the rest.
    swept = memory.raters._replace(starts=np.repeat(memory.raters.starts, 2))
    measure = measure._replace(
        profiles=measure.profiles._replace(columns=read_only(2 * measure.profiles.columns))
    )
    shape = (users, 3 * depth)
    offers = Memory(swept, np.zeros(users, np.int32), np.empty(shape, np.int32), np.empty(shape, np.float32))
    floors, candidates = np.zeros(users, np.float32), Candidates.room_for(users)
    for start in range(0, users, _BLOCK):
        _sweep(start, min(start + _BLOCK, users), measure, lots, offers, floors, depth, candidates)
    _settle(lots, offers, floors, depth)
    memory.users[:], memory.strengths[:] = offers.users[:, :depth], offers.strengths[:, :depth]
    memory.counts[:] = offers.counts


@kernel
def _sweep(
    start: int,
    stop: int,
    measure: Measure,
    lots: Keys,
    offers: Memory,
    floors: Floats,
    depth: int,
    room: Candidates,
) -> None:
    profiles, users, strengths, passed = measure.profiles, room.users, room.strengths, room.touched
    counts, offered, offered_strengths = offers.counts, offers.users, offers.strengths
    for user in range(start, stop):
        earlier = Candidates(users, strengths, room.products, room.totals, room.seen[:user], passed)
        count = append_similar(user, measure, offers.raters, earlier, signed(0))
        for row in profiles.columns[profiles.starts[user] : profiles.starts[user + 1]]:
            offers.raters.starts[row + 1] += 1

        wanted = unsigned(0)
        for at in range(unsigned(count)):
            passed[wanted] = at
            wanted += unsigned(strengths[at] >= floors[unsigned(users[at])])
        for at in passed[:wanted]:
            other = signed(users[at])
            offered[other, counts[other]], offered_strengths[other, counts[other]] = user, strengths[at]
            counts[other] += 1
            if counts[other] == offered.shape[1]:
                _shorten(
                    other,
                    lots,
                    offered[other],
                    offered_strengths[other],
                    signed(counts[other]),
                    offers,
                    floors,
                    depth,
                )
        _shorten(user, lots, users, strengths, count, offers, floors, depth)


@kernel
def _shorten(
    user: int,
    lots: Keys,
    users: Indices,
    strengths: Floats,
    count: int,
    offers: Memory,
    floors: Floats,
    depth: int,
) -> None:
    """Make the strongest of a list the user's offers; no weaker one need be offered to them again."""
    count = keep_strongest(user, lots, users, strengths, count, depth)
    weakest = np.float32(count == depth)
    for at in range(count):
        offers.users[user, at], offers.strengths[user, at] = users[at], strengths[at]
        weakest = min(weakest, strengths[at])
    offers.counts[user], floors[user] = count, weakest


@kernel
def _settle(lots: Keys, offers: Memory, floors: Floats, depth: int) -> None:
    for user in range(len(floors)):
        count = signed(offers.counts[user])
        _shorten(user, lots, offers.users[user], offers.strengths[user], count, offers, floors, depth)
