"""Time and peak memory of reading a large file, against pandas.read_csv(dtype=str).

Usage: python benchmarks/reading.py [ROWS]. Each reader runs in a fresh process, in turn, three times.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from robustrec.data.loading import load

READERS = {"robustrec": load, "pandas": lambda path: pd.read_csv(path, dtype=str)}


def write(path, rows):
    """Shuffled ratings with Amazon-like text ids and Unix times: 20 for each user, 100 for each item."""
    rng = np.random.default_rng(0)
    users = [f"A{key:013X}" for key in rng.choice(16**13, rows // 20, replace=False)]
    items = [f"B{key:09X}" for key in rng.choice(16**9, rows // 100, replace=False)]
    columns = {
        "user": pd.Categorical.from_codes(rng.integers(len(users), size=rows), users),
        "item": pd.Categorical.from_codes((len(items) * rng.random(rows) ** 2).astype(int), items),
        "rating": rng.integers(1, 6, rows),
        "timestamp": rng.integers(10**9, 16 * 10**8, rows),
    }
    pd.DataFrame(columns).to_csv(path, index=False)


def measure(reader, path):
    start = np.array([time.perf_counter(), time.process_time()])
    READERS[reader](path)
    wall, cpu = [time.perf_counter(), time.process_time()] - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(f"{reader:10} {wall:5.1f} s  {cpu:5.1f} CPU s  {peak / 1e9:5.2f} GB")


def main(rows="10000000"):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ratings.csv")
        # A child starts with its parent's peak memory, so the parent does no work itself.
        for job in ([rows], *[[reader] for reader in READERS] * 3):
            subprocess.run([sys.executable, __file__, *job, path], check=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [reader, path] if reader in READERS:
            measure(reader, path)
        case [rows, path]:
            write(path, int(rows))
        case arguments:
            main(*arguments)
