import os
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest

from robustrec.core.errors import InputError, PluginError
from robustrec.recommenders.base import Context, Query
from robustrec.recommenders.external.host import fit_and_answer
from robustrec.recommenders.loading import load_recommender
from tests.support import ratings_of

RATINGS = ratings_of({"007": {"x": 5}, "b": {"x": 3, "y": 2}, "c": {"y": 1, "z": 4}})
QUERY = Query(np.array([0, 1], np.int32), 2, np.array([0, 1, 2]), np.array([1, 2], np.int32))
MODULE = """
class Means:
    def __init__(self, bonus=0):
        self.bonus = bonus

    def fit(self, ratings):
        self.means = ratings.groupby("item")["rating"].mean() + self.bonus

    def score(self, user, items):
        return self.means[items]

    predict = score
"""


def plugin(score, **methods):
    methods = {"fit": lambda ratings: None, "score": score, **methods}
    return type("Mine", (), {name: staticmethod(method) for name, method in methods.items()})()


def ask(recommender):
    return recommender.fit(RATINGS, Context()).answer(QUERY, [recommender])[0]


def test_a_class_beside_a_toml_file_gets_its_options(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])
    (tmp_path / "item_means.py").write_text(MODULE)
    (tmp_path / "mine.toml").write_text('kind = "item_means:Means"\nbonus = 1\ntimeout = 90')

    answer = ask(load_recommender("mine.toml", {"bonus": 2}, tmp_path))

    assert answer.lists.tolist() == [[2, 1], [2, -1]]
    assert answer.scores.tolist() == [3.5, 6]
    assert answer.predictions.tolist() == [3.5, 5]


def test_an_instance_is_copied_and_seeded_for_each_fit():
    class Counting:
        fits = 0

        def fit(self, ratings):
            self.fits += 1

        def score(self, user, items):
            return self.fits + np.random.random(len(items))  # noqa: NPY002

    recommender = load_recommender(given := Counting())
    first, second = ask(recommender), ask(recommender)

    assert given.fits == 0
    assert (first.scores == second.scores).all()
    assert (first.scores // 1 == 1).all()
    assert np.isnan(first.predictions).all()


def test_torch_is_seeded_when_a_fit_imports_it_and_is_not_imported_otherwise():
    def score(user, items):
        imported = "torch" in sys.modules
        import torch

        return np.arange(len(items)) + torch.rand(1).item() + 100 * imported * (user == "007")

    import torch

    drawn = torch.rand(1, generator=torch.Generator().manual_seed(7)).item()
    recommender = load_recommender(plugin(score))

    (answer,) = recommender.fit(RATINGS, Context(seed=7)).answer(QUERY, [recommender])

    assert answer.scores[0] == 1 + drawn


@pytest.mark.parametrize(
    ("fit", "timeout", "message"),
    [
        (lambda ratings: time.sleep(60), 1.5, "stopped after 1.5 s"),
        (lambda ratings: os._exit(0), 60, "ended its process"),
        (
            lambda ratings: ratings["stars"],
            60,
            r"'Mine' failed: fit raised KeyError \(test_objects.*stars",
        ),
    ],
)
def test_a_fit_that_hangs_dies_or_raises_fails(fit, timeout, message):
    with pytest.raises(PluginError, match=message):
        ask(load_recommender(plugin(lambda user, items: [1, 2, 3], fit=fit), {"timeout": timeout}))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (plugin(lambda user, items: [1, np.nan, 2]), "NaN"),
        (plugin(lambda user, items: [1, np.inf, 2]), r"\+inf"),
        (plugin(lambda user, items: [1, 2]), r"each of the 3 items.*shape \(2,\)"),
        (plugin(lambda user, items: None), "returned NoneType"),
        (plugin(lambda user, items: dict.fromkeys(items, 1)), "returned dict"),
        (plugin(lambda user, items: pd.Series([1, 2, 3], list("xyq"))), "items that it was not given"),
        (plugin(lambda user, items: np.zeros(3)), "the same score"),
        (plugin(lambda user, items: [1, -np.inf, -np.inf]), "no user an unrated item"),
        (plugin(lambda user, items: 1 / 0), r"score raised ZeroDivisionError.*test_objects.py, line"),
        (plugin(lambda user, items: [1, 2, 3], predict=lambda user, items: [np.nan] * 3), "nothing but NaN"),
    ],
)
def test_unusable_scores_fail(given, message):
    with pytest.raises(PluginError, match=message):
        fit_and_answer(given, RATINGS, Context(), QUERY)


def test_a_series_is_read_by_its_labels_and_minus_infinity_is_never_listed():
    given = plugin(lambda user, items: pd.Series({"z": -np.inf, "x": 1, "y": 2}))
    assert fit_and_answer(given, RATINGS, Context(), QUERY).lists.tolist() == [[1, -1], [-1, -1]]


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("item_knn", {}, "Did you mean 'item-knn'"),
        ("mf", {"factor": 3}, "Did you mean 'factors'"),
        ("no_such_module:Model", {}, "Cannot load"),
        ("missing.toml", {}, "Cannot read"),
        (object(), {}, "needs the methods"),
        (plugin(len), {"factors": 3}, "already built"),
        (type(plugin(len)), {"factors": 3}, "could not be built"),
        (plugin(len), {"timeout": 0}, "timeout"),
        (plugin(threading.Lock().acquire), {}, "cannot be copied"),
        (None, {"command": "./go.sh {ratings} {lists}"}, "write a list"),
        (None, {"command": ["sh", "{ratings}"]}, "needs {ratings}"),
        (None, {"command": ["sh", "{ratings}", "{lists}", "{scores}"]}, "go together"),
        (None, {"command": ["./go.sh", "{ratings}", "{lists}"]}, "chmod"),
    ],
)
def test_bad_declarations_are_refused_before_any_work(kind, options, message, monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])
    with pytest.raises(InputError, match=message):
        load_recommender(kind, options)
