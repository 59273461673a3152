"""What any recommender has to beat: the most rated items, and user and item biases."""

from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from robustrec.core.requirements import RATINGS, Requirements
from robustrec.data.arrays import Floats, Indices, ratio
from robustrec.data.ratings import Ratings
from robustrec.recommenders.base import Context, Model, Recommender
from robustrec.recommenders.bounded import BoundedModel, Ceiling
from robustrec.recommenders.scoring import BlockScores, Scorer


class Popularity(Recommender):
    """Offers everyone the items with the most users, whatever their ratings or counts."""

    def fit(self, ratings: Ratings, context: Context) -> Model:
        counts = ratings.item_counts.astype(np.float64)

        def scorer_of(items: Indices) -> Scorer:
            return lambda users: BlockScores(np.tile(counts[items], (len(users), 1)))

        return BoundedModel(scorer_of, lambda users: Ceiling(np.zeros(len(users)), counts), ratings, context)


class Biases(NamedTuple):
    users: Floats  # with the global mean in them
    items: Floats
    residuals: Floats  # what is left of each rating

    def expected(self, users: Indices, items: Indices | slice = slice(None)) -> Floats:
        return self.users[users, None] + self.items[items]


class Biased(Recommender):
    """A recommender that explains what user and item biases leave."""

    requires: ClassVar[Requirements] = RATINGS

    damping: float = Field(default=5.0, ge=0)  # ratings that pull each bias to zero

    def biases(self, ratings: Ratings) -> Biases:
        left = ratings.values - np.float64(ratings.mean)
        items = ratio(
            np.bincount(ratings.items, left, ratings.n_items), ratings.item_counts + self.damping, 0
        )
        left -= items[ratings.items]
        users = ratio(
            np.bincount(ratings.users, left, ratings.n_users), ratings.user_counts + self.damping, 0
        )
        return Biases(users + ratings.mean, items, left - users[ratings.users])


class Bias(Biased):
    """Predicts the global mean plus the item's bias and the user's."""

    def fit(self, ratings: Ratings, context: Context) -> Model:
        biases = self.biases(ratings)

        def scorer_of(items: Indices) -> Scorer:
            return lambda users: BlockScores.by_prediction(biases.expected(users, items))

        return BoundedModel(
            scorer_of, lambda users: Ceiling(biases.users[users], biases.items), ratings, context
        )
