"""Weighted matrix factorisation for implicit feedback (Hu, Koren and Volinsky 2008)."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from robustrec.core.errors import InputError
from robustrec.data.arrays import Flags, Floats, Sparse, read_only, starts_of
from robustrec.data.ratings import Ratings
from robustrec.recommenders.base import Context, Model, Recommender
from robustrec.recommenders.factors.least_squares import Schedule, alternate
from robustrec.recommenders.factors.products import ItemFactors
from robustrec.recommenders.factors.starting import random_factors
from robustrec.recommenders.interactions import interactions
from robustrec.recommenders.scoring import BlockScores, ScoringModel

_VANISHED = 1e-8  # scores below this are rounding, and would order lists by chance


class ImplicitALS(Recommender):
    """Fits 1 to each interaction and, with less confidence, 0 to every other pair."""

    randomised: ClassVar[bool] = True
    weighs_repeats: ClassVar[bool] = True

    factors: int = Field(default=64, ge=1, le=512)
    weight: float | None = Field(default=None, gt=0, le=1e4)  # the mean extra confidence of an interaction
    ridge: float | None = Field(default=None, ge=0.01)
    # Where those two are not given, they follow the data. Sparse data has more zeros to outweigh,
    # and a ridge that suits a large log would leave nothing of a small one.
    weight_scale: float = Field(default=1.5, gt=0, le=100)  # times sqrt(users * items / interactions)
    ridge_scale: float = Field(default=0.3, ge=0.01)  # times sqrt(interactions)
    ridge_limit: float = Field(default=45.0, ge=0.01)  # where that stops, as more gained nothing
    passes: int = Field(default=8, ge=1)  # with `relaxation`, as good as about 15 plain ones
    steps: int = Field(default=2, ge=1)  # of conjugate gradients; with one, an attacked item overshoots
    relaxation: float = Field(default=1.4, ge=1, lt=2)  # how far each update goes; 1 is plain ALS

    def fit(self, ratings: Ratings, context: Context) -> Model:
        users, items = self.trained(ratings, context)
        laid_out = ItemFactors(items)
        return ScoringModel(lambda block: BlockScores(laid_out.scores(users[block])), ratings, context)

    def trained(self, ratings: Ratings, context: Context) -> tuple[Floats, Floats]:
        """The users' factors and the items'. They are NaN where there is nothing to learn them from."""
        counted = _linked(interactions(ratings))
        users, items = (np.full((n, self.factors), np.nan, "f4") for n in (counted.n_users, counted.n_items))
        if len(counted):
            # Empty rows are left out, as they would change how BLAS rounds its sums.
            known_users, known_items = counted.user_counts > 0, counted.item_counts > 0
            weight, ridge = self.weight_and_ridge(counted)
            weights = _strengths(counted) * np.float32(weight)
            hash_keys = counted.item_ids.hash_keys(context.seed, "factors")[known_items]
            users[known_users], items[known_items] = alternate(
                _compact(counted.rows(weights), known_users, known_items),
                _compact(counted.columns(weights), known_items, known_users),
                random_factors(hash_keys, self.factors, 0.1),
                Schedule(ridge, self.passes, self.steps, self.relaxation),
                context.threads,
            )
            if np.nanmax(np.abs(users)) * np.nanmax(np.abs(items)) < _VANISHED:
                raise InputError(f"A ridge of {ridge:g} shrinks every factor of ials to zero. Lower it.")
        return users, items

    def weight_and_ridge(self, counted: Ratings) -> tuple[float, float]:
        pairs = np.count_nonzero(counted.user_counts) * np.count_nonzero(counted.item_counts)
        weight = self.weight or self.weight_scale * float(pairs / len(counted)) ** 0.5
        return weight, self.ridge or min(self.ridge_scale * len(counted) ** 0.5, self.ridge_limit)


def _strengths(counted: Ratings) -> Floats:
    """Of each interaction, with a mean of 1. Counts run into thousands, so they enter by their logarithm."""
    if "events" not in counted.provides:
        return np.ones(len(counted), np.float32)
    logarithms = np.log1p(counted.values)
    return logarithms / np.float32(logarithms.mean(dtype=np.float64))


def _linked(counted: Ratings) -> Ratings:
    """Without the users who share no item with anyone. Only the random start would order their scores."""
    alone = np.bincount(counted.users[counted.item_counts[counted.items] == 1], minlength=counted.n_users)
    strangers = (alone > 0) & (alone == counted.user_counts)
    return replace(counted, log=None).without(strangers) if strangers.any() else counted


def _compact(matrix: Sparse, rows: Flags, columns: Flags) -> Sparse:
    """With only these rows and columns, which hold every entry."""
    places = np.cumsum(columns, dtype=np.int32) - np.int32(1)
    kept = matrix.columns if columns.all() else read_only(places.take(matrix.columns))
    return Sparse(starts_of(np.diff(matrix.starts)[rows]), kept, matrix.values)
