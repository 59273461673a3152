"""Scores an item by the sum of its weights from each of the user's items.

The weights are found when they are asked for, and only from the items that the asked users have.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Protocol

import numpy as np

from robustrec.data.arrays import Flags, Indices, Sparse, starts_of
from robustrec.data.ratings import Ratings
from robustrec.kernels.row_sums import add_sums, full_rows, sum_lengths, sum_rows
from robustrec.kernels.runs import in_runs, run_ends
from robustrec.kernels.shortlist import Scored
from robustrec.kernels.threads import in_blocks
from robustrec.recommenders.base import Answer, Context, Query, Recommender
from robustrec.recommenders.scoring import AnswerBuilder

MOST_KEPT = 2**27  # weights, at up to 8 bytes each. More are used a strip at a time, and found again
MOST_SCORES = 2**28  # that wait for the next strip, at 4 bytes each
_STRIPS = 16  # in MOST_KEPT weights


class Weights(Protocol):
    def lengths(self, items: Indices) -> Indices:
        """The most weights that each of these items can have."""

    def rows(self, items: Indices) -> Sparse:
        """A row of positive weights from each of these items, as `row_sums` takes them."""


class ItemWeightsModel:
    """Never offers an item to which none of the user's items gives any weight."""

    def __init__(self, weights: Weights, counted: Ratings, ratings: Ratings, context: Context) -> None:
        self._weights, self._counted, self._ratings, self._context = weights, counted, ratings, context
        # The exposure cap asks about the same users again, for longer lists.
        self._kept: tuple[Flags, Sparse] | None = None

    def answer(self, query: Query, rankers: Sequence[Recommender]) -> list[Answer]:
        builder, width = AnswerBuilder(query, self._ratings, self._context), self._ratings.n_items
        rows = np.flatnonzero(self._counted.user_counts[query.users])
        if (matrix := self._kept_for(query.users[rows])) is not None:
            self._answer_at_once(builder, rows, query.users[rows], matrix)
        else:
            for some in np.array_split(rows, -(-len(rows) // max(MOST_SCORES // width, 1))):
                self._answer_in_strips(builder, some, query.users[some])
        return [builder.answer] * len(rankers)

    def _answer_at_once(self, builder: AnswerBuilder, rows: Indices, users: Indices, matrix: Sparse) -> None:
        profiles, width = self._counted.by_user, self._ratings.n_items
        columns = builder.columns(np.arange(width))

        def work(start: int, stop: int) -> None:
            scores = sum_rows(profiles, users[start:stop], matrix, width)
            builder.rank(rows[start:stop], Scored(scores, columns, absent=0.0))

        in_runs(work, sum_lengths(profiles, users, matrix, width), self._context.threads)

    def _answer_in_strips(self, builder: AnswerBuilder, rows: Indices, users: Indices) -> None:
        profiles, width, threads = self._counted.by_user, self._ratings.n_items, self._context.threads
        items, table = self._items_of(users), np.zeros((len(users), width), np.float32)
        columns = builder.columns(np.arange(width))

        def add(matrix: Sparse) -> None:
            in_blocks(lambda a, b: add_sums(table[a:b], profiles, users[a:b], matrix), len(users), threads)

        def rank(start: int, stop: int) -> None:
            builder.rank(rows[start:stop], Scored(full_rows(table[start:stop]), columns, absent=0.0))

        for start, stop in pairwise(run_ends(self._weights.lengths(items), MOST_KEPT // _STRIPS)):
            add(self._matrix(items[start:stop]))
        in_runs(rank, np.full(len(users), width), threads)

    def _kept_for(self, users: Indices) -> Sparse | None:
        """The weights from every item of these users, unless there are too many to keep."""
        items, kept = self._items_of(users), self._kept
        if kept and kept[0][items].all():
            return kept[1]
        self._kept = kept = None
        if self._weights.lengths(items).sum() > MOST_KEPT:
            return None
        matrix = self._matrix(items)
        self._kept = np.isin(np.arange(self._ratings.n_items), items), matrix
        return matrix

    def _items_of(self, users: Indices) -> Indices:
        counted = self._counted
        asked, taken = np.zeros(counted.n_users, bool), np.zeros(counted.n_items, bool)
        asked[users] = True
        taken[counted.items[np.repeat(asked, counted.user_counts)]] = True
        return np.flatnonzero(taken)

    def _matrix(self, items: Indices) -> Sparse:
        """With a row for every item, which is empty unless the item is among these."""
        found, lengths = self._weights.rows(items), np.zeros(self._ratings.n_items, np.int64)
        lengths[items] = np.diff(found.starts)
        return found._replace(starts=starts_of(lengths))
