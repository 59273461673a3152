"""How `quick` grows from 2.5 to 25 million synthetic ratings, and whether 50 accounts still show there.

Usage: python benchmarks/scale.py WORK_FOLDER
"""

import sys
from pathlib import Path

import pandas as pd
from timing import ROBUSTREC, cost_of, print_table

from robustrec.data.datasets.demo import synthesise

SIZES = {"2.5M": (16_000, 20_000), "25M": (160_000, 60_000)}
SMALL_CAMPAIGN = """
trials = 1
top = 10
attack = { kind = "average", size = 50, targets = 4 }
recommender = { kind = ["plain", "confstrict", "weighted", "imputation-ds"] }
detector = { kind = "ensemble" }
"""


def run(work, scenario, size):
    data, out = work / f"{size}.parquet", work / f"{Path(scenario).stem}-{size}"
    if not data.exists():
        synthesise(*SIZES[size], median_length=112, seed=1).to_frame().to_parquet(data)
    cost = cost_of(*ROBUSTREC, "scenario", scenario, "--data", data, "--out", out, "--jobs", 2)
    return Path(scenario).stem, size, *cost[:4]


def main(work):
    work.mkdir(parents=True, exist_ok=True)
    (work / "fifty.toml").write_text(SMALL_CAMPAIGN)
    runs = [("quick", "2.5M"), ("quick", "25M"), (work / "fifty.toml", "25M")]
    header = ["Scenario", "Ratings", "Wall s", "CPU s", "MB a process", "MB in all"]
    print_table(header, (run(work, *each) for each in runs))
    figures = pd.read_csv(work / "fifty-25M" / "metrics.csv").fillna({"recommender": ""})
    shown = ["worst-exposure@10", "prediction-shift", "detection-recall", "false-positive-rate"]
    columns = ["recommender", "stage", "metric", "value"]
    print_table(columns, figures[figures["metric"].isin(shown)][columns].to_numpy())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
