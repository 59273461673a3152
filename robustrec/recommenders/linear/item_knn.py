"""Item-based kNN (Sarwar et al. 2001) on what biases leave, with shrunk similarities (Koren 2008)."""

import numpy as np
from pydantic import Field
from scipy import sparse

from robustrec.data.arrays import Floats, Indices, Keys, Sparse, starts_of
from robustrec.data.ratings import Ratings
from robustrec.kernels.best import best_of
from robustrec.kernels.compiling import kernel
from robustrec.kernels.sums import COUNT, NOTHING, Sums, add_row, take
from robustrec.kernels.threads import in_blocks, per_thread
from robustrec.recommenders.base import Context, Model
from robustrec.recommenders.baselines import Biased
from robustrec.recommenders.scoring import BlockScores, ScoringModel


class ItemKNN(Biased):
    """Predicts an item from the user's ratings of the items that are most like it."""

    neighbours: int = Field(default=50, ge=1)  # kept for each item
    shrinkage: float = Field(default=100.0, ge=0)  # co-ratings at which a similarity is halved
    caution: float = Field(default=0.1, ge=0)  # similarity that votes for the biases alone

    def fit(self, ratings: Ratings, context: Context) -> Model:
        biases = self.biases(ratings)
        by_user = ratings.rows(biases.residuals.astype(np.float32))
        votes = self._votes(ratings, by_user, context)
        room = per_thread(lambda: Sums.room_for(ratings.n_items))

        def score(users: Indices) -> BlockScores:
            predictions = biases.expected(users)
            _add_votes(predictions, users, by_user, votes, self.caution, room())
            return BlockScores.by_prediction(predictions)

        return ScoringModel(score, ratings, context)

    def _votes(self, ratings: Ratings, by_user: Sparse, context: Context) -> Sparse:
        """A row an item: the items that have it as a neighbour, with the similarity."""
        size, by_item = ratings.n_items, ratings.columns(by_user.values)
        lengths = np.sqrt(np.bincount(ratings.items, by_user.values**2, size))
        hash_keys, keys = ratings.item_ids.hash_keys(context.seed, "neighbour ties"), ratings.item_ids.keys
        nearest = np.zeros((size, min(self.neighbours, size)), np.int32)
        weights = np.zeros(nearest.shape, np.float32)

        def work(start: int, stop: int) -> None:
            sums = Sums.room_for(size)
            _nearest(
                start,
                stop,
                by_item,
                by_user,
                lengths,
                self.shrinkage,
                hash_keys,
                keys,
                sums,
                nearest,
                weights,
            )

        in_blocks(work, size, context.threads)
        found = weights > 0
        votes = sparse.csr_array((weights[found], nearest[found], starts_of(found.sum(axis=1))), (size, size))
        flipped = votes.tocsc()
        return Sparse(
            flipped.indptr.astype(np.int64),
            flipped.indices.astype(np.int32),
            np.asarray(flipped.data, np.float32),
        )


@kernel
def _nearest(
    start: int,
    stop: int,
    by_item: Sparse,
    by_user: Sparse,
    lengths: Floats,
    shrinkage: float,
    hash_keys: Keys,
    keys: Keys,
    sums: Sums,
    nearest: Indices,
    weights: Floats,
) -> None:
    alike, met = np.empty(len(lengths)), sums.columns
    for item in range(start, stop):
        first, last = by_item.starts[item], by_item.starts[item + 1]
        for at in range(first, last):
            linear = (np.float64(by_item.values[at]), 0.0, 0.0)
            add_row(sums.table, by_user, by_item.columns[at], NOTHING, linear, NOTHING)
        count = take(sums, by_user, by_item.columns[first:last], (0, len(lengths)), 0)
        for at in range(count):
            product, shared, other = sums.taken[at, 0], sums.taken[at, COUNT], met[at]
            similarity = product * shared / (lengths[item] * lengths[other] * (shared + shrinkage))
            alike[at] = similarity if other != item else np.nan
        for rank in range(best_of(alike[:count], met, hash_keys[item], keys, nearest[item])):
            weights[item, rank], nearest[item, rank] = alike[nearest[item, rank]], met[nearest[item, rank]]


@kernel
def _add_votes(
    predictions: Floats, users: Indices, by_user: Sparse, votes: Sparse, caution: float, sums: Sums
) -> None:
    for place, user in enumerate(users):
        first, last = by_user.starts[user], by_user.starts[user + 1]
        for at in range(first, last):
            linear = (1.0, np.float64(by_user.values[at]), 0.0)
            add_row(sums.table, votes, by_user.columns[at], NOTHING, linear, NOTHING)
        for at in range(take(sums, votes, by_user.columns[first:last], (0, len(sums.table)), 0)):
            weight, total = sums.taken[at, 0], sums.taken[at, 1]
            predictions[place, sums.columns[at]] += total / (weight + caution)
