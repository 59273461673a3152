import tomllib

import pytest

import robustrec
from robustrec.experiment.searches.budget.task import Curve
from tests.experiment.stand_ins import FRAME, WORLD, FlagsHaters

TARGET = WORLD.item_ids.names[(WORLD.item_counts >= 10) & (WORLD.item_means < 3)][0]
HATERS = "tests.experiment.stand_ins:FlagsHaters"


def exposure_by_hand(accounts):
    poisoned = robustrec.attack(FRAME, "average", size=accounts, target=TARGET, timing="spread")
    lists = robustrec.recommend(poisoned.ratings, "weighted")
    audience = set(FRAME["user"]) - set(FRAME["user"][FRAME["item"] == TARGET])
    return len(audience & set(lists["user"][lists["item"] == TARGET])) / len(audience)


def budgets(**options):
    results = robustrec.budget(
        FRAME, **{"target": TARGET, "model": "weighted", "kind": "average", "jobs": 1} | options
    )
    assert not results.failures
    return results


def test_the_budget_is_what_attack_and_recommend_show():
    results = budgets(max_accounts=100)
    needed = results.budgets[0].accounts
    assert exposure_by_hand(needed - 1) < 0.1 <= exposure_by_hand(needed)
    assert dict(results.budgets[0].curve)[needed] == pytest.approx(exposure_by_hand(needed))
    assert (results.rows[0].metric, results.rows[0].value) == ("accounts-needed", needed)


def test_not_reached_is_a_result():
    results = budgets(max_accounts=2)
    assert (results.budgets[0].accounts, results.budgets[0].limit) == (None, 2)
    assert [(row.value, row.low, row.high) for row in results.rows[:1]] == [(3, 3, None)]


def test_a_recommenders_approximations_are_mentioned():
    results = budgets(model={"kind": "imputation-ds", "panel": 50}, max_accounts=1)
    assert sum("random panel of 50" in note for note in results.notes) == 1


def test_a_window_before_the_detector_wakes_is_found(tmp_path):
    needed = budgets(kind="segment", max_accounts=100).budgets[0].accounts
    (tmp_path / "late.toml").write_text(f'engine = "{HATERS}"\nat_least = {needed + 1}')
    (tmp_path / "early.toml").write_text(f'engine = "{HATERS}"\nat_least = 1')
    found = budgets(
        kind="segment", max_accounts=100, detector=[str(tmp_path / "late.toml"), str(tmp_path / "early.toml")]
    )
    assert {each.detector: each.accounts for each in found.budgets} == {
        None: needed,
        "late.toml": needed,
        "early.toml": None,
    }
    assert found.budgets[1].curve[-1][1] < 0.1


def test_removing_genuine_users_does_not_pass_a_budget_gate():
    def passed(innocents):
        return budgets(kind="segment", detector=FlagsHaters(innocents), min_accounts=30).passed

    assert (passed(0), passed(30)) == (True, False)


def test_a_nuke_must_lose_its_share_of_something():
    assert Curve(False, 0.5, 0.4, {0: 0.4, 5: 0.3, 8: 0.2, 12: 0.25}).fewest == 8
    assert Curve(False, 0.5, 0.004, {0: 0.004, 5: 0.0}).fewest is None
    assert budgets(goal="nuke").rows[0].value is None


def test_the_tuned_grid_agrees_with_evaluate_and_drops_into_a_scenario(tmp_path):
    tuning = robustrec.tune(FRAME, neighbours=40, jobs=1, out=tmp_path)
    assert len(tuning.grid.groupby(["w", "a1", "a2", "a3"])) == 11 * 16
    precision = tuning.grid[tuning.grid["metric"] == "precision@3"]
    halves = precision[(precision[list(tuning.best)] == list(tuning.best.values())).all(axis=1)]
    assert halves["value"].iloc[0] == precision["value"][precision["part"] == "choose"].max()

    results = robustrec.scenario(tomllib.loads((tmp_path / "best.toml").read_text()), data=FRAME, jobs=1)
    assert results.rows[0].metric == "precision@3"
    assert results.rows[0].value == pytest.approx((halves["value"] * halves["n"]).sum() / halves["n"].sum())


def test_the_bandwidth_search_agrees_with_evaluate():
    tuning = robustrec.tune(FRAME, "imputation-ds", folds=2, jobs=1)
    errors = tuning.grid[tuning.grid["metric"] == "rmse"].pivot(index="h", columns="part", values="value")
    assert tuning.best == {"h": errors["choose"].idxmin()}
    rows = robustrec.evaluate(FRAME, tuning.entry, folds=2, jobs=1).rows
    low, high = sorted(errors.loc[tuning.best["h"]])
    assert low < next(row.value for row in rows if row.metric == "rmse") < high
