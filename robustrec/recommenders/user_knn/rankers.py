"""Four ways to order the same kNN predictions."""

from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeFloat

from robustrec.data.arrays import Floats
from robustrec.data.scale import Scale
from robustrec.recommenders.user_knn.model import UserKnn
from robustrec.recommenders.user_knn.voting import BAND, EXTREME_ITEM, EXTREME_USER, GRADES, MANY_VOTERS

_GRADES = np.arange(GRADES)
_FACTORS = (_GRADES[:, None] & [MANY_VOTERS, EXTREME_USER, EXTREME_ITEM]) > 0


class Plain(UserKnn):
    def rule(self, scale: Scale) -> tuple[float, Floats]:
        return 1.0, np.zeros(GRADES)


class ConfStrict(UserKnn):
    """By band, number of factors and prediction: the hundreds, tens and fraction of a score."""

    def rule(self, scale: Scale) -> tuple[float, Floats]:
        return 1 / scale.span, 100 * (_GRADES // BAND) + 10 * _FACTORS.sum(axis=1) - scale.low / scale.span


class Weighted(UserKnn):
    w: float = Field(default=0.4, ge=0, le=1)
    weights: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] = (1 / 3, 1 / 3, 1 / 3)
    prediction: Literal["scaled", "stars"] = "scaled"

    def rule(self, scale: Scale) -> tuple[float, Floats]:
        confidence = (1 - self.w) * (_FACTORS * self.weights).sum(axis=1)
        if self.prediction == "stars":
            return self.w / (scale.stars(5) - scale.stars(4)), confidence
        return self.w / scale.span, confidence - self.w * scale.low / scale.span


class Pruned(UserKnn):
    factors: int = Field(default=1, ge=0, le=3)

    def rule(self, scale: Scale) -> tuple[float, Floats]:
        return 1.0, np.where(_FACTORS.sum(axis=1) >= self.factors, 0.0, np.nan)


class Graded(UserKnn):
    """Scores a liked item by its grade alone, from which any other ranker's score follows."""

    def rule(self, scale: Scale) -> tuple[float, Floats]:
        return 0.0, _GRADES.astype(np.float64)
