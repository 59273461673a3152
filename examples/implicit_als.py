"""implicit's ALS on the ratings that are likes: `kind = "implicit_als:ImplicitALS"`."""

import pandas as pd
from implicit.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix


class ImplicitALS:
    def __init__(self, liked=3.5, **options):
        self.liked = liked
        self.model = AlternatingLeastSquares(**{"random_state": 0, "use_gpu": False, **options})

    def fit(self, ratings):
        rows, self.users = pd.factorize(ratings["user"])
        columns, self.items = pd.factorize(ratings["item"])
        likes = csr_matrix(((ratings["rating"] >= self.liked).astype("float32"), (rows, columns)))
        likes.eliminate_zeros()
        self.model.fit(likes, show_progress=False)

    def score(self, user, items):
        scores = self.model.item_factors @ self.model.user_factors[self.users.get_loc(user)]
        return scores[self.items.get_indexer(items)]
