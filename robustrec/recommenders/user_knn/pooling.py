"""Counts the votes for several users in one pass over the ratings, where most accounts are neighbours."""

from typing import NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Floats, Sparse
from robustrec.kernels.compiling import kernel, unsigned
from robustrec.kernels.sums import COUNT, LANES, aligned
from robustrec.kernels.vectors import capped, load, store, vector, widened, zeros
from robustrec.recommenders.user_knn.neighbour_lists import NeighbourLists

POOLED = 16  # users; a voter's weights for them are one cache line
CROWDED = 0.25  # the share of all accounts among the neighbours, from which pooling is the quicker
FEWEST_RATINGS = 100_000  # with fewer, it saves less than it takes to compile
VOTES, WEIGHT = 0, 1
_TOKEN = 2.0**-40  # below any weight, so capping turns a weight into one token and zero into none


class Pool(NamedTuple):
    weights: Floats  # voters x POOLED; zero between uses
    totals: Floats
    tables: Floats  # POOLED x items x LANES, each as `add_row` would leave it

    @classmethod
    def room_for(cls, users: int, items: int) -> Self:
        tables = aligned(POOLED * items).reshape(POOLED, items, LANES)
        return cls(aligned(users, POOLED, np.float32), aligned(LANES, POOLED), tables)


@kernel
def pool_votes(lists: NeighbourLists, first: int, stop: int, by_item: Sparse, pool: Pool) -> None:
    """Fill the pool's tables for these rows of `lists`. `by_item` holds each rating less its user's mean."""
    (weights, totals, tables), (starts, voters, deviations) = pool, by_item
    items = len(starts) - 1
    for row in range(first, stop):
        for at in range(lists.counts[row]):
            weights[unsigned(lists.users[row, at]), row - first] = np.sqrt(lists.strengths[row, at])
    for item in range(items):
        votes, weight, count = zeros(totals, POOLED), zeros(totals, POOLED), zeros(weights, POOLED)
        for at in range(unsigned(starts[item]), unsigned(starts[item + 1])):
            theirs = load(weights, voters[at], POOLED)
            votes = votes + widened(theirs) * deviations[at]
            weight = weight + widened(theirs)
            count = count + capped(theirs, _TOKEN)
        store(totals, VOTES, votes)
        store(totals, WEIGHT, weight)
        store(totals, COUNT, widened(count) * (1 / _TOKEN))
        for user in range(POOLED):
            sums = vector((totals[VOTES, user], totals[WEIGHT, user], 0.0, totals[COUNT, user]))
            store(tables, user * items + item, sums)
    for voter in range(len(weights)):
        store(weights, voter, zeros(weights, POOLED))
