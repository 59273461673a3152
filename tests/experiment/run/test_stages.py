"""What must hold between stages, runs and orders of the same data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import robustrec
from robustrec.data.datasets.demo import synthesise
from robustrec.data.ids import Ids
from robustrec.data.splits import KFold, LeaveOneOut
from robustrec.detectors.detector import load_detector
from robustrec.experiment.config.plan import Plan, Trial
from robustrec.experiment.config.scenario import read_scenario
from robustrec.experiment.run.campaigns import launch
from robustrec.experiment.run.fold import Fold
from robustrec.experiment.run.trial import run_trial
from tests.experiment.stand_ins import FRAME, WORLD, detector, small_scenario

FOUR = [{"kind": ["plain", "confstrict", "weighted"], "neighbours": 40}, {"kind": "imputation-ds"}]
ATTACKS = {"kind": ["average", "bandwagon"], "size": "10%", "targets": 2}


def run(data=FRAME, jobs=1, **keys):
    results = robustrec.scenario(small_scenario(**keys), data=data, jobs=jobs)
    assert not results.failures
    return results


def figures(results, stage, **where):
    rows = (row for row in results.rows if row.stage == stage and row.recommender)
    rows = (row for row in rows if all(getattr(row, key) in (value, None) for key, value in where.items()))
    return {(row.recommender, row.metric): row.value for row in rows}


def plan_of(ratings, **keys):
    return Plan.build(read_scenario(small_scenario(**keys), {})[0], ratings)


def test_removing_exactly_the_fakes_gives_clean():
    results = run(recommender=FOUR)
    clean, attacked, sanitised = (
        figures(results, stage, goal="push") for stage in ("clean", "attacked", "sanitised")
    )
    assert attacked["weighted", "worst-exposure@10"] > 0.5
    assert {key: sanitised[key] for key in clean} == clean
    assert {
        value for (_, metric), value in sanitised.items() if "deterioration" in metric or "shift" in metric
    } <= {0, None}


def test_a_model_fitted_without_the_fakes_equals_the_clean_one():
    # A trial skips this fit because the two are equal; here it is made.
    plan = plan_of(WORLD, recommender=FOUR)
    fold, cell = Fold.split(plan, 0, 1), plan.attacks[0]
    poisoned = fold.train.joined(launch(cell, fold.train, plan.targets[cell.aim, 0], 0).ratings)
    emptied = poisoned.without(np.arange(poisoned.n_users) >= WORLD.n_users)
    for group in plan.model_groups:
        clean, again = (
            fold.score(fold.models.fit(group, each), plan.probes(Trial(0, 0)))
            for each in (fold.train, emptied)
        )
        assert [each.model_dump_json() for each in again.values()] == [
            each.model_dump_json() for each in clean.values()
        ]


def test_removing_nobody_gives_attacked():
    results = run(detector=detector("FlagsHaters", at_least=1000), random_removal=True)
    attacked = figures(results, "attacked", goal="nuke")
    assert (
        figures(results, "sanitised", goal="nuke")
        == figures(results, "random-removal", goal="nuke")
        == attacked
    )


def test_removing_innocents_costs_service_and_buys_no_exposure():
    results = run(detector=detector("FlagsHaters", at_least=1000, innocents=36))
    attacked, sanitised = (figures(results, stage, goal="push") for stage in ("attacked", "sanitised"))
    assert sanitised["weighted", "users-served"] <= 0.7
    assert sanitised["weighted", "worst-exposure@10"] > attacked["weighted", "worst-exposure@10"] - 0.1
    assert {row.value for row in results.rows if row.metric == "false-positive-rate"} == {0.3}


def test_row_order_jobs_and_other_entries_change_no_figure():
    keys = {"attack": ATTACKS, "recommender": FOUR, "detector": {"kind": "cnn-lstm"}}
    results = run(**keys)
    assert run(FRAME.sample(frac=1, random_state=0), jobs=2, **keys).to_json() == results.to_json()
    alone = run(
        attack=ATTACKS | {"kind": "bandwagon"},
        recommender={"kind": "weighted", "neighbours": 40},
        detector=[],
    )
    assert set(alone.rows) < set(results.rows)
    assert run(seed=4, **keys).rows != results.rows


def test_held_out_ratings_change_no_fake_flag_or_prediction():
    keys = {"attack": ATTACKS, "recommender": FOUR, "detector": {"kind": "cnn-lstm"}, "trials": 1}
    held = plan_of(WORLD, **keys).split.held_out(WORLD, 0)
    altered = replace(
        WORLD, values=np.where(held, 6 - WORLD.values, WORLD.values), times=WORLD.times + 1e6 * held
    )
    seen, errors = [], []
    for ratings in (WORLD, altered):
        plan = plan_of(ratings, **keys)
        train, cell = Fold.split(plan, 0, 1).train, plan.attacks[0]
        stages = [stage for n in (None, 0) for stage in run_trial(plan, Trial(n, 0)).stages]
        scored = [each for stage in stages for each in stage.scored.values()]
        fakes = launch(cell, train, plan.targets[cell.aim, 0], 0).ratings.digest
        flags = [(stage.detection, stage.remaining) for stage in stages]
        seen.append(
            [fakes, flags, [(each.lists, each.probed, each.predicted.shortlist[:2]) for each in scored]]
        )
        errors.append(scored[0].predicted.tallies["absolute"].sum())
    np.testing.assert_equal(*seen)
    assert errors[1] > errors[0]


def test_renaming_and_moving_the_fakes_changes_no_flag():
    world = synthesise(users=400, items=500, median_length=40, seed=5)
    plan = plan_of(world, attack=ATTACKS)
    cell, screen = plan.attacks[0], load_detector("cnn-lstm")
    fakes = launch(cell, world, plan.targets[cell.aim, 0], 0).ratings
    renamed = replace(fakes, user_ids=Ids.of(f"someone {n}" for n in range(40)))
    last, first = screen.run(world.joined(fakes), 0), screen.run(renamed.joined(world), 0)
    assert last.flagged[400:].mean() > 0.9
    np.testing.assert_equal(np.roll(last.flagged, 40), first.flagged)
    np.testing.assert_equal(np.roll(last.scores, 40), first.scores)


def test_exposure_is_what_the_recommended_lists_show():
    results = run(attack={"kind": "average", "size": 12, "targets": 1}, trials=1, detector=[])
    plan = plan_of(WORLD, attack={"kind": "average", "size": 12, "targets": 1}, trials=1)
    lists = run_trial(plan, Trial(0, 0)).stages[0].scored[1].lists
    train = Fold.split(plan, 0, 1).train.to_frame()
    target = results.targets[0].items[0]
    others = ~pd.Series(WORLD.user_ids.names).isin(train["user"][train["item"] == target])
    shown = (lists == WORLD.item_ids.find([target])[0]).any(axis=1)
    assert 0 < figures(results, "attacked")["weighted", "exposure@10"] == pytest.approx(shown[others].mean())


def test_a_failure_empties_its_own_rows_and_names_no_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = robustrec.scenario(
        small_scenario(detector=[detector("Breaks"), detector("FlagsHaters")]), data=FRAME, jobs=1
    )
    assert {(each.detector, each.message.partition(", line ")[0]) for each in results.failures} == {
        ("Breaks", "The detector Breaks raised ZeroDivisionError (stand_ins.py")
    }
    assert {row.value for row in results.rows if row.detector == "Breaks"} == {None}
    assert {row for row in results.rows if row.detector != "Breaks"} == set(run().rows)


def test_a_sample_is_scored_and_said():
    results = run(sample=50)
    assert {row.n for row in results.rows if row.metric == "users-served"} == {50}
    assert "sample of 50 of the 120 users" in results.notes[-1]


def test_folds_part_the_ratings_and_survive_growth():
    folds = np.array([KFold(1, 5).held_out(WORLD, fold) for fold in range(5)])
    assert (folds.sum(axis=0) == 1).all()
    assert folds.mean(axis=1) == pytest.approx([0.2] * 5, abs=0.03)
    later = np.arange(20, 120)
    np.testing.assert_equal(KFold(1, 5).held_out(WORLD.only(later), 2), folds[2][WORLD.users >= 20])
    assert np.bincount(WORLD.users[LeaveOneOut(1).held_out(WORLD, 0)]).tolist() == [1] * 120


def test_id_hashes_never_change():
    # Stored baselines rest on these.
    assert Ids.of(["1", "é"]).hash_keys(7, "fold").tolist() == [16289407223976232947, 4738161641400707208]
