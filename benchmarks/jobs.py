"""Our side of `speed.py`: one job in a process of its own. Prints its seconds, once compiled and warm.

Usage: python jobs.py ROLE KIND DATA [COLUMNS]
"""

import json
import sys
import time
from dataclasses import replace

import numpy as np

import robustrec
from robustrec.attacks.attack import load_attack
from robustrec.attacks.base import Campaign
from robustrec.attacks.targets import default_targets
from robustrec.core.errors import InputError
from robustrec.data.dataset import ReadOptions
from robustrec.data.datasets.demo import synthesise
from robustrec.data.loading import load
from robustrec.data.splits import KFold
from robustrec.recommenders.base import Context, Query
from robustrec.recommenders.loading import load_recommender

RANKERS = ("plain", "confstrict", "weighted")


def split(ratings):
    """The training part, and the query: the held-out ratings, and a top 10 for everyone."""
    held_out = KFold(0, 5).held_out(ratings, 0)
    held = ratings.keeping(held_out)
    users = np.arange(ratings.n_users, dtype=np.int32)
    return ratings.keeping(~held_out), Query(users, 10, held.by_user.starts, held.items.copy())


def afresh(ratings):
    """Without the means and counts that an earlier repeat cached, since the peers compute theirs."""
    return replace(ratings)


def recommender_job(kind, dataset):
    """Fit, held-out predictions and lists. "knn" is the three rankers; "knn-all" has threshold 0."""
    train, query = split(dataset.ratings)
    options = {"similarity": "centred-cosine", "threshold": 0} if kind == "knn-all" else {}
    rankers = [load_recommender(name, options) for name in (RANKERS if kind.startswith("knn") else [kind])]
    return lambda: rankers[0].fit(afresh(train), Context.for_data(train, 0)).answer(query, rankers)


def stage_job(kind, dataset):
    """An attacked or sanitised kNN stage, given the clean model."""
    train, query = split(dataset.ratings)
    rankers, rng = [load_recommender(name) for name in RANKERS], np.random.default_rng(0)
    clean = rankers[0].fit(train, Context.for_data(train, 0))
    clean.answer(query, rankers)
    campaign = Campaign(
        targets=default_targets(train, "push", 4, 0), goal="push", accounts=train.n_users // 20
    )
    changed = train.joined(load_attack("average").forge(train, campaign, rng).ratings)
    if kind == "sanitised":
        changed = changed.without(
            rng.random(changed.n_users) < np.where(np.arange(changed.n_users) < train.n_users, 0.002, 0.9)
        )
    return lambda: clean.updated(afresh(changed)).answer(query, rankers)


def search_job(kind, dataset):
    """Everyone's neighbours, and nothing else."""
    train, knn = split(dataset.ratings)[0], load_recommender("plain", {"similarity": kind})

    return lambda: knn.fit(afresh(train), Context()).search.remember_everyone()


def api_job(command, dataset):
    options = {
        "attack": {"kind": "average"},
        "budget": {"kind": "average"},
        "evaluate": {"model": "weighted"},
    }
    if command == "scenario":
        return lambda: robustrec.scenario("quick", data=dataset)
    return lambda: getattr(robustrec, command)(dataset, **options.get(command, {}))


def save_split(path, dataset):
    """For the peers."""
    train, query = split(dataset.ratings)
    entries = {"users": train.users, "items": train.items, "values": train.values}
    np.savez(
        path, shape=[train.n_users, train.n_items], held_users=query.rows, held_items=query.items, **entries
    )


def save_shop(path):
    """Many short profiles over a small catalogue: a shape that nothing was tuned on."""
    synthesise(12_000, 800, 9, seed=11, tail=0.6).to_frame().to_csv(path, index=False)


JOBS = {
    "api": api_job,
    "recommender": recommender_job,
    "stage": stage_job,
    "search": search_job,
    "attack": lambda kind, dataset: (
        lambda: robustrec.attack(dataset, kind, goal=load_attack(kind).keys.goals[0], size="1%")
    ),
    "detector": lambda kind, dataset: lambda: robustrec.detect(dataset, detector=kind, jobs=1),
}


def seconds(role, kind, dataset):
    """CPU seconds on one thread; but the API uses every core, so its time is the wall's."""
    clock = time.perf_counter if role == "api" else time.process_time
    JOBS[role](kind, load("demo"))()
    job, times = JOBS[role](kind, dataset), []
    while len(times) < 5 and sum(times) < 3:
        start = clock()
        job()
        times.append(clock() - start)
    return float(np.median(times))


def main(role, kind, data, columns=None):
    if role == "shop":
        return save_shop(data)
    dataset = load(data, ReadOptions(columns=columns))
    if role == "split":
        return save_split(kind, dataset)
    try:
        print(json.dumps({"seconds": seconds(role, kind, dataset)}))
    except InputError:
        print(json.dumps({"seconds": None}))


if __name__ == "__main__":
    main(*sys.argv[1:])
