"""EASE (Steck 2019): each item is a ridge regression on all the others, solved in closed form."""

from typing import Literal

import numpy as np
from pydantic import Field
from scipy.linalg import lapack
from threadpoolctl import threadpool_limits

from robustrec.core.errors import InputError
from robustrec.data.arrays import Floats, Indices
from robustrec.data.ratings import Ratings
from robustrec.recommenders.base import Context, Model, Recommender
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
                f"Choose item-knn or mf, or raise max_items if each job can have {4 * items**2 / 1e9:.1f} GB."
            )

    def fit(self, ratings: Ratings, context: Context) -> Model:
        self.check_size(ratings)
        counted = ratings.keeping(ratings.relevant) if self.feedback == "liked" else ratings
        # An item with no interactions has weights of exactly zero, so it needs no row.
        items = np.flatnonzero(counted.item_counts)
        clicks = counted.matrix(np.ones(len(counted), np.float32))[:, items]
        weights, by_item = np.zeros((len(items), len(items)), np.float32), clicks.T.tocsr()
        for start in range(0, len(items), _STRIP):
            (by_item[start : start + _STRIP] @ clicks).toarray(out=weights[start : start + _STRIP])
        if len(items):
            _solve(weights, self.ridge)

        def score(users: Indices) -> BlockScores:
            scores = np.zeros((len(users), ratings.n_items))
            scores[:, items] = clicks[users] @ weights
            scores[counted.user_counts[users] == 0] = np.nan  # a list of ties would be drawn by lot
            return BlockScores(scores)

        return ScoringModel(score, ratings, context)


def _solve(gram: Floats, ridge: float) -> None:
    """Turn the co-occurrence counts into the weights, in place."""
    np.fill_diagonal(gram, gram.diagonal() + ridge)
    with threadpool_limits(1):  # LAPACK's rounding depends on its threads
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
