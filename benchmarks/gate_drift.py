"""Ten exports, each 1% larger, against one baseline; then the last one with a weakened detector.

Usage: python benchmarks/gate_drift.py DATA_FOLDER [SEED]
"""

import sys
from dataclasses import replace
from pathlib import Path

from timing import print_table

import robustrec
from robustrec.core.declarations import locate, read_toml
from robustrec.data.loading import load
from robustrec.detectors.detector import load_detector


class Leaky:
    """`ensemble`, but letting one in `every` of its flagged accounts go."""

    def __init__(self, every):
        self.every, self.engine = every, load_detector("ensemble").engine

    def scan(self, ratings, rng):
        found = self.engine.scan(ratings, rng)
        flagged = found.flagged.copy()
        flagged[flagged.nonzero()[0][:: self.every]] = False
        return replace(found, flagged=flagged)


def verdict(results):
    failed = [check.problems[0] for check in results.judgement.checks if check.problems]
    print(*failed[:2], sep="\n", end="\n" * bool(failed), file=sys.stderr)
    return results.passed


def rows(folder, seed):
    scenario = read_toml(locate("scenarios", "ci")) | {"seed": seed, "gate": []}
    for source in ("demo", folder / "ml-100k/u.data", folder / "ml-latest-small/ratings.csv"):
        ratings = load(source).ratings.to_frame().sort_values("timestamp", kind="stable")
        first, *later = (ratings.head(round(len(ratings) * 1.01 ** (night - 10))) for night in range(11))
        options = {"baseline": robustrec.scenario(scenario, data=first, jobs=1), "jobs": 1}
        green = sum(verdict(robustrec.scenario(scenario, data=export, **options)) for export in later)
        leaks = ({"name": "ensemble", "kind": "__main__:Leaky", "every": every} for every in (10, 2))
        weakened = (
            robustrec.scenario(scenario | {"detector": each}, data=ratings, **options) for each in leaks
        )
        name = source if source == "demo" else source.parent.name
        yield name, f"{green} of 10", *("green" if verdict(each) else "red" for each in weakened)


if __name__ == "__main__":
    header = ["Data", "Green exports", "Lets a tenth go", "Lets half go"]
    print_table(header, rows(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 12))
