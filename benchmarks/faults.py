"""Kills runs and workers at random moments, and checks that the figures are those of an undisturbed run.

Usage: python benchmarks/faults.py [KILLS]. Exits with 1 if a check fails.
The cluster listens on the loopback address only.
"""

import math
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from distributed import LocalCluster
from timing import ROBUSTREC, print_table

SCENARIO = """
trials = 3
top = 10
attack = [
    { kind = ["average", "segment"], goal = ["push", "nuke"] },
    { kind = "auto", size = [2, 6], effort = 8 },
]
recommender = { kind = ["plain", "weighted", "imputation-ds"] }
"""
WAYS = ("SIGKILL", "Ctrl-C", "worker", "SIGTERM")


def start(command):
    return psutil.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, start_new_session=True
    )


def saved(out):
    """Each step that a run has saved, and when. The names mean nothing here."""
    steps = {}
    with suppress(FileNotFoundError):  # the run is removing them
        for path in out.glob(".robustrec/work/*/[!.]*"):
            steps[path.name] = path.stat().st_mtime_ns
    return steps


def watch(run, out, until=math.inf):
    """The steps seen until there were that many, or the run ended. A run drops some as it goes."""
    seen = {}
    while len(seen) < until and run.poll() is None:
        seen |= saved(out)
        time.sleep(0.02)
    return seen


def kill_and_resume(command, out, after, delay, how):
    """Returns the exit code, whether there was a traceback, the steps kept, and how many were done again."""
    run = start(command)
    watch(run, out, after)
    time.sleep(delay)
    with suppress(psutil.Error, ProcessLookupError):
        if how == "worker":
            max(run.children(), key=lambda child: child.memory_info().rss, default=run).kill()
        elif how == "Ctrl-C":
            os.killpg(run.pid, signal.SIGINT)
        else:
            run.send_signal(getattr(signal, how))
    traceback = "Traceback" in run.communicate()[1]
    kept, resumed = saved(out), start(command)
    seen = watch(resumed, out)
    errors = resumed.communicate()[1]
    if resumed.returncode:
        sys.exit(errors)
    return (
        run.returncode,
        traceback,
        len(kept),
        sum(seen.get(name, then) != then for name, then in kept.items()),
    )


def on_cluster(command, out, kill):
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
    ) as cluster:
        run = start([*command, "--scheduler", cluster.scheduler_address])
        if kill:
            watch(run, out, 8)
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

    steps = len(watch(start(command("one", 1)), work / "one"))
    rng = random.Random(0)

    def killed(n):
        how, name = WAYS[n % len(WAYS)], f"kill-{n}"
        after, delay = rng.randrange(steps), rng.uniform(0, 0.2)
        jobs = 2 if how == "worker" else 1 + n // len(WAYS) % 2
        return how, jobs, *kill_and_resume(command(name, jobs), work / name, after, delay, how), same(name)

    local = [killed(n) for n in range(kills)]
    print_table(["How", "Jobs", "Exit", "Traceback", "Steps kept", "Done again", "Same results"], local)
    clusters = {"undisturbed": False, "one worker killed": True}
    shared = [
        (name, on_cluster(command(name), work / name, kill), same(name)) for name, kill in clusters.items()
    ]
    print_table(["Two Dask workers", "Exit", "Same results"], shared)
    return all(row[-1] for row in local + shared) and not any(row[3] or row[5] for row in local)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        passed = main(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 20)
    sys.exit(0 if passed else 1)
