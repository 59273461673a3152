from math import sqrt
from statistics import mean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robustrec.attacks.attack import load_attack
from robustrec.attacks.base import Campaign
from robustrec.data.datasets.demo import demo, synthesise
from robustrec.data.feedback import Explicit
from robustrec.data.scale import Scale
from robustrec.recommenders.base import Context, Query
from robustrec.recommenders.user_knn import model as knn
from robustrec.recommenders.user_knn.hardened import Hardened
from robustrec.recommenders.user_knn.rankers import ConfStrict, Plain, Pruned, Weighted
from tests.support import ratings_of

SIMILARITIES = ["pearson", "cosine", "pearson-classic", "centred-cosine"]
EXAMPLE = {
    "a": {"x": 5, "y": 3, "z": 4},
    "b": {"x": 4, "y": 2, "z": 4, "t": 5},
    "c": {"x": 5, "y": 1, "t": 4},
    "d": {"x": 1, "y": 5, "t": 1},
}


def every_pair(ratings, top=0):
    users, items = np.arange(ratings.n_users, dtype=np.int32), np.arange(ratings.n_items, dtype=np.int32)
    return Query(
        users, top, np.arange(ratings.n_users + 1) * ratings.n_items, np.tile(items, ratings.n_users)
    )


def table(ranker, ratings, part="predictions", **context):
    answer = ranker.fit(ratings, Context(**context)).answer(every_pair(ratings), [ranker])[0]
    return getattr(answer, part).reshape(ratings.n_users, ratings.n_items)


def at(ratings, user, item):
    return ratings.user_ids.find([user])[0], ratings.item_ids.find([item])[0]


def textbook_similarity(name, mine, theirs):
    shared = [item for item in mine if item in theirs]
    vectors = []
    for profile in (mine, theirs):
        over = [profile[item] for item in shared] if name == "pearson-classic" else profile.values()
        centre = 0 if name == "cosine" or not shared else mean(over)
        vector = [profile[item] - centre for item in shared]
        whole = [value - centre for value in profile.values()] if name == "centred-cosine" else vector
        vectors.append((vector, sqrt(sum(x * x for x in whole))))
    (x, x_norm), (y, y_norm) = vectors
    return np.dot(x, y) / (x_norm * y_norm) if x_norm and y_norm else 0


def textbook_prediction(profiles, user, item, weights, scale):
    voters = {other: weight for other, weight in weights.items() if item in profiles[other]}
    if not voters:
        return np.nan
    votes = sum(w * (profiles[other][item] - mean(profiles[other].values())) for other, w in voters.items())
    return np.clip(mean(profiles[user].values()) + votes / sum(voters.values()), scale.low, scale.high)


def test_worked_example():
    ratings = ratings_of(EXAMPLE)
    pair = at(ratings, "a", "t")
    assert table(Plain(threshold=0), ratings)[pair] == pytest.approx(4.9265, abs=1e-4)
    assert table(Plain(threshold=0, similarity="cosine"), ratings)[pair] == pytest.approx(4.3718, abs=1e-4)
    assert table(Weighted(threshold=0), ratings, "scores")[pair] == pytest.approx(0.5926, abs=1e-4)
    # Two voters are all of the neighbours, but fewer than the four that sparse data asks for.
    assert table(Weighted(threshold=0), ratings, "scores", dense=False)[pair] == pytest.approx(
        0.3926, abs=1e-4
    )
    assert table(Weighted(threshold=0, prediction="stars"), ratings, "scores")[pair] == pytest.approx(
        2.1706, abs=1e-4
    )
    assert table(ConfStrict(threshold=0), ratings, "scores")[pair] == pytest.approx(210.9816, abs=1e-4)
    assert np.isnan(table(Pruned(threshold=0, factors=2), ratings, "scores")[pair])
    assert np.isnan(table(Pruned(threshold=0, factors=2), ratings)[pair])
    # With one neighbour, c is the nearer: 4 + (4 - 10/3).
    assert table(Plain(neighbours=1), ratings)[pair] == pytest.approx(14 / 3)


@pytest.mark.parametrize("similarity", SIMILARITIES)
@given(
    profiles=st.dictionaries(
        st.sampled_from("abcdefgh"),
        st.dictionaries(st.sampled_from("stuvwxyz"), st.integers(-4, 4).map(lambda n: n / 2), min_size=1),
        min_size=2,
    ),
    threshold=st.sampled_from([0, 0.5]),
)
def test_predictions_match_the_textbook_formula(similarity, profiles, threshold):
    scale = Scale(-2, 2, 0.5)
    ratings = ratings_of(profiles, scale)
    predictions = table(Plain(similarity=similarity, threshold=threshold), ratings)
    for user, mine in profiles.items():
        weights = {
            other: textbook_similarity(similarity, mine, profiles[other])
            for other in profiles.keys() - {user}
        }
        weights = {other: weight for other, weight in weights.items() if weight > threshold + 1e-9}
        for item in ratings.item_ids.names:
            expected = textbook_prediction(profiles, user, item, weights, scale)
            assert predictions[at(ratings, user, item)] == pytest.approx(expected, abs=1e-5, nan_ok=True)


@pytest.mark.parametrize("threads", [1, 2])
def test_the_k_most_similar_vote(threads):
    rng = np.random.default_rng(0)
    profiles = {
        user: dict(enumerate(rng.uniform(1, 5, 12).astype(np.float32).tolist())) for user in range(150)
    }
    ratings = ratings_of(profiles, Scale(1, 5, 0))
    predictions = table(Plain(neighbours=5), ratings, threads=threads)
    for user in (0, 70, 149):
        weights = {
            other: textbook_similarity("pearson", profiles[user], profiles[other]) for other in profiles
        }
        nearest = dict(sorted(weights.items(), key=lambda pair: -pair[1])[1:6])
        expected = [textbook_prediction(profiles, user, item, nearest, ratings.scale) for item in range(12)]
        assert predictions[user] == pytest.approx(expected, abs=1e-5)


def test_ties_between_neighbours_fall_by_chance_and_not_by_position():
    # Everyone agrees on x alone, so all tie at 1.0; each neighbour shows by the one item of their own.
    profiles = {user: {"x": 5, f"own {user:03}": 1 + user % 7 / 2} for user in range(200)}
    ratings = ratings_of(profiles, Scale(1, 5, 0.5))
    chosen = ~np.isnan(table(Plain(neighbours=20), ratings)[:, :200])
    assert (chosen.sum(axis=1) == 20).all()
    assert chosen[:, 150:].mean() == pytest.approx(0.1, abs=0.02)
    assert [chosen[:, kind::7].mean() for kind in range(7)] == pytest.approx([0.1] * 7, abs=0.02)


@pytest.mark.parametrize("similarity", SIMILARITIES)
@pytest.mark.parametrize("choice", [{"neighbours": 30}, {"threshold": 0.3}], ids=str)
@pytest.mark.parametrize("removed_share", [0, 0.03, 0.6])
def test_an_updated_model_equals_a_fresh_fit(similarity, choice, removed_share):
    rng = np.random.default_rng(1)
    clean = synthesise(users=250, items=300, median_length=20, seed=2)
    campaign = Campaign(targets=np.array([5, 9]), goal="push", accounts=25)
    changed = clean.joined(load_attack("average").forge(clean, campaign, rng).ratings)
    changed = changed.without(rng.random(changed.n_users) < removed_share)
    rankers = [kind(similarity=similarity, **choice) for kind in (Plain, ConfStrict, Weighted)]

    model = rankers[0].fit(clean, Context())
    before = model.answer(every_pair(clean, 10), rankers)
    updated = model.updated(changed).answer(every_pair(changed, 10), rankers)

    np.testing.assert_equal(
        updated, rankers[0].fit(changed, Context(threads=2)).answer(every_pair(changed, 10), rankers)
    )
    np.testing.assert_equal(model.answer(every_pair(clean, 10), rankers), before)


@pytest.mark.parametrize("kind", [Weighted, Hardened])
def test_the_order_in_which_stages_are_asked_changes_no_answer(kind):
    clean, ranker = synthesise(users=300, items=300, median_length=25, seed=2), kind(neighbours=30)
    sanitised, query = clean.without(np.arange(300) % 10 == 0), Query.lists(np.arange(300), 10)

    model = ranker.fit(clean, Context())
    answers = [each.answer(query, [ranker]) for each in (model.updated(sanitised), model)]

    fresh = [ranker.fit(each, Context()).answer(query, [ranker]) for each in (sanitised, clean)]
    np.testing.assert_equal(answers, fresh)


@pytest.mark.parametrize("choice", [{"neighbours": 150}, {"threshold": 0}], ids=str)
def test_pooled_votes_equal_votes_counted_one_by_one(choice, monkeypatch):
    ratings = synthesise(users=300, items=200, median_length=25, seed=4)
    rankers = [kind(**choice) for kind in (Plain, ConfStrict, Weighted)]
    singly = rankers[0].fit(ratings, Context()).answer(every_pair(ratings, 10), rankers)

    monkeypatch.setattr(knn, "FEWEST_RATINGS", 0)
    monkeypatch.setattr(knn, "CROWDED", 0)
    pooled = rankers[0].fit(ratings, Context(threads=2)).answer(every_pair(ratings, 10), rankers)

    np.testing.assert_equal(pooled, singly)


@pytest.mark.parametrize("similarity", SIMILARITIES)
def test_finding_everyones_neighbours_at_once_equals_finding_them_user_by_user(similarity):
    # Enough users, and few enough neighbours, that the offers to a user overflow and are shortened.
    ratings = synthesise(users=1500, items=150, median_length=6, seed=5)
    ranker, query = Weighted(similarity=similarity, neighbours=40), Query.lists(np.arange(1500), 10)
    at_once, by_user = (ranker.fit(ratings, Context(threads=n)).answer(query, [ranker]) for n in (1, 2))
    np.testing.assert_equal(at_once, by_user)


def test_a_list_holds_the_best_unrated_items_predicted_as_liked():
    ratings, rankers = demo(), [Plain(), ConfStrict(), Weighted(), Pruned(factors=2)]
    for answer in rankers[0].fit(ratings, Context()).answer(every_pair(ratings, 10), rankers):
        scores = answer.scores.reshape(ratings.n_users, -1).copy()
        assert np.nanmin(answer.predictions[~np.isnan(answer.scores)]) >= 3.5
        scores[ratings.users, ratings.items] = np.nan
        np.testing.assert_equal(answer.list_scores, -np.sort(-scores)[:, :10])
        listed = answer.lists >= 0
        np.testing.assert_equal(
            np.take_along_axis(scores, answer.lists, 1)[listed], answer.list_scores[listed]
        )


def test_another_scale_gives_the_same_lists():
    stars = synthesise(users=100, items=120, median_length=20, seed=3)
    wide = type(stars).of(
        stars.user_ids,
        stars.item_ids,
        stars.users,
        stars.items,
        stars.values * 5 - 15,
        Explicit(Scale(-10, 10, 5)),
    )
    scores = [table(Weighted(), ratings, "scores") for ratings in (stars, wide)]
    np.testing.assert_allclose(*scores, atol=1e-6)
    five, twenty = (table(Weighted(prediction="stars"), ratings, "scores") for ratings in (stars, wide))
    assert np.nanstd(five - twenty) < 1e-6
