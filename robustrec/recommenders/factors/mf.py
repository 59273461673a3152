"""Biased matrix factorisation, by alternating least squares (Zhou et al. 2008)."""

from functools import partial
from typing import ClassVar

import numpy as np
from pydantic import Field

from robustrec.data.arrays import Floats, Indices, Sparse
from robustrec.data.ratings import Ratings
from robustrec.kernels.compiling import kernel
from robustrec.kernels.threads import in_blocks
from robustrec.recommenders.base import Context, Family, Model
from robustrec.recommenders.baselines import Biased
from robustrec.recommenders.bounded import BoundedModel, Ceiling
from robustrec.recommenders.factors.products import ItemFactors
from robustrec.recommenders.factors.starting import random_factors
from robustrec.recommenders.scoring import BlockScores, Scorer

_STEPS = 3  # of conjugate gradients, from the last pass's solution (Takacs, Pilaszy and Tikk 2011)


class MatrixFactorisation(Biased):
    """Predicts biases plus the product of a user's and an item's factors."""

    family: ClassVar[Family] = "mf"
    randomised: ClassVar[bool] = True

    factors: int = Field(default=50, ge=1, le=1024)
    passes: int = Field(default=10, ge=1)
    regularisation: float = Field(default=0.04, ge=0)  # for each rating of the user or item
    ridge: float = Field(default=9.0, gt=0)  # added to that, so that a few ratings cannot move a factor far

    def fit(self, ratings: Ratings, context: Context) -> Model:
        biases = self.biases(ratings)
        # In units of a five-star scale, so that the penalties mean the same on any other.
        star = ratings.scale.star
        residuals = (biases.residuals / star).astype(np.float32)
        by_user, by_item = ratings.rows(residuals), ratings.columns(residuals)
        items = random_factors(ratings.item_ids.hash_keys(context.seed, "factors"), self.factors, 0.2)
        users = np.zeros((ratings.n_users, self.factors), np.float32)
        for _ in range(self.passes):
            for rows, free, fixed in ((by_user, users, items), (by_item, items, users)):
                solve = partial(_solve, rows, free, fixed, self.regularisation, self.ridge)
                in_blocks(solve, len(free), context.threads)
        items *= np.float32(star)
        user_lengths, item_lengths = (np.linalg.norm(each, axis=1) for each in (users, items))

        def scorer_of(some: Indices) -> Scorer:
            laid_out = ItemFactors(items[some])
            return lambda block: BlockScores.by_prediction(
                biases.expected(block, some) + laid_out.scores(users[block])
            )

        def ceiling_for(block: Indices) -> Ceiling:
            return Ceiling(biases.users[block], biases.items + user_lengths[block].max() * item_lengths)

        return BoundedModel(scorer_of, ceiling_for, ratings, context)


@partial(kernel, fastmath={"reassoc", "contract"})
def _solve(
    rows: Sparse, free: Floats, fixed: Floats, each: float, ridge: float, start: int, stop: int
) -> None:
    """Move each row's factors towards the ridge regression of its ratings on the `fixed` factors."""
    width = free.shape[1]
    direction, slope, change = (
        np.empty(width, np.float32),
        np.empty(width, np.float32),
        np.empty(width, np.float32),
    )
    for row in range(start, stop):
        first, last, own = rows.starts[row], rows.starts[row + 1], free[row]
        penalty, before = np.float32(ridge + each * (last - first)), np.float32(0)
        for step in range(_STEPS + 1):
            # Step 0 finds the slope at the present solution; the others descend.
            vector = direction if step else own
            for k in range(width):
                change[k] = penalty * vector[k]
            for at in range(first, last):
                other, fit = np.uint32(rows.columns[at]), np.float32(0) if step else -rows.values[at]
                for k in range(width):
                    fit += fixed[other, k] * vector[k]
                for k in range(width):
                    change[k] += fit * fixed[other, k]
            curve = after = np.float32(0)
            for k in range(width):
                curve += vector[k] * change[k]
            for k in range(width):
                if step:
                    own[k] += before / curve * direction[k]
                slope[k] = slope[k] - before / curve * change[k] if step else -change[k]
                after += slope[k] * slope[k]
            if after < 1e-12:
                break
            for k in range(width):
                direction[k] = slope[k] + after / before * direction[k] if step else slope[k]
            before = after
