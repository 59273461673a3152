"""Times the kNN job against its peers, every command, and every attack, detector and recommender.

Usage: python benchmarks/speed.py DATA_FOLDER --peer-python PYTHON [--only SECTION]...

DATA_FOLDER holds the files named below. PYTHON is an interpreter with benchmarks/peers.txt installed.
This process loads no data, since a child's peak memory starts from its parent's.
"""

import argparse
import json
import sys
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import ONE_THREAD, ROBUSTREC, cost_of, print_table

from robustrec.core.declarations import names
from robustrec.core.registry import RECOMMENDERS

HERE = Path(__file__).parent
DATASETS = {
    "ML-100K": ["ml-100k/u.data"],
    "ML-1M": ["ml-1m/ratings.dat.gz"],
    "Epinions": ["epinions/ratings.txt.gz", "1,2,4"],
}
STANDARD = {
    "ML-100K": ["ml-100k/u.data"],
    "ml-latest-small": ["ml-latest-small/ratings.csv"],
    "Amazon music": ["amazon-music/ratings.csv"],
    "CiaoDVD": ["ciaodvd/movie-ratings.txt", "--columns", "1,2,5"],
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
COMMANDS = [
    "inspect DATA",
    "attack DATA --kind average --out OUT",
    "recommend DATA --out OUT.csv",
    "detect DATA --out OUT",
    "evaluate DATA --model weighted",
    "tune DATA",
    "budget DATA --kind average --out OUT",
    "scenario quick --data DATA --out OUT",
]
GATE_TEST = """def test_gate(robustrec_gate):
    robustrec_gate("quick", data={path!r}, columns={columns!r}, baseline={baseline!r})
"""
LIBRARIES = "import jinja2, joblib, numba, pandas, pydantic, rich, scipy.sparse, scipy.special, typer, typst"


class Bench:
    def __init__(self, data, peer_python, scratch):
        self.folder, self.peer_python, self.scratch = data, peer_python, scratch
        self.data = {name: [data / file, *columns] for name, (file, *columns) in DATASETS.items()}
        self.data["Shop"] = [scratch / "shop.csv"]
        cost_of(sys.executable, HERE / "jobs.py", "shop", "", *self.data["Shop"])

    def ours(self, job, data, variables=ONE_THREAD):
        return _reported(
            cost_of(sys.executable, HERE / "jobs.py", *job.split(), *self.data[data], **variables)
        )

    def theirs(self, job, data):
        split = self.scratch / "split.npz"
        cost_of(sys.executable, HERE / "jobs.py", "split", split, *self.data[data])
        return _reported(cost_of(self.peer_python, HERE / "peers.py", job, split, **ONE_THREAD))

    @cached_property
    def floors(self):
        return {
            data: json.loads(
                cost_of(sys.executable, HERE / "floors.py", *self.data[data], **ONE_THREAD).output
            )
            for data in ("ML-1M", "Epinions")
        }

    def peers(self):
        def race(title, job, peer, data):
            ours, theirs = self.ours(job, data), self.theirs(peer, data)
            floor = self.floors[data].get(job, "")
            return title, data, *ours, floor, peer, *theirs, f"{theirs[0] / ours[0]:.1f}x"

        header = ["Job", "Data", "CPU s", "MB", "Floor s", "Peer", "CPU s", "MB", "Ratio"]
        print_table(header, (race(*each) for each in RACES))
        floors, stages = self.floors["ML-1M"], ["recommender knn", "stage attacked", "stage sanitised"]
        print_table(
            ["kNN, ML-1M", "CPU s", "Floor s"],
            ((job, self.ours(job, "ML-1M")[0], floors[job]) for job in stages),
        )
        print_table(
            ["Step", "ns"], ((step, floors[step] * 1e9) for step in ("scattered add", "multiply-add"))
        )

    def parts(self):
        def cell(job, data):
            seconds, megabytes = self.ours(job, data)
            return "refused" if seconds is None else f"{seconds:.2g} s, {megabytes:,.0f} MB"

        attacks = [name for name in names("attacks") if name not in ("auto", "replay")]
        kinds = {"recommender": RECOMMENDERS, "detector": names("detectors"), "attack": attacks}
        for role, each in kinds.items():
            print_table(
                [role, *self.data], ([kind, *(cell(f"{role} {kind}", d) for d in self.data)] for kind in each)
            )

    def commands(self):
        def cli(line, data):
            path, *columns = self.data[data]
            places = {
                "DATA": path,
                "OUT": self.scratch / data / line.split()[0],
                "OUT.csv": self.scratch / f"{data}.csv",
            }
            reading = ["--columns", *columns] if columns else []
            return _wall(cost_of(*ROBUSTREC, *(places.get(word, word) for word in line.split()), *reading))

        def plug_in(data):
            (path, *columns), test = self.data[data], self.scratch / "test_gate.py"
            baseline = str(self.scratch / data / "scenario")
            test.write_text(
                GATE_TEST.format(path=str(path), columns=",".join(columns) or None, baseline=baseline)
            )
            return _wall(cost_of(sys.executable, "-m", "pytest", "--rootdir", self.scratch, test))

        def rows():
            for line in COMMANDS:
                yield line.partition(" --out")[0], *(cli(line, data) for data in self.data)
            yield "The same in pytest", *map(plug_in, self.data)

        for line in COMMANDS:  # so that nothing is compiled on the clock
            cli(line, "ML-100K")
        print_table(["Command", *self.data], rows())
        calls = [line.split()[0] for line in COMMANDS[1:]]  # on data that is read, so `inspect` has no work
        print_table(
            ["Python, wall s", *self.data],
            ([call, *(self.ours(f"api {call}", data, {})[0] for data in self.data)] for call in calls),
        )

    def start_up(self):
        quick = [*ROBUSTREC, "scenario", "quick", "--out", self.scratch / "quick"]
        cache, results = {"NUMBA_CACHE_DIR": str(self.scratch / "cache")}, self.scratch / "quick"
        brief = {
            "scenario quick, warm": quick,
            "--help": [*ROBUSTREC, "--help"],
            "list": [*ROBUSTREC, "list"],
            "report": [*ROBUSTREC, "report", results],
            "gate": [*ROBUSTREC, "gate", results, "--baseline", results],
        } | {
            f"python -c {code!r}": [sys.executable, "-c", code]
            for code in (
                "import pandas",
                "pass",
                "import typer",
                LIBRARIES,
                LIBRARIES + "; numba.njit(lambda: 0)()",
            )
        }
        rows = [("scenario quick, first run", cost_of(*quick, **cache).wall)]
        rows += [
            (name, min(cost_of(*words, **cache).wall for _ in range(5))) for name, words in brief.items()
        ]
        print_table(["On demo", "Wall s"], rows)

    def standard(self):
        def run(data):
            file, *reading = STANDARD[data]
            arguments = ["--data", self.folder / file, *reading, "--out", self.scratch / "standard"]
            return data, *cost_of(*ROBUSTREC, "scenario", *arguments, "--jobs", 1)[:3]

        cost_of(*ROBUSTREC, "scenario", "--out", self.scratch / "standard")  # compiles
        print_table(["standard", "Wall s", "CPU s", "MB"], map(run, STANDARD))


def _wall(cost):
    return f"{cost.wall:.1f} s, {cost.all_megabytes:,.0f} MB"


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
