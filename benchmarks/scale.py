"""How `quick` grows to 25 million synthetic ratings or events, and whether 50 accounts still show there.

Usage: python benchmarks/scale.py WORK_FOLDER
"""

import sys
from multiprocessing import Process
from pathlib import Path

import pandas as pd
from timing import ROBUSTREC, cost_of, print_table

from robustrec.data.datasets.demo import synthesise
from robustrec.data.datasets.demo_events import synthesise_events

DATA = {
    "2.5M": lambda: synthesise(16_000, 20_000, median_length=112, seed=1),
    "25M": lambda: synthesise(160_000, 60_000, median_length=112, seed=1),
    "25M-events": lambda: synthesise_events(620_000, 60_000, median_length=25, seed=1).events,
}
SMALL_CAMPAIGN = """
trials = 1
top = 10
attack = { kind = "average", size = 50, targets = 4 }
recommender = { kind = ["plain", "confstrict", "weighted", "imputation-ds"] }
detector = { kind = "ensemble" }
"""


def write(size, path):
    DATA[size]().to_frame().to_parquet(path)


def run(work, scenario, size):
    data, out = work / f"{size}.parquet", work / f"{Path(scenario).stem}-{size}"
    if not data.exists():
        # In a process of its own, or the peak memory of making the data would count as the run's.
        writer = Process(target=write, args=(size, data))
        writer.start()
        writer.join()
    weights = ("--events", "view=1,cart=3,purchase=5") if size.endswith("events") else ()
    cost = cost_of(*ROBUSTREC, "scenario", scenario, "--data", data, *weights, "--out", out, "--jobs", 2)
    return Path(scenario).stem, size, *cost[:4]


def main(work):
    work.mkdir(parents=True, exist_ok=True)
    (work / "fifty.toml").write_text(SMALL_CAMPAIGN)
    runs = [("quick", "2.5M"), ("quick", "25M"), ("quick", "25M-events"), (work / "fifty.toml", "25M")]
    header = ["Scenario", "Ratings", "Wall s", "CPU s", "MB a process", "MB in all"]
    print_table(header, (run(work, *each) for each in runs))
    figures = pd.read_csv(work / "fifty-25M" / "metrics.csv").fillna({"recommender": ""})
    shown = ["worst-exposure@10", "prediction-shift", "detection-recall", "false-positive-rate"]
    columns = ["recommender", "stage", "metric", "value"]
    print_table(columns, figures[figures["metric"].isin(shown)][columns].to_numpy())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
