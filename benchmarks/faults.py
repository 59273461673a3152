"""Kills runs and workers at random moments, and checks that the figures are those of an undisturbed run.

Usage: python benchmarks/faults.py [KILLS]. The cluster listens on the loopback address only.
"""

import os
import random
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from distributed import LocalCluster
from timing import ROBUSTREC, cost_of, print_table

TRIALS = 3
SCENARIO = f"""
trials = {TRIALS}
top = 10
attack = {{ kind = ["average", "segment"], goal = ["push", "nuke"] }}
recommender = {{ kind = ["plain", "weighted", "imputation-ds"] }}
"""


def start(command):
    return psutil.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, start_new_session=True
    )


def finished_trials(out):
    names = {path.name for path in out.glob(".robustrec/work/*/*")}
    reduced = {name.removeprefix("attack-") for name in names if name.startswith("attack-")}
    loose = [name for name in names if name.startswith("trial-") and name.split("-")[1] not in reduced]
    return TRIALS * len(reduced) + len(loose)


def wait_for(run, out, trials):
    while finished_trials(out) < trials and run.poll() is None:
        time.sleep(0.02)


def kill_and_resume(command, out, after, delay, how):
    """Returns how many trials had finished, and how many the next run took up."""
    run = start(command)
    wait_for(run, out, after)
    time.sleep(delay)
    with suppress(psutil.Error, ProcessLookupError, IndexError):
        if how == "worker":
            max(run.children(), key=lambda child: child.memory_info().rss, default=run).kill()
        elif how == "Ctrl-C":
            os.killpg(run.pid, signal.SIGINT)
        else:
            run.kill()
    traceback = "Traceback" in run.communicate()[1]
    finished = finished_trials(out)
    taken_up = re.search(
        r"earlier run: (\d+)", subprocess.run(command, capture_output=True, text=True, check=True).stderr
    )
    return run.returncode, traceback, finished, int(taken_up[1]) if taken_up else 0


def on_cluster(command, out, kill):
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
    ) as cluster:
        run = start([*command, "--scheduler", cluster.scheduler_address])
        if kill:
            wait_for(run, out, 8)
            os.kill(cluster.workers[0].pid, signal.SIGKILL)
        run.communicate()
        return run.returncode


def main(work, kills):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would pass on its deafness
    (work / "faults.toml").write_text(SCENARIO)

    def command(name, jobs=2):
        return [
            *ROBUSTREC,
            "scenario",
            str(work / "faults.toml"),
            "--out",
            str(work / name),
            "--jobs",
            str(jobs),
        ]

    def same(name):
        return (work / name / "results.json").read_bytes() == (work / "one" / "results.json").read_bytes()

    cost_of(*command("one", 1))
    rng, ways = random.Random(0), ("SIGKILL", "Ctrl-C", "worker")

    def killed(n):
        how, name = ways[n % 3], f"kill-{n}"
        after, delay, jobs = (
            rng.randrange(5 * TRIALS),
            rng.uniform(0, 0.2),
            2 if how == "worker" else 1 + n % 2,
        )
        return how, jobs, *kill_and_resume(command(name, jobs), work / name, after, delay, how), same(name)

    header = ["How", "Jobs", "Exit", "Traceback", "Finished", "Taken up", "Same results"]
    print_table(header, map(killed, range(kills)))
    clusters = {"undisturbed": False, "one worker killed": True}
    print_table(
        ["Two Dask workers", "Exit", "Same results"],
        ((name, on_cluster(command(name), work / name, kill), same(name)) for name, kill in clusters.items()),
    )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 20)
