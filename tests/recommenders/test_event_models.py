"""covisit, graph-filter and ials against their definitions in dense NumPy."""

from dataclasses import replace

import numpy as np
import pytest

from robustrec.core.errors import InputError
from robustrec.data.datasets.demo import synthesise
from robustrec.data.datasets.demo_events import demo_events, synthesise_events
from robustrec.data.feedback import Implicit
from robustrec.data.ids import Ids
from robustrec.data.ratings import Ratings
from robustrec.data.splits import KFold
from robustrec.recommenders.base import Context, Query
from robustrec.recommenders.linear import item_weights
from robustrec.recommenders.loading import load_recommender
from robustrec.testing.recommenders import check_recommender
from tests.support import ratings_of

MODELS = ["covisit", "graph-filter", "ials"]
DATA = {
    "dense": synthesise_events(users=90, items=70, median_length=20, seed=3),
    "sparse": synthesise_events(users=300, items=500, median_length=5, seed=3),
    "ratings": synthesise(users=80, items=60, median_length=25, seed=4),
}


def ask(name, ratings, top=5, seed=0, **options):
    """Every user's list, and a table of every pair's score."""
    users, items = (np.arange(count, dtype=np.int32) for count in (ratings.n_users, ratings.n_items))
    query = Query(users, top, np.arange(len(users) + 1) * len(items), np.tile(items, len(users)))
    recommender = load_recommender(name, options)
    (answer,) = recommender.fit(ratings, Context(seed)).answer(query, [recommender])
    assert np.isnan(answer.predictions).all()
    return answer.lists, answer.scores.reshape(len(users), -1)


def clicks_of(ratings):
    """The table of interactions, with its row sums and its column sums, which are at least 1."""
    clicks = ratings.matrix(ratings.relevant.astype(float)).toarray()
    return clicks, clicks.sum(axis=1, keepdims=True).clip(1), clicks.sum(axis=0, keepdims=True).clip(1)


def offered(scores):
    return np.where(scores > 0, scores, np.nan)


def events_of(profiles):
    return replace(
        ratings_of({user: dict.fromkeys(items, 1) for user, items in profiles.items()}), feedback=Implicit()
    )


def attacked(ratings, fakes=30):
    """With fakes who take the rarest item and the three most popular, and that rare item."""
    items = np.argsort(ratings.item_counts, kind="stable")[[0, -1, -2, -3]]
    entries = np.repeat(np.arange(fakes), 4), np.tile(items, fakes), np.ones(4 * fakes)
    ids = Ids.of(f"fake {number}" for number in range(fakes))
    return replace(ratings, log=None).joined(Ratings.of(ids, ratings.item_ids, *entries, Implicit())), items[
        0
    ]


DATA["attacked"], TARGET = attacked(DATA["sparse"])


@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("neighbours", [6, 1000])
def test_covisit_keeps_each_items_best_neighbours(data, neighbours):
    clicks, lengths, audiences = clicks_of(DATA[data])
    weights = clicks.T @ (clicks / lengths**0.9) / audiences.T**0.5 / audiences**0.3
    np.fill_diagonal(weights, 0)
    last = np.sort(weights)[:, [-min(neighbours, len(weights))]]
    # Neighbours that tie for the last place are drawn by lot.
    clear = np.count_nonzero(weights >= last * (1 - 1e-5), axis=1, keepdims=True) <= neighbours
    least, most = (
        clicks @ (weights * (weights >= last * (1 + slack))) for slack in (np.where(clear, 0, 1e-5), -1e-5)
    )

    options = {"user_discount": 0.9, "source_discount": 0.5, "item_discount": 0.3}
    scores = ask("covisit", DATA[data], neighbours=neighbours, **options)[1]

    assert np.count_nonzero((least == most) & (least > 0)) > 0.4 * np.count_nonzero(most)
    assert not (scores == 0).any()
    assert (np.nan_to_num(scores) >= least * (1 - 1e-5)).all()
    assert (np.nan_to_num(scores) <= most * (1 + 1e-5)).all()


def test_covisit_draws_tied_neighbours_by_the_seed():
    ratings = events_of({"a": "x", "b": "pqrstuvwx"})
    drawn = [ask("covisit", ratings, seed=seed, neighbours=2)[0][0] for seed in range(6)]
    assert all(np.count_nonzero(listed >= 0) == 2 for listed in drawn)
    assert len(np.unique(drawn)) > 4


@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize(("alpha", "power"), [(0.6, 0.7), (0, 0.1), (1, 2)])
def test_graph_filter_is_its_definition(data, alpha, power):
    clicks, lengths, audiences = clicks_of(DATA[data])
    scaled = clicks * lengths**-alpha * audiences ** (alpha - 1)
    expected = offered(clicks @ (scaled.T @ scaled) ** power)

    scores = ask("graph-filter", DATA[data], alpha=alpha, power=power)[1]

    np.testing.assert_allclose(scores, expected, rtol=1e-5)


@pytest.mark.parametrize("data", ["sparse", "ratings"])
@pytest.mark.parametrize("name", ["covisit", "graph-filter"])
def test_weights_that_are_too_many_to_keep_change_no_answer(name, data, monkeypatch):
    at_once = ask(name, DATA[data])

    monkeypatch.setattr(item_weights, "MOST_KEPT", 2000)
    monkeypatch.setattr(item_weights, "MOST_SCORES", 3000)

    np.testing.assert_equal(ask(name, DATA[data]), at_once)


@pytest.mark.parametrize("name", ["covisit", "graph-filter"])
def test_earlier_questions_change_no_answer(name):
    ratings, recommender = DATA["sparse"], load_recommender(name)
    model, lists = recommender.fit(ratings, Context()), ask(name, ratings)[0]
    for users in ([], [3, 4, 5], [4], [200, 4], range(300), [7]):
        asked = np.array(users, np.int32)
        assert np.array_equal(model.answer(Query.lists(asked, 5), [recommender])[0].lists, lists[asked])


@pytest.mark.parametrize("name", MODELS)
def test_sparse_data_keeps_the_contract(name):
    check_recommender(name, ratings=DATA["sparse"])


def exact_als(ratings, items, weight, ridge, passes):
    """The scores after plain passes from these item factors, with every row solved exactly."""
    clicks = clicks_of(ratings)[0]
    extra = clicks if "ratings" in ratings.provides else np.log1p(ratings.matrix(ratings.values).toarray())
    confidence = 1 + weight * extra / extra[clicks > 0].mean()

    def solved(confidence, clicks, fixed):
        grams = (fixed.T * confidence[:, None]) @ fixed + ridge * np.eye(fixed.shape[1])
        return np.linalg.solve(grams, ((confidence * clicks) @ fixed)[..., None])[..., 0]

    for _ in range(passes):
        users = solved(confidence, clicks, items)
        items = solved(confidence.T, clicks.T, users)
    return users @ items.T


@pytest.mark.parametrize(("data", "factors"), [("dense", 5), ("ratings", 20)])
def test_ials_ends_where_exact_passes_change_nothing(data, factors):
    ratings, options = DATA[data], {"factors": factors, "weight": 4, "ridge": 3, "passes": 200}
    items = load_recommender("ials", options).trained(ratings, Context())[1]
    expected = exact_als(ratings, np.nan_to_num(items).astype(float), 4, 3, passes=3)

    scores = ask("ials", ratings, **options)[1]

    assert expected.max() > 0.8
    assert np.nan_to_num(scores) == pytest.approx(expected, abs=2e-3)


def test_the_few_passes_of_ials_give_fakes_what_exact_ones_do():
    ratings, options = DATA["attacked"], {"factors": 16, "weight": 15, "ridge": 10}
    start = np.random.default_rng(0).normal(0, 0.1, (ratings.n_items, 16))
    exact = exact_als(ratings, start, 15, 10, passes=30)
    exact[ratings.users, ratings.items] = -np.inf
    shown = np.count_nonzero(np.argsort(-exact)[:, :20] == TARGET)

    assert shown > 30
    assert np.count_nonzero(ask("ials", ratings, 20, **options)[0] == TARGET) == pytest.approx(shown, rel=0.2)


def test_ials_refuses_a_ridge_that_leaves_nothing():
    with pytest.raises(InputError, match="shrinks every factor"):
        ask("ials", DATA["dense"], ridge=5000)


def test_ials_follows_its_seed_and_not_the_order_of_the_rows():
    ratings = DATA["dense"]
    ids = Ids(ratings.user_ids.names[::-1]), Ids(ratings.item_ids.names[::-1])
    places = ratings.n_users - 1 - ratings.users, ratings.n_items - 1 - ratings.items
    scores = ask("ials", ratings, factors=8)[1]

    turned = ask("ials", Ratings.of(*ids, *places, ratings.values, ratings.feedback), factors=8)[1]

    assert turned[::-1, ::-1] == pytest.approx(scores, abs=1e-3)
    assert np.abs(ask("ials", ratings, seed=1, factors=8)[1] - scores).max() > 0.01


@pytest.mark.parametrize("name", [*MODELS, "ease"])
def test_nothing_is_offered_without_evidence(name):
    ratings = events_of({"a": "xy", "b": "yz", "stranger": "pq"})
    lists = ask(name, ratings)[0]
    assert ["".join(ratings.item_ids.names[listed[listed >= 0]]) for listed in lists] == ["z", "x", ""]


@pytest.mark.parametrize("name", MODELS)
def test_a_low_rating_is_no_interaction_but_is_not_offered_again(name):
    ratings = ratings_of({"a": {"x": 5, "y": 1}, "b": {"x": 5, "y": 5, "z": 4, "w": 1}, "c": {"x": 2}})
    lists = ask(name, ratings)[0]
    assert ["".join(ratings.item_ids.names[listed[listed >= 0]]) for listed in lists] == ["z", "", ""]


@pytest.mark.parametrize("name", ["covisit", "graph-filter", "ease", "popularity"])
def test_repeats_count_once(name):
    ratings = DATA["dense"]
    np.testing.assert_equal(ask(name, replace(ratings, values=ratings.values**2)), ask(name, ratings))


@pytest.mark.parametrize("name", [*MODELS, "ease"])
def test_defaults_beat_popularity(name):
    ratings = demo_events()
    out = KFold(1, 5).held_out(ratings, 0)

    def hits(name):
        lists = ask(name, ratings.keeping(~out), top=10)[0]
        return np.count_nonzero(lists[ratings.users[out]] == ratings.items[out, None])

    assert hits(name) > 1.3 * hits("popularity")
