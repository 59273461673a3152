"""The search for the worst attack: what it finds, what it may see, and that its winners replay."""

import tomllib
from collections import Counter
from functools import cache

import numpy as np
import pandas as pd
import pytest

import robustrec
from robustrec.core.errors import InputError
from robustrec.data.splits import KFold
from robustrec.detectors.base import Findings
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.config.scenario import scenario_of
from robustrec.experiment.searches.auto.task import most_search_fits
from robustrec.recommenders.base import Recommender
from robustrec.recommenders.baselines import Bias
from robustrec.recommenders.scoring import BlockScores, ScoringModel
from robustrec.reporting.assessment.verdicts import Assessment
from tests.experiment.stand_ins import FRAME, WORLD, detector
from tests.reporting.runs import command, page_one, run, value_of

FITS = []


class Watched(Bias):
    def fit(self, ratings, context):
        FITS.append((ratings, context.seed))
        return super().fit(ratings, context)


class Dice(Recommender):
    """No rating moves it, but any change in its input or its seed rolls the dice again."""

    def fit(self, ratings, context):
        rng = np.random.default_rng([context.seed, int(ratings.digest[:8], 16)])
        scores = np.log1p(WORLD.item_counts) + rng.normal(0, 0.15, ratings.n_items)
        tastes = np.random.default_rng(0).normal(0, 1, (ratings.n_users, ratings.n_items))
        return ScoringModel(lambda users: BlockScores(scores + tastes[users]), ratings, context)


def searching(recommender="bias", **keys):
    attack = {"kind": "auto", "size": [2, 8], "effort": 20} | keys.pop("attack", {})
    return {
        "seed": 3,
        "trials": 2,
        "top": [3, 10],
        "attack": attack,
        "recommender": {"kind": recommender},
    } | keys


@cache
def searched():
    return run(searching(attack={"goal": ["push", "nuke"]}, detector=detector("FlagsHaters")))


def harm(each):
    return (each.exposure - each.clean) * (1 if each.goal == "push" else -1)


def test_it_does_at_least_the_harm_of_any_recipe_on_any_item():
    """Against `bias` only the target matters much, so trying every item is an oracle."""
    items = WORLD.item_ids.names[np.argsort(-WORLD.item_means)[:40]]
    every = [{"kind": "average", "name": item, "size": 2, "targets": [item]} for item in items]
    listed = run(searching() | {"attack": every, "trials": 1})
    (found,) = (e for e in searched().winners if (e.goal, e.size, e.stage) == ("push", "2", "attacked"))

    assert harm(found) >= max(each.attacked - each.clean for each in listed.worst) > 0.3


def test_more_accounts_never_do_less_and_a_detector_never_helps_the_attacker():
    harms = {(e.goal, e.size, e.stage): harm(e) for e in searched().winners if e.size}
    for goal in ("push", "nuke"):
        assert harms[goal, "8", "attacked"] >= harms[goal, "2", "attacked"] >= harms[goal, "2", "sanitised"]


def test_rows_and_winners_agree():
    for each in (each for each in searched().winners if each.size):
        where = {"attack": "auto", "goal": each.goal, "size": each.size, "stage": each.stage}
        assert value_of(searched(), **where, metric="worst-exposure@10") == each.exposure


def test_it_gets_past_a_detector_that_stops_a_classic_attack():
    keys = searching(detector=detector("FlagsHaters"))
    segment = run(keys | {"attack": {"kind": "segment", "size": 8, "fillers": 30}})
    (found,) = (e for e in searched().winners if (e.goal, e.size, e.stage) == ("push", "8", "sanitised"))

    assert max(e.sanitised["FlagsHaters"] - e.clean for e in segment.worst if e.detector) == 0
    assert harm(found) > 0.5


@pytest.mark.parametrize("kind", ["scenario", "budget"])
def test_every_saved_attack_replays_to_its_figure(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.rename(columns={"user": "a", "item": "b"}).to_csv("ratings.csv", index=False)
    options = {"columns": "a,b,rating,timestamp", "out": "out", "jobs": 1}
    if kind == "budget":
        results = robustrec.budget("ratings.csv", model="mf", effort=8, max_accounts=8, **options)
    else:
        keys = searching("weighted", try_cap="auto", detector=detector("FlagsHaters", innocents=1))
        results = robustrec.scenario(keys, data="ratings.csv", **options)

    saved = {each.file: each for each in results.winners}
    assert {f"attacks/{path.name}" for path in (tmp_path / "out/attacks").iterdir()} == saved.keys()
    for name, winner in saved.items():
        assert str(tmp_path) not in (tmp_path / "out" / name).read_text()
        again = robustrec.scenario(tmp_path / "out" / name, jobs=1)
        assert value_of(again, stage=winner.stage, metric="worst-exposure@10") == winner.exposure


def test_a_saved_attack_finds_the_users_module_and_its_gate_can_fail(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("ratings.csv", index=False)
    (tmp_path / "shop_model.py").write_text(
        "from robustrec.recommenders.baselines import Bias\nclass Mine(Bias): ..."
    )
    results = robustrec.scenario(
        searching(attack={"size": 4, "effort": 8}),
        data="ratings.csv",
        model="shop_model:Mine",
        out="out",
        jobs=1,
    )
    path = tmp_path / "out" / max(results.winners, key=harm).file
    text, gate = path.read_text().split("# [[gate]]")

    assert tomllib.loads(text)["folders"] == {"recommender": "../.."}
    path.write_text(text + "[[gate]]" + gate.replace("# ", ""))
    assert command("scenario", path, "--out", "again", "--jobs", 1)[0] == 1
    with pytest.raises(InputError, match="edited"):
        robustrec.scenario(searching(), data="ratings.csv", out="out")


def test_another_run_replaces_its_own_saved_attacks_and_no_other_file(tmp_path):
    (tmp_path / "attacks").mkdir()
    (tmp_path / "attacks" / "mine.toml").write_text("mine")
    run(searching(attack={"size": 2, "effort": 8}), out=tmp_path)
    results = run(searching(attack={"size": 3, "effort": 8}), out=tmp_path)

    left = {f"attacks/{path.name}" for path in (tmp_path / "attacks").iterdir()}
    assert left == {"attacks/mine.toml", *(each.file for each in results.winners)}
    assert "YOUR-RATINGS.csv" in (tmp_path / results.winners[0].file).read_text()


@pytest.mark.parametrize("effort", [8, 20])
def test_it_keeps_to_its_stated_fits_and_never_sees_held_out_ratings(effort):
    keys = searching(
        Watched, trials=1, attack={"effort": effort}, detector=detector("FlagsHaters", innocents=1)
    )
    FITS.clear()
    results = run(keys)
    plan = Plan.build(scenario_of(keys), robustrec.load(FRAME).ratings)
    held = plan.ratings.keeping(KFold(3, 5).held_out(plan.ratings, 0))

    assert results.passed and len(FITS) <= plan.stage_count + 3 + most_search_fits(plan)
    for ratings, _ in FITS:
        assert not np.isin(ratings.users * 1_000 + ratings.items, held.users * 1_000 + held.items).any()
    seeds = Counter(seed for ratings, seed in FITS if ratings.n_users > plan.ratings.n_users)
    assert len(seeds) == 2 and seeds[3] < seeds.total()  # screening has a seed of its own


def test_no_profile_is_longer_than_nearly_all_genuine_ones():
    fakes = robustrec.attack(FRAME, "auto", model="ease", size=6)
    lengths = fakes.ratings["user"].value_counts()
    fake = fakes.labels.set_index("user")["fake"].astype(bool)

    assert fake.sum() == 6 and len(fakes.targets) == 1
    assert lengths[fake.index[fake]].max() <= np.quantile(lengths[fake.index[~fake]], 0.99)


def test_attack_writes_fakes_that_do_the_harm():
    fakes = robustrec.attack(FRAME, "auto", model="bias", size=4, effort=10)
    (item,) = fakes.targets["item"]
    before, after = (
        (robustrec.recommend(each, "bias")["item"] == item).sum() for each in (FRAME, fakes.ratings)
    )

    assert after - before > 0.5 * WORLD.n_users
    with pytest.raises(InputError, match="Only --kind auto"):
        robustrec.attack(FRAME, "average", model="bias")


def test_budget_searches_by_default_and_beats_a_classic_attack():
    item = WORLD.item_ids.names[np.argmin(np.abs(WORLD.item_counts - 8) + np.abs(WORLD.item_means - 3))]
    (found,), (classic,) = (
        robustrec.budget(FRAME, target=item, model="bias", kind=kind, jobs=1).budgets
        for kind in (None, "average")
    )

    assert found.attack == "auto" and 0 < found.accounts <= classic.accounts
    assert dict(found.curve)[found.accounts] >= 0.1


def test_figures_do_not_depend_on_jobs_or_row_order_and_compare_with_themselves():
    keys = searching(attack={"goal": ["push", "nuke"]}, detector=detector("FlagsHaters"))
    again = robustrec.scenario(keys, data=FRAME.sample(frac=1, random_state=0), jobs=2, baseline=searched())

    pd.testing.assert_frame_equal(again.to_frame(), searched().to_frame())
    assert again.judgement and again.passed


def test_a_weaker_recommender_fails_against_the_baseline():
    def damped(damping, **options):
        return run(
            searching(attack={"size": 2}) | {"recommender": {"kind": "bias", "damping": damping}}, **options
        )

    assert not damped(1, baseline=damped(200)).passed


def test_a_baseline_without_the_search_says_how_to_upgrade():
    earlier = run(searching() | {"attack": {"kind": "average"}})
    both = [{"kind": "average"}, {"kind": "auto", "size": 2, "effort": 8}]
    (check,) = (
        e for e in run(searching() | {"attack": both}, baseline=earlier).judgement.checks if e.problems
    )

    assert "commit it as the new baseline" in check.problems[0]


def test_a_failing_detector_fails_its_own_rows_alone():
    results = run(searching(attack={"effort": 8}, detector=detector("Breaks")))

    assert results.exit_code == 3
    assert {each.stage for each in results.winners} == {"attacked"}
    assert Assessment(results).verdict(Assessment(results).recommenders[0], "Breaks").label == "Incomplete"


def test_training_noise_is_not_harm():
    results = run(searching(Dice, attack={"goal": ["push", "nuke"]}))
    view = Assessment(results)
    without_refits = results.model_copy(
        update={
            name: [e.model_copy(update={"noise": None}) for e in getattr(results, name)]
            for name in ("worst", "winners")
        }
    )

    assert any(row.stage == "refit" for row in results.rows)
    assert view.verdict(view.recommenders[0], None).label in ("Held", "Inconclusive")
    assert Assessment(without_refits).verdict(view.recommenders[0], None).label in ("At risk", "Vulnerable")


def test_only_models_that_chance_can_move_are_refitted():
    results = run(searching(["mf", "bias"]) | {"attack": {"kind": "average"}})

    assert {row.recommender for row in results.rows if row.stage == "refit"} == {"mf"}
    assert {each.recommender for each in results.worst if each.noise is not None} == {"mf"}


def test_an_optional_recommender_is_left_out_where_the_data_is_too_large():
    entries = [{"kind": "bias"}, {"kind": "ease", "max_items": 10, "optional": True}]
    results = run({"trials": 1, "recommender": entries})

    assert {row.recommender for row in results.rows} == {"bias"}
    assert any("left out" in note for note in results.notes)
    with pytest.raises(InputError, match="over its limit"):
        run({"recommender": entries[1]})


class FlagsNobody:
    def scan(self, ratings, rng):
        return Findings(np.zeros(ratings.n_users), np.zeros(ratings.n_users, bool))


@pytest.mark.parametrize("recommender", ["ease", "weighted"])
def test_a_detector_that_flags_nobody_gets_no_credit(recommender):
    keys = searching(recommender, attack={"goal": ["push", "nuke"]}, detector={"kind": FlagsNobody})
    winners = run(keys).winners
    bare, behind = (
        {(e.goal, e.accounts, e.typical): harm(e) for e in winners if e.stage == stage}
        for stage in ("attacked", "sanitised")
    )

    assert behind == bare


def test_under_a_cap_it_does_the_harm_of_a_blend_on_any_item():
    keys = searching(trials=1, attack={"size": 4, "effort": 50}) | {
        "recommender": {"kind": "weighted", "cap": 1}
    }
    items = WORLD.item_ids.names[WORLD.item_counts > 20]
    every = [{"kind": "blend", "name": e, "size": 4, "targets": [e], "filler_shift": 1.0} for e in items]
    listed = run(keys | {"attack": every})
    (found,) = (each for each in run(keys).winners if each.size)

    assert harm(found) >= 0.9 * max(each.attacked - each.clean for each in listed.worst) > 0


class NoisyMeans(Recommender):
    """Its lists are a lottery among the best items, but a few fakes still win it for any item."""

    def fit(self, ratings, context):
        scores = ratings.item_means + np.random.default_rng(context.seed).normal(0, 0.5, ratings.n_items)
        return ScoringModel(lambda users: BlockScores(np.tile(scores, (len(users), 1))), ratings, context)


def test_training_noise_does_not_pass_a_budgets_gate():
    results = robustrec.budget(FRAME, model=NoisyMeans, effort=8, max_accounts=16, min_accounts=15, jobs=1)

    assert not any(each.accounts for each in results.budgets)
    assert not results.passed and value_of(results, metric="accounts-needed") < 15
    assert "The test cannot tell the attacks from training noise" in page_one(results)


def test_effort_goes_to_the_search_alone():
    options = {"target": WORLD.item_ids.names[0], "model": "bias", "effort": 8, "max_accounts": 2, "jobs": 1}
    results = robustrec.budget(FRAME, kind=["auto", "average"], **options)

    assert {each.attack for each in results.budgets} == {"auto", "average"}
    with pytest.raises(InputError, match="effort"):
        robustrec.budget(FRAME, kind="average", **options)


class FlagsCrowds:
    """Flags every account once there are many, as if the large campaigns alone stood out."""

    def scan(self, ratings, rng):
        crowded = np.full(ratings.n_users, ratings.n_users > WORLD.n_users + 20)
        return Findings(1.0 * crowded, crowded)


def test_it_finds_a_size_between_one_that_is_too_small_and_one_that_is_caught():
    keys = searching(attack={"size": [1, 100]}, detector={"kind": FlagsCrowds})
    results = run(keys | {"recommender": {"kind": "popularity"}, "trials": 1})
    behind = {e.size: e for e in results.winners if e.stage == "sanitised" and not e.typical}

    assert 1 < behind["100"].used <= 20 and harm(behind["100"]) > 0.5 > 0.1 > harm(behind["1"])


def test_a_size_that_was_tried_only_behind_the_detector_counts_without_it_too():
    keys = searching(attack={"size": [1, 100]}, detector={"kind": FlagsCrowds})
    results = run(keys | {"recommender": {"kind": "bias", "cap": 0.08, "allowance": 0}, "trials": 1})
    bare, behind = (
        {e.used for e in results.winners if e.stage == stage and not e.typical}
        for stage in ("attacked", "sanitised")
    )

    assert behind - {1} and behind <= bare
