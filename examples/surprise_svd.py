"""Surprise's SVD: `kind = "surprise_svd:SurpriseSVD"`, with any of its options."""

import numpy as np
from surprise import SVD, Dataset, Reader


class SurpriseSVD:
    def __init__(self, **options):
        self.model = SVD(**{"random_state": 0, **options})

    def fit(self, ratings):
        scale = (ratings["rating"].min(), ratings["rating"].max())
        self.known = Dataset.load_from_df(ratings, Reader(rating_scale=scale)).build_full_trainset()
        self.model.fit(self.known)

    def score(self, user, items):
        # What `self.model.predict` gives for each item, without a Python call for every pair.
        model, row = self.model, self.known.to_inner_uid(user)
        columns = np.array([self.known.to_inner_iid(item) for item in items])
        biases = self.known.global_mean + model.bu[row] + model.bi if model.biased else 0
        return (biases + model.qi @ model.pu[row])[columns]

    predict = score
