from dataclasses import replace

import numpy as np
import pytest

from robustrec.core.errors import InputError, PluginError
from robustrec.core.registry import RECOMMENDERS
from robustrec.data.datasets.demo import synthesise
from robustrec.data.datasets.demo_events import synthesise_events
from robustrec.data.feedback import Explicit, Implicit
from robustrec.data.scale import Scale
from robustrec.recommenders.base import Context, Query
from robustrec.recommenders.baselines import Bias
from robustrec.recommenders.loading import load_recommender
from robustrec.recommenders.scoring import BlockScores, ScoringModel
from robustrec.testing.recommenders import check_recommender
from tests.support import ratings_of

STARS = synthesise(users=150, items=120, median_length=25, seed=2)
EVENTS = synthesise_events(users=150, items=120, median_length=25, seed=2)
JITTER = np.random.default_rng(0).uniform(-2.5, 2.5, len(STARS))
SIGNED = Scale(-10, 10, 0)
DATA = {
    "five stars": STARS,
    "continuous": replace(
        STARS, values=SIGNED.snap((STARS.values - 3) * 5 + JITTER), feedback=Explicit(SIGNED)
    ),
    "events": EVENTS,
    "large counts": replace(EVENTS, values=EVENTS.values**3, times=None, log=None, feedback=Implicit()),
}
DEGENERATE = {
    "one rating": ratings_of({"a": {"x": 5}}),
    "strangers": ratings_of({"a": {"x": 5}, "b": {"y": 1}, "c": {"z": 4}}),
    "all alike": ratings_of({"a": {"x": 5, "y": 5}, "b": {"y": 5, "z": 5}, "c": {"x": 5, "z": 5}}),
    "all emptied": STARS.without(np.ones(STARS.n_users, bool)),
}
DEGENERATE |= {
    f"{name}, as events": replace(ratings, feedback=Implicit(), times=np.arange(len(ratings), dtype=float))
    for name, ratings in DEGENERATE.items()
}


def fitting(datasets):
    """Each recommender with each of the datasets that has what it requires."""
    return [
        (name, data)
        for name in RECOMMENDERS
        for data, ratings in datasets.items()
        if load_recommender(name).requires <= ratings.provides
    ]


@pytest.mark.parametrize(("name", "data"), fitting(DATA))
def test_every_recommender_keeps_the_contract(name, data):
    check_recommender(name, ratings=DATA[data])


def test_no_recommender_escapes_the_contract():
    assert {name for name, _ in fitting(DATA)} == set(RECOMMENDERS)


def test_the_check_refuses_data_that_does_not_fit():
    with pytest.raises(InputError, match="needs ratings on a scale"):
        check_recommender("mf", ratings=EVENTS)


def test_the_shortcuts_for_large_data_keep_the_contract():
    check_recommender("imputation-ds", {"panel": 40, "cells": 6000})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "data"), fitting(DEGENERATE))
def test_degenerate_data_lists_nothing_without_a_score(name, data):
    ratings, recommender = DEGENERATE[data], load_recommender(name)
    model = recommender.fit(ratings, Context())

    (answer,) = model.answer(Query.lists(np.arange(ratings.n_users), 3), [recommender])

    assert np.array_equal(np.isfinite(answer.list_scores), answer.lists >= 0)
    assert (answer.lists[ratings.user_counts == 0] == -1).all()


@pytest.mark.parametrize("data", ["strangers", "all alike"])
@pytest.mark.parametrize("name", ["imputation-ds", "item-knn", "mf", "bias"])
def test_degenerate_data_still_gets_predictions(name, data):
    ratings, recommender = DEGENERATE[data], load_recommender(name)

    (answer,) = recommender.fit(ratings, Context()).answer(Query.lists(np.arange(2), 1), [recommender])

    assert (answer.list_predictions >= ratings.values.min()).all()


def broken(scores_of):
    class Broken(Bias):
        def fit(self, ratings, context):
            return ScoringModel(
                lambda users: BlockScores(scores_of(ratings, context, users)), ratings, context
            )

    return Broken()


def noise(seed, ratings, users):
    return np.random.default_rng(seed).random((len(users), ratings.n_items))


def counts(ratings, users):
    return np.tile(ratings.item_counts, (len(users), 1))


@pytest.mark.parametrize(
    ("scores_of", "promise"),
    [
        (lambda ratings, _, users: counts(ratings, users) * np.nan, "recommend something"),
        (lambda ratings, _, users: noise(None, ratings, users), "same answer twice"),
        (lambda ratings, context, users: counts(ratings, users) * context.threads, "number of threads"),
        (lambda ratings, _, users: noise(0, ratings, users), "whoever else"),
        (lambda ratings, _, users: counts(ratings, users) / ratings.n_users, "have no ratings"),
    ],
)
def test_the_check_catches_a_broken_promise(scores_of, promise):
    with pytest.raises(PluginError, match=promise):
        check_recommender(broken(scores_of))
