"""Real Dask workers, on the loopback address."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import pytest

import robustrec
from robustrec.core.errors import RunError
from robustrec.experiment.execution import cluster
from tests.api.running import CHECKOUT, eventually, start, write_scenario
from tests.experiment.stand_ins import FRAME, detector, small_scenario
from tests.recommenders.external.test_objects import MODULE

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")

EVALUATION = {"trials": 1, "recommender": {"kind": "plain"}}


@pytest.fixture
def scheduler():
    """A cluster without workers, which gives up on a task when one has died of it."""
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as local,
    ):
        yield local


@pytest.fixture
def add_worker(scheduler, tmp_path):
    """Starts one with a single thread, in an empty folder, that imports from the folders given."""
    (tmp_path / "worker").mkdir()
    command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
    command += ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1"]
    with ExitStack() as stack:

        def add(*folders):
            variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}
            worker = subprocess.Popen(
                command, cwd=tmp_path / "worker", env=variables, stderr=subprocess.DEVNULL
            )
            stack.enter_context(worker)
            stack.callback(worker.kill)

        yield add


def on(scheduler, scenario=EVALUATION, **options):
    return robustrec.scenario(scenario, data=FRAME, scheduler=scheduler.scheduler_address, **options)


def test_one_worker_thread_gives_the_same_figures_and_passes_on_a_failures_text(
    scheduler, add_worker, capsys
):
    add_worker(CHECKOUT)
    scenario = small_scenario(detector=[detector("FlagsHaters"), detector("Breaks")])

    shared = on(scheduler, scenario)

    assert capsys.readouterr().err.count("detector.py") == 1
    assert shared.to_json() == robustrec.scenario(scenario, data=FRAME, jobs=1).to_json()


def test_a_worker_needs_the_module_but_not_the_clients_folder(scheduler, add_worker, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    client, installed = tmp_path / "client", tmp_path / "installed"
    client.mkdir()
    (client / "on_the_worker.py").write_text(MODULE)
    (client / "mine.toml").write_text('kind = "on_the_worker:Means"')
    expected = robustrec.scenario(EVALUATION, data=FRAME, model=client / "mine.toml", jobs=1)
    submit = cluster.run_on_cluster

    def without_the_folder(*arguments):
        client.rename(installed)
        add_worker(CHECKOUT, installed)
        return submit(*arguments)

    monkeypatch.setattr("robustrec.experiment.execution.workers.run_on_cluster", without_the_folder)
    results = on(scheduler, model=client / "mine.toml")

    assert not results.failures
    assert results.rows == expected.rows


def test_a_search_and_a_replay_need_no_file_of_the_clients(scheduler, add_worker, tmp_path, monkeypatch):
    profiles, target = tmp_path / "fakes.csv", FRAME["item"][0]
    profiles.write_text(f"user,item,rating\na,{target},5\nb,{target},5\n")
    replay = {"kind": "replay", "profiles": str(profiles), "targets": [target]}
    scenario = EVALUATION | {"attack": [replay, {"kind": "auto", "size": 4, "effort": 8}]}
    expected = robustrec.scenario(scenario, data=FRAME, jobs=1)
    submit = cluster.run_on_cluster

    def without_the_file(*arguments):
        profiles.unlink(missing_ok=True)
        return submit(*arguments)

    monkeypatch.setattr("robustrec.experiment.execution.workers.run_on_cluster", without_the_file)
    add_worker(CHECKOUT)

    assert expected.winners and on(scheduler, scenario).to_json() == expected.to_json()


def test_a_module_that_a_worker_lacks_is_named(scheduler, add_worker, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("class Mine:\n    def scan(self, ratings, rng): ...")
    monkeypatch.syspath_prepend(tmp_path)
    add_worker(CHECKOUT)
    with pytest.raises(RunError, match="lacks a module: No module named 'only_here'"):
        on(scheduler, EVALUATION | {"detector": {"kind": "only_here:Mine"}})


def test_a_worker_with_other_code_is_refused(scheduler, add_worker, tmp_path):
    for folder in ("robustrec", "attacks", "detectors"):
        shutil.copytree(CHECKOUT / folder, tmp_path / "other" / folder)
    with (tmp_path / "other" / "robustrec" / "metrics" / "quality.py").open("a") as source:
        source.write("CHANGED = True\n")
    add_worker(tmp_path / "other")
    with pytest.raises(RunError, match="other robustrec code"):
        on(scheduler)


def test_a_task_that_raises_or_kills_its_worker_ends_the_run(scheduler, add_worker):
    add_worker(CHECKOUT)
    with pytest.raises(RunError, match="failed on a Dask worker with ZeroDivisionError"):
        list(cluster.run_on_cluster(scheduler.scheduler_address, 0, [partial(divmod, 1)]))
    with pytest.raises(RunError, match="died"):
        list(cluster.run_on_cluster(scheduler.scheduler_address, 1, [os._exit]))


def test_waiting_for_workers_ends(scheduler, monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.2)
    with pytest.raises(RunError, match="no worker"):
        on(scheduler)


@pytest.mark.parametrize(
    ("fault", "code", "message"),
    [
        (lambda run, scheduler: run.send_signal(signal.SIGINT), 130, b""),
        (lambda run, scheduler: scheduler.close(), 3, b"was lost"),
    ],
    ids=["Ctrl-C", "lost scheduler"],
)
def test_a_waiting_run_stops_without_a_traceback(scheduler, tmp_path, fault, code, message):
    write_scenario(tmp_path, kind="plain")
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job is deaf to it
    words = ("scenario", "scenario.toml", "--scheduler", scheduler.scheduler_address)
    run = start(*words, cwd=tmp_path, preexec_fn=hear_ctrl_c)
    assert eventually(lambda: scheduler.scheduler.tasks)

    fault(run, scheduler)

    errors = run.communicate()[1]
    assert (run.returncode, message in errors, b"Traceback" in errors) == (code, True, False), errors
