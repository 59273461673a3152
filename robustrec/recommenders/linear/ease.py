"""EASE (Steck 2019): each item is a ridge regression on all the others, solved in closed form."""

from typing import Literal

import numpy as np
from pydantic import Field
from scipy.linalg import lapack

from robustrec.core.errors import InputError
from robustrec.data.arrays import Floats, Indices, Sparse, read_only
from robustrec.data.ratings import Ratings
from robustrec.kernels.blas import one_blas_thread
from robustrec.kernels.row_sums import add_sums, full_rows
from robustrec.recommenders.base import Context, Model, Recommender
from robustrec.recommenders.interactions import interactions
from robustrec.recommenders.scoring import BlockScores, ScoringModel

_STRIP = 512  # rows of the items x items matrix that are worked on at once


class Ease(Recommender):
    """Ranks by what a user's items say about the others. It predicts no ratings."""

    ridge: float = Field(default=300.0, ge=1)
    feedback: Literal["liked", "rated"] = "liked"  # which ratings count as an interaction
    max_items: int = Field(default=20_000, ge=1)

    def check_size(self, ratings: Ratings) -> None:
        items = np.count_nonzero(ratings.item_counts)
        if items > self.max_items:
            raise InputError(
                f"ease holds items x items, and {items:,} items are over its limit of {self.max_items:,}. "
                "Choose graph-filter or ials, "
                f"or raise max_items if each job can have {4 * items**2 / 1e9:.1f} GB."
            )

    def fit(self, ratings: Ratings, context: Context) -> Model:
        self.check_size(ratings)
        counted = interactions(ratings) if self.feedback == "liked" else ratings
        # An item with no interactions has weights of exactly zero, so it needs no row.
        items = np.flatnonzero(counted.item_counts)
        places = np.cumsum(counted.item_counts > 0, dtype=np.int32) - np.int32(1)
        ones = np.ones(len(counted), np.float32)
        clicks = Sparse(counted.by_user.starts, read_only(places[counted.items]), ones)
        weights = np.zeros((len(items), len(items)), np.float32)
        add_sums(weights, counted.by_item, items, clicks)
        if len(items):
            _solve(weights, self.ridge)

        def score(users: Indices) -> BlockScores:
            sums, scores = (np.zeros((len(users), n), np.float32) for n in (len(items), ratings.n_items))
            add_sums(sums, clicks, users, full_rows(weights))
            scores[:, items] = sums
            if "events" in ratings.provides:
                scores[scores == 0] = np.nan  # no chain of users links the item to this one
            scores[counted.user_counts[users] == 0] = np.nan  # a list of ties would be drawn by lot
            return BlockScores(scores)

        return ScoringModel(score, ratings, context)


def _solve(gram: Floats, ridge: float) -> None:
    """Turn the co-occurrence counts into the weights, in place."""
    np.fill_diagonal(gram, gram.diagonal() + ridge)
    with one_blas_thread():
        _, failed = lapack.spotrf(gram.T, overwrite_a=True)
        if failed:
            raise InputError(
                "ease cannot be solved: some items have nearly the same raters. Raise its ridge."
            )
        lapack.spotri(gram.T, overwrite_c=True)
    for start in range(0, len(gram), _STRIP):  # only the lower triangle was filled
        gram[start : start + _STRIP, start:] += np.triu(gram[start:, start : start + _STRIP].T, 1)
    gram /= -gram.diagonal()
    np.fill_diagonal(gram, 0)
