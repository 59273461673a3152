"""Times the kNN job against its peers, every command, and every attack, detector and recommender.

Usage: python benchmarks/speed.py DATA_FOLDER --peer-python PYTHON [--only SECTION]...

DATA_FOLDER holds the files named in DATASETS. PYTHON is an interpreter with benchmarks/peers.txt installed.
"""

import argparse
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from jobs import split
from timing import ONE_THREAD, ROBUSTREC, cost_of, print_table

from robustrec.catalogue.declarations import names
from robustrec.catalogue.errors import InputError
from robustrec.catalogue.registry import RECOMMENDERS
from robustrec.data.demo import synthesise
from robustrec.data.loading import load
from robustrec.data.source import ReadOptions
from robustrec.recommenders.loading import load_recommender

HERE = Path(__file__).parent
DATASETS = {
    "ML-100K": ["ml-100k/u.data"],
    "ML-1M": ["ml-1m/ratings.dat.gz"],
    "Epinions": ["epinions/ratings.txt.gz", "1,2,4"],
}
# What is compared: our job, the peer's, and on which data.
RACES = [
    ("kNN, K=200", "recommender knn", "lenskit", "ML-1M"),
    ("kNN, K=200", "recommender knn", "numpy-scipy", "ML-1M"),
    ("kNN, threshold 0", "recommender knn-all", "lenskit-all", "ML-1M"),
    ("kNN, threshold 0", "recommender knn-all", "dense-numpy", "ML-1M"),
    ("Neighbour search", "search centred-cosine", "similaripy", "ML-1M"),
    ("Neighbour search", "search centred-cosine", "similaripy", "Epinions"),
    ("imputation-ds", "recommender imputation-ds", "numpy-scipy", "ML-1M"),
    ("item-knn", "recommender item-knn", "lenskit-item-knn", "ML-1M"),
    ("mf", "recommender mf", "lenskit-mf", "ML-1M"),
]


class Bench:
    def __init__(self, data, peer_python, scratch):
        self.peer_python, self.scratch = peer_python, scratch
        self.data = {name: [data / file, *columns] for name, (file, *columns) in DATASETS.items()}
        # Many short profiles over a small catalogue: a shape that nothing was tuned on.
        synthesise(12_000, 800, 9, seed=11, tail=0.6).to_frame().to_csv(scratch / "shop.csv", index=False)
        self.data["Shop"] = [scratch / "shop.csv"]

    def ratings(self, data):
        path, *columns = self.data[data]
        return load(path, ReadOptions(columns=columns or None)).ratings

    def ours(self, job, data):
        return _reported(
            cost_of(sys.executable, HERE / "jobs.py", *job.split(), *self.data[data], **ONE_THREAD)
        )

    def theirs(self, job, data):
        train, query = split(self.ratings(data))
        entries = {"users": train.users, "items": train.items, "values": train.values}
        held, shape = {"held_users": query.rows, "held_items": query.items}, [train.n_users, train.n_items]
        np.savez(self.scratch / "split.npz", shape=shape, **entries, **held)
        return _reported(
            cost_of(self.peer_python, HERE / "peers.py", job, self.scratch / "split.npz", **ONE_THREAD)
        )

    def peers(self):
        def race(title, job, peer, data):
            ours, theirs = self.ours(job, data), self.theirs(peer, data)
            return title, data, *ours, peer, *theirs, f"{theirs[0] / ours[0]:.1f}x"

        print_table(
            ["Job", "Data", "CPU s", "MB", "Peer", "CPU s", "MB", "Ratio"], (race(*each) for each in RACES)
        )
        stages = {"clean": "recommender knn", "attacked": "stage attacked", "sanitised": "stage sanitised"}
        print_table(
            ["kNN stage, ML-1M", "CPU s"],
            ((name, self.ours(job, "ML-1M")[0]) for name, job in stages.items()),
        )

    def parts(self):
        def cell(role, kind, data):
            try:
                if role == "recommender":
                    load_recommender(kind).check_size(self.ratings(data))
            except InputError:
                return "refused"
            return "{:.2g} s, {:,.0f} MB".format(*self.ours(f"{role} {kind}", data))

        attacks = [name for name in names("attacks") if name != "replay"]
        kinds = {"recommender": RECOMMENDERS, "detector": names("detectors"), "attack": attacks}
        for role, each in kinds.items():
            print_table(
                [role, *self.data], ([kind, *(cell(role, kind, d) for d in self.data)] for kind in each)
            )

    def commands(self):
        def wall(words, data):
            path, *columns = self.data[data]
            words = words.replace("OUT", str(self.scratch / data / words.split()[0])).split()
            reading = ["--columns", *columns] if columns and "DATA" in words else []
            cost = cost_of(*ROBUSTREC, *(path if word == "DATA" else word for word in words), *reading)
            return f"{cost.wall:.1f} s, {cost.megabytes:,.0f} MB"

        lines = [
            "inspect DATA",
            "attack DATA --kind average --out OUT",
            "recommend DATA --out OUT.csv",
            "detect DATA --out OUT",
            "evaluate DATA --model weighted",
            "tune DATA",
            "budget DATA --kind average --out OUT",
            "scenario quick --data DATA --out OUT",
        ]
        rows = (
            [line.removesuffix(".csv").replace(" --out OUT", ""), *(wall(line, d) for d in self.data)]
            for line in lines
        )
        print_table(["Command", *self.data], rows)

    def start_up(self):
        quick = [*ROBUSTREC, "scenario", "quick", "--out", self.scratch / "quick"]
        cache, results = (
            {"NUMBA_CACHE_DIR": str(self.scratch / "cache")},
            self.scratch / "quick" / "results.json",
        )
        brief = {
            "import pandas": [sys.executable, "-c", "import pandas"],
            "--help": [*ROBUSTREC, "--help"],
            "list": [*ROBUSTREC, "list"],
            "report": [*ROBUSTREC, "report", results],
            "gate": [*ROBUSTREC, "gate", results, "--baseline", results],
        }
        rows = [
            (f"scenario quick, {state}", cost_of(*quick, **cache).wall) for state in ("first run", "warm")
        ]
        rows += [(name, min(cost_of(*command).wall for _ in range(5))) for name, command in brief.items()]
        print_table(["On demo", "Wall s"], rows)

    def standard(self):
        def run(data, jobs):
            arguments = ["--data", self.data[data][0], "--out", self.scratch / "standard", "--jobs", jobs]
            return data, jobs, *cost_of(*ROBUSTREC, "scenario", *arguments)[:3]

        runs = [("ML-100K", 2), ("ML-100K", 1), ("ML-1M", 2)]
        print_table(["standard", "Jobs", "Wall s", "CPU s", "MB a process"], (run(*each) for each in runs))


def _reported(cost):
    return json.loads(cost.output.splitlines()[-1])["seconds"], cost.megabytes


if __name__ == "__main__":
    sections = ["peers", "start_up", "commands", "parts", "standard"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--only", action="append", choices=sections)
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        bench = Bench(arguments.data, arguments.peer_python, Path(scratch))
        for section in arguments.only or sections:
            getattr(bench, section)()
