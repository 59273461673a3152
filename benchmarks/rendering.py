"""CPU seconds to render HTML and PDF, with their imports, against those of the whole run.

Usage: python benchmarks/rendering.py [DATA]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import ONE_THREAD, ROBUSTREC, cost_of, print_table

RENDER = """
import pathlib, sys, time
from robustrec.results.files import read_results
results = read_results(pathlib.Path(sys.argv[1]))
start = time.process_time()
from robustrec.api.publish import report_files
report_files(results)
print(time.process_time() - start)
"""


def rows(data):
    for name in ("quick", "standard"):
        with TemporaryDirectory() as out:
            run = cost_of(
                *ROBUSTREC, "scenario", name, "--data", data, "--out", out, "--jobs", 1, **ONE_THREAD
            )
            rendering = float(cost_of(sys.executable, "-c", RENDER, Path(out, "results.json")).output)
        yield name, run.cpu, rendering, f"{rendering / run.cpu:.1%}"


if __name__ == "__main__":
    print_table(
        ["Scenario", "Whole run", "Rendering", "Share"], rows(sys.argv[1] if sys.argv[1:] else "demo")
    )
