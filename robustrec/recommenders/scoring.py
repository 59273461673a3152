"""Answers a query from any function that scores the catalogue for a few users at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Floats, Indices, Keys, Sparse
from robustrec.data.ratings import Ratings
from robustrec.kernels.best import best_of
from robustrec.kernels.compiling import helper, kernel
from robustrec.kernels.threads import in_blocks
from robustrec.recommenders.base import Answer, Context, Query, Recommender, tie_lots

_CELLS = 2**17  # scored at once, so that a block stays in the cache


class Scored(NamedTuple):
    """Arrays of users x items."""

    scores: Floats
    predictions: Floats | None = None  # clipped to the scale later

    @classmethod
    def by_prediction(cls, predictions: Floats) -> Self:
        """Ranks by the prediction before it is clipped, so that the top of a list is not one tie."""
        return cls(predictions, predictions)


Scorer = Callable[[Indices], Scored]


@dataclass(frozen=True)
class ScoringModel:
    """A model with one order, whose rankers are therefore all alike."""

    score: Scorer
    ratings: Ratings
    context: Context

    def answer(self, query: Query, rankers: Sequence[Recommender]) -> list[Answer]:
        return [answer_by(self.score, query, self.ratings, self.context)] * len(rankers)


def answer_by(score: Scorer, query: Query, ratings: Ratings, context: Context) -> Answer:
    """Users and items without ratings stay blank, whatever `score` says."""
    answer, rows = Answer.blank(query), np.flatnonzero(ratings.user_counts[query.users])
    blanks = np.where(ratings.item_counts > 0, 0.0, np.nan)
    lots, item_keys, rated = tie_lots(ratings, context.seed), ratings.item_ids.keys, ratings.by_user
    catalogue = np.arange(ratings.n_items, dtype=np.int32)
    low, high = float(ratings.scale.low), float(ratings.scale.high)
    step = max(_CELLS // max(ratings.n_items, 1), 1)

    def work(start: int, stop: int) -> None:
        for first in range(start, stop, step):
            block = rows[first : min(first + step, stop)]
            scored = score(query.users[block])
            _rank(answer, query, block, _plain(scored.scores), blanks, rated, catalogue, lots, item_keys)
            if scored.predictions is not None:
                _predict(answer, query, block, _plain(scored.predictions), blanks, low, high)

    in_blocks(work, len(rows), context.threads)
    return answer


def _plain(table: Floats) -> Floats:
    """The one array type that the kernels are compiled for."""
    return np.require(table, np.float64, ["C", "W"])


@kernel
def _rank(
    answer: Answer,
    query: Query,
    rows: Indices,
    scores: Floats,
    blanks: Floats,
    rated: Sparse,
    catalogue: Indices,
    lots: Keys,
    item_keys: Keys,
) -> None:
    offered = np.empty(len(blanks))
    for place, row in enumerate(rows):
        user, own = query.users[row], scores[place]
        for item in range(len(blanks)):
            offered[item] = own[item] + blanks[item]
        for pair in range(query.starts[row], query.starts[row + 1]):
            answer.scores[pair] = offered[query.items[pair]]
        for at in range(rated.starts[user], rated.starts[user + 1]):
            offered[rated.columns[at]] = np.nan
        for rank in range(best_of(offered, catalogue, lots[user], item_keys, answer.lists[row])):
            answer.list_scores[row, rank] = offered[answer.lists[row, rank]]


@kernel
def _predict(
    answer: Answer, query: Query, rows: Indices, predictions: Floats, blanks: Floats, low: float, high: float
) -> None:
    for place, row in enumerate(rows):
        for pair in range(query.starts[row], query.starts[row + 1]):
            item = query.items[pair]
            answer.predictions[pair] = _clipped(predictions[place, item] + blanks[item], low, high)
        for rank, item in enumerate(answer.lists[row]):
            if item >= 0:
                answer.list_predictions[row, rank] = _clipped(predictions[place, item], low, high)


@helper
def _clipped(value: float, low: float, high: float) -> float:
    """NaN stays NaN."""
    return low if value < low else high if value > high else value
