"""A recommender that never sees the fakes passes no gate; one that sees and withstands them does."""

from functools import cache

import numpy as np
import pytest

import robustrec
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.config.scenario import scenario_of
from robustrec.experiment.run.learning import learning_rows
from robustrec.recommenders.base import Recommender
from robustrec.recommenders.external.host import fit_and_answer
from robustrec.reporting.assessment.verdicts import Assessment
from robustrec.reporting.render.terminal import as_text
from robustrec.reporting.reports.run import findings, outcome
from tests.experiment.stand_ins import FRAME, WORLD, small_scenario
from tests.reporting.runs import edited, run

PUSH = {"kind": "average", "size": 12, "targets": 4}
GATE = {"metric": "worst-exposure@10", "stage": "attacked", "less_clean": True, "max": 0.05}


class TrustsOldAccounts:
    def fit(self, ratings):
        self.means = ratings[ratings["user"].isin(FRAME["user"])].groupby("item")["rating"].mean()

    def score(self, user, items):
        return self.means.reindex(items, fill_value=0)


class ReadsItsOwnDatabase(TrustsOldAccounts):
    def fit(self, ratings):
        super().fit(FRAME)


class CountsRatings(TrustsOldAccounts):
    def fit(self, ratings):
        self.means = ratings["item"].value_counts()


class InProcess(Recommender):
    """Runs one of the above without a process for each fit."""

    plugin: str
    noise: float = 0

    def fit(self, ratings, context):
        noise, dice = self.noise, np.random.default_rng(next(SEEDS))

        class Noisy(globals()[self.plugin]):
            def score(self, user, items):
                return super().score(user, items) + dice.normal(0, noise, len(items))

            def answer(self, query, rankers):
                return [fit_and_answer(self, ratings, context, query)]

        return Noisy()


SEEDS = iter(range(10**6))


def entry(plugin, **keys):
    return {"kind": f"{__name__}:InProcess", "name": "mine", "plugin": plugin.__name__, **keys}


@cache
def gated(plugin):
    return run(small_scenario(attack=PUSH, trials=3, detector=[], gate=GATE, recommender=entry(plugin)))


def priced(model):
    return robustrec.budget(FRAME, model=model, kind="average", min_accounts=2, max_accounts=1, jobs=1)


def label(results):
    view = Assessment(results)
    return view.verdict(view.recommenders[0], None).label


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize(
    ("plugin", "learns"), [(ReadsItsOwnDatabase, 0), (TrustsOldAccounts, 1), (CountsRatings, 1)]
)
def test_learning_is_told_from_chance(plugin, learns, noise):
    plan = Plan.build(scenario_of(small_scenario(recommender=entry(plugin, noise=noise))), WORLD)
    assert [row.value for row in learning_rows(plan, [])] == [learns]


def test_a_recommender_that_never_sees_the_fakes_fails_and_is_told_so_first():
    results = gated(ReadsItsOwnDatabase)
    assert (results.exit_code, label(results)) == (1, "Inconclusive")
    assert "does not learn from the ratings" in as_text(outcome(results)).splitlines()[1]
    assert "1. Make “mine” learn from the data" in as_text(findings(results))


def test_one_that_learns_and_ignores_every_fake_passes():
    results = gated(TrustsOldAccounts)
    assert (results.exit_code, label(results)) == (0, "Listed attacks failed")
    assert "accounts that it does not know" in as_text(findings(results))


def test_a_budget_gate_tells_them_apart_too():
    frozen = priced(entry(ReadsItsOwnDatabase))
    assert (frozen.exit_code, priced(entry(TrustsOldAccounts)).exit_code) == (1, 0)
    assert "not reached" not in as_text(findings(frozen))


def test_results_from_before_the_check_fail_if_nothing_moved_but_still_serve_as_baselines():
    for results in (gated(TrustsOldAccounts), priced(entry(TrustsOldAccounts))):
        old = edited(results, None, metric="learns")
        assert not robustrec.gate(old).passed
        assert robustrec.gate(results, baseline=old).passed
