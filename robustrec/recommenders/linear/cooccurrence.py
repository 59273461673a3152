"""How often items are taken together, with less weight for long profiles and popular items."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from robustrec.data.arrays import Floats, Indices, Sparse
from robustrec.data.ratings import Ratings
from robustrec.kernels.row_sums import sum_lengths, sum_rows


@dataclass(frozen=True)
class Cooccurrence:
    """From item i to item j: the sum, over the users u of both, of `n(u)**-a * n(j)**-b`.

    n counts interactions, a is `user_discount` and b is `item_discount`.
    """

    by_item: Sparse
    by_user: Sparse
    n_items: int

    @classmethod
    def of(cls, counted: Ratings, user_discount: float, item_discount: float) -> Self:
        terms = np.repeat(discounts(counted.user_counts, user_discount), counted.user_counts)
        terms *= discounts(counted.item_counts, item_discount).take(counted.items)
        return cls(counted.by_item, counted.rows(terms), counted.n_items)

    def lengths(self, items: Indices) -> Indices:
        """The most entries that each of their rows can have."""
        return sum_lengths(self.by_item, items, self.by_user, self.n_items)

    def rows(self, items: Indices) -> Sparse:
        return sum_rows(self.by_item, items, self.by_user, self.n_items)


def discounts(counts: Indices, power: float) -> Floats:
    return (np.maximum(counts, 1) ** -power).astype(np.float32)
