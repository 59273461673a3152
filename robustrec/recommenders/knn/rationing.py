"""The kernels of `hardened`. A user's affinity for an item is how warmly their neighbourhood rates it."""

from typing import Any, NamedTuple

import numpy as np

from robustrec.data.arrays import Floats, Indices, Keys, Sparse
from robustrec.recommenders.base import Answer, Query
from robustrec.recommenders.kernels import NOTHING, add_row, best_of, kernel, signed, touched_columns
from robustrec.recommenders.knn.neighbours import Search, find_neighbours
from robustrec.recommenders.knn.similarity import Candidates
from robustrec.recommenders.knn.voting import Ballot

_VOTES, _WEIGHT, _AFFINITY = 0, 1, 2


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
    panel: Indices,
    search: Search,
    opinions: Opinions,
    starts: Indices,
    highest: Floats,
    bars: Floats,
    candidates: Candidates,
    ballot: Ballot,
) -> None:
    """Keep each item's highest affinities, descending, in its run of `highest`; the last is its bar."""
    for user in panel:
        neighbours = _poll(user, search, opinions, candidates, ballot.sums)
        for at in range(_collect_offers(user, candidates.users[:neighbours], opinions, bars, ballot)):
            item, affinity = ballot.items[at], ballot.voters[at]
            first, last = starts[item], starts[item + 1] - 1
            if last >= first:
                slot = last
                while slot > first and highest[slot - 1] < affinity:
                    highest[slot] = highest[slot - 1]
                    slot -= 1
                highest[slot] = affinity
                bars[item] = highest[last]


@kernel
def offer_users(
    start: int,
    stop: int,
    query: Query,
    search: Search,
    opinions: Opinions,
    bars: Floats,
    candidates: Candidates,
    ballot: Ballot,
    answer: Answer,
) -> None:
    """Answer `query.users[start:stop]`: what clears its bar is ranked by predicted rating."""
    sums, places = ballot.sums, np.empty(query.top, np.int32)
    for row in range(start, stop):
        user = signed(query.users[row])
        neighbours = _poll(user, search, opinions, candidates, sums)
        for pair in range(query.starts[row], query.starts[row + 1]):
            item = signed(query.items[pair])
            if sums[item, _WEIGHT] > 0:
                score = _predict(user, item, sums, opinions)
                answer.predictions[pair] = min(max(score, opinions.low), opinions.high)
                if np.float32(sums[item, _AFFINITY]) > bars[item]:
                    answer.scores[pair] = score
        scores = ballot.scores[: _collect_offers(user, candidates.users[:neighbours], opinions, bars, ballot)]
        for rank in range(best_of(scores, ballot.items, opinions.tie_lots[user], opinions.item_keys, places)):
            score = scores[places[rank]]
            answer.lists[row, rank], answer.list_scores[row, rank] = ballot.items[places[rank]], score
            answer.list_predictions[row, rank] = min(max(score, opinions.low), opinions.high)


@kernel
def _poll(user: int, search: Search, opinions: Opinions, candidates: Candidates, sums: Floats) -> int:
    """Add the votes of the user's neighbours to `sums`, and return how many neighbours they are."""
    neighbours, total = find_neighbours(user, search, candidates), 0.0
    for at in range(neighbours):
        total += np.sqrt(np.float64(candidates.strengths[at]))
    for at in range(neighbours):
        voter, weight = candidates.users[at], np.sqrt(np.float64(candidates.strengths[at]))
        constant = (-weight * opinions.user_biases[voter], weight, -weight / total * opinions.neutral, 0.0)
        add_row(sums, opinions.ratings, voter, constant, (weight, 0.0, weight / total, 0.0), NOTHING)
    return neighbours


@kernel
def _collect_offers(user: int, neighbours: Indices, opinions: Opinions, bars: Floats, ballot: Ballot) -> int:
    """List the unrated items whose bar the user clears, with affinities in `voters`, and clear the votes."""
    ratings, sums, items, count = opinions.ratings, ballot.sums, ballot.items, signed(0)
    for rated in ratings.columns[ratings.starts[user] : ratings.starts[user + 1]]:
        sums[rated, _AFFINITY] = 0.0
    for at in range(touched_columns(ratings, neighbours, ballot.seen, items)):
        item = signed(items[at])
        # float32 drops the rounding noise that would let some of a tie through.
        affinity = np.float32(sums[item, _AFFINITY])
        if affinity > bars[item]:
            items[count], ballot.voters[count] = item, affinity
            ballot.scores[count] = _predict(user, item, sums, opinions)
            count += 1
        sums[item, _VOTES] = sums[item, _WEIGHT] = sums[item, _AFFINITY] = 0.0
    return count


@kernel
def _predict(user: int, item: int, sums: Floats, opinions: Opinions) -> Any:
    weight, bias = sums[item, _WEIGHT], opinions.item_biases[item]
    residual = (sums[item, _VOTES] - weight * bias) / (weight + opinions.caution)
    return np.float32(opinions.user_biases[user] + bias + residual)
