"""The training data as a user's recommender gets it."""

import numpy as np
import pandas as pd

from robustrec.data.ratings import Ratings
from robustrec.data.splits import entry_keys


def training_table(ratings: Ratings, seed: int) -> pd.DataFrame:
    """With `timestamp` where the data has times.

    Shuffled, since our order has the fakes last: a model that holds back its last rows would look immune.
    Each user's events stay together and in order.
    """
    if (log := ratings.log) is None:
        return ratings.to_frame().take(np.argsort(entry_keys(ratings, seed, "rows"))).reset_index(drop=True)
    log = log.take(np.argsort(ratings.user_ids.hash_keys(seed, "rows")[log.users], kind="stable"))
    table = log.to_frame()
    table.insert(2, "weight", ratings.feedback.weighted(log))
    return table


def without_times(table: pd.DataFrame) -> pd.DataFrame:
    """Ratings as three columns, which libraries such as Surprise insist on. Events keep all of theirs."""
    return table[["user", "item", "rating"]] if "rating" in table else table
