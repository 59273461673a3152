"""The figures of docs/attacks.md. Usage: python benchmarks/attacks.py DATA_FOLDER [PART ...]

Each target is pushed on its own, on the training part of one fold of five.
"""

import sys

import numpy as np
from poisoning import CLASSIC, SEED, Victim, poison, read

from robustrec.attacks.targets import default_targets
from robustrec.core.settings import count_of
from robustrec.data.splits import KFold
from robustrec.detectors.detector import load_detector


def strength(genuine, targets, victim):
    model, accounts = Victim(victim, genuine), count_of("1%", genuine.n_users)
    optimised = "optimised-mf" if victim == "mf" else "optimised"
    for kind, count in [*((kind, accounts) for kind in (*CLASSIC, optimised)), (optimised, accounts // 2)]:
        reached = [model.exposure(poison(genuine, target, count, kind), target) for target in targets]
        each = " ".join(f"{share:.2f}" for share in reached)
        print(f"{kind:21} {count:3} mean {np.mean(reached):.3f} median {np.median(reached):.3f} | {each}")


def evasion(genuine, targets, size):
    victims, detector = [Victim(name, genuine) for name in ("plain", "weighted")], load_detector("ensemble")
    attacks = [(kind, {}) for kind in (*CLASSIC, "optimised", "evasive", "generative")]
    print(f"{'':34} caught | plain, weighted: attacked | sanitised")
    for kind, keys in [*attacks, ("generative", {"steps": 0})]:
        rows = []
        for target in targets:
            attacked = poison(genuine, target, size, kind, **keys)
            flagged = detector.run(attacked, SEED).flagged
            stages = attacked, attacked.without(flagged)
            reached = [victim.exposure(ratings, target) for ratings in stages for victim in victims]
            rows.append([flagged[genuine.n_users :].mean(), *reached])
        print(f"{kind:21} {keys or ''!s:12}", *(f"{figure:.3f}" for figure in np.mean(rows, axis=0)))


PARTS = {
    "100k-weighted": (strength, "ml-100k", 10, "weighted"),
    "100k-mf": (strength, "ml-100k", 10, "mf"),
    "1m-weighted": (strength, "ml-1m", 10, "weighted"),
    "1m-mf": (strength, "ml-1m", 10, "mf"),
    "100k-evasion": (evasion, "ml-100k", 10, "3%"),
}

if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        measure, name, count, setting = PARTS[part]
        ratings = read(sys.argv[1], name).ratings
        train = ratings.keeping(~KFold(SEED, 5).held_out(ratings, 0))
        print(f"\n{part}", flush=True)
        measure(train, default_targets(train, "push", count, SEED), setting)
