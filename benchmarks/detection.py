"""The tables of docs/detectors.md. Usage: python benchmarks/detection.py DATA_FOLDER [PART ...]

Parts: clean, foreign, spam, attacks, rivals, speed. All of them take about 20 minutes of one core.
"""

import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import StratifiedKFold
from timing import print_table

from robustrec.attacks.attack import load_attack
from robustrec.attacks.base import Campaign
from robustrec.attacks.targets import default_targets
from robustrec.core.settings import count_of
from robustrec.data.dataset import ReadOptions
from robustrec.data.datasets.demo import synthesise
from robustrec.data.loading import load
from robustrec.detectors.detector import load_detector

FILES = {
    "ml-100k": ("ml-100k/u.data", {}),
    "ml-1m": ("ml-1m/ratings.dat.gz", {}),
    "ml-latest-small": ("ml-latest-small/ratings.csv", {}),
    "amazon-music": ("amazon-music/ratings.csv", {}),
    "ciaodvd": ("ciaodvd/movie-ratings.txt", {"columns": "1,2,5,6"}),
    "book-crossing": ("book-crossing/BX-Book-Ratings.csv", {"missing": "0"}),
    "jester": ("jester/jester-1.csv.gz", {"columns": "wide", "missing": "99"}),
    "epinions": ("epinions/ratings.txt.gz", {"columns": "1,2,4"}),
    "amazon-spam": ("amazon-spam/profiles.txt", {}),
}
MOVIELENS, SPARSE = list(FILES)[:3], ["amazon-music", "ciaodvd"]
DETECTORS = ("ensemble", "campaign", "cnn-lstm", "features", "pca")
CLASSIC = ("random", "average", "bandwagon", "segment")
CAMOUFLAGED = ("average-over-popular", "camouflage", "clone")
SEEDS = range(101, 106)  # odd ones push and even ones nuke; none was used in tuning


@cache
def read(name):
    file, options = FILES[name]
    return load(FOLDER / file, ReadOptions(**options)).ratings


def attacked(genuine, kind, size, targets, seed):
    goal = "push" if seed % 2 else "nuke"
    chosen = default_targets(genuine, goal, count_of(targets, genuine.n_items), seed)
    campaign = Campaign(targets=chosen, goal=goal, accounts=count_of(size, genuine.n_users))
    return genuine.joined(load_attack(kind).forge(genuine, campaign, np.random.default_rng(seed)).ratings)


def runs(detector, name, kind, size, targets=1, seeds=SEEDS):
    """For each seed: which accounts are fake, and which were flagged."""
    for seed in seeds:
        ratings = attacked(read(name), kind, size, targets, seed)
        yield (
            np.arange(ratings.n_users) >= read(name).n_users,
            load_detector(detector).run(ratings, seed).flagged,
        )


def mean_f1(*case, **keys):
    return f"{np.mean([f1_score(*run) for run in runs(*case, **keys)]):.3f}"


def clean():
    def flagged(detector, name):
        flags = load_detector(detector).run(read(name), SEEDS[0]).flagged
        return f"{flags.sum()} ({flags.mean():.2%})"

    print_table(
        ["Clean file", *DETECTORS], ([n, *(flagged(d, n) for d in DETECTORS)] for n in list(FILES)[:-1])
    )


def foreign():
    def row(folder):
        paths = FOLDER / FILES["ml-100k"][0], folder / "fakes.tsv"
        genuine, fakes = (pd.read_csv(path, sep="\t", header=None, dtype=str).iloc[:, :3] for path in paths)
        ratings = load(pd.concat([genuine, fakes]).set_axis(["user", "item", "rating"], axis=1)).ratings
        fake = np.isin(ratings.user_ids.names, fakes[0])
        found = [load_detector(detector).run(ratings, SEEDS[0]) for detector in DETECTORS]
        first = [ratings.item_ids.names[each.item] for each in found[0].items[:1]]
        right = np.isin(first, (folder / "targets.txt").read_text().split()).any()
        return [
            folder.name,
            *(f"{f1_score(fake, each.flagged):.3f}" for each in found),
            "yes" if right else "no",
        ]

    print_table(
        ["Tool and attack", *DETECTORS, "Target first"], map(row, sorted((FOLDER / "poisoned").iterdir()))
    )


def spam():
    ratings = read("amazon-spam")
    table = pd.read_csv(FOLDER / "amazon-spam/labels.txt", sep="\t", header=None, index_col=0)
    fake = table[1][ratings.user_ids.names].to_numpy(np.int8)

    def with_labels(detector, **options):
        flagged = np.zeros(len(fake), bool)
        for _, hidden in StratifiedKFold(5, shuffle=True, random_state=SEEDS[0]).split(fake, fake):
            labels = fake.copy()
            labels[hidden] = -1
            flagged[hidden] = load_detector(detector, options).run(ratings, SEEDS[0], labels).flagged[hidden]
        return f"{f1_score(fake, flagged):.3f} ({flagged[fake == 0].mean():.1%})"

    def row(detector):
        found = load_detector(detector).run(ratings, SEEDS[0])
        alone = (
            average_precision_score(fake, found.scores),
            f"{found.flagged.sum()} ({fake[found.flagged].sum()})",
        )
        if detector == "pca":
            return [detector, *alone, "", ""]
        return [detector, *alone, with_labels(detector), with_labels(detector, false_alarms="1%")]

    header = ["Detector", "Average precision", "Flagged (spammers)", "With labels", "With labels, at 1%"]
    print_table(header, map(row, ("ensemble", "features", "pca")))


def attacks():
    cases = [(kind, size, 1) for size in ("1%", "5%", "10%") for kind in CLASSIC]
    cases += [(kind, "10%", "5%") for kind in CLASSIC] + [(kind, "5%", 1) for kind in CAMOUFLAGED]
    cases += [("camouflage", "10%", "5%")]
    rows = ([*case, *(mean_f1("ensemble", name, *case) for name in MOVIELENS)] for case in cases)
    print_table(["Attack", "Accounts", "Targets", *MOVIELENS], rows)

    def row(*case):
        return [
            *case,
            *(mean_f1("ensemble", n, *case) for n in SPARSE),
            mean_f1("ensemble", "epinions", *case, SEEDS[:2]),
        ]

    cases = [*((kind, 50, 1) for kind in CLASSIC + CAMOUFLAGED), ("average", 12, 1)]
    print_table(["Attack", "Accounts", "Targets", *SPARSE, "epinions"], (row(*case) for case in cases))


def rivals():
    sizes = {"ml-100k": "5%", "amazon-music": 50}
    rows = (
        [name, kind, *(mean_f1(detector, name, kind, size, seeds=SEEDS[:2]) for detector in DETECTORS)]
        for name, size in sizes.items()
        for kind in (*CLASSIC, *CAMOUFLAGED, "power-user")
    )
    print_table(["Data", "Attack", *DETECTORS], rows)

    def removed(*case):
        shares = [(flagged[fake].mean(), flagged[~fake].mean()) for fake, flagged in runs("cnn-lstm", *case)]
        return "{:.1%} / {:.2%}".format(*np.mean(shares, axis=0))

    cases = [(name, *shape) for name in MOVIELENS[:2] for shape in (("5%", 1), ("10%", "5%"))]
    rows = ([name, *shape, *(removed(name, kind, *shape) for kind in CLASSIC)] for name, *shape in cases)
    print_table(["Data", "Accounts", "Targets", *CLASSIC], rows)


def speed():
    def seconds(work, *arguments):
        start = time.process_time()
        work(*arguments)
        return time.process_time() - start

    load_detector("ensemble").run(read("ml-100k"), 0)  # compiles
    worlds = synthesise(6_000, 4_000, 130, seed=101), synthesise(60_000, 12_000, 118, seed=101)
    rows = (
        ["synthetic", f"{len(each):,}", seconds(load_detector("ensemble").run, each, 0)] for each in worlds
    )
    print_table(["Data", "Ratings", "ensemble"], rows)


if __name__ == "__main__":
    FOLDER = Path(sys.argv[1])
    for part in sys.argv[2:] or ("clean", "foreign", "spam", "attacks", "rivals", "speed"):
        globals()[part]()
