"""Answers a query from any function that scores the catalogue for a few users at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Floats, Indices
from robustrec.data.ratings import Ratings
from robustrec.kernels.compiling import clipped, kernel
from robustrec.kernels.row_sums import full_rows
from robustrec.kernels.shortlist import Columns, Pairs, Scored, best_in_rows
from robustrec.kernels.threads import in_blocks
from robustrec.recommenders.base import Answer, Context, Query, Recommender, tie_keys

_CELLS = 2**17  # scored at once, so that a block stays in the cache
_USERS, _MOST_CELLS = 16, 2**22  # fewer users would not repay reading every item's factors


class BlockScores(NamedTuple):
    """Arrays of users x items."""

    scores: Floats
    predictions: Floats | None = None  # clipped to the scale later; dropped for events, which have none

    @classmethod
    def by_prediction(cls, predictions: Floats) -> Self:
        """Ranks by the prediction before it is clipped, so that the top of a list is not one tie."""
        return cls(predictions, predictions)


Scorer = Callable[[Indices], BlockScores]


@dataclass(frozen=True)
class ScoringModel:
    """A model with one order, whose rankers are therefore all alike."""

    score: Scorer
    ratings: Ratings
    context: Context

    def answer(self, query: Query, rankers: Sequence[Recommender]) -> list[Answer]:
        return [answer_by(self.score, query, self.ratings, self.context)] * len(rankers)


def answer_by(score: Scorer, query: Query, ratings: Ratings, context: Context) -> Answer:
    builder = AnswerBuilder(query, ratings, context)
    rows, everything = builder.served, builder.columns(np.arange(ratings.n_items))
    in_blocks(
        lambda start, stop: builder.fill(rows[start:stop], everything, score), len(rows), context.threads
    )
    return builder.answer


class AnswerBuilder:
    """An answer being filled in. Users and items without ratings stay blank, whatever their scores."""

    def __init__(self, query: Query, ratings: Ratings, context: Context) -> None:
        self.answer, self.served = Answer.blank(query), np.flatnonzero(ratings.user_counts[query.users])
        self._query, self._rated, self._offered = query, ratings.by_user, ratings.item_counts > 0
        self._ties = tie_keys(ratings, context.seed), ratings.item_ids.keys
        scale = ratings.scale if "ratings" in ratings.provides else None
        self._ends = (float(scale.low), float(scale.high)) if scale else None

    def columns(self, items: Indices) -> Columns:
        return Columns.of(items, self._offered)

    def fill(self, rows: Indices, columns: Columns, score: Scorer) -> None:
        """Answer these rows of the query. `columns` must hold every item that they ask about."""
        answer, query, width = self.answer, self._query, max(len(columns.items), 1)
        step = max(_CELLS // width, min(_USERS, _MOST_CELLS // width), 1)
        for first in range(0, len(rows), step):
            block = rows[first : first + step]
            scores, predictions = score(query.users[block])
            table = _plain(scores, np.float32 if scores.dtype == np.float32 else np.float64)
            self.rank(block, Scored(full_rows(table), columns))
            if predictions is not None and self._ends:
                _predict(answer, query, block, _plain(predictions, np.float64), columns, *self._ends)

    def rank(self, rows: Indices, scored: Scored) -> None:
        """Answer these rows of the query from their scores."""
        answer, query = self.answer, self._query
        pairs = Pairs(query.starts[rows], query.starts[rows + 1], query.items, answer.scores)
        answer.lists[rows], answer.list_scores[rows] = best_in_rows(
            scored, query.top, query.users[rows], self._rated, *self._ties, pairs
        )


def _plain(table: Floats, dtype: type) -> Floats:
    """As the kernels are compiled for it."""
    return np.require(table, dtype, ["C", "W"])


@kernel
def _predict(
    answer: Answer,
    query: Query,
    rows: Indices,
    predictions: Floats,
    columns: Columns,
    low: float,
    high: float,
) -> None:
    for place, row in enumerate(rows):
        for pair in range(query.starts[row], query.starts[row + 1]):
            column = columns.places[query.items[pair]]
            answer.predictions[pair] = clipped(predictions[place, column] + columns.blanks[column], low, high)
        for rank, item in enumerate(answer.lists[row]):
            if item >= 0:
                answer.list_predictions[row, rank] = clipped(
                    predictions[place, columns.places[item]], low, high
                )
