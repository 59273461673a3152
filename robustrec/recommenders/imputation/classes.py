"""Stages 0 and 4: ratings as class labels, and what a user says about a cell of each class."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from robustrec.data.arrays import Floats, Indices, ratio
from robustrec.data.ratings import Ratings

CLASSES = 5
STATES = 2 * CLASSES  # a cell's state is its class, plus CLASSES where it is imputed


@dataclass(frozen=True)
class Classes:
    """Classes count from 0. One that has no ratings keeps its place and never gets any mass."""

    labels: Indices  # int8, one an entry
    shares: Floats
    values: Floats  # the mean rating of each class
    by_item: Floats  # items x classes: how many ratings

    @classmethod
    def of(cls, ratings: Ratings) -> Self:
        scale = ratings.scale
        # Edges are float32 like the ratings, so that a rating on an edge falls in the class above it.
        edges = (scale.low + scale.span * np.arange(1, CLASSES) / CLASSES).astype(np.float32)
        labels = np.searchsorted(edges, ratings.values, side="right").astype(np.int8)
        by_item = np.bincount(ratings.items * np.int64(CLASSES) + labels, minlength=ratings.n_items * CLASSES)
        by_item = by_item.reshape(-1, CLASSES)
        counts = by_item.sum(axis=0)
        values = ratio(np.bincount(labels, ratings.values, CLASSES), counts, 0)
        return cls(labels, counts / len(ratings), values, by_item.astype(np.float64))

    @property
    def variance(self) -> float:
        numbers = np.arange(CLASSES)
        return float(self.shares @ (numbers - self.shares @ numbers) ** 2)

    def outputs(self, tau_observed: float, tau_imputed: float) -> Floats:
        """States x classes: each state's softmax output."""
        present = self.shares > 0
        gaps = np.subtract.outer(np.arange(CLASSES), np.arange(CLASSES)) ** 2
        odds = np.exp(-np.vstack([gaps / (2 * tau**2) for tau in (tau_observed, tau_imputed)])) * present
        return ratio(odds, odds.sum(axis=1, keepdims=True), 0)
