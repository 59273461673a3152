"""What `attacks.py` and `hardened.py` share: the datasets, and one attack on one target."""

from pathlib import Path

import numpy as np

from robustrec.data.arrays import ratio
from robustrec.data.dataset import ReadOptions
from robustrec.data.loading import load
from robustrec.data.splits import sample_users
from robustrec.experiment.config.grid import expand_attacks
from robustrec.experiment.config.scenario import AttackEntry
from robustrec.experiment.run.campaigns import launch
from robustrec.recommenders.base import Context, Query
from robustrec.recommenders.loading import load_recommender

SEED = 11  # settings were chosen on seeds 0 to 4
USERS = 2_000  # whose lists are counted
FILES = {
    "ml-100k": ("ml-100k/u.data", None),
    "ml-1m": ("ml-1m/ratings.dat.gz", None),
    "amazon-music": ("amazon-music/ratings.csv", None),
    "ciaodvd": ("ciaodvd/movie-ratings.txt", "1,2,5"),
}
CLASSIC = (
    *("random", "average", "bandwagon", "segment", "love-hate"),
    *("average-over-popular", "camouflage", "clone", "power-user"),
)


def read(folder, name):
    file, columns = FILES[name]
    return load(Path(folder) / file, ReadOptions(columns=columns))


def poison(genuine, target, accounts, kind, **keys):
    entry = AttackEntry(kind=kind, size=accounts, targets=[genuine.item_ids.names[target]], **keys)
    (cell,) = expand_attacks([entry], genuine, Path())
    return genuine.joined(launch(cell, genuine, np.array([target]), SEED).ratings)


class Victim:
    def __init__(self, name, genuine):
        self.recommender, self.context = load_recommender(name), Context.for_data(genuine, SEED)
        self.clean = self.recommender.fit(genuine, self.context)
        self.users = sample_users(genuine, SEED, USERS)

    def exposure(self, ratings, target):
        updates = self.recommender.updates
        model = self.clean.updated(ratings) if updates else self.recommender.fit(ratings, self.context)
        users = np.setdiff1d(self.users, ratings.users[ratings.items == target])
        users = users[ratings.user_counts[users] > 0]
        (answer,) = model.answer(Query.lists(users, 10), [self.recommender])
        return float(ratio((answer.lists == target).sum(), len(users)))
