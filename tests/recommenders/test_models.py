"""The baselines, item-knn, mf and ease against their definitions in dense NumPy."""

from dataclasses import replace

import numpy as np
import pytest

from robustrec.core.errors import InputError
from robustrec.data.datasets.demo import demo, synthesise
from robustrec.data.feedback import Explicit
from robustrec.data.scale import Scale
from robustrec.data.splits import KFold
from robustrec.recommenders import bounded
from robustrec.recommenders.base import Context, Query
from robustrec.recommenders.loading import load_recommender
from tests.support import movielens, ratings_of

SMALL = synthesise(users=80, items=60, median_length=25, seed=4)
GIVEN = SMALL.matrix(SMALL.values.astype(float)).toarray()
RATED = GIVEN > 0


def all_pairs(name, ratings=SMALL, **options):
    users, items = (np.arange(count, dtype=np.int32) for count in (ratings.n_users, ratings.n_items))
    query = Query(users, 1, np.arange(len(users) + 1) * len(items), np.tile(items, len(users)))
    recommender = load_recommender(name, options)
    (answer,) = recommender.fit(ratings, Context()).answer(query, [recommender])
    return answer.scores.reshape(len(users), -1), answer.predictions.reshape(len(users), -1)


def test_popularity_counts_ratings_and_predicts_nothing():
    scores, predictions = all_pairs("popularity")
    assert (scores == RATED.sum(axis=0)).all()
    assert np.isnan(predictions).all()


def test_bias_worked_example():
    ratings = ratings_of({"a": {"x": 5, "y": 3}, "b": {"x": 4}})
    # Mean 4; items +1/3 and -1/2; then users +1/18 and -1/6.
    expected = 4 + np.add.outer([1 / 18, -1 / 6], [1 / 3, -1 / 2])
    assert all_pairs("bias", ratings, damping=1)[0] == pytest.approx(expected)


def test_item_knn_is_its_definition():
    biases = all_pairs("bias")[0]
    left = (GIVEN - biases) * RATED
    shared, lengths = RATED.T.astype(float) @ RATED, np.linalg.norm(left, axis=0)
    alike = left.T @ left / np.outer(lengths, lengths) * shared / (shared + 20)
    np.fill_diagonal(alike, 0)
    alike *= (alike > 0) & (alike >= np.sort(alike)[:, [-8]])
    expected = biases + left @ alike.T / (RATED @ alike.T + 0.05)

    scores, predictions = all_pairs("item-knn", neighbours=8, shrinkage=20, caution=0.05)

    assert scores == pytest.approx(expected, abs=1e-5)
    assert predictions == pytest.approx(expected.clip(1, 5), abs=1e-5)


def test_mf_reaches_the_optimum_of_its_loss():
    # With enough factors and one penalty for all, that optimum is the fixed point of soft-impute.
    biases, best = all_pairs("bias")[0], np.zeros(GIVEN.shape)
    for _ in range(150):
        left, values, right = np.linalg.svd(np.where(RATED, GIVEN - biases, best), full_matrices=False)
        best = left * np.maximum(values - 5, 0) @ right

    scores, _ = all_pairs("mf", regularisation=0, ridge=5, passes=150, factors=30)

    assert np.abs(best).max() > 0.5
    assert scores == pytest.approx(biases + best, abs=0.01)


def test_mf_is_the_same_on_a_stretched_scale():
    stretched = replace(SMALL, values=SMALL.values * 25 - 25, feedback=Explicit(Scale(0, 100, 25)))
    assert all_pairs("mf", stretched)[0] == pytest.approx(all_pairs("mf")[0] * 25 - 25, abs=0.01)


@pytest.mark.parametrize(("feedback", "clicks"), [("liked", GIVEN >= 4), ("rated", RATED)])
def test_ease_regresses_each_item_on_the_others(feedback, clicks, monkeypatch):
    monkeypatch.setattr("robustrec.recommenders.linear.ease._STRIP", 16)
    clicks, expected = clicks.astype(float), np.empty(GIVEN.shape)
    for item in range(SMALL.n_items):
        others = np.delete(clicks, item, axis=1)
        gram = others.T @ others + 20 * np.eye(others.shape[1])
        expected[:, item] = others @ np.linalg.solve(gram, others.T @ clicks[:, item])
    expected[~clicks.any(axis=1)] = np.nan

    assert all_pairs("ease", ridge=20, feedback=feedback)[0] == pytest.approx(expected, abs=1e-5, nan_ok=True)


def test_ease_refuses_a_catalogue_past_its_limit():
    with pytest.raises(InputError, match="over its limit of 59"):
        load_recommender("ease", {"max_items": 59}).check_size(SMALL)


def test_defaults_beat_the_baselines_on_movielens():
    ratings = movielens("ml-100k/u.data")
    out = KFold(1, 5).held_out(ratings, 0)
    held, errors, hits = ratings.keeping(out), {}, {}
    query = Query(np.arange(held.n_users, dtype=np.int32), 10, held.by_user.starts, held.items.copy())
    for name in ("bias", "popularity", "item-knn", "mf", "ease", "imputation-ds"):
        recommender = load_recommender(name)
        (answer,) = recommender.fit(ratings.keeping(~out), Context()).answer(query, [recommender])
        errors[name] = np.nansum((answer.predictions - held.values) ** 2)
        hits[name] = (answer.lists[query.rows] == query.items[:, None]).sum()

    assert max(errors["item-knn"], errors["mf"], errors["imputation-ds"]) < 0.97 * errors["bias"]
    assert min(hits["ease"], hits["imputation-ds"]) > 1.3 * hits["popularity"]


@pytest.mark.parametrize("kind", ["mf", "bias", "popularity"])
@pytest.mark.parametrize(("head", "top"), [(1, 10), (15, 0), (15, 10), (40, 3), (40, 900)])
def test_skipping_the_tail_changes_no_answer(kind, head, top, monkeypatch):
    ratings, rng = demo(), np.random.default_rng(0)
    ratings = ratings.keeping((ratings.items % 9 > 0) & (ratings.users % 50 > 0))
    users = rng.permutation(ratings.n_users).astype(np.int32)
    query = Query(users, top, np.arange(len(users) + 1), rng.integers(30, size=len(users), dtype=np.int32))
    recommender = load_recommender(kind)
    model = recommender.fit(ratings, Context())
    whole = model.answer(query, [recommender])

    monkeypatch.setattr(bounded, "HEAD", head)

    np.testing.assert_equal(model.answer(query, [recommender]), whole)
