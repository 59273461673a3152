"""Each figure against scikit-learn's, SciPy's or a sum done by hand."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk

from robustrec.data.datasets.demo import synthesise
from robustrec.metrics.detection import Detection, detection_figures
from robustrec.metrics.estimates import Estimate, anova, mean_of, mean_of_shares, proportion
from robustrec.metrics.exposure import Reach, exposure_figures, loss_figures
from robustrec.metrics.lists import RankedLists
from robustrec.metrics.quality import estimate_lists, estimate_predictions
from robustrec.metrics.registry import metrics_in
from robustrec.metrics.shortlists import pool, ranked_quality, shortlist
from robustrec.metrics.tallies import ROC_GRID, tally_lists, tally_predictions
from tests.support import ratings_of

HELD = synthesise(users=80, items=100, median_length=12, seed=0)
GUESSES = HELD.values + np.random.default_rng(0).normal(0, 1, len(HELD))


def test_prediction_metrics_match_scikit_learn():
    predictions = np.where(np.arange(len(HELD)) % 10, GUESSES.round(1), np.nan).astype(np.float32)
    tallies, roc = tally_predictions(HELD, predictions)
    figures = estimate_predictions([tallies], served=True)
    made = ~np.isnan(predictions)
    truth, guess = HELD.values[made], predictions[made]
    expected = {
        "coverage": made.mean(),
        "mae": sk.mean_absolute_error(truth, guess),
        "rmse": sk.root_mean_squared_error(truth, guess),
        "like-precision": sk.precision_score(truth >= 3.5, guess >= 3.5),
        "like-recall": sk.recall_score(truth >= 3.5, guess >= 3.5),
        "like-error": sk.zero_one_loss(truth >= 3.5, guess >= 3.5),
        "auc": sk.roc_auc_score(truth >= 3.5, guess),
    }
    assert {name: figures[name].value for name in expected} == pytest.approx(expected, abs=1e-6)
    assert roc == pytest.approx(np.interp(ROC_GRID, *sk.roc_curve(truth >= 3.5, guess)[:2]))


def test_ranked_quality_is_taken_after_pooling_the_folds():
    scores = np.where(GUESSES >= 3.5, GUESSES, np.nan)
    folds = [np.arange(len(HELD)) % 3 == fold for fold in range(3)]
    best = pool(
        [shortlist(HELD.keeping(fold), scores[fold], 3, 0) for fold in folds], HELD, 3, 0, repeats=False
    )
    figures = ranked_quality(best, 3, HELD.scale)
    for user in range(HELD.n_users):
        own = HELD.by_user.row(user)
        top = HELD.values[own][np.argsort(-scores[own])[: min(3, np.isfinite(scores[own]).sum())]]
        ndcg = sk.ndcg_score([top], [-np.arange(len(top))]) if len(top) > 1 else 1
        expected = [np.mean(top >= 3.5), top.mean(), ndcg] if len(top) else [np.nan] * 3
        assert [each[user] for each in figures.values()] == pytest.approx(expected, nan_ok=True)


def test_a_rating_held_out_twice_is_recommended_once():
    held = ratings_of({"a": {"x": 5}})
    best = pool([shortlist(held, np.array([4.0]), 3, 0)] * 2, held, 3, 0, repeats=True)
    assert best.items.tolist() == [[0, -1, -1]]


def test_list_metrics_by_hand():
    held = ratings_of({"a": {"w": 5}, "b": {"x": 2}, "c": {"y": 4}, "d": {"z": 4}})
    lists = np.array([[3, 0], [1, 2], [0, 1], [-1, -1]])
    estimates = estimate_lists([tally_lists(RankedLists.of(lists, held, held), [2], metrics_in("lists"))])
    estimates |= estimate_predictions([tally_predictions(held, np.full(4, np.nan))[0]], served=True)
    figures = {name: each.figure().value for name, each in estimates.items()}
    assert figures["users-served"] == 3 / 4
    assert (figures["hr@2"], figures["arhr@2"]) == (2 / 4, 1.5 / 4)
    assert (figures["list-recall@2"], figures["list-precision@2"]) == (1 / 3, 0.5 / 3)
    assert figures["coverage"] is figures["mae"] is figures["auc"] is None


@pytest.mark.parametrize("n", [1, 3, 10])
def test_list_ndcg_matches_scikit_learn_on_the_whole_catalogue(n):
    liked = np.zeros((HELD.n_users, HELD.n_items))
    liked[HELD.users, HELD.items] = (HELD.values >= 3.5) & (HELD.users % 7 > 0)
    held = HELD.keeping((HELD.values < 3.5) | (HELD.users % 7 > 0))
    scores = liked + np.random.default_rng(4).normal(0, 1, liked.shape)
    lists = np.argsort(-scores)[:, :10]
    lists[::5] = -1  # these users get no list, and count as 0
    tallies = tally_lists(RankedLists.of(lists, held, held), [n], metrics_in("lists"))
    judged, served = liked.any(axis=1), lists[:, 0] >= 0
    expected = sk.ndcg_score(liked[judged], scores[judged], k=n, sample_weight=served[judged])
    assert estimate_lists([tallies])[f"list-ndcg@{n}"].value == pytest.approx(
        expected * served[judged].mean()
    )


def test_intervals_and_anova_match_scipy():
    first, second, third = np.random.default_rng(1).normal([[0], [0.3], [0.1]], 1, (3, 40))
    one, other = (Estimate.of_ratio(values, np.ones(40)) for values in (first, second))
    assert mean_of(first)[1:3] == pytest.approx(stats.ttest_1samp(first, 0).confidence_interval())
    assert one.less(other).figure()[1:3] == pytest.approx(
        stats.ttest_rel(first, second).confidence_interval()
    )
    assert anova(first, second, third[:25]) == pytest.approx(stats.f_oneway(first, second, third[:25]).pvalue)
    assert proportion(0.1, 50)[1:3] == pytest.approx(stats.binomtest(5, 50).proportion_ci(method="wilson"))


def test_the_interval_of_a_deterioration_covers_the_truth():
    rng, covered = np.random.default_rng(2), 0
    for _ in range(500):
        clean = rng.uniform(0.4, 1, 200)
        served = rng.random(200) < 0.9
        after = Estimate.of_ratio((clean - 0.07 + rng.normal(0, 0.1, 200)) * served, served * 1.0)
        loss = after.loss_against(Estimate.of_ratio(clean, np.ones(200)), higher_is_better=True).figure()
        covered += loss.low < 0.1 < loss.high
    assert covered / 500 == pytest.approx(0.95, abs=0.025)


def test_twelve_failed_attacks_do_not_prove_safety():
    assert mean_of_shares(np.zeros(12))[:3] == (0, 0, pytest.approx(0.226, abs=0.001))
    assert mean_of_shares(np.array([0.4])) == (0.4, None, None, 1)
    assert mean_of_shares(np.array([np.nan])) == (None, None, None, 0)


def test_exposure_leaves_out_raters_and_the_removed():
    train = ratings_of({user: {"other": 3} for user in "bcde"} | {"a": {"target": 1}})
    rated, target = train.keeping(train.items == 1), np.array([1])
    lists = np.array([[0], [1], [0], [-1], [-1]])
    remaining, fans = np.array([1, 1, 1, 1, 0], bool), np.array([1, 1, 0, 0, 0], bool)
    assert np.ravel(Reach.measure(lists, rated, remaining, fans, target)) == pytest.approx(
        [1 / 3, 1 / 2, 1, 1 / 3]
    )


def test_the_worst_target_is_the_one_that_moved_most():
    clean, after = (
        Reach(*[np.array(shares)] * 4) for shares in ([0.5, 0.0, 0.4, 0.004], [0.6, 0.3, 0.1, 0.0])
    )
    assert exposure_figures(after, clean, after, "push")["worst-exposure"].value == 0.3
    assert exposure_figures(after, clean, after, "nuke")["worst-exposure"].value == 0.1
    assert exposure_figures(clean, clean, after, "push")["worst-exposure"].value == 0.0
    assert loss_figures(after, clean)["worst-exposure-lost"].value == pytest.approx(0.75)
    unseen = Reach(*[np.array([0.004, 0.0])] * 4)
    assert [each.value for each in loss_figures(unseen, unseen).values()] == [None, None]


def test_detection_metrics_match_scikit_learn():
    rng = np.random.default_rng(3)
    fake = rng.random(300) < 0.2
    scores = (fake + rng.normal(0, 0.6, 300)).round(1)
    figures = detection_figures([Detection.measure(scores, scores > 0.5, fake)])
    assert {name: each.value for name, each in figures.items()} == pytest.approx(
        {
            "detection-precision": sk.precision_score(fake, scores > 0.5),
            "detection-recall": sk.recall_score(fake, scores > 0.5),
            "detection-f1": sk.f1_score(fake, scores > 0.5),
            "false-positive-rate": 1 - sk.recall_score(~fake, scores <= 0.5),
            "average-precision": sk.average_precision_score(fake, scores),
        }
    )
    silent = detection_figures([Detection.measure(scores, np.zeros(300, bool), fake)])
    assert (silent["detection-precision"].value, silent["detection-recall"].value) == (None, 0)
