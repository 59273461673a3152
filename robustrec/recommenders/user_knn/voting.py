"""Turns a user's neighbours into predictions, confidence grades and ranked lists."""

from typing import Any, NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Floats, Indices, Keys, Sparse
from robustrec.kernels.best import best_of
from robustrec.kernels.compiling import clipped, helper, kernel, unsigned
from robustrec.kernels.sums import COUNT, NOTHING, Sums, add_row, lane, prefetch_row, take
from robustrec.recommenders.base import Answer, Query
from robustrec.recommenders.user_knn.neighbour_lists import NeighbourLists
from robustrec.recommenders.user_knn.pooling import VOTES, WEIGHT

# A grade holds the three confidence factors in its low bits and the rating band above them.
MANY_VOTERS, EXTREME_USER, EXTREME_ITEM, BAND = 1, 2, 4, 8
GRADES = 3 * BAND
_MARGIN = 1e-6  # well above what rounding to float32 can add


class VoteParams(NamedTuple):
    deviations: Sparse  # ratings less their user's mean
    means: Floats
    user_grades: Indices
    item_grades: Indices
    voters: int  # a vote is well attended from this many voters
    voter_share: float  # and this share of the neighbours
    low: float
    high: float
    bands: tuple[float, float, float]  # where each starts; the first is "liked"
    tie_keys: Keys
    item_keys: Keys


class Rules(NamedTuple):
    """Ranker r scores a liked item `slopes[r] * prediction + bonuses[r, grade]`.

    A bonus of NaN withdraws the prediction.
    """

    slopes: Floats
    bonuses: Floats


class VoteBuffers(NamedTuple):
    """A thread's room for the items that one user's neighbours rate, and for the best of them."""

    sums: Sums
    predictions: Floats
    grades: Indices
    scores: Floats
    places: Indices

    @classmethod
    def room_for(cls, items: int, top: int) -> Self:
        predictions, grades = np.zeros(items, np.float32), np.zeros(items, np.int32)
        return cls(Sums.room_for(items), predictions, grades, np.zeros(items), np.zeros(top, np.int32))


class VoteResults(NamedTuple):
    """What the votes say to a query. The lists have a leading axis of rankers."""

    lists: Indices
    list_scores: Floats
    list_predictions: Floats
    predictions: Floats  # one an asked pair
    grades: Indices

    @classmethod
    def blank(cls, query: Query, rankers: int) -> Self:
        lists, pairs = Answer.stacked(Query.lists(query.users, query.top), rankers), len(query.items)
        return cls(*lists[:3], np.full(pairs, np.nan, np.float32), np.zeros(pairs, np.int32))

    def answer(self, ranker: int, rules: Rules, liked: float) -> Answer:
        predictions = self.predictions.astype(np.float64)
        scores = rules.slopes[ranker] * predictions + rules.bonuses[ranker][self.grades]
        standing = np.where(np.isnan(scores), np.float32(np.nan), self.predictions)
        lists = self.lists[ranker], self.list_scores[ranker], self.list_predictions[ranker]
        return Answer(*lists, np.where(predictions >= liked, scores, np.nan), standing)


@kernel
def vote(
    lists: NeighbourLists,
    first: int,
    stop: int,
    offset: int,
    query: Query,
    params: VoteParams,
    rules: Rules,
    tables: Floats,
    buffers: VoteBuffers,
    results: VoteResults,
) -> None:
    """Answer for these rows of `lists`, whose first row is `query.users[offset]`.

    `tables` is one blank table, or a pool's: the votes of each row, already counted.
    """
    (_, taken, items), predictions, grades, scores, places = buffers
    deviations, item_grades = params.deviations, params.item_grades
    for row in range(first, stop):
        user, neighbours = unsigned(lists.owners[row]), lists.users[row, : lists.counts[row]]
        table, asked = tables[(row - first) % len(tables)], offset + row
        for at in range(len(neighbours) if len(tables) == 1 else 0):
            weight = np.float64(np.sqrt(lists.strengths[row, at]))
            prefetch_row(deviations, neighbours[min(at + 2, len(neighbours) - 1)])
            add_row(table, deviations, neighbours[at], (0.0, weight, 0.0), (weight, 0.0, 0.0), NOTHING)
        quorum = max(params.voters, params.voter_share * len(neighbours) - 1e-9)
        terms = params.means[user], params.low, params.high, params.bands, quorum, params.user_grades[user]

        for pair in range(unsigned(query.starts[asked]), unsigned(query.starts[asked + 1])):
            item = query.items[pair]
            results.predictions[pair], grade = _judge(table, item, terms)
            results.grades[pair] = grade + item_grades[unsigned(item)]

        for at in range(unsigned(deviations.starts[user]), unsigned(deviations.starts[user + 1])):
            rated = unsigned(deviations.columns[at])
            table[rated, VOTES] = table[rated, WEIGHT] = 0.0
        # Nearly all that cannot be liked go before the costly division.
        line = (
            params.bands[0] - params.means[user] - _MARGIN * (abs(params.high) + abs(params.low))
            if query.top
            else np.inf
        )
        liked = take(Sums(table, taken, items), deviations, neighbours, (0, len(table)), VOTES, line=line)
        for at in range(liked):
            prediction, grades[at] = _judge(taken, at, terms)
            predictions[at] = prediction if prediction >= params.bands[0] else np.nan
        for at in range(liked):
            grades[at] += item_grades[unsigned(items[at])]

        for ranker in range(len(rules.slopes)):
            slope, bonuses = rules.slopes[ranker], rules.bonuses[ranker]
            for at in range(liked):
                scores[at] = slope * predictions[at] + bonuses[np.uint32(grades[at])]
            for rank in range(
                best_of(scores[:liked], items, params.tie_keys[user], params.item_keys, places)
            ):
                place = unsigned(places[rank])
                results.lists[ranker, asked, rank] = items[place]
                results.list_scores[ranker, asked, rank] = scores[place]
                results.list_predictions[ranker, asked, rank] = predictions[place]


@helper
def _judge(sums: Floats, row: int, terms: tuple[Any, ...]) -> tuple[np.float32, int]:
    """The prediction, and its grade but for the item's own factor."""
    mean, low, high, bands, quorum, user_grade = terms
    # With no voter this is 0/0, so NaN. float32 drops noise that would break ties.
    prediction = np.float32(clipped(mean + lane(sums, row, VOTES) / lane(sums, row, WEIGHT), low, high))
    band = BAND * (prediction >= bands[1]) + BAND * (prediction >= bands[2])
    return prediction, user_grade + band + MANY_VOTERS * (lane(sums, row, COUNT) >= quorum)
