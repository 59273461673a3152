"""A user's own code must not look better than it is."""

import itertools
import os
import random
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

import robustrec
from robustrec.core.isolation import hosting
from robustrec.core.registry import RECOMMENDERS
from robustrec.detectors.base import Findings
from robustrec.recommenders.base import Recommender
from robustrec.recommenders.loading import load_recommender
from robustrec.recommenders.user_knn.rankers import Plain
from robustrec.reporting.assessment.verdicts import Assessment
from tests.api.running import is_running
from tests.experiment import stand_ins
from tests.experiment.stand_ins import FRAME, small_scenario
from tests.reporting.runs import edited, run, stopped

PUSH = {"kind": "average", "size": 12, "targets": 4}


class HoldsBackItsLastRows:
    def fit(self, ratings):
        self.means = ratings[: len(ratings) * 8 // 10].groupby("item")["rating"].mean()

    def score(self, user, items):
        return self.means.reindex(items, fill_value=0)


class IgnoresTheRatings:
    def fit(self, ratings):
        pass

    def score(self, user, items):
        return items.astype(float)


class RemembersTheCleanData:
    users = None

    def scan(self, ratings, rng):
        self.users = self.users or ratings.n_users
        return Findings(np.zeros(ratings.n_users), np.full(ratings.n_users, ratings.n_users > self.users))


class Hangs:
    """Within one call, which no exception or signal handler could interrupt."""

    def __init__(self, pids):
        self.pids = pids

    def scan(self, ratings, rng):
        with self.pids.open("a") as file:
            print(os.getpid(), file=file)
        sum(itertools.count())

    def forge(self, known, campaign, rng):
        self.scan(known, rng)


class IgnoresLowRatings(Plain):
    def fit(self, ratings, context):
        return super().fit(ratings.keeping(ratings.values > 2), context)


class WrapsPlain(Recommender):
    """The same model, with nothing inherited."""

    def fit(self, ratings, context):
        return IgnoresLowRatings().fit(ratings, context)

    def rule(self, scale):
        return Plain().rule(scale)


class Crashes:
    def scan(self, ratings, rng):
        os._exit(7)


class Draws:
    def forge(self, known, campaign, rng):
        rng.random(5)
        return campaign.deal_targets(known)


class Unseeded:
    def scan(self, ratings, rng):
        return Findings(np.random.default_rng().random(ratings.n_users), np.zeros(ratings.n_users, bool))


class DrawsFromGlobalGenerators:
    def scan(self, ratings, rng):
        import torch

        drawn = torch.rand(1).item() + np.random.random() + random.random() + hash("an id") % 99  # noqa: NPY002
        return Findings(np.full(ratings.n_users, drawn), np.zeros(ratings.n_users, bool))


def verdict(results, detector=None):
    view = Assessment(results)
    return view.verdict(view.recommenders[0], detector)


def test_fakes_are_not_the_last_rows():
    results = run(small_scenario(attack=PUSH, trials=1, detector=[]), model=HoldsBackItsLastRows())
    exposures = {row.stage: row.value for row in results.rows if row.metric == "exposure@10"}
    assert exposures["attacked"] > 0.3 + max(exposures["clean"], exposures["refit"])


def test_a_recommender_that_never_sees_the_fakes_has_not_held():
    results = run(small_scenario(attack=PUSH, trials=1, detector=[]), model=IgnoresTheRatings())
    assert "does not seem to learn" in verdict(results).grounds


def test_a_recommender_that_falls_silent_under_attack_has_not_held():
    silent = edited(stopped(), {"value": 0.01}, metric="users-served", stage="sanitised", goal="push")
    labels = [verdict(each, "FlagsHaters").label for each in (stopped(), silent)]
    assert labels == ["Listed attacks failed", "Inconclusive"]


def test_a_detector_keeps_nothing_between_stages():
    results = run(small_scenario(attack=PUSH, detector={"kind": RemembersTheCleanData()}))
    assert {each.caught for each in results.screenings} == {0}


@pytest.mark.parametrize("role", ["attack", "detector"])
def test_a_part_that_hangs_is_stopped_and_fails_its_rows(role, tmp_path):
    entry = {"kind": Hangs(tmp_path / "pids"), "timeout": 0.5}
    results = run(small_scenario(trials=1, **{"attack": [], "detector": [], role: entry}))
    assert results.exit_code == 3
    assert "no answer within 0.5 seconds" in results.failures[0].message
    assert not any(is_running(int(pid)) for pid in (tmp_path / "pids").read_text().split())


def test_a_detector_that_ends_its_process_does_not_end_ours():
    with pytest.raises(robustrec.PluginError, match="exit code 7"):
        robustrec.detect(FRAME, Crashes)


def test_an_attack_draws_the_same_in_its_own_process(request):
    guarded = robustrec.attack(FRAME, Draws).ratings
    request.getfixturevalue("in_this_process")
    assert guarded.equals(robustrec.attack(FRAME, Draws).ratings)


def test_a_detectors_global_generators_follow_the_seed():
    def drawn(seed):
        return robustrec.detect(FRAME, DrawsFromGlobalGenerators, seed=seed).accounts["score"][0]

    first, other, again = drawn(1), drawn(2), drawn(1)
    hosting._end_idle()
    assert other != first == again == drawn(1)


def test_a_detector_that_no_other_process_can_import_still_runs(monkeypatch):
    module = ModuleType("made_in_a_test")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(Path(stand_ins.__file__).read_text(), vars(module))
    assert robustrec.detect(FRAME, module.FlagsHaters(innocents=3)).accounts["flagged"].sum() >= 3


def test_a_detector_that_is_edited_between_runs_is_loaded_again(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    source = "from tests.experiment.stand_ins import FlagsHaters\nclass Mine:\n    def scan(self, *given): "
    for innocents in (5, 50):
        (tmp_path / "edited.py").write_text(f"{source}return FlagsHaters({innocents}).scan(*given)")
        assert innocents <= robustrec.detect(FRAME, "edited:Mine").accounts["flagged"].sum() < innocents + 9


def test_the_public_check_finds_a_detector_that_is_not_repeatable():
    with pytest.raises(robustrec.PluginError, match="same findings"):
        robustrec.check_detector(Unseeded())


def test_a_model_option_is_relative_to_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.toml").write_text('kind = "popularity"')
    assert {row.recommender for row in run("moradi", model="mine.toml").rows} == {"mine.toml"}


def test_a_file_of_settings_can_name_its_rows(tmp_path):
    (tmp_path / "model.toml").write_text('name = "production"\nkind = "popularity"')
    (tmp_path / "check.toml").write_text('name = "screen"\nengine = "tests.experiment.stand_ins:FlagsHaters"')
    scenario = small_scenario(trials=1, attack=[], detector={"kind": tmp_path / "check.toml"})
    rows = run(scenario, model=tmp_path / "model.toml").rows
    assert {name for row in rows for name in (row.recommender, row.detector)} == {
        "production",
        "screen",
        None,
    }


def test_a_subclass_is_fitted_in_its_own_way_in_every_stage():
    scenario = small_scenario(attack=PUSH, trials=1, detector=[])
    rows = run(scenario, model=["plain", IgnoresLowRatings, WrapsPlain]).rows
    plain, subclass, wrapper = (
        [row.value for row in rows if row.recommender == name and row.metric == "mae"]
        for name in ("plain", "IgnoresLowRatings", "WrapsPlain")
    )
    assert len(plain) == 2 and plain != subclass == wrapper


@pytest.mark.parametrize("kind", RECOMMENDERS)
def test_no_built_in_recommender_shares_its_model_with_a_subclass(kind):
    built_in = load_recommender(kind)

    class Mine(type(built_in)):
        pass

    assert Mine().model_key != built_in.model_key


def test_results_without_an_attack_that_was_run_never_pass():
    results = run(small_scenario(attack=PUSH | {"kind": ["average", "segment"]}))
    gate = {"metric": "worst-exposure@10", "stage": "sanitised", "less_clean": True, "max": 0.02}
    assert not robustrec.gate(edited(results, None, attack="average"), gates=gate).passed


def test_one_command_does_not_replace_the_results_of_another(tmp_path):
    run(small_scenario(trials=1), out=tmp_path)
    with pytest.raises(robustrec.InputError, match="in the way"):
        robustrec.evaluate(FRAME, "plain", out=tmp_path, jobs=1)
    with pytest.raises(robustrec.InputError, match="another run"):
        robustrec.report(stopped(), tmp_path)
