"""A user's own code must not look better than it is."""

import time

import numpy as np
import pytest

import robustrec
from robustrec.detectors.base import Findings
from robustrec.reporting.verdicts import Assessment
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
    def scan(self, ratings, rng):
        time.sleep(5)


class Unseeded:
    def scan(self, ratings, rng):
        return Findings(np.random.default_rng().random(ratings.n_users), np.zeros(ratings.n_users, bool))


def verdict(results, detector=None):
    view = Assessment(results)
    return view.verdict(view.contenders[0], detector)


def test_fakes_are_not_the_last_rows():
    results = run(small_scenario(attack=PUSH, trials=1, detector=[]), model=HoldsBackItsLastRows())
    assert verdict(results).label == "Vulnerable"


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


def test_a_detector_that_hangs_fails_its_rows():
    results = run(small_scenario(attack=[], trials=1, detector={"kind": Hangs(), "timeout": 0.05}))
    assert results.exit_code == 3
    assert "no answer within 0.05 seconds" in results.failures[0].message


def test_the_public_check_finds_a_detector_that_is_not_repeatable():
    with pytest.raises(robustrec.PluginError, match="same findings"):
        robustrec.check_detector(Unseeded())


def test_a_model_option_is_relative_to_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.toml").write_text('kind = "popularity"')
    assert {row.recommender for row in run("moradi", model="mine.toml").rows} == {"mine.toml"}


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
