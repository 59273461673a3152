"""The file as every detector sees it: ratings in standard units, and the catalogue in popularity bins."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from robustrec.data.arrays import Flags, Floats, Indices, Sparse, starts_of
from robustrec.data.ratings import Ratings
from robustrec.detectors.features.coherence import Coherence
from robustrec.detectors.features.settings import FeatureSettings

BINS = 16
LEVELS, BOTTOM, MIDDLE, TOP = 5, 0, 2, 4


def entries_of(ratings: Ratings, accounts: Indices) -> Indices:
    """The positions of these accounts' ratings, account after account."""
    return _runs(ratings.by_user.starts[accounts], ratings.user_counts[accounts])


def _runs(starts: Indices, lengths: Indices) -> Indices:
    return np.repeat(starts - starts_of(lengths)[:-1], lengths) + np.arange(lengths.sum())


@dataclass(frozen=True)
class DatasetStats:
    """Every account and item of `ratings` has at least one entry."""

    ratings: Ratings
    settings: FeatureSettings = field(default_factory=FeatureSettings)

    @property
    def rated(self) -> bool:
        """Whether entries carry opinions. Counts of events are ignored, since a fake sets them at no cost."""
        return "ratings" in self.ratings.provides

    @cached_property
    def z_scores(self) -> Floats:
        """Each rating, in standard deviations from the global mean."""
        if not self.rated:
            return np.zeros(len(self.ratings), np.float32)
        centred = self.ratings.values - np.float32(self.ratings.mean)
        return centred / np.float32(centred.std() or 1)

    @cached_property
    def consensus(self) -> Floats:
        """For each rating, what the item's other raters think of it, in the same units."""
        items, counts = self.ratings.items, self.ratings.item_counts
        totals = np.bincount(items, self.z_scores).astype(np.float32)
        others = (counts - 1 + self.settings.item_prior).astype(np.float32)
        return (totals[items] - self.z_scores) / others[items]

    @cached_property
    def user_bias(self) -> Floats:
        """How far above the consensus each account rates."""
        return self.means(self.z_scores - self.consensus)

    @cached_property
    def residuals(self) -> Floats:
        """What is left of each rating after the consensus and the account's bias."""
        return self.z_scores - self.consensus - self.user_bias.astype(np.float32)[self.ratings.users]

    @cached_property
    def coherence(self) -> Coherence:
        return Coherence(self.ratings, self.settings.coherence)

    @cached_property
    def fits(self) -> Floats:
        """How well each entry goes with the rest of its profile; NaN where nobody else has the items."""
        return self.coherence.fits()

    @cached_property
    def levels(self) -> Indices:
        """Each rating's place among five levels. An event can only favour its item, so it is at the top."""
        if not self.rated:
            return np.full(len(self.ratings), TOP, np.int8)
        scale = self.ratings.scale
        levels = np.zeros(len(self.ratings), np.int8)
        for edge in self.settings.level_edges:
            levels += self.ratings.values > scale.low + edge * scale.span
        return levels

    @cached_property
    def item_levels(self) -> Indices:
        """Each rating's item and level as one number."""
        return self.ratings.items * np.int32(LEVELS) + self.levels

    def item_levels_of(self, accounts: Flags) -> Indices:
        return self.item_levels[entries_of(self.ratings, np.flatnonzero(accounts))]

    def raters_of(self, item_levels: Indices) -> tuple[Indices, Indices]:
        """Who gave each of these ratings: accounts, and beside each a position in `item_levels`."""
        sizes = self._all_counts.ravel()[item_levels]
        return self.raters.columns[_runs(self.raters.starts[item_levels], sizes)], np.repeat(
            np.arange(len(item_levels)), sizes
        )

    def gave_any(self, item_levels: Indices) -> Flags:
        """The accounts that gave any of these ratings."""
        return np.bincount(self.raters_of(item_levels)[0], minlength=self.ratings.n_users) > 0

    @cached_property
    def raters(self) -> Sparse:
        """A row of accounts for each item and level."""
        shape = (self.ratings.n_users, self.ratings.n_items * LEVELS)
        flipped = sparse.csr_array(
            (self.levels, self.item_levels, self.ratings.by_user.starts), shape
        ).tocsc()
        return Sparse(flipped.indptr.astype(np.int64), flipped.indices.astype(np.int32), np.zeros(0))

    def item_level_counts(self, accounts: Flags | None = None) -> Indices:
        """Items x levels: the ratings from these accounts, or from all."""
        if accounts is None:
            return self._all_counts
        return np.bincount(self.item_levels_of(accounts), minlength=self.ratings.n_items * LEVELS).reshape(
            -1, LEVELS
        )

    @cached_property
    def _all_counts(self) -> Indices:
        return np.bincount(self.item_levels, minlength=self.ratings.n_items * LEVELS).reshape(-1, LEVELS)

    @cached_property
    def level_counts(self) -> Indices:
        """Accounts x levels."""
        cells = self.ratings.users * np.int32(LEVELS) + self.levels
        return np.bincount(cells, minlength=self.ratings.n_users * LEVELS).reshape(-1, LEVELS)

    @cached_property
    def popularity(self) -> Floats:
        """Each item's place from 0, the least rated, to 1."""
        _, tie, items = np.unique(self.ratings.item_counts, return_inverse=True, return_counts=True)
        # Half by items and half by ratings, so that both the tail and the head are spread out.
        width = (items / len(tie) + np.bincount(tie, self.ratings.item_counts) / len(self.ratings)) / 2
        return (np.cumsum(width) - width / 2)[tie].astype(np.float32)

    @cached_property
    def bins(self) -> Indices:
        return (self.popularity * BINS).astype(np.int32)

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
