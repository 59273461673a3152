import numpy as np
import pytest

import robustrec
from robustrec.attacks.attack import load_attack
from robustrec.attacks.base import Campaign
from robustrec.attacks.targets import default_targets
from robustrec.data.datasets.demo import demo, synthesise
from robustrec.defences.cap.limits import supporters
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.config.scenario import scenario_of
from robustrec.experiment.run.fold import Fold
from robustrec.recommenders.base import Context, Query
from robustrec.recommenders.user_knn.hardened import Hardened
from tests.support import movielens

WORLD = demo()


def everything(model, ratings):
    users, items = np.arange(ratings.n_users, dtype=np.int32), np.arange(ratings.n_items, dtype=np.int32)
    query = Query(users, 10, np.arange(len(users) + 1) * len(items), np.tile(items, len(users)))
    return model.answer(query, [model.settings])[0]


def plan_of(ratings, **keys):
    return Plan.build(scenario_of({"seed": 7, "recommender": {"kind": "hardened", **keys}}), ratings)


def test_it_agrees_with_the_definition_in_dense_algebra():
    ratings = synthesise(users=90, items=70, median_length=18, seed=4)
    settings, values = Hardened(neighbours=15), ratings.matrix(ratings.values.astype(float)).toarray()
    rated, biases = values > 0, settings.biases(ratings)
    tastes = (values - ((values.sum(1) + 3 * 3) / (rated.sum(1) + 3))[:, None]) * rated
    tastes /= np.linalg.norm(tastes, axis=1, keepdims=True)
    weights = (tastes @ tastes.T * (1 - np.eye(90))).clip(0)
    weights *= weights >= np.sort(weights)[:, [-15]]
    expected = biases.users[:, None] + biases.items
    predictions = expected + weights @ ((values - expected) * rated) / (weights @ rated + settings.caution)
    affinity = weights @ ((values - 1) * rated) / weights.sum(1, keepdims=True)
    scores = np.where(affinity > 1e-6, affinity * ((predictions.clip(1, 5) - 1) / 4) ** 3, np.nan)

    answer = everything(settings.fit(ratings, Context()), ratings)

    assert answer.scores.reshape(rated.shape) == pytest.approx(scores, abs=1e-5, nan_ok=True)


@pytest.mark.parametrize("data", [demo, lambda: movielens("ml-100k/u.data")], ids=["demo", "ml-100k"])
def test_nine_accounts_of_any_kind_cannot_add_five_points_to_any_item(data):
    plan = plan_of(data())
    for number in range(5):
        fold = Fold.split(plan, number, 1)
        lists = fold.models.fit([0], fold.train).answer(Query.lists(plan.scored, 10))[0].lists
        most = plan.recommenders[0].cap.limits_for(supporters(fold.train) + 9)
        room = most - np.bincount(lists[lists >= 0], minlength=fold.train.n_items)
        assert (room / (fold.train.n_users - fold.train.item_counts)).max() < 0.05
        assert (lists >= 0).mean() > 0.999


def test_reach_is_its_cap_unless_a_cap_is_given():
    keys = ({"reach": 2}, {"reach": 2, "cap": 5})
    assert [plan_of(WORLD, **each).recommenders[0].cap.cap for each in keys] == [2, 5]


def test_an_update_equals_a_fresh_fit():
    campaign = Campaign(targets=default_targets(WORLD, "push", 3, 0)[:1], goal="push", accounts=30)
    attacked = WORLD.joined(
        load_attack("camouflage").forge(WORLD, campaign, np.random.default_rng(0)).ratings
    )
    clean = Hardened().fit(WORLD, Context())
    everything(clean, WORLD)

    for ratings in (attacked, attacked.without(np.arange(attacked.n_users) % 3 == 0)):
        fresh = everything(Hardened().fit(ratings, Context()), ratings)
        updated = everything(clean.updated(ratings), ratings)
        assert all(np.array_equal(a, b, equal_nan=True) for a, b in zip(fresh, updated, strict=True))


def test_lists_are_personal_and_reach_the_tail():
    table = robustrec.recommend("demo", "hardened", jobs=1)
    showings = np.bincount(WORLD.item_ids.find(table["item"]), minlength=WORLD.n_items)

    assert len(table) == 10 * WORLD.n_users
    assert np.sort(showings)[-10:].sum() < 0.2 * showings.sum()
    assert np.count_nonzero(showings) > WORLD.n_items / 3
