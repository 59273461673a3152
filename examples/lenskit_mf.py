"""LensKit's biased ALS: `kind = "lenskit_mf:LensKitMF"`, with any of its options."""

from lenskit.als import BiasedMFScorer
from lenskit.data import ItemList, from_interactions_df
from lenskit.training import TrainingOptions


class LensKitMF:
    def __init__(self, **options):
        self.scorer = BiasedMFScorer(**options)

    def fit(self, ratings):
        data = from_interactions_df(ratings, user_col="user", item_col="item", rating_col="rating")
        self.scorer.train(data, TrainingOptions(rng=0))

    def score(self, user, items):
        return self.scorer(user, ItemList(item_ids=items)).scores()

    predict = score
