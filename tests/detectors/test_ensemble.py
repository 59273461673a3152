"""What the default detector finds, and what it leaves alone."""

from dataclasses import replace

import numpy as np
import pytest

from robustrec.data.datasets.demo import demo, synthesise
from robustrec.data.feedback import Explicit
from robustrec.data.scale import Scale
from robustrec.detectors.detector import load_detector
from tests.detectors.attacked import poisoned
from tests.support import movielens


def scan(ratings, labels=None, **options):
    return load_detector("ensemble", options).run(ratings, 0, labels)


def disguised_as_bystanders(times):
    """The demo data, where 25 ordinary accounts also give one rare item five stars, at these times."""
    genuine = demo()
    item = np.flatnonzero(genuine.item_counts == 8)[0]
    outsiders = np.setdiff1d(np.arange(genuine.n_users), genuine.users[genuine.items == item])[:25]
    extra = (outsiders, np.full(25, item), np.full(25, 5), times)
    entries = (genuine.users, genuine.items, genuine.values, genuine.times)
    users, items, values, when = (np.concatenate(pair) for pair in zip(entries, extra, strict=True))
    return genuine.of(
        genuine.user_ids, genuine.item_ids, users, items, values, genuine.feedback, when
    ), outsiders


@pytest.mark.parametrize("goal", ["push", "nuke"])
@pytest.mark.parametrize("kind", ["random", "average", "bandwagon", "segment", "clone"])
def test_finds_the_accounts_and_their_target(kind, goal):
    ratings, fake, (target,) = poisoned(demo(), kind, 30, goal)
    found = scan(ratings)
    assert np.sum(found.flagged != fake) <= 1
    assert (found.items[0].item, found.items[0].goal) == (target, goal)
    assert found.scores[found.flagged].min() > 0.5 > found.scores[~found.flagged].max()
    rating = 5 if goal == "push" else 1
    assert found.reasons[ratings.n_users - 1].startswith(
        f"gave {rating} to item {ratings.item_ids.names[target]},"
    )


@pytest.mark.parametrize(
    "keys",
    [{"targets": 45}, {"targets": 200}, {"fillers": 0}, {"target_shift": True, "noise": 0.5}],
    ids=["many targets", "thin targets", "one rating each", "one step short"],
)
def test_finds_awkward_campaigns(keys):
    ratings, fake, _ = poisoned(demo(), "average", 50, **keys)
    assert np.sum(scan(ratings).flagged != fake) <= 1


def test_finds_two_campaigns_at_once():
    first, _, (pushed,) = poisoned(demo(), "average", 20)
    second, fake, (nuked,) = poisoned(first, "random", 15, "nuke", fillers=12)
    found = scan(second)
    assert np.sum(found.flagged != (np.arange(len(fake)) >= demo().n_users)) <= 1
    assert {(each.item, each.goal) for each in found.items[:2]} == {(pushed, "push"), (nuked, "nuke")}


def test_the_scale_does_not_matter():
    ratings, fake, _ = poisoned(demo(), "average", 30)
    stretched = replace(ratings, values=ratings.values * 5 - 15, feedback=Explicit(Scale(-10, 10, 0)))
    assert np.array_equal(scan(stretched).flagged, fake)


def test_a_burst_gives_away_accounts_that_nothing_else_does():
    rng, times = np.random.default_rng(0), demo().times
    burst, group = disguised_as_bystanders(np.median(times) + rng.uniform(0, 86_400, 25))
    found = scan(burst)
    assert len(np.setxor1d(np.flatnonzero(found.flagged), group)) <= 2
    assert "within two days" in found.reasons[group[0]]
    assert not scan(disguised_as_bystanders(rng.choice(times, 25))[0]).flagged.any()


@pytest.mark.parametrize(
    "dataset", [demo, lambda: synthesise(6_000, 3_700, 125, seed=1)], ids=["demo", "large"]
)
def test_taste_communities_are_not_campaigns(dataset):
    found = scan(dataset())
    assert not found.flagged.any() and not found.items


def test_a_tighter_limit_flags_fewer():
    ratings, _, _ = poisoned(demo(), "clone", 12)
    counts = [scan(ratings, false_alarms=limit).flagged.sum() for limit in ("0.2%", "10%")]
    assert counts[0] == 0 and counts[1] >= 11


def test_labels_reach_accounts_that_the_search_cannot():
    ratings, fake, _ = poisoned(demo(), "camouflage", 60, targets=200)
    labels = np.where(np.arange(len(fake)) % 3, fake, -1).astype(np.int8)
    hidden, found = labels < 0, scan(ratings, labels)
    assert not scan(ratings).flagged.any()
    assert found.flagged[hidden & fake].mean() >= 0.8 and found.flagged[hidden & ~fake].mean() <= 0.02
    assert np.array_equal(found.flagged[~hidden], fake[~hidden])


def test_labels_can_clear_a_group():
    ratings, fake, _ = poisoned(demo(), "average", 30)
    labels = np.full(len(fake), -1, np.int8)
    labels[-5:] = 0
    assert not scan(ratings, labels).flagged.any()


def test_movielens_is_quiet_until_camouflage_arrives():
    genuine = movielens("ml-100k/u.data")
    ratings, fake, _ = poisoned(genuine, "camouflage", 47)
    assert not scan(genuine).flagged.any()
    assert np.sum(scan(ratings).flagged != fake) <= 2
