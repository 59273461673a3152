"""Turns a user's neighbours into predictions, confidence grades and ranked lists."""

from typing import NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Floats, Indices, Keys, Sparse
from robustrec.recommenders.base import Answer, Query
from robustrec.recommenders.kernels import (
    NOTHING,
    add_row,
    best_of,
    kernel,
    new_sums,
    signed,
    touched_columns,
    unsigned,
)
from robustrec.recommenders.knn.neighbours import Search, find_neighbours
from robustrec.recommenders.knn.similarity import Candidates

# A grade holds the three confidence factors in its low bits and the rating band above them.
MANY_VOTERS, EXTREME_USER, EXTREME_ITEM, BAND = 1, 2, 4, 8
GRADES = 3 * BAND


class Poll(NamedTuple):
    deviations: Sparse  # ratings less their user's mean
    means: Floats
    user_grades: Indices
    item_grades: Indices
    voters: int  # a vote is well attended from this many voters
    voter_share: float  # and this share of the neighbours
    low: float
    high: float
    bands: tuple[float, float, float]  # where each starts; the first is "liked"
    tie_lots: Keys
    item_keys: Keys


class Rules(NamedTuple):
    """Ranker r scores a liked item `slopes[r] * prediction + bonuses[r, grade]`.

    A bonus of NaN withdraws the prediction.
    """

    slopes: Floats
    bonuses: Floats


class Ballot(NamedTuple):
    """A thread's room for counting votes, and its list of liked items."""

    sums: Floats
    seen: Indices
    items: Indices
    voters: Floats
    predictions: Floats
    grades: Indices
    scores: Floats

    @classmethod
    def room_for(cls, items: int) -> Self:
        seen, listed, grades = (np.zeros(size, np.int32) for size in (items, items + 1, items))
        voters, predictions = np.zeros((2, items + 1), np.float32)
        return cls(new_sums(items), seen, listed, voters, predictions, grades, np.zeros(items))


@kernel
def answer_users(
    start: int,
    stop: int,
    query: Query,
    search: Search,
    poll: Poll,
    rules: Rules,
    candidates: Candidates,
    ballot: Ballot,
    answers: Answer,
) -> None:
    """Answer `query.users[start:stop]`. Each array of `answers` has a leading axis of rankers."""
    deviations, sums = poll.deviations, ballot.sums
    places = np.empty(query.top, np.int32)
    for row in range(start, stop):
        user = signed(query.users[row])
        neighbours = find_neighbours(user, search, candidates)
        for at in range(neighbours):
            weight = np.sqrt(np.float64(candidates.strengths[at]))
            # The lanes are the weighted deviation, the weight and the voters.
            voter = candidates.users[at]
            add_row(sums, deviations, voter, (0.0, weight, 1.0, 0.0), (weight, 0.0, 0.0, 0.0), NOTHING)
        quorum = max(poll.voters, poll.voter_share * neighbours - 1e-9)

        for pair in range(query.starts[row], query.starts[row + 1]):
            item = query.items[pair]
            prediction = _predict(poll.means[user], sums[item, 0], sums[item, 1], poll.low, poll.high)
            factors = (
                poll.user_grades[user] + poll.item_grades[item] + MANY_VOTERS * (sums[item, 2] >= quorum)
            )
            grade = factors + _band(prediction, poll.bands)
            for ranker in range(len(rules.slopes)):
                score = rules.slopes[ranker] * prediction + rules.bonuses[ranker, grade]
                answers.predictions[ranker, pair] = np.nan if np.isnan(score) else prediction
                answers.scores[ranker, pair] = score if prediction >= poll.bands[0] else np.nan

        liked = _collect_liked(user, candidates.users[:neighbours], quorum, poll, ballot)
        scores, predictions, grades = ballot.scores[:liked], ballot.predictions, ballot.grades
        for ranker in range(len(rules.slopes) if query.top else 0):
            slope, bonuses = rules.slopes[ranker], rules.bonuses[ranker]
            for at in range(liked):
                scores[at] = slope * predictions[at] + bonuses[np.uint32(grades[at])]
            for rank in range(best_of(scores, ballot.items, poll.tie_lots[user], poll.item_keys, places)):
                answers.lists[ranker, row, rank] = ballot.items[places[rank]]
                answers.list_scores[ranker, row, rank] = scores[places[rank]]
                answers.list_predictions[ranker, row, rank] = predictions[places[rank]]


@kernel
def _collect_liked(user: int, neighbours: Indices, quorum: float, poll: Poll, ballot: Ballot) -> int:
    """List the unrated items that are predicted as liked, and clear the votes."""
    deviations, sums, items, predictions = poll.deviations, ballot.sums, ballot.items, ballot.predictions
    for item in deviations.columns[deviations.starts[user] : deviations.starts[user + 1]]:
        sums[item, 0] = sums[item, 1] = 0.0
    liked, mean, voters = unsigned(0), poll.means[user], ballot.voters
    for at in range(touched_columns(deviations, neighbours, ballot.seen, items)):
        item = np.uint32(items[at])
        prediction = _predict(mean, sums[item, 0], sums[item, 1], poll.low, poll.high)
        items[liked], predictions[liked], voters[liked] = item, prediction, sums[item, 2]
        liked += unsigned(prediction >= poll.bands[0])
        sums[item, 0] = sums[item, 1] = sums[item, 2] = 0.0
    grades, item_grades, user_grade = ballot.grades, poll.item_grades, poll.user_grades[user]
    for at in range(liked):
        factors = user_grade + item_grades[np.uint32(items[at])] + MANY_VOTERS * (voters[at] >= quorum)
        grades[at] = factors + _band(predictions[at], poll.bands)
    return signed(liked)


@kernel
def _predict(mean: float, votes: float, weight: float, low: float, high: float) -> np.float32:
    # With no voter this is 0/0, and NaN passes both comparisons. float32 drops noise that would break ties.
    prediction = mean + votes / weight
    prediction = low if prediction < low else prediction
    return np.float32(high if prediction > high else prediction)


@kernel
def _band(prediction: np.float32, bands: tuple[float, float, float]) -> int:
    return BAND * (signed(prediction >= bands[1]) + signed(prediction >= bands[2]))
