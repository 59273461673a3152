"""What the detectors find in an event log, and what they leave alone."""

from dataclasses import replace

import numpy as np
import pytest

from robustrec.attacks.attack import load_attack
from robustrec.attacks.base import Campaign
from robustrec.attacks.targets import default_targets
from robustrec.data.dataset import ReadOptions
from robustrec.data.datasets.demo_events import demo_events, synthesise_events
from robustrec.data.loading import load
from robustrec.detectors.detector import load_detector
from tests.detectors.attacked import poisoned, with_accounts, with_events
from tests.support import real_file

SHOP = demo_events()
HITS = np.argsort(-SHOP.item_counts)
(RARE,) = default_targets(SHOP, "push", 1, 0)


def scan(events, name="ensemble", labels=None):
    return load_detector(name).run(events, 0, labels)


@pytest.mark.parametrize("name", ["ensemble", "campaign", "cnn-lstm"])
@pytest.mark.parametrize("kind", ["random", "bandwagon", "segment", "average-over-popular"])
def test_finds_the_accounts_and_their_target(kind, name):
    events, fake, (target,) = poisoned(SHOP, kind, 40)
    found = scan(events, name)
    assert np.sum(found.flagged != fake) <= 1
    assert (found.items[0].item, found.items[0].goal, found.items[0].accounts) == (target, "push", 40)
    assert found.reasons[events.n_users - 1].startswith(f"chose item {events.item_ids.names[target]}, with")
    assert not any("rating" in reason or "rates" in reason for reason in found.reasons.values())


def test_finds_accounts_that_imitate_popularity_and_length():
    events, fake, _ = poisoned(SHOP, "camouflage", 40)
    flagged = scan(events).flagged
    assert flagged[fake].mean() >= 0.9 and flagged[~fake].sum() <= 1


@pytest.mark.parametrize("hits", [3, 29])
def test_finds_identical_accounts_and_names_the_target_before_the_hits(hits):
    found = scan(with_accounts(SHOP, 20, [RARE, *HITS[:hits]]))
    assert np.array_equal(np.flatnonzero(found.flagged), SHOP.n_users + np.arange(20))
    assert found.items[0].item == RARE


def test_names_several_targets_first():
    events, fake, targets = poisoned(SHOP, "bandwagon", 40, targets=4)
    found = scan(events)
    assert np.sum(found.flagged != fake) <= 1 and {each.item for each in found.items[:4]} == set(targets)


@pytest.mark.parametrize("name", ["ensemble", "campaign", "cnn-lstm"])
def test_a_clean_log_raises_no_alarm(name):
    found = scan(SHOP, name)
    assert not found.flagged.any() and not found.items


HONEST = {
    "a gift to any customer": lambda: with_events(SHOP, np.arange(160), RARE),
    "a gift to light customers": lambda: with_events(SHOP, np.argsort(SHOP.user_counts)[:80], RARE),
    "new customers who come for one item": lambda: with_accounts(SHOP, 80, [RARE]),
    "a sign-up screen of hits": lambda: with_accounts(SHOP, 160, HITS[:12]),
}


@pytest.mark.parametrize("event", HONEST)
def test_honest_crowds_are_not_flagged(event):
    assert not scan(HONEST[event]()).flagged.any()


def test_counts_and_times_change_nothing():
    events, fake, _ = poisoned(SHOP, "random", 40)
    bare = replace(events, values=np.ones(len(events), np.float32), times=None, log=None)
    assert np.array_equal(scan(bare).flagged, fake)


def test_labels_reach_accounts_that_the_search_cannot():
    events, fake, _ = poisoned(SHOP, "camouflage", 60, targets=200)
    labels = np.where(np.arange(len(fake)) % 3, fake, -1).astype(np.int8)
    hidden, found = labels < 0, scan(events, labels=labels)
    assert not scan(events).flagged.any()
    assert found.flagged[hidden & fake].mean() >= 0.8 and found.flagged[hidden & ~fake].mean() <= 0.02
    assert all("of its items match" in found.reasons[k] for k in np.flatnonzero(found.flagged & hidden))


def test_labels_can_clear_a_group():
    events, fake, _ = poisoned(SHOP, "random", 40)
    labels = np.full(len(fake), -1, np.int8)
    labels[-5:] = 0
    found = scan(events, labels=labels)
    assert not found.flagged.any() and not found.items


def test_few_real_customers_of_a_well_known_target_are_flagged():
    shop = synthesise_events(3_000, 1_000, 15, seed=3)
    campaign = Campaign(targets=np.argsort(-shop.item_counts)[150:151], goal="push", accounts=120)
    events = shop.joined(load_attack("camouflage").forge(shop, campaign, np.random.default_rng(0)).ratings)
    flagged = scan(events).flagged
    assert flagged[: shop.n_users].mean() <= 0.003 and flagged[shop.n_users :].mean() >= 0.5


def test_an_item_is_named_where_its_accounts_cannot_be_flagged():
    events, fake, (target,) = poisoned(SHOP, "clone", 40)
    found = load_detector("campaign", {"groups": {"events": {"min_errors": 100}}}).run(events, 0)
    assert not found.flagged.any() and [each.item for each in found.items] == [target]
    assert fake[np.argsort(-found.scores)[:40]].mean() >= 0.9 and found.scores.max() < 0.5


def test_real_communities_and_a_gift_pass_where_nearly_all_profiles_have_one_length():
    file = real_file("events/lastfm/user_artists.dat")
    lastfm = load(file, ReadOptions(columns="user=1,item=2,count=3")).ratings
    rare = default_targets(lastfm, "push", 1, 0)
    for events in (lastfm, with_events(lastfm, np.arange(94), rare), with_accounts(lastfm, 94, rare)):
        assert not scan(events).flagged.any()
