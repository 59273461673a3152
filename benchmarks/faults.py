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
attack = {{ kind = ["average", "segment", "camouflage"], goal = ["push", "nuke"] }}
recommender = {{ kind = ["plain", "weighted", "imputation-ds"] }}
detector = {{ kind = "campaign" }}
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


def kill_and_resume(command, out, moment, how):
    """Returns how many trials had finished, and how many the next run took up."""
    run = start(command)
    time.sleep(moment)
    with suppress(psutil.Error, ProcessLookupError, IndexError):
        if how == "worker":
            max(run.children(), key=lambda child: child.memory_info().rss, default=run).kill()
        else:
            os.killpg(run.pid, signal.SIGINT if how == "Ctrl-C" else signal.SIGKILL)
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
        while kill and finished_trials(out) < 10 and run.poll() is None:
            time.sleep(0.02)
        if kill:
            os.kill(cluster.workers[0].pid, signal.SIGKILL)
        run.communicate()
        return run.returncode


def main(work, kills):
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
    duration, rng = cost_of(*command("two")).wall, random.Random(0)
    plans = [
        (f"kill-{n}", rng.uniform(0.1, 0.95) * duration, ("SIGKILL", "Ctrl-C", "worker")[n % 3])
        for n in range(kills)
    ]
    print_table(
        ["How", "At s", "Exit", "Traceback", "Finished", "Taken up", "Same results"],
        (
            (how, at, *kill_and_resume(command(name), work / name, at, how), same(name))
            for name, at, how in plans
        ),
    )
    clusters = {"undisturbed": False, "one worker killed": True}
    print_table(
        ["Two Dask workers", "Exit", "Same results"],
        ((name, on_cluster(command(name), work / name, kill), same(name)) for name, kill in clusters.items()),
    )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 20)
