"""Detectors whose verdicts are known beforehand, and a small world to run them in."""

import os
from pathlib import Path

import numpy as np

from robustrec.data.datasets.demo import synthesise
from robustrec.detectors.base import Findings

WORLD = synthesise(users=120, items=150, median_length=25, seed=4)
FRAME = WORLD.to_frame()


class FlagsHaters:
    """Flags those who mostly give the bottom rating, as `segment` fakes do, and `innocents` others."""

    def __init__(self, innocents=0, at_least=0):
        self.innocents, self.at_least = innocents, at_least

    def scan(self, ratings, rng):
        scores = np.bincount(ratings.users, ratings.values == ratings.scale.low) / ratings.user_counts
        flagged = scores > 0.5
        flagged &= flagged.sum() >= self.at_least
        flagged[np.argsort(scores, kind="stable")[: self.innocents]] = True
        return Findings(scores, flagged)


class Breaks:
    def scan(self, ratings, rng):
        raise ZeroDivisionError(f"in {Path.cwd() / 'detector.py'}")


class GivesUp(FlagsHaters):
    """Breaks on a large attack alone, as one that runs out of time does."""

    def scan(self, ratings, rng):
        found = super().scan(ratings, rng)
        if found.flagged.sum() > 12:
            raise TimeoutError
        return found


class CountsScans:
    """Adds a line to the file named by SCAN_LOG for each scan, and dies in the one numbered DIE_AT."""

    def scan(self, ratings, rng):
        with Path(os.environ["SCAN_LOG"]).open("a") as log:
            log.write("\n")
            if str(log.tell()) == os.environ.get("DIE_AT"):
                raise KeyboardInterrupt
        return FlagsHaters(innocents=2).scan(ratings, rng)


def detector(name, **options):
    return {"kind": f"tests.experiment.stand_ins:{name}", "name": name, **options}


def small_scenario(**keys):
    return {
        "seed": 3,
        "trials": 2,
        "top": [3, 10],
        "attack": {"kind": "segment", "goal": ["push", "nuke"], "size": 12, "targets": 2, "fillers": 30},
        "recommender": {"kind": ["plain", "weighted"], "neighbours": 40},
        "detector": detector("FlagsHaters"),
    } | keys
