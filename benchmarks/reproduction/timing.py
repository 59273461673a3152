"""What the confidence rankers cost over `plain`."""

import time
from itertools import cycle, permutations
from typing import Any

import numpy as np
from scipy.stats import quantile_test

from robustrec.data.ratings import Ratings
from robustrec.recommenders.base import Context, Query
from robustrec.recommenders.loading import load_recommender

RANKERS = ("plain", "confstrict", "weighted")
CASES = {
    "pearson K=200": {"similarity": "pearson", "neighbours": 200},
    "cosine T=0": {"similarity": "cosine", "threshold": 0},
}
ROUNDS, USERS = 120, 60


def overheads(ratings: Ratings) -> list[dict[str, Any]]:
    """The median overhead and its 95% interval, from many short rounds in every order of the rankers."""
    found = []
    for case, settings in CASES.items():
        seconds = np.zeros((ROUNDS, len(RANKERS)))
        for number, order in zip(range(ROUNDS), cycle(permutations(range(len(RANKERS))))):
            users = np.sort(np.random.default_rng(number).choice(ratings.n_users, USERS, replace=False))
            for place in order:
                seconds[number, place] = _time(RANKERS[place], settings, ratings, Query.lists(users, 3))
        for place, ranker in enumerate(RANKERS[1:], 1):
            extra = seconds[:, place] / seconds[:, 0] - 1
            low, high = quantile_test(extra).confidence_interval()
            found.append(
                {"case": case, "ranker": ranker, "value": np.median(extra), "low": low, "high": high}
            )
    return found


def _time(ranker: str, settings: dict[str, Any], ratings: Ratings, query: Query) -> float:
    recommender = load_recommender(ranker, settings)
    # Left out of the time: the index is the same for all, and would dilute the difference.
    model = recommender.fit(ratings, Context.for_data(ratings, seed=0))
    start = time.process_time()
    model.answer(query, [recommender])
    return time.process_time() - start
