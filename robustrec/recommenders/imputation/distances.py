"""Stages 1 and 5: how far a user is from the members of a panel, and which of them are their experts."""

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


class UserPanel(NamedTuple):
    """Some of the users, each with a rating or more. A position is a position in `members`."""

    members: Indices  # int32, ascending
    starts: Indices  # those who gave an item a class begin at starts[item * CLASSES + class] in `positions`
    positions: Indices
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


class DistanceModel(NamedTuple):
    labels: Sparse  # a row a user
    hash_keys: Keys  # each user's, for ties between experts
    spread: float  # twice the variance of the classes
    shrinkage: float

    def compare(
        self, users: Indices, panel: UserPanel, *, distances: bool, experts: int, threads: int = 1
    ) -> tuple[Floats, Indices]:
        """Squared distances, users x positions, and each user's experts; either can be left out."""
        far = np.ones((len(users), len(panel.members) * distances), np.float32)
        chosen = np.empty((len(users), min(experts, len(panel.members) - 1)), np.int32)

        def work(start: int, stop: int) -> None:
            _compare(self, users[start:stop], panel, far[start:stop], chosen[start:stop])

        in_blocks(work, len(users), threads)
        return far, chosen


@kernel
def _compare(
    distance_model: DistanceModel, users: Indices, panel: UserPanel, far: Floats, chosen: Indices
) -> None:
    size, rows, positions = len(panel.members), distance_model.labels, panel.positions
    sums, cosines = np.zeros(size, np.int64), np.empty(size)
    seen, met = np.zeros(size, np.bool_), np.empty(size + 1, np.int32)
    per_spread = 1 / distance_model.spread
    for place, user in enumerate(users):
        start, stop = rows.starts[user], rows.starts[user + 1]
        for own in range(start, stop):
            for label in range(CLASSES):
                term, cell = _TERMS[rows.values[own], label], rows.columns[own] * CLASSES + label
                # Unsigned positions spare Numba's check for negative ones.
                for at in range(np.uint64(panel.starts[cell]), np.uint64(panel.starts[cell + 1])):
                    sums[np.uint32(positions[at])] += term
        count = _list_met(panel, rows.columns[start:stop], chosen.shape[1], seen, met)  # strangers fill up
        for at in range(count):
            position = np.uint32(met[at])
            word, oneself = sums[position], panel.members[position] == user
            sums[position] = 0
            cosines[at] = np.nan if oneself else (word >> _PRODUCTS) / panel.lengths[position]
            if far.shape[1]:
                gaps = (word % (1 << _PRODUCTS) >> _GAPS) * per_spread + distance_model.shrinkage
                far[place, position] = (
                    0 if oneself else gaps / ((word & MOST_SHARED) + distance_model.shrinkage)
                )
        for rank in range(
            best_of(cosines[:count], met, distance_model.hash_keys[user], panel.keys, chosen[place])
        ):
            chosen[place, rank] = panel.members[met[chosen[place, rank]]]


@helper
def _list_met(panel: UserPanel, items: Indices, fewest: int, seen: Flags, met: Indices) -> int:
    """Put into `met` all who rated these items, once, and return how many. `seen` stays false.

    Where that would take longer, or give no more than `fewest`, it is every position.
    """
    work = count = 0
    for place in range(len(items)):
        work += panel.starts[(items[place] + 1) * CLASSES] - panel.starts[items[place] * CLASSES]
    for place in range(len(items) if work < len(seen) else 0):
        for at in range(panel.starts[items[place] * CLASSES], panel.starts[(items[place] + 1) * CLASSES]):
            met[count] = position = panel.positions[at]
            count += not seen[position]
            seen[position] = True
    for at in range(count):
        seen[met[at]] = False
    if count > fewest:
        return count
    for at in range(len(seen)):
        met[at] = at
    return len(seen)
