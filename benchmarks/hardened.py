"""The figures of docs/hardened.md. Usage: python benchmarks/hardened.py DATA_FOLDER [DATASET ...]"""

import sys

import numpy as np
from siege import CLASSIC, SEED, Victim, poison, read

import robustrec
from robustrec.attacks.targets import default_targets

MODELS = ("weighted", "hardened")
METRICS = ("precision@3", "users-served", "catalogue-coverage@10", "list-recall@10", "rmse")
MARK, TARGETS, LONG = 0.1, 5, 300


def attacks_on(model):
    """The likeliest winners first, which spares the others most of their search."""
    adapted = {"kind": "optimised", "surrogate": model}
    usual = [{"kind": kind} for kind in ("clone", *(kind for kind in CLASSIC if kind != "clone"))]
    long = [keys | {"fillers": LONG} for keys in ({"kind": "camouflage"}, {"kind": "love-hate"}, adapted)]
    others = [*usual, {"kind": "generative"}]
    return [long[-1], adapted, *others, *long[:-1]] if model == "weighted" else [*others, *long, adapted]


def cheapest(victim, genuine, target, attacks):
    """The fewest accounts with which any attack reaches the mark, to 4%, and that attack.

    With no detector, exposure grows with the accounts, so each attack is first tried just below the best yet.
    """
    fewest, winner = genuine.n_users // 4, None
    for keys in attacks:
        short, accounts = 0, int(0.96 * fewest)
        while short < accounts:
            if victim.exposure(poison(genuine, target, accounts, **keys), target) >= MARK:
                fewest, winner = accounts, keys
            else:
                short = accounts
            accounts = min(round(np.sqrt(max(short, fewest / 9) * fewest)), int(0.96 * fewest))
    return fewest, winner


if __name__ == "__main__":
    for name in sys.argv[2:] or ("ml-1m", "amazon-music"):
        dataset = read(sys.argv[1], name)
        genuine = dataset.ratings
        print(f"\n{name}")
        for row in robustrec.evaluate(dataset, list(MODELS), seed=SEED, jobs=1).rows:
            if row.metric in METRICS:
                print(f"{row.recommender:9} {row.metric:21} {row.value:.4f} n={row.n}")
        for model in MODELS:
            victim = Victim(model, genuine)
            for target in default_targets(genuine, "push", TARGETS, SEED):
                fewest, winner = cheapest(victim, genuine, target, attacks_on(model))
                about = f"{genuine.item_counts[target]:3} ratings, mean {genuine.item_means[target]:.1f}"
                print(f"{model:9} {about}: {fewest:4} accounts, {winner or 'not reached'}", flush=True)
