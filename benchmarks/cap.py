"""The figures of docs/cap.md, and those on quarantine in docs/detectors.md.

Usage: python benchmarks/cap.py DATA_FOLDER [cost] [protect] [quarantine]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.csv
from poisoning import SEED, read
from timing import ROBUSTREC, cost_of, print_table

import robustrec

sys.path.append(str(Path(__file__).parents[1] / "examples"))

ALS = {"kind": "implicit_als:ImplicitALS", "name": "ALS"}
COSTED = {"amazon-music": ("ease", ALS, "weighted", "mf"), "ml-1m": ("ease", "weighted", "mf")}
USERS, ITEMS, CANDIDATES, RATED, BLOCK = 1_000_000, 100_000, 100, 10, 50_000


def cost(folder):
    def rows():
        for name, models in COSTED.items():
            entries = [each if isinstance(each, dict) else {"kind": each} for each in models]
            keys = {"seed": SEED, "top": 10, "try_cap": "auto", "recommender": entries}
            results = robustrec.scenario(keys, data=read(folder, name), jobs=1)
            recall = {row.recommender: row.value for row in results.rows if row.metric == "list-recall@10"}
            for cap in results.caps:
                bare, capped = recall[cap.uncapped], recall[cap.recommender]
                change = f"{capped / bare - 1:+.1%}"
                yield name, cap.uncapped, cap.cap, f"{bare:.4f}", f"{capped:.4f}", change, cap.short_lists

    print_table(("Data", "Model", "Cap", "Recall", "With the cap", "Change", "Short lists"), rows())


def write_invented(path, each, last_column):
    """`each` rows a user, whose items are drawn with a long tail."""
    rng, writer = np.random.default_rng(each), None
    for first in range(0, USERS, BLOCK):
        users = np.repeat(np.arange(first, first + BLOCK), each)
        items = (ITEMS * rng.random(len(users)) ** 3).astype(int)
        last = {
            "rating": rng.integers(1, 6, len(users)),
            "rank": np.tile(np.arange(1, each + 1), BLOCK),
            "score": rng.random(len(users)).round(6),
        }
        table = pa.table({"user": users, "item": items, last_column: last[last_column]})
        writer = writer or pyarrow.csv.CSVWriter(path, table.schema)
        writer.write(table)
    writer.close()


def protect(_):
    def rows(room):
        write_invented(room / "ratings.csv", RATED, "rating")
        for order, cap in (("rank", 3), ("score", 3), ("rank", 1)):
            write_invented(room / "lists.csv", CANDIDATES, order)
            options = "--lists", room / "lists.csv", "--cap", cap, "--out", room / "out"
            spent = cost_of(*ROBUSTREC, "protect", room / "ratings.csv", *options)
            size, short = (room / "lists.csv").stat().st_size / 1e6, "short" in spent.output
            yield order, size, cap, "yes" if short else "no", spent.wall, spent.cpu, spent.megabytes

    with TemporaryDirectory() as room:
        print_table(
            ("Ordered by", "File MB", "Cap", "Short lists", "Wall s", "CPU s", "Peak MB"), rows(Path(room))
        )


def quarantine(folder):
    def rows(name, detector):
        keys = {
            "seed": SEED,
            "trials": 3,
            "top": 10,
            "attack": {"kind": ["average", "bandwagon"], "size": "5%", "targets": 1},
            "recommender": {"kind": "weighted"},
            "detector": [
                {"kind": detector, "name": each, "action": each} for each in ("remove", "quarantine")
            ],
        }
        results = robustrec.scenario(keys, data=read(folder, name), jobs=1).rows
        for action in (None, "remove", "quarantine"):
            own = [row for row in results if row.attack and row.detector == action and row.stage != "clean"]
            found = {row.metric: [each.value for each in own if each.metric == row.metric] for row in own}
            yield (
                *(name, detector, action or "none"),
                f"{max(found['worst-exposure@10']):.1%}",
                f"{max(found.get('false-positive-rate', [0])):.2%}",
                f"{min(found['users-served']):.1%}",
                f"{max(found['deterioration:list-recall@10']):.1%}",
            )

    runs = (("ml-100k", "ensemble"), ("amazon-music", "ensemble"), ("amazon-music", "features"))
    header = ("Data", "Detector", "Action", "Worst exposure", "False alarms", "Users served", "Recall lost")
    print_table(header, (row for run in runs for row in rows(*run)))


if __name__ == "__main__":
    for part in (cost, protect, quarantine):
        if part.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            part(sys.argv[1])
