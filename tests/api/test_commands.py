"""The command line, as a user types it."""

import dataclasses
import importlib.metadata
import inspect
import json
import re
import subprocess
import sys
import typing

import pandas as pd
import pytest

import robustrec
from robustrec.api.requests import ReadingOptions
from robustrec.cli.main import app, main
from robustrec.data.dataset import ReadOptions
from tests.experiment.stand_ins import FRAME, small_scenario

EXAMPLE = "user,item,rating\n" + "\n".join(
    f"{user},{item},{rating}"
    for user, rated in {"a": "x5 y3 z4", "b": "x4 y2 z4 t5", "c": "x5 y1 t4", "d": "x1 y5 t1"}.items()
    for item, rating in rated.split()
)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("ratings.csv", index=False)
    (tmp_path / "example.csv").write_text(EXAMPLE)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["robustrec", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_scenario_writes_its_files(cli, tmp_path):
    code, out, err = cli("scenario quick --data ratings.csv --out out --jobs 1")
    assert code == 0, err
    assert "fake accounts" in out
    assert {path.name for path in (tmp_path / "out").glob("[!.]*")} == {
        "results.json",
        "metrics.csv",
        "report.html",
        "report.pdf",
    }
    assert (tmp_path / "out" / "metrics.csv").read_text().splitlines()[0] == (
        "attack,goal,size,accounts,fillers,recommender,similarity,neighbours,threshold,detector,stage,metric,value,low,high,n"
    )


def test_attack_adds_labelled_fakes_and_keeps_the_rest(cli):
    assert cli("attack ratings.csv --kind bandwagon --goal nuke --size 5% --target 17 --out out")[0] == 0
    ratings, labels, targets = (
        pd.read_csv(f"out/{name}.csv", dtype=str) for name in ("ratings", "labels", "targets")
    )
    fake = ratings["user"].isin(labels["user"][labels["fake"] == "1"])
    assert (list(ratings), list(labels), targets["item"].tolist()) == (
        ["user", "item", "rating"],
        ["user", "fake"],
        ["17"],
    )
    assert ratings[fake & (ratings["item"] == "17")]["rating"].tolist() == ["1"] * 6
    assert ratings[~fake].to_numpy().tolist() == [[*row[:2], f"{row[2]:g}"] for row in FRAME.to_numpy()]


def test_recommend_gives_the_worked_example(cli, tmp_path):
    assert cli("recommend example.csv --model weighted --threshold 0 --out lists.csv")[0] == 0
    first = pd.read_csv("lists.csv").iloc[0].to_dict()
    assert first == pytest.approx(
        {"user": "a", "rank": 1, "item": "t", "score": 0.5926, "prediction": 4.9265}, abs=1e-4
    )

    (tmp_path / "pairs.csv").write_text("user,item\na,unseen\nd,z\na,t\nstranger,t\n")
    assert cli("recommend example.csv --model plain --candidates pairs.csv --top 0 --out lists.csv")[0] == 0
    table = pd.read_csv("lists.csv")
    assert table.iloc[:, :3].to_numpy().tolist() == [
        ["a", 1, "t"],
        ["a", 2, "unseen"],
        ["d", 1, "z"],
        ["stranger", 1, "t"],
    ]
    assert table["score"].notna().tolist() == [True, False, False, False]


def test_lists_are_the_same_from_the_catalogue_and_from_candidates(cli):
    cli("recommend ratings.csv --model plain --top 0 --out all.csv")
    pd.read_csv("all.csv")[["user", "item"]].sample(frac=1, random_state=0).to_csv("pairs.csv", index=False)
    cli("recommend ratings.csv --model plain --top 5 --out five.csv")
    cli("recommend ratings.csv --model plain --top 5 --candidates pairs.csv --out chosen.csv")
    pd.testing.assert_frame_equal(pd.read_csv("chosen.csv"), pd.read_csv("five.csv"))


def test_a_knn_option_goes_to_the_models_that_have_it():
    results = robustrec.evaluate(
        FRAME, ["plain", "hardened", "bias"], similarity="cosine", neighbours=9, trials=1, jobs=1
    )
    assert {(row.recommender, row.similarity, row.neighbours) for row in results.rows} == {
        ("plain", "cosine", 9),
        ("hardened", None, 9),
        ("bias", None, None),
    }


def test_the_stored_command_line_gives_the_same_figures(cli):
    reading = {"columns": ["user", "item", "rating"], "scale": (0, 5)}
    results = robustrec.evaluate("ratings.csv", "bias", top=[2, 4], trials=1, jobs=1, **reading)
    code, _, err = cli(f"{results.rerun.removeprefix('robustrec')} --jobs 1 --out out")
    assert code == 0, err
    again = robustrec.read_results("out")
    assert (again.data, list(again.rows)) == (results.data, list(results.rows))


def test_an_output_folder_stands_for_its_results(cli, tmp_path):
    keys = small_scenario(trials=1)
    robustrec.scenario(keys, data="ratings.csv", jobs=1, out="out")
    (tmp_path / "out" / "report.html").unlink()
    assert [cli(line)[0] for line in ("report out", "gate out --baseline out")] == [0, 0]
    assert {"report.html", "junit.xml"} <= {path.name for path in (tmp_path / "out").iterdir()}
    with pytest.raises(robustrec.InputError, match="is an input of this run"):
        robustrec.scenario(keys, data="ratings.csv", jobs=1, out="out", baseline="out")


def test_inspect_prints_json(cli):
    summary = json.loads(cli("inspect example.csv --json")[1])
    assert [summary[key] for key in ("users", "items", "ratings", "low", "high", "duplicates")] == [
        4,
        4,
        13,
        1,
        5,
        0,
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("scenario quick --data absent.csv", "absent.csv"),
        ("scenario absent.toml", "absent.toml"),
        ("scenario quik", "Did you mean 'quick'"),
        ("scenario ratings.csv", "robustrec scenario --data ratings.csv"),
        ("scenario ml-100k", "robustrec scenario --data ml-100k"),
        ("scenario quick --model shop.py:Damped", "Did you mean 'shop:Damped'"),
        ("scenario quick --model shop.Damped", "Did you mean 'shop:Damped'"),
        ("detect ratings.csv --detector lib/shop.py", "Did you mean 'shop:YourClass'? Put lib/ on"),
        ("scenario quick --data example.csv", "4 users, and a test needs at least 10"),
        ("scenario quick --data clicks.csv", "ratings or events"),
        ("scenario quick --data worded.csv", "line 15"),
        ("scenario quick --jobs 0", "jobs cannot be 0"),
        ("attack ratings.csv --kind average --target 99999", "'99999' is not an item"),
        ("attack ratings.csv --kind average --size lots", "neither a count"),
        ("recommend ratings.csv --model mf --neighbours 5", "unknown key 'neighbours'. Choose from"),
        ("budget ratings.csv --exposure 10", "up to 1"),
        ("tune ratings.csv --model plain", "cannot be tuned"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(cli, tmp_path, line, message):
    (tmp_path / "clicks.csv").write_text("user,item,quantity\na,x,1\nb,y,2\n")
    (tmp_path / "worded.csv").write_text(EXAMPLE + "\ne,x,good\n")
    code, out, err = cli(f"{line} --out out")
    assert (code, out, err.count("Error:")) == (2, "", 1)
    assert message in err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", [each.callback for each in app.registered_commands if not each.name])
def test_every_option_is_a_keyword_of_the_function(command):
    function = getattr(robustrec, command.__name__)
    keywords = set(inspect.signature(function).parameters)

    assert set(inspect.signature(command).parameters) - keywords <= {"as_json"}
    assert set(typing.get_type_hints(function)) == {*keywords, "return"}
    assert all(re.search(rf"^{name}\b.*\n    \w", function.__doc__, re.MULTILINE) for name in keywords)


def test_every_public_name_has_a_docstring_and_types_that_resolve():
    for name in robustrec.__all__:
        public = getattr(robustrec, name)
        assert not (public.__doc__ or f"{name}(").startswith(f"{name}("), name
        methods = [each for each in vars(public).values() if inspect.isfunction(each)]
        for each in (public, *methods):
            typing.get_type_hints(each)
    assert robustrec.__version__ == importlib.metadata.version("robustrec")


def test_the_commands_and_scenario_files_have_the_same_reading_options():
    assert [field.name for field in dataclasses.fields(ReadingOptions)] == list(ReadOptions.model_fields)


def test_a_misspelt_keyword_is_named():
    with pytest.raises(robustrec.InputError, match=r"unknown key 'colums'\. Did you mean 'columns'"):
        robustrec.inspect("demo", colums="1,2,3")


def test_a_notebook_shows_a_summary_in_which_ids_stay_text():
    frame = robustrec.load("demo").ratings.to_frame().assign(item=lambda f: "<b>" + f["item"])
    keys = {"trials": 1, "attack": {"kind": "average"}, "recommender": {"kind": "plain"}}
    results, poisoned = robustrec.scenario(keys, data=frame), robustrec.attack(frame, "average")

    assert len(repr(results)) < 100
    for shown, words in ((results, "Vulnerable"), (poisoned, "Added 30 fake accounts")):
        page = shown._repr_html_()
        assert words in page
        assert "&lt;b&gt;" in page
        assert "<b>" not in page.replace("<p><b>", "")


@pytest.mark.parametrize("command", ["--help", "list"])
def test_help_and_list_load_nothing_heavy(command):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "robustrec", command],
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "attack" in done.stdout.lower()
    assert "typer" in loaded
    assert not loaded & {"numpy", "pandas", "numba", "torch"}
