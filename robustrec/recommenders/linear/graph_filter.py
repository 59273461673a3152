"""Turbo-CF's linear graph filter (Park et al. 2024), with no weight pruned."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from robustrec.data.arrays import Floats, Indices, Sparse
from robustrec.data.ratings import Ratings
from robustrec.kernels.compiling import kernel
from robustrec.kernels.powers import power
from robustrec.recommenders.base import Context, Model, Recommender
from robustrec.recommenders.interactions import interactions
from robustrec.recommenders.linear.cooccurrence import Cooccurrence, discounts
from robustrec.recommenders.linear.item_weights import ItemWeightsModel


class GraphFilter(Recommender):
    """Each of the user's items votes for every item that anyone took with it."""

    # These two reproduce the published recall on Gowalla.
    alpha: float = Field(default=0.6, ge=0, le=1)  # users are scaled by n**-alpha, items by n**(alpha - 1)
    power: float = Field(default=0.7, gt=0, le=2)  # of each weight; below 1, weak links count for more

    def fit(self, ratings: Ratings, context: Context) -> Model:
        counted = interactions(ratings)
        together = Cooccurrence.of(counted, 2 * self.alpha, 1 - self.alpha)
        graph = _Graph(together, discounts(counted.item_counts, 1 - self.alpha), self.power)
        return ItemWeightsModel(graph, counted, ratings, context)


@dataclass(frozen=True)
class _Graph:
    together: Cooccurrence
    scales: Floats
    exponent: float

    def lengths(self, items: Indices) -> Indices:
        return self.together.lengths(items)

    def rows(self, items: Indices) -> Sparse:
        rows = self.together.rows(items)
        _raise(rows.starts, rows.values, self.scales[items], self.exponent)
        return rows


@kernel
def _raise(starts: Indices, values: Floats, scales: Floats, exponent: float) -> None:
    for row, scale in enumerate(scales):
        own = values[starts[row] : starts[row + 1]]
        for at in range(len(own)):
            own[at] = power(own[at] * scale, np.float32(exponent))
