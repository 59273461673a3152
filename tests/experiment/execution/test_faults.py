"""Interrupted runs, and shared folders."""

import errno

import pytest

import robustrec
from robustrec.api.files import Output
from robustrec.core.errors import InputError
from robustrec.experiment.run.trial import run_trial
from robustrec.recommenders.baselines import Popularity
from tests.experiment.stand_ins import FRAME, detector, small_scenario

SCENARIO = small_scenario(detector=detector("CountsScans"))
SCANS = 2 * (1 + 2) + 1


@pytest.fixture
def scans(tmp_path, monkeypatch):
    """Runs a scenario, and returns its results and how many scans it made."""
    log = tmp_path / "scans"
    monkeypatch.setenv("SCAN_LOG", str(log))

    def run(out="out", scenario=SCENARIO, data=FRAME, die_at=0):
        log.write_text("")
        monkeypatch.setenv("DIE_AT", str(die_at))
        return robustrec.scenario(scenario, data=data, out=tmp_path / out, jobs=1), log.stat().st_size

    return run


def visible(folder):
    return sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))


@pytest.mark.parametrize("die_at", [2, 4, 5, 7])
def test_an_interrupted_run_goes_on_to_the_same_figures(scans, tmp_path, die_at):
    with pytest.raises(KeyboardInterrupt):
        scans(die_at=die_at)
    assert visible(tmp_path / "out") == []
    resumed, made = scans()
    assert made == SCANS - (die_at - 1)
    assert resumed.to_json() == scans(out="undisturbed")[0].to_json()
    assert not (tmp_path / "out" / ".robustrec" / "work").exists()


@pytest.mark.parametrize(
    "change", [{"data": FRAME[1:]}, {"scenario": SCENARIO | {"top": 5}}], ids=["data", "settings"]
)
def test_changed_data_or_settings_reuse_nothing(scans, change):
    with pytest.raises(KeyboardInterrupt):
        scans(die_at=6)
    assert scans(**change)[1] == SCANS


def test_a_file_managers_own_files_do_not_block_resuming(scans, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        scans(die_at=6)
    for folder in [path for path in tmp_path.rglob("*") if path.is_dir()]:
        (folder / ".DS_Store").write_bytes(b"\0")
    assert scans()[1] == SCANS - 5


def test_a_full_disk_leaves_the_earlier_files_whole(tmp_path):
    def fill(path):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    output = Output.checked(tmp_path, "run", ["a", "b"])
    output.write({"a": "first", "b": "first"})
    with pytest.raises(OSError, match="No space"):
        output.write({"a": "second", "b": fill})
    assert [(tmp_path / name).read_text() for name in visible(tmp_path)] == ["first", "first"]


def test_a_file_left_over_from_an_earlier_run_is_removed(tmp_path):
    Output.checked(tmp_path, "run", ["a", "b"]).write({"a": "first", "b": "first"})
    Output.checked(tmp_path, "run", ["a", "b"]).write({"a": "second"})
    assert visible(tmp_path) == ["a"]


def test_nothing_of_the_users_is_overwritten(scans, tmp_path):
    scans()
    with pytest.raises(InputError, match="is an input"):
        robustrec.scenario(
            SCENARIO, data=FRAME, out=tmp_path / "out", baseline=tmp_path / "out" / "results.json"
        )
    (tmp_path / "out" / "metrics.csv").write_text("my notes")
    with pytest.raises(InputError, match=r"metrics\.csv is in the way"):
        scans()
    assert (tmp_path / "out" / "metrics.csv").read_text() == "my notes"

    robustrec.attack(FRAME, "random", out=tmp_path / "poisoned")
    with pytest.raises(InputError, match="is an input"):
        robustrec.attack(tmp_path / "poisoned" / "ratings.csv", "random", out=tmp_path / "poisoned")


def test_two_runs_cannot_share_a_folder(scans, tmp_path):
    with (
        Output.checked(tmp_path / "out", "run", []).workspace(),
        pytest.raises(InputError, match="Another run"),
    ):
        scans()


def test_figures_made_against_a_failed_clean_trial_are_not_kept(tmp_path, monkeypatch):
    keys = {"trials": 1, "attack": {"kind": ["random", "average"]}, "recommender": {"kind": "popularity"}}

    def run(out, trials, clean_fails=False):
        left = iter(range(trials))

        def interrupted(plan, trial, threads):
            if next(left, None) is None:
                raise KeyboardInterrupt
            with monkeypatch.context() as patch:
                if clean_fails and trial.attack is None:
                    patch.setattr(Popularity, "fit", lambda *_: 1 / 0)
                return run_trial(plan, trial, threads)

        monkeypatch.setattr("robustrec.experiment.runner.run_trial", interrupted)
        return robustrec.scenario(keys, data=FRAME, out=out, jobs=1)

    for trials, clean_fails in ((2, True), (1, False)):
        with pytest.raises(KeyboardInterrupt):
            run(tmp_path, trials, clean_fails)

    assert run(tmp_path, 3).rows == run(None, 3).rows
