"""The tables on events in docs/detectors.md.

Usage: python benchmarks/detection_events.py DATA_FOLDER [PART ...]
Parts: clean, foreign, attacks, honest, speed. All of them take about two minutes of one core.
"""

import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score
from timing import print_table

from robustrec.attacks.attack import load_attack
from robustrec.attacks.base import Campaign
from robustrec.attacks.targets import default_targets
from robustrec.core.settings import count_of
from robustrec.data.dataset import ReadOptions
from robustrec.data.datasets.demo_events import demo_events, synthesise_events
from robustrec.data.ids import Ids
from robustrec.data.loading import load
from robustrec.data.ratings import Ratings
from robustrec.detectors.detector import load_detector

FILES = {
    "gowalla": ("gowalla/train.txt.gz", "lists"),
    "online-retail": ("online-retail", "user=CustomerID,item=StockCode,time=InvoiceDate,count=Quantity"),
    "lastfm": ("lastfm/user_artists.dat", "user=1,item=2,count=3"),
    "beauty": ("beauty/sequences.txt.gz", "lists"),
}
DETECTORS = ("ensemble", "campaign", "cnn-lstm")
SHOPS = ("demo-events", "online-retail")
CLASSIC = ("random", "bandwagon", "segment", "average-over-popular", "camouflage", "clone", "blend")
ATTACKS = {kind: (kind, None) for kind in (*CLASSIC, "sequence")} | {
    f"the {count} most popular items": ("co-visitation", count) for count in (3, 29)
}
SEEDS = range(101, 106)  # none was used in tuning


@cache
def read(name):
    if name == "demo-events":
        return demo_events()
    file, columns = FILES[name]
    return load(FOLDER / "events" / file, ReadOptions(columns=columns)).ratings


def scan(detector, events, seed=SEEDS[0]):
    return load_detector(detector).run(events, seed)


def targets_first(found, targets):
    return {each.item for each in found.items[: len(targets)]} == set(targets)


def clean():
    def flagged(detector, name):
        flags = scan(detector, read(name)).flagged
        return f"{flags.sum()} ({flags.mean():.2%})"

    rows = ([name, *(flagged(each, name) for each in DETECTORS)] for name in (*FILES, "demo-events"))
    print_table(["Clean log", *DETECTORS], rows)


def foreign():
    def row(folder):
        genuine = read(folder.name.split("-")[0]).to_frame()[["user", "item"]]
        lines = [line.split() for line in (folder / "fakes.txt").read_text().splitlines()]
        fakes = pd.DataFrame(
            [(f"fake {name}", item) for name, *items in lines for item in items], columns=genuine.columns
        )
        both = pd.concat([genuine, fakes])
        users, names = pd.factorize(both["user"])
        shuffled = np.random.default_rng(SEEDS[0]).permutation(len(names))
        events = load(both.assign(user=shuffled[users]).sample(frac=1, random_state=SEEDS[0])).ratings
        fake = np.isin(events.user_ids.names.astype(int), shuffled[users[len(genuine) :]])
        targets = events.item_ids.find(
            [each for each in (folder / "targets.txt").read_text().split() if each.isdigit()]
        )
        found = [scan(detector, events) for detector in DETECTORS]
        scores = (f"{f1_score(fake, each.flagged):.3f}" for each in found)
        return [
            folder.name,
            *scores,
            found[0].flagged[~fake].sum(),
            "yes" if targets_first(found[0], targets) else "no",
        ]

    rows = map(row, sorted((FOLDER / "poisoned-events").iterdir()))
    print_table(["Published fakes", *DETECTORS, "Genuine flagged", "Targets first"], rows)


def attacks():
    def run(genuine, size, kind, fillers, seed):
        targets = default_targets(genuine, "push", 1, seed)
        campaign = Campaign(
            targets=targets, goal="push", accounts=count_of(size, genuine.n_users), fillers=fillers
        )
        events = genuine.joined(
            load_attack(kind).forge(genuine, campaign, np.random.default_rng(seed)).ratings
        )
        found = scan("ensemble", events, seed)
        return f1_score(np.arange(events.n_users) >= genuine.n_users, found.flagged), targets_first(
            found, targets
        )

    def cell(name, size, attack):
        scores, first = zip(*(run(read(name), size, *ATTACKS[attack], seed) for seed in SEEDS), strict=True)
        return f"{np.mean(scores):.2f} ({sum(first)})"

    cases = [(name, size) for name in SHOPS for size in ("1%", "5%")]
    rows = ([attack, *(cell(*case, attack) for case in cases)] for attack in ATTACKS)
    print_table(["Attack", *(", ".join(case) for case in cases)], rows)


def honest():
    def crowds(log, seed):
        """Who arrives, and what each of them chooses."""
        count, rare = log.n_users // 20, default_targets(log, "push", 3, seed)
        anyone = np.random.default_rng(seed).choice(log.n_users, count, replace=False)
        new, hits = log.n_users + np.arange(count), np.argsort(-log.item_counts)[:5]
        return {
            "A gift to any customer": (anyone, rare[:1]),
            "A gift to the lightest customers": (
                np.argsort(log.user_counts, kind="stable")[:count],
                rare[:1],
            ),
            "A bundle of three items": (anyone, rare),
            "Newcomers who take one item": (new, rare[:1]),
            "Newcomers who take five hits": (new, hits),
        }

    def flagged(log, users, items):
        added = np.add.outer(users * log.n_items, items).ravel()
        users, items = np.divmod(
            np.union1d(log.users.astype(int) * log.n_items + log.items, added), log.n_items
        )
        events = Ratings.of(
            Ids.of(range(users.max() + 1)), log.item_ids, users, items, np.ones(len(users)), log.feedback
        )
        return scan("ensemble", events).flagged.mean()

    names = (*SHOPS, "lastfm", "beauty")
    rows = (
        [
            crowd,
            *(
                f"{max(flagged(read(n), *crowds(read(n), seed)[crowd]) for seed in SEEDS[:3]):.2%}"
                for n in names
            ),
        ]
        for crowd in crowds(demo_events(), 0)
    )
    print_table(["Honest crowd", *names], rows)


def speed():
    def seconds(events):
        start = time.process_time()
        scan("ensemble", events)
        return time.process_time() - start

    scan("ensemble", demo_events())  # compiles
    logs = {name: read(name) for name in ("online-retail", "gowalla")}
    logs |= {f"synthetic, {n:,} users": synthesise_events(n, n // 2, 30, SEEDS[0]) for n in (25_000, 100_000)}
    print_table(
        ["Log", "Pairs", "CPU seconds"], ([name, f"{len(log):,}", seconds(log)] for name, log in logs.items())
    )


if __name__ == "__main__":
    FOLDER = Path(sys.argv[1])
    for part in sys.argv[2:] or ("clean", "foreign", "attacks", "honest", "speed"):
        globals()[part]()
