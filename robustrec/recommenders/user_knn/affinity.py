"""The kernels of `hardened`.

A user's affinity for an item is the neighbours' mean rating above the lowest; those who gave none add 0.
"""

from typing import Any, NamedTuple

import numpy as np

from robustrec.data.arrays import Floats, Keys, Sparse
from robustrec.kernels.best import best_of
from robustrec.kernels.compiling import clipped, helper, kernel
from robustrec.kernels.sums import NOTHING, Sums, add_row, take
from robustrec.recommenders.base import Answer, Query
from robustrec.recommenders.user_knn.neighbour_lists import NeighbourLists
from robustrec.recommenders.user_knn.pooling import VOTES, WEIGHT
from robustrec.recommenders.user_knn.voting import VoteBuffers

_AFFINITY = 2  # the third sum, after VOTES and WEIGHT
_NOISE = 1e-9  # an affinity below this share of the scale is a zero that rounding has blurred
_POWER = 3  # of the predicted rating in a score: higher raises precision, and leaves more places unused


class AffinityParams(NamedTuple):
    ratings: Sparse
    user_biases: Floats  # with the global mean in them
    item_biases: Floats
    caution: float
    low: float
    high: float
    tie_keys: Keys
    item_keys: Keys


@kernel
def offer_users(
    lists: NeighbourLists,
    offset: int,
    query: Query,
    params: AffinityParams,
    buffers: VoteBuffers,
    answer: Answer,
) -> None:
    """Answer for `lists`, which begin at `query.users[offset]`."""
    (table, taken, items), scores, places = buffers.sums, buffers.scores, buffers.places
    for row in range(len(lists.owners)):
        user, asked = lists.owners[row], offset + row
        _add_votes(lists, row, params, table)
        for pair in range(query.starts[asked], query.starts[asked + 1]):
            item = query.items[pair]
            if table[item, WEIGHT] > 0:
                answer.predictions[pair] = _predict(user, item, table[item], params)
                answer.scores[pair] = _score(user, item, table[item], params)
        count = _take_unrated(lists, row, params.ratings, buffers.sums)
        for at in range(count):
            scores[at] = _score(user, items[at], taken[at], params)
        for rank in range(best_of(scores[:count], items, params.tie_keys[user], params.item_keys, places)):
            at = places[rank]
            answer.lists[asked, rank], answer.list_scores[asked, rank] = items[at], scores[at]
            answer.list_predictions[asked, rank] = _predict(user, items[at], taken[at], params)


@helper
def _add_votes(lists: NeighbourLists, row: int, params: AffinityParams, table: Floats) -> None:
    """Add the votes of the neighbours in this row to `table`."""
    total = 0.0
    for at in range(lists.counts[row]):
        total += np.sqrt(np.float64(lists.strengths[row, at]))
    for at in range(lists.counts[row]):
        voter, weight = lists.users[row, at], np.sqrt(np.float64(lists.strengths[row, at]))
        constant = (-weight * params.user_biases[voter], weight, -weight / total * params.low)
        add_row(table, params.ratings, voter, constant, (weight, 0.0, weight / total), NOTHING)


@helper
def _take_unrated(lists: NeighbourLists, row: int, ratings: Sparse, sums: Sums) -> int:
    user = lists.owners[row]
    for at in range(ratings.starts[user], ratings.starts[user + 1]):
        sums.table[ratings.columns[at], _AFFINITY] = 0.0
    return take(sums, ratings, lists.users[row, : lists.counts[row]], (0, len(sums.table)), _AFFINITY)


@helper
def _score(user: int, item: int, sums: Floats, params: AffinityParams) -> Any:
    """NaN without any affinity. float32 drops the rounding noise that would break ties."""
    span = params.high - params.low
    liking = (_predict(user, item, sums, params) - params.low) / span
    return np.float32(sums[_AFFINITY] * liking**_POWER) if sums[_AFFINITY] > _NOISE * span else np.nan


@helper
def _predict(user: int, item: int, sums: Floats, params: AffinityParams) -> Any:
    weight, bias = sums[WEIGHT], params.item_biases[item]
    residual = (sums[VOTES] - weight * bias) / (weight + params.caution)
    return np.float32(clipped(params.user_biases[user] + bias + residual, params.low, params.high))
