"""Limits: what passes, and above all what never does."""

import json
import subprocess
import sys
from importlib.metadata import entry_points
from xml.etree import ElementTree

import pytest

import robustrec
from robustrec import InputError
from robustrec.detectors.groups.settings import GroupSettings
from robustrec.experiment.config.scenario import read_scenario
from robustrec.reporting.render.terminal import as_text
from robustrec.reporting.reports.run import outcome
from robustrec.results.files import read_results
from robustrec.results.schema import Suspect
from tests.experiment.stand_ins import FRAME, detector, small_scenario
from tests.reporting.runs import command, edited, run, stopped, value_of

GAINED = {
    "metric": "worst-exposure@10",
    "stage": "sanitised",
    "goal": "push",
    "less_clean": True,
    "max": 0.05,
}
SCENARIO = """
seed = 3
trials = 2
top = 10
data.path = "ratings.csv"
attack = { kind = "segment", size = 12, targets = 2, fillers = 30 }
recommender = { kind = "weighted", neighbours = 40 }
gate = [{ metric = "worst-exposure@10", stage = "sanitised", less_clean = true, max = "5%" }]
[[detector]]
name = "guard"
"""
STRONG = 'kind = "tests.experiment.stand_ins:FlagsHaters"'
WEAKENED = f"{STRONG}\nat_least = 50"


@pytest.fixture
def scenario_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("ratings.csv", index=False)

    def write(guard):
        (tmp_path / "s.toml").write_text(SCENARIO + guard)
        return "s.toml"

    return write


def problems(results, *gates):
    judged = robustrec.gate(results, gates=gates)
    found = [problem for check in judged.judgement.checks for problem in check.problems]
    assert judged.passed == (not found)
    return found


def test_a_limit_is_inclusive_and_holds_for_every_matching_row():
    where = {"metric": "precision@10", "stage": "clean"}
    low, high = sorted(value_of(stopped(), recommender=name, **where) for name in ("plain", "weighted"))
    assert not problems(stopped(), where | {"min": low, "max": high})
    assert len(problems(stopped(), where | {"min": low + 1e-9})) == 1
    assert len(problems(stopped(), where | {"max": low - 1e-9})) == 2


def test_any_column_narrows_a_gate():
    gate = {"metric": "exposure@10", "max": 0, "stage": "attacked", "goal": "push", "size": 12, "fillers": 30}
    (found,) = problems(stopped(), gate | {"recommender": "weighted", "neighbours": 40, "accounts": 12})
    assert "weighted" in found


def test_a_target_that_was_shown_all_along_is_not_the_attacks_doing():
    where = {"stage": "sanitised", "goal": "push"}
    popular = edited(stopped(), {"value": 0.3}, metric="worst-exposure@10", **where)
    assert problems(popular, GAINED)
    assert not problems(edited(popular, {"clean": 0.3}, "worst", **where), GAINED)


@pytest.mark.parametrize(("changes", "word"), [({"value": None}, "undefined"), (None, "missing")])
def test_an_undefined_or_missing_figure_never_passes(changes, word):
    assert not problems(stopped(), GAINED)
    damaged = edited(stopped(), changes, metric="worst-exposure@10", stage="sanitised", recommender="plain")
    (found,) = problems(damaged, GAINED)
    assert word in found


@pytest.mark.parametrize(
    ("keys", "hint"),
    [
        ({"recommender": "wieghted"}, "Did you mean 'weighted'?"),
        ({"stage": "random-removal"}, "None has stage = random-removal"),
        ({"metric": "hr@10"}, "does not measure"),
    ],
)
def test_a_gate_that_matches_no_row_never_passes(keys, hint):
    (found,) = problems(stopped(), {"metric": "exposure@10", "max": 1} | keys)
    assert hint in found


def test_a_failed_trial_never_passes_and_outranks_a_failed_gate():
    gates = [{"metric": "precision@10", "stage": "clean", "min": 0}, GAINED]
    results = run(small_scenario(detector=detector("Breaks"), gate=gates))
    assert [bool(check.problems) for check in results.judgement.checks] == [True, False, True]
    assert results.exit_code == 3


def test_an_unreached_budget_meets_a_minimum_but_no_maximum():
    results = robustrec.budget(FRAME, model="weighted", kind="random", max_accounts=1, exposure=1, jobs=1)
    assert not problems(results, {"metric": "accounts-needed", "min": 2})
    assert "at least 2" in problems(results, {"metric": "accounts-needed", "min": 3})[0]
    assert problems(results, {"metric": "accounts-needed", "max": 100})


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ({"metric": "worst-exposre@10", "max": 0.1}, "Did you mean 'worst-exposure@10'"),
        ({"metric": "exposure", "max": 0.1}, "exposure@10"),
        ({"metric": "rmse@10", "max": 1}, "Leave out '@10'"),
        ({"metric": "deterioration:exposure@10", "max": 1}, "there is no metric"),
        ({"metric": "exposure@7", "max": 0.1}, "Add 7 to top"),
        ({"metric": "exposure@10"}, "Add min or max"),
        ({"metric": "exposure@10", "min": 0.5, "max": 0.1}, "min above max"),
        ({"metric": "exposure@10", "max": 5}, "write 0.05"),
        ({"metric": "deterioration:precision@10", "max": 5}, "write 0.05"),
        ({"metric": "worst-exposure@10", "goal": "nuke", "less_clean": True, "min": -5}, "write -0.05"),
        ({"metric": "exposure@10", "max": float("nan")}, "finite"),
        ({"metric": "exposure@10", "max": True}, "True is not a number"),
        ({"metric": "exposure@10", "max": 0.1, "stage": "sanitized"}, "Did you mean 'sanitised'"),
        ({"metric": "exposure@10", "max": 0.1, "less_clean": True}, "applies to worst-exposure"),
        (GAINED | {"metric": "worst-exposure@3"}, "longest list"),
    ],
)
def test_a_bad_gate_is_refused_before_any_data_is_read(gate, message):
    with pytest.raises(InputError, match=message):
        robustrec.scenario(small_scenario(gate=gate), data="no-such-file.csv")


def test_nothing_to_judge_is_no_pass():
    with pytest.raises(InputError, match="nothing to judge"):
        robustrec.gate(stopped())


def test_the_built_in_gates_stop_a_detector_that_removes_genuine_users():
    assert robustrec.gate(stopped(), gates="ci").passed
    greedy = robustrec.gate(run(small_scenario(detector=detector("FlagsHaters", innocents=6))), gates="ci")
    assert "false-positive-rate at most 0.01" in [
        each.name for each in greedy.judgement.checks if each.problems
    ]


def test_the_built_in_gates_stop_a_recommender_that_serves_nobody():
    assert not robustrec.gate(edited(stopped(), {"value": 0.1}, metric="users-served"), gates="ci").passed


@pytest.mark.parametrize(("guard", "code"), [(STRONG, 0), (WEAKENED, 1)])
def test_weakening_a_detector_turns_every_command_red(scenario_file, tmp_path, guard, code):
    got, printed = command("scenario", scenario_file(guard), "--out", "out", "--jobs", 1)
    assert got == code
    assert command("gate", "out/results.json", "--out", "again")[0] == code
    assert command("report", "out/results.json", "--out", "again")[0] == code
    for name in ("junit.xml", "summary.md", "report.html", "report.pdf"):
        assert (tmp_path / "again" / name).read_bytes() == (tmp_path / "out" / name).read_bytes()

    suite = ElementTree.parse(tmp_path / "out" / "junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), len(suite.findall("*/failure"))) == (
        "2",
        str(code),
        code,
    )
    if code:
        (worst,) = (each for each in read_results(tmp_path / "out/results.json").worst if each.detector)
        figure = f"{worst.sanitised['guard'] - worst.clean:.6g}"
        for text in (printed, suite.find("*/failure").text, (tmp_path / "out" / "summary.md").read_text()):
            assert all(part in text for part in (figure, "the maximum is 0.05", "robustrec scenario s.toml"))


def test_weakening_a_detector_turns_pytest_red(scenario_file, robustrec_gate):
    assert robustrec_gate(scenario_file(STRONG), jobs=1).passed
    with pytest.raises(pytest.fail.Exception, match=r"(?s)the maximum is 0\.05.*robustrec scenario s\.toml"):
        robustrec_gate(scenario_file(WEAKENED), jobs=1)
    with pytest.raises(pytest.fail.Exception, match="Nothing was judged"):
        robustrec_gate(small_scenario(), data=FRAME, jobs=1)


def test_the_installed_plug_in_loads_nothing_into_other_tests(tmp_path):
    assert entry_points(group="pytest11", name="robustrec"), "install the project again"
    (tmp_path / "test_theirs.py").write_text(
        "import json, sys\ndef test_it(robustrec_gate):\n json.dump(list(sys.modules), open('loaded', 'w'))"
    )
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest"], cwd=tmp_path, check=True
    )
    loaded = set(json.loads((tmp_path / "loaded").read_text()))
    assert not loaded & {"numpy", "pandas", "pydantic", "rich", "typer"}
    assert {name for name in loaded if "robustrec" in name} == {
        "robustrec",
        "robustrec.testing",
        "robustrec.testing.pytest_plugin",
    }


def test_ci_tries_a_group_too_small_for_the_detector():
    (attack,) = (each for each in read_scenario("ci", {})[0].attack if each.kind == ("auto",))
    assert any(isinstance(size, int) and size < GroupSettings().min_accounts for size in attack.size)


def test_false_alarms_that_look_like_a_campaign_lead_with_it(tmp_path):
    greedy = run(small_scenario(detector=detector("FlagsHaters", innocents=6)))
    assert "under attack" not in as_text(outcome(robustrec.gate(greedy, gates="ci")))
    planted = edited(greedy, {"items": (Suspect(item="7", goal="push", accounts=6),)}, "audits")
    judged = robustrec.gate(planted, gates="ci", out=tmp_path)
    junit = ElementTree.parse(tmp_path / "junit.xml").find("*/*[@name='false-positive-rate at most 0.01']/*")
    for lead in (as_text(outcome(judged)).splitlines()[1], junit.get("message")):
        assert all(part in lead for part in ("6 accounts", "push item “7”", "robustrec detect"))
