"""Results are meant to be committed."""

import asyncio
import shlex
from types import SimpleNamespace
from typing import NamedTuple

import pytest

import robustrec
from robustrec.core.sharing import for_command, shareable
from robustrec.recommenders.base import Recommender
from robustrec.recommenders.user_knn.rankers import Plain
from tests.experiment.stand_ins import FRAME, small_scenario

PRIVATE = 'user 4711 gave 5 {"password": "hunter2"} Bearer abc.def in /home/Ann Lee/data \x1b[2J'
EVALUATION = {"trials": 1, "recommender": {"kind": "plain"}}


class Raises:
    def fit(self, *given):
        raise ValueError(PRIVATE)

    score = scan = forge = fit


class RaisesOurError(Recommender):
    def fit(self, ratings, context):
        raise robustrec.PluginError(PRIVATE)


class IsCancelled:
    def scan(self, ratings, rng):
        raise asyncio.CancelledError(PRIVATE)


class RefusesTheSize(Plain):
    def check_size(self, ratings):
        raise robustrec.InputError(PRIVATE)


class KeepsNotes(Plain):
    def fit(self, ratings, context):
        return Annotated(super().fit(ratings, context).answer, [PRIVATE])


class Annotated(NamedTuple):
    answer: object
    notes: list


def private_files(folder):
    words = (b"hunter2", b"user 4711", b"abc.def", b"Ann Lee")
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if any(word in path.read_bytes() for word in words)]


def program(script):
    """It gets the private text from the environment, since a command is stored."""
    return {"command": ["sh", "-c", script, "sh", "{ratings}", "{lists}"]}


def test_settings_lose_their_folders_and_secrets():
    entry = {
        "command": ["/home/me/bin/run", "--token", "abc", "--top", "5", "--password=abc", "./local/file"],
        "database": "postgresql://me:abc@db/ratings",
        "api_key": "abc",
        "max_tokens": 5,
    }
    assert shareable(entry) == {
        "command": ["run", "--token", "***", "--top", "5", "--password=***", "./local/file"],
        "database": "postgresql://***@db/ratings",
        "api_key": "***",
        "max_tokens": 5,
    }


@pytest.mark.parametrize(
    ("entry", "stored"),
    [
        ({"recommender": {"kind": Raises}}, "ValueError (test_sharing.py, line"),
        ({"recommender": {"kind": RaisesOurError}}, "PluginError (test_sharing.py, line"),
        ({"detector": {"kind": Raises}}, "ValueError (test_sharing.py, line"),
        ({"detector": {"kind": IsCancelled}}, "CancelledError (test_sharing.py, line"),
        ({"attack": {"kind": Raises}}, "ValueError (test_sharing.py, line"),
        ({"recommender": program('echo "$PRIVATE" >&2; exit 4')}, "exit code 4"),
        ({"recommender": program('printf "user,item\\n1,$WORD" > "$2"')}, "unknown item"),
        ({"recommender": program('printf "user,item,score\\n1,1,$WORD" > "$2"')}, "cannot be read"),
    ],
)
def test_a_plugins_text_is_shown_and_never_stored(entry, stored, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("PRIVATE", PRIVATE)
    monkeypatch.setenv("WORD", "hunter2")
    gated = EVALUATION | entry | {"gate": {"metric": "users-served", "min": 0.1}}
    results = robustrec.scenario(gated, data=FRAME, jobs=1, out=tmp_path)

    assert all(stored in failure.message for failure in results.failures) and results.failures
    shown = capsys.readouterr().err
    assert shown.count("hunter2") == 1 and "\x1b" not in shown
    assert {"results.json", "junit.xml", "summary.md", "report.html"} <= {p.name for p in tmp_path.iterdir()}
    assert not private_files(tmp_path)


def test_no_note_holds_a_plugins_text(tmp_path):
    entries = [{"kind": KeepsNotes}, {"kind": RefusesTheSize, "optional": True}]
    results = robustrec.scenario(EVALUATION | {"recommender": entries}, data=FRAME, jobs=1, out=tmp_path)

    assert results.rows and "left out: It raised InputError (test_sharing.py" in results.notes[0]
    assert not private_files(tmp_path)


def test_a_search_stores_no_plugins_text_in_its_checkpoint_or_replays(tmp_path, monkeypatch):
    monkeypatch.setattr("robustrec.api.files.shutil", SimpleNamespace(rmtree=lambda *_, **__: None))
    scenario = EVALUATION | {
        "attack": {"kind": "auto", "size": 6, "effort": 8},
        "recommender": {"kind": ["plain", RaisesOurError]},
        "detector": {"kind": Raises},
    }
    results = robustrec.scenario(scenario, data=FRAME, jobs=1, out=tmp_path)

    assert {"auto", None} == {failure.attack for failure in results.failures}
    assert list(tmp_path.glob("attacks/*.toml")) and list(tmp_path.glob(".robustrec/work/*/*"))
    assert not private_files(tmp_path)


def test_item_ids_that_look_like_paths_are_kept_whole():
    data = FRAME.assign(item="/p/I" + FRAME["item"] + "/view")
    first, second = data["item"].value_counts().index[[40, 41]]

    def attack(target, **options):
        scenario = small_scenario(trials=1, detector=[], attack={"kind": "random", "targets": [target]})
        return robustrec.scenario(scenario, data=data, jobs=1, **options)

    baseline = attack(first)
    assert baseline.scenario["attack"][0]["targets"] == [first]
    assert attack(first, baseline=baseline).passed
    assert "choice of targets" in attack(second, baseline=baseline).judgement.model_dump_json()
    budget = robustrec.budget(data, target=first, model="plain", kind="random", max_accounts=2, jobs=1)
    assert first in shlex.split(budget.rerun)


@pytest.mark.parametrize("folder", ["work/my data (new)/2026", "data"])
def test_the_command_to_reproduce_finds_the_data(folder, tmp_path, monkeypatch):
    data = tmp_path / folder / "ratings.csv"
    data.parent.mkdir(parents=True)
    FRAME.to_csv(data, index=False)
    (tmp_path / "work").mkdir(exist_ok=True)
    monkeypatch.chdir(tmp_path / "work")

    results = robustrec.scenario(EVALUATION, data=data, jobs=1)

    words = shlex.split(results.rerun)
    assert data.samefile(words[words.index("--data") + 1])
    assert str(tmp_path) not in results.to_json()


def test_a_folder_elsewhere_on_the_machine_is_left_for_the_reader_to_fill_in():
    assert for_command("/elsewhere/ann/ratings.csv") == "YOUR-FOLDER/ratings.csv"
