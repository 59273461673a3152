"""Recall and CPU time of the everyday models for events, beside their peers, on one thread.

Usage: python event_models.py DATA_FOLDER [peers] [quality] [refits] [fakes] [scale]
`peers` and `quality` need event_peers.txt. `scale` runs only when it is named.
"""

import io
import sys
import time
import tracemalloc
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits
from timing import print_table

from robustrec.data.dataset import ReadOptions
from robustrec.data.datasets.demo_events import synthesise_events
from robustrec.data.feedback import Implicit
from robustrec.data.ids import Ids
from robustrec.data.loading import load, read_test
from robustrec.data.ratings import Ratings
from robustrec.data.splits import KFold
from robustrec.recommenders.base import Context, Query
from robustrec.recommenders.loading import load_recommender

MODELS, TOP, BLOCK = ("covisit", "graph-filter", "ials"), 20, 256
FILES = {
    "Gowalla": ("events/gowalla/train.txt.gz", {}),
    "Online Retail": ("events/online-retail", {"columns": "count=Quantity"}),
    "Beauty": ("events/beauty/sequences.txt.gz", {}),
    "Last.fm": ("events/lastfm/user_artists.dat", {"columns": "count=3"}),
    "ML-100K": ("ml-100k/u.data", {}),
}


@cache
def split(folder, name):
    """The training and the test entries: Gowalla's fixed ones, or else a fifth of the pairs held out."""
    path, options = FILES[name]
    data = load(folder / path, ReadOptions(**options))
    if name == "Gowalla":
        return data.ratings, read_test(folder / "events/gowalla/test.txt.gz", data)[0]
    ratings = data.ratings
    if "ratings" in ratings.provides:
        ratings = replace(ratings, values=np.ones_like(ratings.values), feedback=Implicit())
    out = KFold(1, 5).held_out(ratings, 0)
    return ratings.keeping(~out), ratings.keeping(out)


def among(users, items, their_users, their_items):
    return np.isin(users.astype(np.int64) << 32 | items, their_users.astype(np.int64) << 32 | their_items)


def sample(ratings, count):
    return np.sort(np.random.default_rng(0).permutation(np.flatnonzero(ratings.user_counts))[:count])


def recall(lists, users, test):
    hits = among(users[:, None], lists, test.users, test.items).sum(axis=1)
    return f"{(hits / test.user_counts[users]).mean():.4f}"


def ours(name, train, seed=0, **options):
    """Like each peer, this fits and returns a function from users and a length to their lists."""
    recommender = load_recommender(name, options)
    model = recommender.fit(replace(train), Context(seed))  # the copy has nothing cached
    return lambda users, top: model.answer(Query.lists(users, top), [recommender])[0].lists


def clicks(train):
    return sparse.csr_matrix(
        (np.ones(len(train), "f4"), (train.users, train.items)), (train.n_users, train.n_items)
    )


def in_blocks(lists_of):
    return lambda users, top: np.concatenate(
        [lists_of(users[at : at + BLOCK], top) for at in range(0, len(users), BLOCK)]
    )


def irspack(kind, train, **options):
    import irspack
    from irspack.utils.id_mapping import retrieve_recommend_from_score

    with redirect_stdout(io.StringIO()):  # its progress bar
        model = getattr(irspack, kind)(clicks(train), n_threads=1, **options).learn()

    def lists_of(users, top):
        best = retrieve_recommend_from_score(model.get_score_remove_seen(users), [], top, 1)
        return np.array([[item for item, _ in row] + [-1] * (top - len(row)) for row in best])

    return in_blocks(lists_of)


def irspack_als(train, weight=30, ridge=30, passes=15, steps=3):
    # Its loss is the usual one divided by the weight.
    loss = {"alpha0": 1 / weight, "reg": ridge / weight, "nu": 0, "loss_type": "ORIGINAL"}
    return irspack("IALSRecommender", train, n_components=64, train_epochs=passes, max_cg_steps=steps, **loss)


def implicit_cosine(train):
    from implicit.nearest_neighbours import CosineRecommender

    model, matrix = CosineRecommender(K=100, num_threads=1), clicks(train).astype(float)
    model.fit(matrix, show_progress=False)
    return lambda users, top: model.recommend(users, matrix[users], N=top)[0]


def scipy_filter(train):
    matrix = clicks(train)
    left, right = (
        sparse.diags((n.clip(1) ** p).astype("f4"))
        for n, p in ((train.user_counts, -0.6), (train.item_counts, -0.4))
    )
    scaled = left @ matrix @ right
    weights = scaled.T.tocsr() @ scaled
    weights.data **= 0.7

    def lists_of(users, top):
        scores = (matrix[users] @ weights).toarray()
        scores[matrix[users].nonzero()] = 0
        return np.argpartition(-scores, top)[:, :top]

    return in_blocks(lists_of)


def timed(fit, train, users, top, repeats=2):
    """The lists, and the least seconds of the fit and of the whole job. The first run may compile."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        lists_of = fit(train)
        fitted = time.process_time()
        lists = lists_of(users, top)
        seconds.append((fitted - start, time.process_time() - start))
        del lists_of
    return lists, *np.min(seconds, axis=0).tolist()


RP3BETA = partial(irspack, "RP3betaRecommender", alpha=1, beta=0.3, top_k=500)  # the best of five tried


def peers(folder):
    train, test = split(folder, "Gowalla")
    everyone, some = sample(test, test.n_users), sample(test, 1000)
    weight, ridge = load_recommender("ials").weight_and_ridge(train)
    fits = {
        "covisit": partial(ours, "covisit"),
        "implicit cosine": implicit_cosine,
        "irspack RP3beta": RP3BETA,
        "graph-filter": partial(ours, "graph-filter"),
        "SciPy graph filter": scipy_filter,
        "ials": partial(ours, "ials"),
        "irspack iALS, 15 passes": irspack_als,
        "irspack iALS, our loss, passes and steps": partial(
            irspack_als, weight=weight, ridge=ridge, passes=8, steps=2
        ),
    }

    def row(name, fit):
        _, fitting, few = timed(fit, train, some, 50)
        lists, _, whole = timed(fit, train, everyone, TOP, repeats=1)
        return name, recall(lists, everyone, test), fitting, few, whole

    header = ["Gowalla", "Recall@20", "Fit", "With top 50 for 1,000", "With top 20 for all"]
    print_table(header, (row(*each) for each in fits.items()))


def quality(folder):
    fits = {name: partial(ours, name) for name in ("popularity", "ease", *MODELS)}
    fits |= {"irspack RP3beta": RP3BETA, "irspack iALS": irspack_als}

    def row(name):
        train, test = split(folder, name)
        users = sample(test.without(train.user_counts == 0), 10_000)
        return [name] + [recall(fit(train)(users, TOP), users, test) for fit in fits.values()]

    print_table(["Recall@20", *fits], map(row, ("Online Retail", "Beauty", "Last.fm", "ML-100K")))


def refits(folder):
    def row(name):
        train = split(folder, name)[0]
        jobs = [(sample(train, users), top) for users, top in ((1000, 50), (10_000, 1000))]
        seconds = [[timed(partial(ours, model), train, *job, 3)[2] for job in jobs] for model in MODELS]
        return [name] + [f"{few:.2f}, {many:.2f}" for few, many in seconds]

    print_table(
        ["Top 50 for 1,000; top 1,000 for 10,000", *MODELS], map(row, ("Online Retail", "Beauty", "Gowalla"))
    )


def fakes(folder):
    """Whether the few passes of `ials` give 1% of fakes less than many nearly exact ones do."""

    def row(name, popular):
        train = replace(split(folder, name)[0], log=None)
        rare = np.flatnonzero((train.item_counts > 3) & (train.item_counts < 12))
        targets, count = np.random.default_rng(0).choice(rare, 5, replace=False), train.n_users // 100
        items, users = np.r_[targets, np.argsort(-train.item_counts)[:popular]], sample(train, 2000)
        values = np.full(count * len(items), train.feedback.action("push", train.values))
        entries = np.repeat(np.arange(count), len(items)), np.tile(items, count), values
        ids = Ids.of(f"fake {number}" for number in range(count))
        attacked = train.joined(Ratings.of(ids, train.item_ids, *entries, train.feedback))

        def exposures(**options):
            lists = (ours("ials", attacked, seed, **options)(users, 50) for seed in range(3))
            return ", ".join(f"{np.isin(each, targets).sum() / 5 / len(users):.2%}" for each in lists)

        return name, popular, exposures(), exposures(passes=20, steps=6, relaxation=1)

    header = ["Exposure@50, three seeds", "Popular items a fake", "Default", "20 plain passes of 6 steps"]
    print_table(header, (row(name, popular) for name in ("Gowalla", "Online Retail") for popular in (3, 29)))


def scale(_):
    train = replace(synthesise_events(users=160_000, items=60_000, median_length=115, seed=0), log=None)
    print(f"\n{len(train):,} pairs of {train.n_users:,} users and {train.n_items:,} items")

    def row(name):
        tracemalloc.start()
        seconds = timed(partial(ours, name), train, sample(train, 10_000), 50, repeats=1)[2]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return name, seconds, peak / 1e6

    print_table(["Top 50 for 10,000", "Seconds", "Peak MB allocated beyond the data"], map(row, MODELS))


if __name__ == "__main__":
    with threadpool_limits(1):
        for job in sys.argv[2:] or ["peers", "quality", "refits", "fakes"]:
            {each.__name__: each for each in (peers, quality, refits, fakes, scale)}[job](Path(sys.argv[1]))
