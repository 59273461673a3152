from dataclasses import replace

import numpy as np
import pytest

import robustrec
from robustrec.core.errors import InputError
from robustrec.data.datasets.demo import synthesise
from robustrec.data.feedback import Explicit
from robustrec.data.ids import Ids
from robustrec.data.ratings import Ratings
from robustrec.data.scale import Scale
from robustrec.data.splits import KFold
from robustrec.recommenders.base import Context, Query
from robustrec.recommenders.imputation.beliefs import believe
from robustrec.recommenders.imputation.classes import Classes
from robustrec.recommenders.imputation.distances import MOST_SHARED
from robustrec.recommenders.imputation.ranking import ORDERS
from robustrec.recommenders.imputation.recommender import ImputationDS
from tests.recommenders.imputation.oracle import Oracle
from tests.support import FIVE_STARS, movielens, ratings_of

SMALL = synthesise(users=60, items=50, median_length=25, seed=3)
NO_TWOS = replace(SMALL, values=np.where(SMALL.values == 2, np.float32(1), SMALL.values))
HALVES = replace(
    SMALL,
    values=SMALL.values - np.float32(0.5) * (SMALL.users % 2 == 0),
    feedback=Explicit(Scale(0.5, 5, 0.5)),
)


def test_beliefs_of_the_worked_example():
    templates, outputs = np.zeros((5, 5, 2)), np.zeros((2, 5))
    templates[:3, :3, 0] = [[0.7, 0.2, 0.1], [0.2, 0.6, 0.2], [0.1, 0.3, 0.6]]
    templates[:3, :3, 1] = [[0.6, 0.3, 0.1], [0.3, 0.4, 0.3], [0.1, 0.3, 0.6]]
    outputs[:, :3] = [[0.1, 0.2, 0.7], [0.2, 0.5, 0.3]]
    prior = np.array([0.2, 0.5, 0.3, 0, 0])

    beliefs = believe(templates, outputs, prior)
    first, second = beliefs[0, :, 0], beliefs[1, :, 1]
    masses = prior * first * second

    assert first[:3] == pytest.approx([0.118906, 0.159795, 0.280957], abs=1e-5)
    assert second[:3] == pytest.approx([0.155426, 0.214044, 0.177858], abs=1e-5)
    assert masses / masses.sum() == pytest.approx([0.103278, 0.477846, 0.418877, 0, 0], abs=1e-5)


def test_softmax_output_of_an_observed_four():
    expected = [0.004708, 0.057357, 0.257058, 0.423818, 0.257058]
    assert Classes.of(SMALL).outputs(1, 2)[3] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("ratings", "settings"),
    [
        (SMALL, {}),
        (SMALL, {"experts": 7, "h": 2, "beta": 1, "shrinkage": 3, "kappa": 4, "alpha": 1, "tau_imputed": 3}),
        (SMALL, {"experts": 100, "rho": 1.5}),
        (SMALL, {"panel": 25}),
        (SMALL, {"cells": 900}),
        (NO_TWOS, {"h": 0.5}),
        (HALVES, {}),
    ],
)
def test_every_stage_agrees_with_a_dense_oracle(ratings, settings):
    recommender = ImputationDS(**settings)
    oracle = Oracle(
        ratings, recommender, np.argsort(ratings.user_ids.hash_keys(0, "panel"))[: recommender.panel]
    )
    model, items = recommender.fit(ratings, Context()), np.arange(ratings.n_items, dtype=np.int32)
    rankers = [ImputationDS(**settings, order=order) for order in ORDERS]

    for user in range(0, ratings.n_users, 12):
        masses, support = oracle.masses_and_support(user)
        rating, label = masses @ oracle.values, oracle.labels[masses.argmax(axis=1)]
        explained = model.explain(ratings.user_ids.names[user])
        expected = np.column_stack([label, rating, masses.max(axis=1), support])
        assert explained.to_numpy() == pytest.approx(expected, abs=1e-9)

        liked = masses[:, oracle.labels >= 4].sum(axis=1) * support
        keys = {"class": (rating, support, label), "rating": (rating,), "like": (rating, liked)}
        query = Query(np.array([user], np.int32), 5, np.array([0, len(items)]), items)
        for order, answer in zip(ORDERS, model.answer(query, rankers), strict=True):
            best = [item for item in np.lexsort(keys[order])[::-1] if not oracle.given[user, item]][:5]
            assert answer.predictions == pytest.approx(rating, abs=1e-6)
            assert rating[answer.lists[0, : len(best)]] == pytest.approx(rating[best], abs=1e-9)


def test_the_orders_share_a_model():
    assert len({ImputationDS(order=order).model_key for order in ORDERS}) == 1
    assert ImputationDS(h=2).model_key != ImputationDS().model_key


def test_accounts_outside_the_panel_are_still_experts_and_donors():
    genuine = {f"u{k}": {"a": 4, "b": 2, f"c{k % 7}": 1 + k % 5} for k in range(200)}
    genuine["critic"] = {"c0": 3, "target": 1}
    fakes = {f"f{k}": {"a": 4, "b": 2, "target": 5} for k in range(20)}
    ratings, recommender = ratings_of(genuine | fakes), ImputationDS(panel=3)
    panel = ratings.user_ids.names[np.argsort(ratings.user_ids.hash_keys(0, "panel"))[:3]]
    assert not fakes.keys() & set(panel)

    clean, attacked = (recommender.fit(each, Context()) for each in (ratings_of(genuine), ratings))
    before, after = (model.explain("u4").loc["target"] for model in (clean, attacked))

    assert after["prediction"] > before["prediction"] + 0.5
    assert "panel of 3" in attacked.notes[0]
    assert "most rated items" in ImputationDS(cells=1).fit(ratings, Context()).notes[0]
    assert not ImputationDS().fit(ratings, Context()).notes


@pytest.mark.parametrize("accounts", [15, 300], ids=["all raters", "a sample of the raters"])
def test_the_shortcuts_for_large_data_leave_the_targets_shift_as_it_is(accounts):
    models = [{"name": "exact"}, {"name": "cut", "panel": 40, "cells": 6_000}]
    scenario = {
        "trials": 2,
        "attack": {"kind": "average", "size": accounts},
        "recommender": [{"kind": "imputation-ds", **keys} for keys in models],
    }
    rows = robustrec.scenario(scenario, data="demo", jobs=1).rows
    exact, cut = (row.value for row in rows if (row.metric, row.stage) == ("prediction-shift", "attacked"))
    assert cut == pytest.approx(exact, rel=0.1)


def test_explaining_an_unknown_user_is_an_input_error():
    with pytest.raises(InputError, match="'nobody' has no ratings"):
        ImputationDS().fit(SMALL, Context()).explain("nobody")


def test_profiles_too_long_to_compare_are_refused():
    users, items = np.divmod(np.arange(2 * MOST_SHARED + 2), MOST_SHARED + 1)
    ids = Ids.of(range(MOST_SHARED + 1))
    with pytest.raises(InputError, match="262,143 ratings each"):
        ImputationDS().check_size(
            Ratings.of(Ids.of("ab"), ids, users, items, users + 1, Explicit(FIVE_STARS))
        )


def test_rating_floors_on_movielens():
    ratings, recommender, errors = movielens("ml-100k/u.data"), ImputationDS(), []
    for fold in range(10):
        out = KFold(0, 10).held_out(ratings, fold)
        held = ratings.keeping(out)
        query = Query(np.arange(held.n_users, dtype=np.int32), 0, held.by_user.starts, held.items.copy())
        (answer,) = recommender.fit(ratings.keeping(~out), Context()).answer(query, [recommender])
        errors.extend(answer.predictions - held.values)

    assert np.sqrt(np.nanmean(np.square(errors))) <= 0.93
    assert np.nanmean(np.abs(errors)) <= 0.735
    assert np.isnan(errors).mean() < 0.005
