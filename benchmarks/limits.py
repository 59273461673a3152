"""Tries each stated limit under a cap on memory and time. Usage: python benchmarks/limits.py (Linux)"""

import gzip
import resource
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import ONE_THREAD, ROBUSTREC, print_table

MEMORY, SECONDS = 2 * 10**9, 30
RANDOM = 'recommender = { kind = "plain" }\n[[attack]]\nkind = "random"\n'
CASES = {
    "Grid": "scenario grid.toml",
    "Figures": "scenario figures.toml",
    "Fake ratings": "attack demo --kind random --size 1000000000",
    "Scenario file": "scenario huge.toml",
    "Results file": "report huge.json",
    "Data file": "detect huge.csv",
    "Unpacked size": "detect bomb.csv.gz",
    "Line length": "detect line.csv",
    "Catalogue for ease": "evaluate wide.csv --model ease",
    "Pairs to list": "recommend wide.csv --top 0",
}


def prepare(folder):
    (folder / "grid.toml").write_text(f"{RANDOM}size = {[*range(1, 10_000)]}\nfillers = {[*range(10_000)]}")
    (folder / "figures.toml").write_text(f"top = {[*range(1, 1000)]}\n{RANDOM}size = {[*range(1, 100)]}")
    for name in ("huge.toml", "huge.json", "huge.csv"):
        with (folder / name).open("wb") as file:
            file.truncate(5 * 2**30)
    (folder / "bomb.csv.gz").write_bytes(gzip.compress(b"1,2,3\n" * 10**7) * 200)
    (folder / "line.csv").write_text("user,item,rating\n1,2,3\n" + "x" * 10**8)
    rows = (f"{n % 5000},{n},{1 + n % 7 % 5}\n" for n in range(50_000))
    (folder / "wide.csv").write_text("user,item,rating\n" + "".join(rows))


def attempt(folder, words):
    start = time.perf_counter()
    done = subprocess.run(
        [*ROBUSTREC, *words.split(), "--out", "out"],
        cwd=folder,
        env=ONE_THREAD,
        capture_output=True,
        text=True,
        timeout=SECONDS,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY)),
    )
    return done.returncode, time.perf_counter() - start, done.stderr.strip().splitlines()[-1]


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        prepare(Path(scratch))
        print_table(
            ["Limit", "Exit", "Wall s", "Message"],
            ((name, *attempt(scratch, words)) for name, words in CASES.items()),
        )
