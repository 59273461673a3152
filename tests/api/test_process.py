"""Signals, pipes and encodings."""

import os
import signal
import sys

import pytest

import robustrec
from robustrec.cli.main import main
from tests.api.running import eventually, is_running, start, write_scenario
from tests.experiment.stand_ins import FRAME

HANGS = ["sh", "-c", "sleep 600 & echo $! >> pids; wait", "sh", "{ratings}", "{lists}"]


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
