"""Weighted matrix factorisation for implicit feedback (Hu, Koren and Volinsky 2008)."""

from typing import ClassVar

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from robustrec.data.arrays import Floats, Indices, Sparse, read_only, starts_of
from robustrec.data.ratings import Ratings
from robustrec.kernels.sums import aligned
from robustrec.recommenders.base import Context, Model, Recommender
from robustrec.recommenders.factors.least_squares import improve
from robustrec.recommenders.factors.mf import _products
from robustrec.recommenders.factors.starting import random_factors
from robustrec.recommenders.interactions import interactions
from robustrec.recommenders.scoring import BlockScores, ScoringModel


class ImplicitALS(Recommender):
    """Fits 1 to each interaction and, with less confidence, 0 to every other pair."""

    randomised: ClassVar[bool] = True

    factors: int = Field(default=64, ge=1, le=512)
    passes: int = Field(default=8, ge=1)
    steps: int = Field(default=2, ge=1)
    weight: float | None = Field(default=None, gt=0)
    ridge: float = Field(default=50.0, gt=0)

    def fit(self, ratings: Ratings, context: Context) -> Model:
        counted = interactions(ratings)
        users, items = self.trained(counted, context)
        by_factor = np.ascontiguousarray(items.T)
        return ScoringModel(lambda block: BlockScores(_products(users[block], by_factor)), ratings, context)

    def trained(self, counted: Ratings, context: Context) -> tuple[Floats, Floats]:
        """The users' factors and the items', which are NaN for those without interactions."""
        width = max(1 << (self.factors - 1).bit_length(), 16)
        all_users, all_items = (np.full((n, width), np.nan, "f4") for n in (counted.n_users, counted.n_items))
        if not len(counted):
            return all_users, all_items
        known_users, known_items = np.flatnonzero(counted.user_counts), np.flatnonzero(counted.item_counts)
        weight = self.weight or np.sqrt(len(known_users) * len(known_items) / len(counted))
        strengths = np.log1p(counted.values) if "events" in counted.provides else np.ones(len(counted))
        weights = (strengths * (weight / strengths.mean(dtype=np.float64))).astype(np.float32)
        by_user = _compact(counted.rows(weights), counted.item_counts)
        by_item = _compact(counted.columns(weights), counted.user_counts)
        users, items = (aligned(len(known), width, np.float32) for known in (known_users, known_items))
        hash_keys = counted.item_ids.hash_keys(context.seed, "factors")[known_items]
        items[:, : self.factors] = random_factors(hash_keys, self.factors, 0.1)
        room = aligned(len(users) + len(items), width, np.float32)
        with threadpool_limits(1):  # BLAS's rounding depends on its threads
            for _ in range(self.passes):
                improve(by_user, users, items, self.ridge, self.steps, context.threads, room)
                improve(by_item, items, users, self.ridge, self.steps, context.threads, room)
        all_users[known_users], all_items[known_items] = users, items
        return all_users, all_items


def _compact(rows: Sparse, column_counts: Indices) -> Sparse:
    """Without empty rows and columns, which would change how BLAS rounds its sums."""
    lengths, places = np.diff(rows.starts), np.cumsum(column_counts > 0, dtype=np.int32) - np.int32(1)
    return Sparse(starts_of(lengths[lengths > 0]), read_only(places[rows.columns]), rows.values)
