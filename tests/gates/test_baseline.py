"""Comparison with a baseline."""

from functools import cache

import pytest

import robustrec
from robustrec import InputError
from tests.experiment.stand_ins import FRAME, detector, small_scenario
from tests.reporting.runs import command, edited, run, stopped, value_of

WEAKENED = detector("FlagsHaters", at_least=50)


@cache
def baseline():
    return run(small_scenario())


def problems(results):
    return " ".join(problem for check in results.judgement.checks for problem in check.problems)


@pytest.mark.parametrize(
    ("where", "worse"),
    [
        ({"metric": "exposure@10", "stage": "sanitised", "goal": "push", "recommender": "plain"}, 1),
        ({"metric": "worst-exposure@10", "stage": "attacked", "goal": "push", "recommender": "plain"}, 1),
        ({"metric": "exposure@10", "stage": "attacked", "goal": "nuke", "recommender": "plain"}, -1),
        ({"metric": "prediction-shift", "stage": "attacked", "goal": "nuke", "recommender": "plain"}, -4),
        ({"metric": "precision@3", "stage": "clean", "recommender": "plain"}, -1),
        ({"metric": "rmse", "stage": "clean", "recommender": "plain"}, 4),
        ({"metric": "detection-recall", "goal": "push"}, -1),
        ({"metric": "false-positive-rate", "stage": "clean-sanitised"}, 1),
    ],
)
def test_only_a_move_against_the_defender_beyond_the_tolerance_fails(where, worse):
    def passes(move, **options):
        moved = edited(stopped(), {"value": value_of(stopped(), **where) + worse * move}, **where)
        return robustrec.gate(moved, baseline=stopped(), **options).passed

    assert (passes(0.02), passes(0.021), passes(-0.5)) == (True, False, True)
    assert (passes(0.1, tolerance=0.1), passes(0.001, tolerance=0)) == (True, False)


@pytest.mark.parametrize(("changes", "word"), [({"value": None}, "undefined"), (None, "missing")])
def test_a_figure_that_is_gone_never_passes(changes, word):
    judged = robustrec.gate(edited(stopped(), changes, metric="detection-recall"), baseline=stopped())
    assert f"detection-recall is {word}" in problems(judged)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"seed": 4}, "the seed changed from 3 to 4"),
        ({"folds": 4}, "the number of folds changed"),
        ({"trials": 1}, "the number of trials changed"),
        ({"split": "leave-one-out"}, "the split changed"),
        ({"attack": small_scenario()["attack"] | {"knowledge": 0.5}}, "the attack segment changed"),
        (
            {"attack": small_scenario()["attack"] | {"targets": 1}},
            "the choice of targets for segment changed",
        ),
        ({"attack": small_scenario()["attack"] | {"size": 2}}, "only the baseline has rows for segment push"),
        ({"recommender": {"kind": "plain", "neighbours": 40}}, "only the baseline has rows for weighted"),
        ({"recommender": {"kind": ["plain", "weighted", "bias"]}}, "only this run has rows for bias"),
        ({"detector": []}, "only the baseline has rows"),
    ],
)
def test_a_baseline_that_does_not_compare_never_passes(keys, reason):
    results = run(small_scenario(tolerance=1, **keys), baseline=baseline())
    assert results.exit_code == 1
    assert f"The baseline does not compare: {reason}" in problems(results)


def test_a_broken_or_empty_baseline_never_passes():
    broken = run(small_scenario(detector=detector("Breaks") | {"name": "FlagsHaters"}))
    assert "its own run failed" in problems(robustrec.gate(baseline(), baseline=broken))
    assert "no figures" in problems(robustrec.gate(baseline(), baseline=edited(baseline(), {"value": None})))


def test_settings_may_change_under_a_name():
    keys = small_scenario(tolerance=1, recommender={"kind": ["plain", "weighted"], "neighbours": 41})
    assert run(keys, baseline=baseline()).passed


def test_the_recommenders_of_a_grid_are_each_compared_with_their_own_past():
    grid = run(small_scenario(attack=[], detector=[], recommender={"kind": "plain", "neighbours": [3, 60]}))
    assert robustrec.gate(grid, baseline=grid, tolerance=0).passed
    worse = edited(grid, {"value": 0}, metric="precision@10", neighbours=3)
    assert "K=3" in problems(robustrec.gate(worse, baseline=grid))


def test_a_weakened_detector_stays_red_when_the_baseline_is_left_out_later(tmp_path):
    (tmp_path / "baseline.json").write_text(baseline().to_json())
    results = run(
        small_scenario(detector=WEAKENED), baseline=tmp_path / "baseline.json", out=tmp_path / "out"
    )
    assert "detection-recall is 0 " in problems(results)
    code, printed = command("gate", tmp_path / "out" / "results.json")
    assert code == 1
    assert "--baseline baseline.json" in printed
    assert str(tmp_path) not in results.to_json()


def test_ten_growing_exports_stay_green_and_a_weakened_detector_does_not():
    dated = FRAME.sort_values("timestamp", kind="stable")
    first, *later = (dated.head(round(len(dated) * 1.01 ** (night - 10))) for night in range(11))
    keys = small_scenario(attack={"kind": "segment", "size": "10%", "targets": 2, "fillers": 30})
    earlier = run(keys, first)
    for export in later:
        results = run(keys, export, baseline=earlier)
        assert results.passed, problems(results)
        assert results.targets == earlier.targets
        assert "The data differs" in results.judgement.notes[1]
    assert "worst-exposure@10 less clean" in problems(
        run(keys | {"detector": WEAKENED}, FRAME, baseline=earlier)
    )
    elsewhere = edited(results, {"items": ("1", "2")}, "targets", trial=1)
    assert "the targets differ" in problems(robustrec.gate(elsewhere, baseline=earlier))


def test_a_target_that_has_left_the_data_is_refused_before_the_run():
    gone = baseline().targets[0].items[0]
    with pytest.raises(InputError, match=f"its target '{gone}' is not in"):
        run(small_scenario(), FRAME[FRAME["item"] != gone], baseline=baseline())


@pytest.mark.parametrize(
    ("guards", "stage", "passes"),
    [
        (True, "sanitised", (True, False)),
        (True, "attacked", (True, True)),
        (False, "attacked", (True, False)),
    ],
)
def test_changed_data_leaves_the_last_line_of_defence_judged(guards, stage, passes):
    earlier = stopped()
    if not guards:
        earlier = edited(edited(earlier, None, detector="FlagsHaters"), None, "parts", role="detector")
    tonight = earlier.model_copy(update={"data": earlier.data.model_copy(update={"digest": "new"})})
    where = {"metric": "exposure@10", "stage": stage, "goal": "push", "recommender": "plain"}
    limit = value_of(earlier, **where) + (0.07 if stage == "sanitised" else 0.17)
    moved = (edited(tonight, {"value": limit + step}, **where) for step in (-0.001, 0.001))
    assert tuple(robustrec.gate(each, baseline=earlier).passed for each in moved) == passes


def test_changed_data_does_not_excuse_a_changed_recommender():
    firm = edited(baseline(), {"value": 0}, metric="exposure@10", stage="attacked", goal="push")
    changed = small_scenario(recommender={"kind": ["plain", "weighted"], "neighbours": 41})
    assert run(small_scenario(), FRAME[1:], baseline=firm).passed
    assert "exposure@10 is" in problems(run(changed, FRAME[1:], baseline=firm))


def test_a_further_size_leaves_the_baseline_usable():
    keys = small_scenario(attack=small_scenario()["attack"] | {"size": [4, 12]})
    results = run(keys, baseline=baseline())
    assert results.passed
    assert "no attacks of size 4" in results.judgement.notes[1]
    assert not run(keys | {"detector": WEAKENED}, baseline=baseline()).passed
