"""Stages 1 and 5: how far a user is from the members of a crowd, and which of them are their experts."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from robustrec.data.arrays import Flags, Floats, Indices, Keys, Sparse
from robustrec.data.ratings import Ratings
from robustrec.kernels.best import best_of
from robustrec.kernels.compiling import helper, kernel
from robustrec.kernels.threads import in_blocks
from robustrec.recommenders.imputation.classes import CLASSES

# A pair's three sums are small integers, so they share one word: co-ratings, squared gaps, products.
_GAPS, _PRODUCTS = 18, 40
MOST_SHARED = 2**_GAPS - 1
_NUMBERS = np.arange(1, CLASSES + 1)
_TERMS = 1 + ((_NUMBERS[:, None] - _NUMBERS) ** 2 << _GAPS) + (_NUMBERS[:, None] * _NUMBERS << _PRODUCTS)


class Crowd(NamedTuple):
    """Some of the users, each with a rating or more. A seat is a position in `members`."""

    members: Indices  # int32, ascending
    starts: Indices  # those who gave an item a class begin at starts[item * CLASSES + class] in `seats`
    seats: Indices
    lengths: Floats  # of each member's vector of class numbers
    keys: Keys

    @classmethod
    def of(cls, ratings: Ratings, labels: Indices, members: Indices) -> Self:
        entries = (labels, ratings.items * np.int32(CLASSES) + labels, ratings.by_user.starts)
        cells = sparse.csr_array(entries, shape=(ratings.n_users, ratings.n_items * CLASSES))[members].tocsc()
        lengths = np.sqrt(np.bincount(ratings.users, (labels + 1) ** 2, ratings.n_users))
        return cls(
            members.astype(np.int32),
            cells.indptr.astype(np.int64),
            cells.indices.astype(np.int32),
            lengths[members],
            ratings.user_ids.keys[members],
        )


class Ruler(NamedTuple):
    labels: Sparse  # a row a user
    lots: Keys  # each user's, for ties between experts
    spread: float  # twice the variance of the classes
    shrinkage: float

    def compare(
        self, users: Indices, crowd: Crowd, *, distances: bool, experts: int, threads: int = 1
    ) -> tuple[Floats, Indices]:
        """Squared distances, users x seats, and each user's experts; either can be left out."""
        far = np.ones((len(users), len(crowd.members) * distances), np.float32)
        chosen = np.empty((len(users), min(experts, len(crowd.members) - 1)), np.int32)

        def work(start: int, stop: int) -> None:
            _compare(self, users[start:stop], crowd, far[start:stop], chosen[start:stop])

        in_blocks(work, len(users), threads)
        return far, chosen


@kernel
def _compare(ruler: Ruler, users: Indices, crowd: Crowd, far: Floats, chosen: Indices) -> None:
    size, rows, seats = len(crowd.members), ruler.labels, crowd.seats
    sums, cosines = np.zeros(size, np.int64), np.empty(size)
    seen, met = np.zeros(size, np.bool_), np.empty(size + 1, np.int32)
    per_spread = 1 / ruler.spread
    for place, user in enumerate(users):
        start, stop = rows.starts[user], rows.starts[user + 1]
        for own in range(start, stop):
            for label in range(CLASSES):
                term, cell = _TERMS[rows.values[own], label], rows.columns[own] * CLASSES + label
                # Unsigned positions spare Numba's check for negative ones.
                for at in range(np.uint64(crowd.starts[cell]), np.uint64(crowd.starts[cell + 1])):
                    sums[np.uint32(seats[at])] += term
        count = _list_met(crowd, rows.columns[start:stop], chosen.shape[1], seen, met)  # strangers fill up
        for at in range(count):
            seat = np.uint32(met[at])
            word, oneself = sums[seat], crowd.members[seat] == user
            sums[seat] = 0
            cosines[at] = np.nan if oneself else (word >> _PRODUCTS) / crowd.lengths[seat]
            if far.shape[1]:
                gaps = (word % (1 << _PRODUCTS) >> _GAPS) * per_spread + ruler.shrinkage
                far[place, seat] = 0 if oneself else gaps / ((word & MOST_SHARED) + ruler.shrinkage)
        for rank in range(best_of(cosines[:count], met, ruler.lots[user], crowd.keys, chosen[place])):
            chosen[place, rank] = crowd.members[met[chosen[place, rank]]]


@helper
def _list_met(crowd: Crowd, items: Indices, fewest: int, seen: Flags, met: Indices) -> int:
    """Put into `met` the seats of all who rated these items, once, and return how many. `seen` stays false.

    Where that would take longer, or give no more than `fewest`, it is every seat.
    """
    work = count = 0
    for place in range(len(items)):
        work += crowd.starts[(items[place] + 1) * CLASSES] - crowd.starts[items[place] * CLASSES]
    for place in range(len(items) if work < len(seen) else 0):
        for at in range(crowd.starts[items[place] * CLASSES], crowd.starts[(items[place] + 1) * CLASSES]):
            met[count] = seat = crowd.seats[at]
            count += not seen[seat]
            seen[seat] = True
    for at in range(count):
        seen[met[at]] = False
    if count > fewest:
        return count
    for at in range(len(seen)):
        met[at] = at
    return len(seen)
