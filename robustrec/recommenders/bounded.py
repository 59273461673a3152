"""Answers a query without scoring the items that cannot reach a list, which is most of a long tail."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robustrec.data.arrays import Floats, Indices
from robustrec.data.ratings import Ratings
from robustrec.kernels.threads import in_blocks
from robustrec.recommenders.base import Answer, Context, Query, Recommender
from robustrec.recommenders.scoring import AnswerBuilder, Scorer, answer_by

HEAD = 1_000  # items that are scored first, to learn how good a list's last entry is
_SHORT = 8  # a catalogue of up to this many heads is scored whole
_USERS = 512
_ROUNDING = 1e-5


class Ceiling(NamedTuple):
    """No score of some users exceeds the user's part plus the item's."""

    users: Floats
    items: Floats


@dataclass(frozen=True)
class BoundedModel:
    """Gives just what `ScoringModel` would."""

    scorer_of: Callable[[Indices], Scorer]  # scores these items alone
    ceiling_for: Callable[[Indices], Ceiling]
    ratings: Ratings
    context: Context

    def answer(self, query: Query, rankers: Sequence[Recommender]) -> list[Answer]:
        ratings = self.ratings
        if ratings.n_items <= _SHORT * HEAD:
            whole = self.scorer_of(np.arange(ratings.n_items))
            return [answer_by(whole, query, ratings, self.context)] * len(rankers)
        builder = AnswerBuilder(query, ratings, self.context)
        # Short profiles have low ceilings, which a long one in their block would raise.
        rows = builder.served[np.argsort(ratings.user_counts[query.users[builder.served]])]
        in_blocks(
            lambda start, stop: self._fill(builder, query, rows[start:stop]),
            len(rows),
            self.context.threads,
            _USERS,
        )
        return [builder.answer] * len(rankers)

    def _fill(self, builder: AnswerBuilder, query: Query, rows: Indices) -> None:
        ceiling, chosen = self.ceiling_for(query.users[rows]), np.zeros(self.ratings.n_items, bool)

        def fill(some: Indices) -> None:
            items = np.flatnonzero(chosen)
            builder.fill(some, builder.columns(items), self.scorer_of(items))

        for row in rows:
            chosen[query.items[query.starts[row] : query.starts[row + 1]]] = True
        chosen[np.argpartition(ceiling.items, -HEAD)[-HEAD:]] = True
        fill(rows)
        if query.top:
            last = np.nan_to_num(builder.answer.list_scores[rows, -1], nan=-np.inf, neginf=-np.inf)
            span = self.ratings.scale.span if "ratings" in self.ratings.provides else 1
            needed = last - ceiling.users - _ROUNDING * (np.abs(last) + span)
            unsure = needed <= ceiling.items.max(initial=-np.inf, where=~chosen)
            if unsure.any():
                chosen |= ceiling.items >= needed.min()
                fill(rows[unsure])
