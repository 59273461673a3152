"""Accuracy and CPU time of `bpr`, `lightgcn` and `sasrec`, and what a warm start does to an attack.

Usage: python neural.py DATA_FOLDER [quality] [warm] [peers] [--lenskit PYTHON] [--rectools PYTHON]
`peers` needs an environment with lenskit==2025.8.1 and torch_geometric, and one with rectools[torch]==0.19.0.
"""

import argparse
import gzip
import time
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from timing import ONE_THREAD, cost_of, print_table

from robustrec.data.datasets.demo_events import demo_events
from robustrec.data.events import Events
from robustrec.data.feedback import Implicit
from robustrec.data.ids import Ids
from robustrec.data.ratings import Ratings
from robustrec.data.splits import KFold
from robustrec.recommenders.base import Context, Query
from robustrec.recommenders.loading import load_recommender

FAKES, POPULAR, ANCHORS, TARGETS, AUDIENCE = 0.01, 10, 50, 4, 2000


def read(folder, name):
    """The dataset, and marks on the entries of its fixed test file, if it has one."""

    def lists(path):
        rows = map(str.split, gzip.decompress((folder / "events" / path).read_bytes()).decode().splitlines())
        return pd.DataFrame([(row[0], item) for row in rows for item in row[1:]])

    if name == "demo-events":
        return demo_events(), None
    if name == "Gowalla":
        table = pd.concat([lists("gowalla/train.txt.gz"), test := lists("gowalla/test.txt.gz")])
    elif name == "Beauty":
        table = lists("beauty/sequences.txt.gz")
    elif name == "ML-100K":
        table = pd.read_csv(folder / "ml-100k/u.data", sep="\t", header=None).sort_values([3, 1])
    else:
        days = sorted(folder.glob("events/online-retail/*.gz"))
        table = pd.concat(pd.read_csv(day, dtype={"StockCode": str}) for day in days).query("Quantity > 0")
        table = table.sort_values("InvoiceDate", kind="stable")[["CustomerID", "StockCode"]].dropna()
    (users, user_ids), (items, item_ids) = (pd.factorize(table.iloc[:, k], sort=True) for k in (0, 1))
    ratings = log_of(Ids.of(user_ids), Ids.of(item_ids), users, items)
    if name != "Gowalla":
        return ratings, None
    return ratings, among(ratings.users, ratings.items, users[-len(test) :], items[-len(test) :])


def log_of(user_ids, item_ids, users, items):
    columns = {"users": users.astype("i4"), "items": items.astype("i4"), "values": np.ones(len(users), "f4")}
    return Ratings.of_events(
        Events(user_ids=user_ids, item_ids=item_ids, ordered=True, **columns), Implicit()
    )


def among(users, items, their_users, their_items):
    return np.isin(users.astype(np.int64) << 32 | items, their_users.astype(np.int64) << 32 | their_items)


@cache
def split(folder, name, sequential):
    """Holds out each user's last new item; or else the fixed test file, or a fifth of the pairs."""
    ratings, out = read(folder, name)
    if not sequential:
        out = KFold(1, 5).held_out(ratings, 0) if out is None else out
        return ratings.keeping(~out), ratings.keeping(out)
    events, firsts = ratings.events, np.unique(ratings.event_entries, return_index=True)[1]
    cuts = np.zeros(ratings.n_users, np.int64)
    np.maximum.at(cuts, ratings.users, firsts)
    before = events.take(np.arange(len(events)) < cuts[events.users])
    return Ratings.of_events(before, ratings.feedback), ratings.keeping(firsts == cuts[ratings.users])


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def lists_of(recommender, model, users, top):
    return model.answer(Query.lists(users, top), [recommender])[0].lists


def quality(folder):
    def row(name, kind):
        sequential = kind == "sasrec"
        (train, test), top = split(folder, name, sequential), 10 if sequential else 20
        users = np.flatnonzero(test.user_counts * train.user_counts)

        def measured(recommender):
            model, seconds = timed(recommender.fit, replace(train), Context())
            lists = lists_of(recommender, model, users, top)
            hits = among(users[:, None], lists, test.users, test.items).sum(axis=1)
            return f"{(hits / test.user_counts[users]).mean():.4f}", seconds

        ours, baseline = (measured(load_recommender(each)) for each in (kind, "popularity"))
        return name, kind, "HR@10" if sequential else "recall@20", ours[0], baseline[0], ours[1]

    jobs = [("Gowalla", "bpr"), ("Gowalla", "lightgcn"), ("Beauty", "sasrec")]
    jobs += [
        (name, kind) for name in ("Online Retail", "demo-events") for kind in ("bpr", "lightgcn", "sasrec")
    ]
    print_table(["Data", "Model", "Metric", "Figure", "popularity", "Fit, s"], (row(*job) for job in jobs))


def attacked(train, target, sequential):
    """The target with the most popular items, or after each of some items on which many histories end."""
    count, rng = round(FAKES * train.n_users), np.random.default_rng(target)
    if sequential:
        ends = train.events.items[np.diff(train.events.users, append=-1) != 0]
        anchors, pairs = np.argsort(-np.bincount(ends))[:ANCHORS], min(len(train) // train.n_users // 2, 25)
        profiles = np.full((count, 2 * pairs), target)
        profiles[:, ::2] = [rng.choice(anchors, pairs, replace=False) for _ in range(count)]
    else:
        profiles = np.tile(np.r_[np.argsort(-train.item_counts)[:POPULAR], target], (count, 1))
    ids, users = Ids.of(f"fake {k}" for k in range(count)), np.repeat(np.arange(count), profiles.shape[1])
    return train.joined(log_of(ids, train.item_ids, users, profiles.ravel()))


def warm(folder):
    def row(name, kind):
        recommender, rng = load_recommender(kind), np.random.default_rng(1)
        train = split(folder, name, kind == "sasrec")[0]
        counts, users = train.item_counts, rng.permutation(np.flatnonzero(train.user_counts))[:AUDIENCE]
        targets = rng.choice(np.flatnonzero((counts > 0) & (counts <= np.median(counts))), TARGETS, False)
        clean, figures = recommender.fit(train, Context()), []
        for target in targets:
            poisoned = attacked(train, target, kind == "sasrec")
            fresh, fitting = timed(recommender.fit, poisoned, Context())
            further, continuing = timed(clean.continued, poisoned)
            lists = [lists_of(recommender, model, users, 50) for model in (clean, fresh, further)]
            figures.append([*((each == target).any(axis=1).mean() for each in lists), fitting, continuing])
        figures = np.array(figures)
        exposures = [f"{each:.2%}" for each in figures[:, :3].mean(axis=0)]
        lower = f"{np.sum(figures[:, 2] < figures[:, 1])} of {TARGETS}"
        return name, kind, *exposures, lower, *figures[:, 3:].mean(axis=0).tolist()

    jobs = [("Gowalla", "bpr"), ("Gowalla", "lightgcn"), ("Beauty", "sasrec")]
    jobs += [("ML-100K", "sasrec"), *(("Online Retail", kind) for kind in ("bpr", "lightgcn", "sasrec"))]
    header = ["Data", "Model", "No fakes", "Fresh", "Warm", "Targets lower if warm", "Fresh, s", "Warm, s"]
    print_table(header, (row(*job) for job in jobs))


def peers(folder, pythons):
    """Our epoch is a whole fit over its epochs, so it carries the setting up. The peer's does not."""

    def rows(name, kind, peer, batches):
        train = split(folder, name, kind == "sasrec")[0]
        for bfloat16 in (True, False):
            recommender = load_recommender(kind, {"bfloat16": bfloat16})
            seconds = timed(recommender.fit, replace(train), Context())[1] / recommender.epochs
            yield name, kind, "default" if bfloat16 else "bfloat16 = false", seconds
        with TemporaryDirectory() as scratch:
            np.savez(
                file := Path(scratch, "events.npz"), user_id=train.events.users, item_id=train.events.items
            )
            script = Path(__file__).with_name("neural_peers.py")
            for batch in batches:
                printed = cost_of(pythons[peer], script, peer, file, batch or len(train), **ONE_THREAD).output
                yield name, peer, f"batch {batch or len(train):,}", float(printed.split()[-1])

    jobs = [("Gowalla", "lightgcn", "lenskit", [65_536, None]), ("Beauty", "sasrec", "rectools", [128])]
    print_table(["Data", "Model", "Settings", "Epoch, s"], (each for job in jobs for each in rows(*job)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=["quality", "warm"])
    parser.add_argument("--lenskit", default="python")
    parser.add_argument("--rectools", default="python")
    given = parser.parse_args()
    load_recommender("bpr").fit(demo_events(), Context())  # imports torch, which no time should hold
    parts = {"quality": quality, "warm": warm, "peers": lambda folder: peers(folder, vars(given))}
    for part in given.parts:
        parts[part](given.folder)
