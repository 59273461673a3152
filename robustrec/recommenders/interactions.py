"""What the models that only rank learn from: every event, or the liked ratings."""

import numpy as np

from robustrec.data.ratings import Ratings


def interactions(ratings: Ratings) -> Ratings:
    relevant = ratings.relevant
    return ratings if np.all(relevant) else ratings.keeping(relevant)
