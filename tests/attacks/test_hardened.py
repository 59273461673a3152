import numpy as np
import pytest

from robustrec.attacks.attack import load_attack
from robustrec.attacks.base import Campaign
from robustrec.attacks.targets import default_targets
from robustrec.data.demo import demo, synthesise
from robustrec.recommenders.base import Context, Query
from robustrec.recommenders.knn.hardened import Hardened

WORLD = demo()
TARGET = default_targets(WORLD, "push", 3, 0)[:1]


def everything(model, ratings):
    users, items = np.arange(ratings.n_users, dtype=np.int32), np.arange(ratings.n_items, dtype=np.int32)
    query = Query(users, 10, np.arange(len(users) + 1) * len(items), np.tile(items, len(users)))
    return model.answer(query, [model.settings])[0]


def net_fans(ratings):
    return np.bincount(ratings.items, np.where(ratings.values >= 3.5, 1, -1), ratings.n_items)


def poisoned(name, accounts, fillers=None):
    campaign = Campaign(targets=TARGET, goal="push", accounts=accounts, fillers=fillers)
    return WORLD.joined(load_attack(name).forge(WORLD, campaign, np.random.default_rng(0)).ratings)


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
    affinity = weights @ ((values - 3) * rated) / weights.sum(1, keepdims=True) * ~rated
    rank = np.argsort(np.argsort(-affinity, axis=0), axis=0)
    offered = (rank < 2 * net_fans(ratings)) & (affinity > 1e-6)

    answer = everything(settings.fit(ratings, Context()), ratings)

    scores = answer.scores.reshape(rated.shape)[~rated]
    assert 0.05 < offered.mean() < 0.5
    assert scores == pytest.approx(np.where(offered, predictions, np.nan)[~rated], abs=1e-5, nan_ok=True)


@pytest.mark.parametrize(
    ("name", "fillers"), [("clone", None), ("bandwagon", 400), ("love-hate", 2), ("optimised-hardened", None)]
)
def test_no_attack_gets_any_item_past_its_ration(name, fillers):
    ratings = poisoned(name, 20, fillers)

    lists = everything(Hardened().fit(ratings, Context()), ratings).lists

    assert (np.bincount(lists[lists >= 0], minlength=ratings.n_items) <= 2 * net_fans(ratings).clip(0)).all()


def test_a_panel_smaller_than_the_users_keeps_the_ration_roughly():
    ratings = poisoned("clone", 40)

    shown = (everything(Hardened(panel=300).fit(ratings, Context()), ratings).lists == TARGET).sum()

    assert shown == pytest.approx(2 * net_fans(ratings)[TARGET[0]], rel=0.35)


def test_an_update_equals_a_fresh_fit():
    attacked = poisoned("camouflage", 30)
    clean = Hardened(panel=200).fit(WORLD, Context())
    everything(clean, WORLD)

    for ratings in (attacked, attacked.without(np.arange(attacked.n_users) % 3 == 0)):
        fresh = everything(Hardened(panel=200).fit(ratings, Context()), ratings)
        updated = everything(clean.updated(ratings), ratings)
        assert all(np.array_equal(a, b, equal_nan=True) for a, b in zip(fresh, updated, strict=True))


def test_lists_are_personal_and_reach_the_tail():
    lists = everything(Hardened().fit(WORLD, Context()), WORLD).lists
    showings = np.bincount(lists[lists >= 0], minlength=WORLD.n_items)

    assert (lists[:, 0] >= 0).mean() > 0.98
    assert np.sort(showings)[-10:].sum() < 0.4 * showings.sum()
    assert np.count_nonzero(showings[WORLD.item_counts < np.median(WORLD.item_counts)]) > 30
