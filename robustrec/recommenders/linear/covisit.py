"""Co-visitation: "people who took this also took", with weights like those of RP3beta."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from robustrec.data.arrays import Indices, Sparse, read_only, starts_of
from robustrec.data.ratings import Ratings
from robustrec.kernels.runs import in_runs
from robustrec.kernels.shortlist import Columns, Scored, best_in_rows
from robustrec.recommenders.base import Context, Model, Recommender
from robustrec.recommenders.interactions import interactions
from robustrec.recommenders.linear.cooccurrence import Cooccurrence, discounts
from robustrec.recommenders.linear.item_weights import ItemWeightsModel


class Covisit(Recommender):
    """Each of the user's items votes for the few that are most often taken with it."""

    neighbours: int = Field(default=100, ge=1)  # kept for each item
    # A shared user counts for less, by these powers of three numbers. The cosine has 0, 0.5 and 0.5.
    user_discount: float = Field(default=0.8, ge=0, le=1)  # the user's items
    source_discount: float = Field(default=0.6, ge=0, le=1)  # the users of the item that votes
    item_discount: float = Field(default=0.4, ge=0, le=1)  # the users of the item that is offered

    def fit(self, ratings: Ratings, context: Context) -> Model:
        counted = interactions(ratings)
        together = Cooccurrence.of(counted, self.user_discount, self.item_discount)
        return ItemWeightsModel(_Neighbours(self, together, counted, context), counted, ratings, context)


@dataclass(frozen=True)
class _Neighbours:
    settings: Covisit
    together: Cooccurrence
    counted: Ratings
    context: Context

    @property
    def _most(self) -> int:
        return min(self.settings.neighbours, self.counted.n_items - 1)

    def lengths(self, items: Indices) -> Indices:
        return np.full(len(items), self._most)

    def rows(self, items: Indices) -> Sparse:
        counts, ids = self.counted.item_counts, self.counted.item_ids
        columns = Columns.of(np.arange(len(ids)), counts > 0)
        itself = Sparse(np.arange(len(ids) + 1), read_only(columns.items.copy()), np.zeros(0))
        ties = ids.hash_keys(self.context.seed, "neighbour ties"), ids.keys
        nearest = np.empty((len(items), self._most), np.int32)
        weights = np.empty(nearest.shape, np.float32)

        def work(start: int, stop: int) -> None:
            some = items[start:stop]
            scored = Scored(self.together.rows(some), columns, absent=0.0)
            nearest[start:stop], weights[start:stop] = best_in_rows(scored, self._most, some, itself, *ties)

        in_runs(work, self.together.lengths(items), self.context.threads)
        weights *= discounts(counts[items], self.settings.source_discount)[:, None]
        found = nearest >= 0
        return Sparse(starts_of(found.sum(axis=1)), read_only(nearest[found]), weights[found])
