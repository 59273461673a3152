"""Answers a query from any function that scores the catalogue for a few users at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Floats, Indices, Keys, Sparse
from robustrec.data.ratings import Ratings
from robustrec.kernels.best import best_of
from robustrec.kernels.compiling import clipped, kernel
from robustrec.kernels.threads import in_blocks
from robustrec.recommenders.base import Answer, Context, Query, Recommender, tie_keys

_CELLS = 2**17  # scored at once, so that a block stays in the cache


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
    builder, everything = (
        AnswerBuilder(query, ratings, context),
        Columns.of(np.arange(ratings.n_items), ratings),
    )
    rows = builder.served
    in_blocks(
        lambda start, stop: builder.fill(rows[start:stop], everything, score), len(rows), context.threads
    )
    return builder.answer


class Columns(NamedTuple):
    """The items that are scored."""

    items: Indices
    places: Indices  # of every item of the catalogue among them; one past the last where it is not
    blanks: Floats  # NaN for one that has no ratings, else 0

    @classmethod
    def of(cls, items: Indices, ratings: Ratings) -> Self:
        places = np.full(ratings.n_items, len(items), np.int32)
        places[items] = np.arange(len(items))
        return cls(items.astype(np.int32), places, np.where(ratings.item_counts[items] > 0, 0.0, np.nan))


class AnswerBuilder:
    """An answer being filled in. Users and items without ratings stay blank, whatever their scores."""

    def __init__(self, query: Query, ratings: Ratings, context: Context) -> None:
        self.answer, self.served = Answer.blank(query), np.flatnonzero(ratings.user_counts[query.users])
        self._query, self._rated = query, ratings.by_user
        self._ties = tie_keys(ratings, context.seed), ratings.item_ids.keys
        scale = ratings.scale if "ratings" in ratings.provides else None
        self._ends = (float(scale.low), float(scale.high)) if scale else None

    def fill(self, rows: Indices, columns: Columns, score: Scorer) -> None:
        """Answer these rows of the query. `columns` must hold every item that they ask about."""
        answer, query, step = self.answer, self._query, max(_CELLS // max(len(columns.items), 1), 1)
        for first in range(0, len(rows), step):
            block = rows[first : first + step]
            scores, predictions = score(query.users[block])
            _rank(answer, query, block, _plain(scores), columns, self._rated, *self._ties)
            if predictions is not None and self._ends:
                _predict(answer, query, block, _plain(predictions), columns, *self._ends)


def _plain(table: Floats) -> Floats:
    """The one array type that the kernels are compiled for."""
    return np.require(table, np.float64, ["C", "W"])


@kernel
def _rank(
    answer: Answer,
    query: Query,
    rows: Indices,
    scores: Floats,
    columns: Columns,
    rated: Sparse,
    hash_keys: Keys,
    item_keys: Keys,
) -> None:
    (items, places, blanks), offered = columns, np.empty(len(columns.items) + 1)
    for place, row in enumerate(rows):
        user, own, listed = query.users[row], scores[place], answer.lists[row]
        for column in range(len(items)):
            offered[column] = own[column] + blanks[column]
        for pair in range(query.starts[row], query.starts[row + 1]):
            answer.scores[pair] = offered[places[query.items[pair]]]
        for at in range(rated.starts[user], rated.starts[user + 1]):
            offered[places[rated.columns[at]]] = np.nan
        for rank in range(best_of(offered[:-1], items, hash_keys[user], item_keys, listed)):
            answer.list_scores[row, rank], listed[rank] = offered[listed[rank]], items[listed[rank]]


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
