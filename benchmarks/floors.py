"""What this machine needs for each headline job's arithmetic alone. Prints seconds by job, as JSON.

Usage: python floors.py DATA [COLUMNS]

A floor is the job's count of unavoidable steps, at the best rate that the core shows for that step.
"""

import json
import sys
import timeit

import numpy as np
from jobs import split

from robustrec.data.dataset import ReadOptions
from robustrec.data.loading import load
from robustrec.recommenders.base import Context
from robustrec.recommenders.loading import load_recommender


def best_time(work):
    return min(timeit.repeat(work, number=1, repeat=7))


def scattered_add():
    """Seconds to add to one sum at a stored position, with everything in the first-level cache."""
    from numba import njit

    @njit
    def scatter(sums, places, values, rounds):
        for _ in range(rounds):
            for at in range(len(places)):
                sums[places[at]] += values[at]

    places = np.random.default_rng(0).permutation(1024).astype(np.uint32)
    return best_time(lambda: scatter(np.zeros(1024), places, np.ones(1024), 50_000)) / (1024 * 50_000)


def multiply_add():
    """Seconds for one float64 multiply-add in a large matrix product."""
    square = np.ones((1000, 1000))
    return best_time(lambda: square @ square) / 1000**3


def votes(train, **settings):
    """How many ratings all users' neighbours have."""
    search, counts = load_recommender("plain", settings).fit(train, Context()).search, []
    search.visit(
        np.arange(train.n_users),
        lambda _, lists: counts.extend(train.user_counts[users].sum() for users, _ in lists.rows()),
    )
    return float(np.sum(counts))


def main(data, columns=None):
    train, scatter, dense = (
        split(load(data, ReadOptions(columns=columns)).ratings)[0],
        scattered_add(),
        multiply_add(),
    )
    search = scatter * float(train.item_counts @ (train.item_counts - 1)) / 2
    voting = scatter * votes(train)
    floors = {
        "search centred-cosine": search,
        "recommender knn": search + voting,
        "recommender knn-all": search + 3 * dense * votes(train, similarity="centred-cosine", threshold=0),
        "stage attacked": voting,
        "stage sanitised": voting,
        # Two float32 sums for each user and rating, which cost as much as one in float64.
        "recommender imputation-ds": search + dense * train.n_users * len(train),
        "scattered add": scatter,
        "multiply-add": dense,
    }
    print(json.dumps(floors))


if __name__ == "__main__":
    main(*sys.argv[1:])
