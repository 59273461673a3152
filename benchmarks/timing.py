"""Runs a command and reads its cost; prints tables. Linux and macOS."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from tempfile import TemporaryFile
from typing import NamedTuple

import psutil

ROBUSTREC = [sys.executable, "-m", "robustrec"]
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LK_NUM_THREADS"], "1")


class Cost(NamedTuple):
    wall: float
    cpu: float  # with its workers'
    megabytes: float  # the peak of the largest process
    all_megabytes: float  # the peak of all its processes together, sampled
    output: str


def cost_of(*command, **variables):
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors, ThreadPoolExecutor(1) as waiter:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), env=os.environ | variables, stdout=output, stderr=errors
        )
        ended, together = waiter.submit(os.wait4, process.pid, 0), 0
        while not wait([ended], 0.25).done:
            with suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                together = max(
                    together, sum(each.memory_info().rss for each in [parent, *parent.children(True)])
                )
        wall, (_, status, usage) = time.perf_counter() - start, ended.result()
        output.seek(0), errors.seek(0)
        if status:
            sys.exit(f"{command} failed:\n{output.read()}{errors.read()}")
        peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        return Cost(wall, usage.ru_utime + usage.ru_stime, peak, max(together / 1e6, peak), output.read())


def print_table(header, rows):
    """As Markdown, a row as soon as it is measured."""
    print("", "| " + " | ".join(header) + " |", "|---" * len(header) + "|", sep="\n")
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) and cell < 100 else cell for cell in row)
        print(
            "| " + " | ".join(f"{c:,.0f}" if isinstance(c, float) else str(c) for c in cells) + " |",
            flush=True,
        )
