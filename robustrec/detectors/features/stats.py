"""The file as every detector sees it: ratings in standard units, and the catalogue in popularity bins."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from robustrec.data.arrays import Flags, Floats, Indices, Sparse, starts_of
from robustrec.data.ratings import Ratings

BINS = 16
LEVELS, BOTTOM, MIDDLE, TOP = 5, 0, 2, 4

_LEVEL_EDGES = (0.05, 0.26, 0.74, 0.95)  # as shares of the scale; on five stars a level is a star
_ITEM_PRIOR = 3  # an item's mean counts as if it had this many more ratings at the global mean


def entries_of(ratings: Ratings, accounts: Indices) -> Indices:
    """The positions of these accounts' ratings, account after account."""
    return _runs(ratings.by_user.starts[accounts], ratings.user_counts[accounts])


def _runs(starts: Indices, lengths: Indices) -> Indices:
    return np.repeat(starts - starts_of(lengths)[:-1], lengths) + np.arange(lengths.sum())


@dataclass(frozen=True)
class Survey:
    """Every account and item of `ratings` has at least one entry."""

    ratings: Ratings

    @cached_property
    def standard(self) -> Floats:
        """Each rating, in standard deviations from the global mean."""
        centred = self.ratings.values - np.float32(self.ratings.mean)
        return centred / np.float32(centred.std() or 1)

    @cached_property
    def consensus(self) -> Floats:
        """For each rating, what the item's other raters think of it, in the same units."""
        items, counts = self.ratings.items, self.ratings.item_counts
        totals = np.bincount(items, self.standard).astype(np.float32)
        return (totals[items] - self.standard) / (counts - 1 + _ITEM_PRIOR).astype(np.float32)[items]

    @cached_property
    def generosity(self) -> Floats:
        """How far above the consensus each account rates."""
        return self.means(self.standard - self.consensus)

    @cached_property
    def opinions(self) -> Floats:
        """What is left of each rating after the consensus and the account's generosity."""
        return self.standard - self.consensus - self.generosity.astype(np.float32)[self.ratings.users]

    @cached_property
    def levels(self) -> Indices:
        scale = self.ratings.scale
        levels = np.zeros(len(self.ratings), np.int8)
        for edge in _LEVEL_EDGES:
            levels += self.ratings.values > scale.low + edge * scale.span
        return levels

    @cached_property
    def marks(self) -> Indices:
        """Each rating's item and level as one number."""
        return self.ratings.items * np.int32(LEVELS) + self.levels

    def marks_of(self, accounts: Flags) -> Indices:
        return self.marks[entries_of(self.ratings, np.flatnonzero(accounts))]

    def bearers(self, marks: Indices) -> tuple[Indices, Indices]:
        """Who gave each of these marks: accounts, and beside each a position in `marks`."""
        sizes = self._all_marks.ravel()[marks]
        return self.holders.columns[_runs(self.holders.starts[marks], sizes)], np.repeat(
            np.arange(len(marks)), sizes
        )

    def bearing(self, marks: Indices) -> Flags:
        """The accounts that gave any of these marks."""
        return np.bincount(self.bearers(marks)[0], minlength=self.ratings.n_users) > 0

    @cached_property
    def holders(self) -> Sparse:
        """A row of accounts for each mark."""
        shape = (self.ratings.n_users, self.ratings.n_items * LEVELS)
        flipped = sparse.csr_array((self.levels, self.marks, self.ratings.by_user.starts), shape).tocsc()
        return Sparse(flipped.indptr.astype(np.int64), flipped.indices.astype(np.int32), np.zeros(0))

    def mark_counts(self, accounts: Flags | None = None) -> Indices:
        """Items x levels: the ratings from these accounts, or from all."""
        if accounts is None:
            return self._all_marks
        return np.bincount(self.marks_of(accounts), minlength=self.ratings.n_items * LEVELS).reshape(
            -1, LEVELS
        )

    @cached_property
    def _all_marks(self) -> Indices:
        return np.bincount(self.marks, minlength=self.ratings.n_items * LEVELS).reshape(-1, LEVELS)

    @cached_property
    def level_counts(self) -> Indices:
        """Accounts x levels."""
        cells = self.ratings.users * np.int32(LEVELS) + self.levels
        return np.bincount(cells, minlength=self.ratings.n_users * LEVELS).reshape(-1, LEVELS)

    @cached_property
    def fame(self) -> Floats:
        """Each item's place from 0, the least rated, to 1."""
        _, tie, items = np.unique(self.ratings.item_counts, return_inverse=True, return_counts=True)
        # Half by items and half by ratings, so that both the tail and the head are spread out.
        width = (items / len(tie) + np.bincount(tie, self.ratings.item_counts) / len(self.ratings)) / 2
        return (np.cumsum(width) - width / 2)[tie].astype(np.float32)

    @cached_property
    def bins(self) -> Indices:
        return (self.fame * BINS).astype(np.int32)

    @cached_property
    def bin_widths(self) -> Indices:
        """The number of items in each bin."""
        return np.bincount(self.bins, minlength=BINS)

    @cached_property
    def bin_counts(self) -> Floats:
        """Accounts x bins: how many ratings."""
        return self.bin_sums(None)

    def bin_sums(self, values: Floats | Flags | None) -> Floats:
        """Accounts x bins, from one value a rating."""
        sums = np.bincount(self._bin_cells, values, self.ratings.n_users * BINS)
        return sums.astype(np.float32).reshape(-1, BINS)

    @cached_property
    def _bin_cells(self) -> Indices:
        return self.ratings.users * np.int32(BINS) + self.bins[self.ratings.items]

    def means(self, values: Floats | Flags) -> Floats:
        """Each account's mean, from one value a rating."""
        starts = self.ratings.by_user.starts[:-1]
        return np.add.reduceat(values, starts, dtype=np.float64) / self.ratings.user_counts
