"""The command line in a process of its own, as a shell or a CI job runs it."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

from tests.experiment.stand_ins import FRAME

CHECKOUT = Path(__file__).parents[2]


def start(*words, cwd, variables=(), **options):
    environment = os.environ | {"PYTHONPATH": str(CHECKOUT)} | dict(variables)
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.Popen([sys.executable, "-m", "robustrec", *words], cwd=cwd, env=environment, **options)


def write_scenario(folder, **recommender):
    """Writes ratings.csv and scenario.toml, with one attack on this recommender."""
    FRAME.to_csv(folder / "ratings.csv", index=False)
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in recommender.items())
    (folder / "scenario.toml").write_text(
        f'trials = 2\ndata.path = "ratings.csv"\nattack.kind = "average"\n[[recommender]]\n{keys}'
    )


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return met


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
