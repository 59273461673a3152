"""The ratings as a user's recommender gets them."""

import numpy as np
import pandas as pd

from robustrec.data.ratings import Ratings
from robustrec.data.splits import entry_keys


def training_table(ratings: Ratings, seed: int) -> pd.DataFrame:
    """Shuffled. Our order has the fakes last: a model that holds back its last rows would look immune."""
    order = np.argsort(entry_keys(ratings, seed, "rows"))
    return ratings.to_frame()[["user", "item", "rating"]].take(order).reset_index(drop=True)
