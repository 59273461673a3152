"""The compiled parts against plain arithmetic, and the network's training."""

import numpy as np
import pytest
import torch
from scipy.stats import betabinom

from robustrec.data.datasets.demo import synthesise
from robustrec.detectors.explanations import within_allowance
from robustrec.detectors.features.coherence import Coherence, account_tastes
from robustrec.detectors.features.copies import copy_features
from robustrec.detectors.features.overlap import overlap_features
from robustrec.detectors.features.settings import CoherenceSettings
from robustrec.detectors.features.stats import BINS, DatasetStats
from robustrec.detectors.groups.evidence import tail_evidence
from robustrec.detectors.neural import train
from tests.detectors.attacked import poisoned

DATA = synthesise(users=120, items=200, median_length=30, seed=4)


@pytest.mark.parametrize(
    ("hits", "tries", "chance"), [(9, 9, 0.01), (12, 30, 0.05), (47, 400, 0.02), (40, 52, 0.3)]
)
def test_evidence_is_a_beta_binomial_tail(hits, tries, chance):
    a, b = 1 / (0.3 * (1 - chance)), 1 / (0.3 * chance)
    tail = betabinom.pmf(np.arange(hits, tries + 1), tries, a, b).sum()
    assert tail_evidence(float(hits), float(tries), chance, 0.3) == pytest.approx(-np.log(tail), abs=0.3)


def test_overlap_matches_dense_arithmetic():
    stats, rated = DatasetStats(DATA), DATA.matrix(np.ones(len(DATA))).toarray()
    in_bin = stats.bins[:, None] == np.arange(BINS)
    chance = (rated @ in_bin / in_bin.sum(axis=0).clip(1))[:, stats.bins]
    shared = rated @ rated.T
    excess = (shared - rated @ chance.T).clip(0) / np.sqrt(rated @ (chance * (1 - chance)).T + 0.5)
    excess[(shared < 2) | np.eye(len(shared), dtype=bool)] = 0
    found = overlap_features(stats, np.ones(len(DATA), bool), threads=2)
    assert found.nearest == pytest.approx(
        np.sort(excess)[:, -stats.settings.overlap.neighbours :].mean(axis=1), abs=1e-4
    )
    assert found.overall == pytest.approx(np.log1p(np.sum(excess**3, axis=1)), abs=1e-4)


def test_a_copy_is_traced_to_its_source():
    ratings, fake, _ = poisoned(DATA, "clone", 10)
    shared = copy_features(DatasetStats(ratings), threads=1, steps=6_000).shared
    assert np.all(shared[fake] >= ratings.user_counts[fake] - 1)  # all but the target


def test_flags_stop_where_expected_mistakes_pass_the_allowance():
    odds = np.log([1 / 3, 3, 99, 9])  # wrong with chance 3/4, 1/4, 1/100 and 1/10
    assert within_allowance(odds, 0.2).tolist() == [False, False, True, True]
    assert within_allowance(odds, 9).tolist() == [False, True, True, True]


@pytest.mark.parametrize("feedback", ["ratings", "events"])
def test_training_learns_from_invented_datasets(feedback):
    settings = train.TrainingSettings(datasets=12)
    profiles, labels = train.examples(feedback, settings, np.random.default_rng(1))
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = train.fit(profiles, labels, settings)
    assert ((network(profiles) > 0) == labels).float().mean() > 1 - labels.mean() + 0.1


def test_fits_match_dense_arithmetic():
    settings, skipped = CoherenceSettings(), DATA.item_counts > 60
    tastes, fits = account_tastes(DATA, settings), Coherence(DATA, settings).fits(skipped)
    chosen = DATA.matrix(np.ones(len(DATA))).toarray()
    for account in range(5):
        items = np.flatnonzero(chosen[account])
        compared = (DATA.item_counts[items] > 1) & ~skipped[items]
        others = chosen[:, items[compared]].T @ tastes - tastes[account]
        others /= np.linalg.norm(others, axis=1, keepdims=True)
        own = fits[DATA.by_user.row(account)]
        assert own[compared] == pytest.approx(
            ((others @ others.T).sum(axis=1) - 1) / (len(others) - 1), abs=1e-4
        )
        assert np.isnan(own[~compared]).all()
