"""What users stored with a release must open, and still compare, in every later one."""

import json
from pathlib import Path

import pytest

import robustrec

STORED = Path(__file__).parents[1] / "stored"


def within(stored, read):
    if isinstance(stored, dict):
        return all(within(value, read[key]) for key, value in stored.items())
    if isinstance(stored, list):
        return all(within(*pair) for pair in zip(stored, read, strict=True))
    return stored == read


@pytest.mark.parametrize("name", ["results-1.json", "budget-1.json", "results-2.json"])
def test_results_open_whole(name, tmp_path):
    path = STORED / name
    assert within(
        json.loads(path.read_text()) | {"format": 2}, robustrec.report(path, tmp_path).model_dump(mode="json")
    )
    assert robustrec.gate(path, baseline=path).passed


def test_format_1_gains_the_fields_that_it_told_by_wording():
    keys = json.loads((STORED / "results-1.json").read_text())
    keys["data"]["notes"] += ["Check: 0 may mean 'not rated'."]
    names = ["Every trial ran", "false-positive-rate at most 0.01", "exposure@10 is no worse"]
    keys["judgement"] = {"checks": [{"kind": "gate", "name": name} for name in names], "rerun": ""}

    results = robustrec.Results.model_validate(keys)

    assert results.data.doubts == ("Check: 0 may mean 'not rated'.",)
    assert [check.metric for check in results.judgement.checks] == [
        None,
        "false-positive-rate",
        "exposure@10",
    ]


def test_a_stored_scenario_passes_against_its_stored_baseline():
    assert robustrec.scenario(STORED / "scenario-1.toml", baseline=STORED / "results-1.json", jobs=1).passed


def test_a_stored_scenario_may_give_hardened_a_panel():
    keys = {"trials": 1, "recommender": {"kind": "hardened", "panel": 500}}
    assert robustrec.scenario(keys, jobs=1).passed
