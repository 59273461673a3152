"""Signals, pipes and encodings."""

import os
import signal
import sys
from functools import partial

import pandas as pd
import pytest

import robustrec
from robustrec.cli.main import main
from tests.api.running import eventually, is_running, start, write_scenario
from tests.experiment.stand_ins import FRAME

HANGS = ["sh", "-c", "sleep 600 & echo $! >> pids; wait", "sh", "{ratings}", "{lists}"]

PLUGINS = """
import asyncio, os, sys, time
from robustrec.recommenders.user_knn.rankers import Plain
from tests.experiment.stand_ins import FlagsHaters

class Hangs:
    def fit(self, *given):
        with open("pids", "a") as pids:
            print(os.getpid(), file=pids)
        time.sleep(600)

    score = scan = fit

class PrintsInScan:
    def scan(self, ratings, rng):
        print("epoch 1", flush=True)
        return FlagsHaters().scan(ratings, rng)

class PrintsInFit(Plain):
    def fit(self, ratings, context):
        print("epoch 1", flush=True)
        return super().fit(ratings, context)

class ExitsWhenBuilt:
    def __init__(self):
        sys.exit("no database")

class ExitsInFit(Plain):
    def fit(self, ratings, context):
        sys.exit(0)

class IsCancelled(Plain):
    def fit(self, ratings, context):
        raise asyncio.CancelledError
"""


@pytest.fixture
def plugins(tmp_path):
    write_scenario(tmp_path, kind="mine:PrintsInFit")
    (tmp_path / "mine.py").write_text(PLUGINS)
    (tmp_path / "script.py").write_text("raise SystemExit")


@pytest.mark.parametrize(
    ("jobs", "kill", "number", "code"),
    [
        (1, os.kill, signal.SIGTERM, 143),
        (2, os.kill, signal.SIGTERM, 143),
        (2, os.killpg, signal.SIGTERM, 143),
        (1, os.kill, signal.SIGKILL, -9),
    ],
    ids=["SIGTERM", "SIGTERM with workers", "SIGTERM to the workers too", "SIGKILL"],
)
def test_a_killed_run_leaves_no_recommender_running_and_no_ratings_behind(tmp_path, jobs, kill, number, code):
    write_scenario(tmp_path, command=HANGS)
    scratch, pids = tmp_path / "scratch", tmp_path / "pids"
    scratch.mkdir()
    pids.touch()
    words = ("scenario", "scenario.toml", "--jobs", str(jobs))
    run = start(*words, cwd=tmp_path, variables={"TMPDIR": str(scratch)}, start_new_session=True)
    assert eventually(lambda: len(pids.read_text().split()) == jobs)
    assert list(scratch.glob("*/ratings.csv"))

    kill(run.pid, number)

    assert b"Traceback" not in run.communicate()[1]
    assert run.returncode == code
    assert eventually(lambda: not any(is_running(int(pid)) for pid in pids.read_text().split()))
    assert eventually(lambda: not list(scratch.iterdir()))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_the_ratings_that_workers_share_are_removed_too(tmp_path, number):
    write_scenario(tmp_path, command=HANGS)
    copies = (FRAME.assign(user=FRAME["user"] + f"-{n}") for n in range(300_000 // len(FRAME)))
    pd.concat(copies).to_csv(tmp_path / "ratings.csv", index=False)  # joblib puts only large arrays in files
    shared, pids = tmp_path / "shared", tmp_path / "pids"
    pids.touch()
    options = {"start_new_session": True, "preexec_fn": partial(signal.signal, number, signal.SIG_DFL)}
    variables = {"JOBLIB_TEMP_FOLDER": str(shared)}
    run = start("scenario", "scenario.toml", "--jobs", "2", cwd=tmp_path, variables=variables, **options)
    assert eventually(pids.read_text) and list(shared.glob("*/*"))

    os.killpg(run.pid, number)

    assert b"Traceback" not in run.communicate()[1]
    assert eventually(lambda: not list(shared.glob("*/*")))


@pytest.mark.parametrize("words", [("recommend", "--model"), ("detect", "--detector")], ids=" ".join)
def test_sigterm_stops_an_object_too_and_in_any_command(plugins, tmp_path, words):
    scratch, pids = tmp_path / "scratch", tmp_path / "pids"
    scratch.mkdir()
    pids.touch()
    words += ("mine:Hangs", "ratings.csv", "--out", "out")
    run = start(*words, cwd=tmp_path, variables={"TMPDIR": str(scratch)})
    assert eventually(pids.read_text)

    run.terminate()

    run.communicate()
    assert (run.returncode, is_running(int(pids.read_text())), list(scratch.iterdir())) == (143, False, [])


@pytest.mark.parametrize("closed", [["stdout"], ["stdout", "stderr"]])
def test_a_closed_pipe_exits_with_141_after_the_files_are_written(tmp_path, closed):
    write_scenario(tmp_path, kind="plain")
    reading, writing = os.pipe()
    os.close(reading)
    run = start("scenario", "scenario.toml", "--jobs", "1", cwd=tmp_path, **dict.fromkeys(closed, writing))
    os.close(writing)

    assert b"Error" not in (run.communicate()[1] or b"")
    assert run.returncode == 141
    assert robustrec.read_results(tmp_path / "robustrec-out").rows
    assert (tmp_path / "robustrec-out" / "report.pdf").exists()


@pytest.mark.parametrize(
    "words",
    [("detect", "ratings.csv", "--detector", "mine:PrintsInScan"), ("scenario", "scenario.toml", "--jobs=2")],
    ids=["own process", "worker"],
)
def test_a_plugin_that_prints_into_a_closed_pipe_does_not_fail(plugins, tmp_path, words):
    reading, writing = os.pipe()
    os.close(reading)
    run = start(*words, "--out", "out", cwd=tmp_path, stdout=writing, stderr=writing)
    os.close(writing)

    assert run.wait() == 141
    assert "BrokenPipeError" not in (tmp_path / "out" / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("model", "code"),
    [("script:Any", 2), ("mine:ExitsWhenBuilt", 2), ("mine:ExitsInFit", 3), ("mine:IsCancelled", 3)],
)
def test_a_plugin_cannot_choose_the_exit_code(plugins, tmp_path, model, code):
    run = start("recommend", "ratings.csv", "--model", model, "--out", "lists.csv", cwd=tmp_path)
    assert b"Error: " in run.communicate()[1]
    assert run.returncode == code


@pytest.mark.parametrize("error", [EOFError, BrokenPipeError])
def test_no_crash_looks_like_a_failed_gate(error, monkeypatch):
    def crash(*_, **__):
        raise error

    monkeypatch.setattr(robustrec, "inspect", crash)
    monkeypatch.setattr(sys, "argv", ["robustrec", "inspect", "demo"])
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with pytest.raises(SystemExit, match="3"):
        main()


def test_an_id_outside_the_pipes_encoding_is_spelt_out(tmp_path):
    FRAME.assign(item="书" + FRAME["item"]).to_csv(tmp_path / "ratings.csv", index=False)
    words = ("attack", "ratings.csv", "--kind", "random", "--out", "out")
    run = start(*words, cwd=tmp_path, variables={"PYTHONIOENCODING": "cp1252"})

    assert rb"to push '\u4e66" in run.communicate()[0]
    assert run.returncode == 0
