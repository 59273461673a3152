"""The kernels of `hardened`. A user's affinity for an item is how warmly their neighbourhood rates it."""

from typing import Any, NamedTuple

import numpy as np

from robustrec.data.arrays import Floats, Indices, Keys, Sparse
from robustrec.kernels.best import best_of
from robustrec.kernels.compiling import clipped, helper, kernel
from robustrec.kernels.sums import NOTHING, Sums, add_row, take
from robustrec.recommenders.base import Answer, Query
from robustrec.recommenders.knn.lists import Lists
from robustrec.recommenders.knn.pooling import VOTES, WEIGHT
from robustrec.recommenders.knn.voting import Ballot

_AFFINITY = 2  # the third sum, after VOTES and WEIGHT


class Opinions(NamedTuple):
    ratings: Sparse
    user_biases: Floats  # with the global mean in them
    item_biases: Floats
    caution: float
    neutral: float  # the rating that adds no affinity
    low: float
    high: float
    tie_lots: Keys
    item_keys: Keys


@kernel
def raise_bars(
    lists: Lists, opinions: Opinions, starts: Indices, highest: Floats, bars: Floats, sums: Sums
) -> None:
    """Keep each item's highest affinities, descending, in its run of `highest`; the last is its bar."""
    for row in range(len(lists.owners)):
        _poll(lists, row, opinions, sums.table)
        for at in range(_take_unrated(lists, row, opinions.ratings, sums)):
            item, affinity = sums.columns[at], _affinity(sums.taken, at)
            if affinity > bars[item] and starts[item] < starts[item + 1]:
                slot = last = starts[item + 1] - 1
                while slot > starts[item] and highest[slot - 1] < affinity:
                    highest[slot] = highest[slot - 1]
                    slot -= 1
                highest[slot] = affinity
                bars[item] = highest[last]


@kernel
def offer_users(
    lists: Lists, offset: int, query: Query, opinions: Opinions, bars: Floats, ballot: Ballot, answer: Answer
) -> None:
    """Answer for `lists`, which begin at `query.users[offset]`. What clears its bar is ranked by rating."""
    (table, taken, items), scores, places = ballot.sums, ballot.scores, ballot.places
    for row in range(len(lists.owners)):
        user, asked, offered = lists.owners[row], offset + row, 0
        _poll(lists, row, opinions, table)
        for pair in range(query.starts[asked], query.starts[asked + 1]):
            item = query.items[pair]
            if table[item, WEIGHT] > 0:
                score = _predict(user, item, table[item], opinions)
                answer.predictions[pair] = clipped(score, opinions.low, opinions.high)
                if _affinity(table, item) > bars[item]:
                    answer.scores[pair] = score
        for at in range(_take_unrated(lists, row, opinions.ratings, ballot.sums)):
            if _affinity(taken, at) > bars[items[at]]:
                items[offered], scores[offered] = items[at], _predict(user, items[at], taken[at], opinions)
                offered += 1
        for rank in range(
            best_of(scores[:offered], items, opinions.tie_lots[user], opinions.item_keys, places)
        ):
            score = scores[places[rank]]
            answer.lists[asked, rank], answer.list_scores[asked, rank] = items[places[rank]], score
            answer.list_predictions[asked, rank] = clipped(score, opinions.low, opinions.high)


@helper
def _poll(lists: Lists, row: int, opinions: Opinions, table: Floats) -> None:
    """Add the votes of the neighbours in this row to `table`."""
    total = 0.0
    for at in range(lists.counts[row]):
        total += np.sqrt(np.float64(lists.strengths[row, at]))
    for at in range(lists.counts[row]):
        voter, weight = lists.users[row, at], np.sqrt(np.float64(lists.strengths[row, at]))
        constant = (-weight * opinions.user_biases[voter], weight, -weight / total * opinions.neutral)
        add_row(table, opinions.ratings, voter, constant, (weight, 0.0, weight / total), NOTHING)


@helper
def _take_unrated(lists: Lists, row: int, ratings: Sparse, sums: Sums) -> int:
    user = lists.owners[row]
    for at in range(ratings.starts[user], ratings.starts[user + 1]):
        sums.table[ratings.columns[at], _AFFINITY] = 0.0
    return take(sums, ratings, lists.users[row, : lists.counts[row]], (0, len(sums.table)), _AFFINITY)


@helper
def _affinity(sums: Floats, row: int) -> Any:
    # float32 drops the rounding noise that would let some of a tie through.
    return np.float32(sums[row, _AFFINITY])


@helper
def _predict(user: int, item: int, sums: Floats, opinions: Opinions) -> Any:
    weight, bias = sums[WEIGHT], opinions.item_biases[item]
    residual = (sums[VOTES] - weight * bias) / (weight + opinions.caution)
    return np.float32(opinions.user_biases[user] + bias + residual)
