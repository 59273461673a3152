"""The rule of the exposure cap, against a plain version of it."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robustrec.data.datasets.demo import synthesise
from robustrec.data.feedback import Explicit
from robustrec.data.ids import Ids
from robustrec.data.ratings import Ratings
from robustrec.defences.cap.allocation import Recipients
from robustrec.defences.cap.choosing import LADDER, choose_caps
from robustrec.defences.cap.limits import ExposureCap
from robustrec.defences.cap.rankings import Rankings
from robustrec.recommenders.base import Context, Query
from robustrec.recommenders.loading import load_recommender
from robustrec.recommenders.scoring import BlockScores, ScoringModel
from tests.support import FIVE_STARS, ratings_of

WORLD = synthesise(users=300, items=260, median_length=20, seed=2)
ANY = load_recommender("bias")


def rankings(model, ratings, top, asked=None, genuine=None, *, ranker=ANY, once=False, seed=0):
    genuine = genuine or ratings.n_users
    query = Query.lists(np.arange(genuine) if asked is None else asked, top)
    return Rankings(model, [ranker], query, Recipients.among(ratings, query.users, genuine, seed), once=once)


def scoring(table, ratings):
    return ScoringModel(lambda users: BlockScores(table[users]), ratings, Context())


def shown(lists, ratings):
    return np.bincount(lists[lists >= 0], minlength=ratings.n_items)


def random_ratings(rng, users, items, prefix="u"):
    rows, columns = np.nonzero(rng.random((users, items)) < rng.uniform(0.05, 0.6))
    ids = Ids.of(f"{prefix}{n}" for n in range(users)), Ids.of(range(items))
    return Ratings.of(*ids, rows, columns, rng.integers(1, 6, len(rows)), Explicit(FIVE_STARS))


def test_a_limit_is_exact_and_only_likes_count():
    profiles = {f"u{n}": {"liked": 5, "hated": 1, "mixed": 4 if n < 10 else 1} for n in range(100)}
    ratings = ratings_of(profiles)
    limits = dict(zip(ratings.item_ids.names, ExposureCap(0.29).limits(ratings), strict=True))
    assert limits == {"liked": 32, "hated": 3, "mixed": 5}


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    kind=st.sampled_from(["hostile", "weighted", "mf", "item-knn", "popularity", "ease"]),
    cap=st.sampled_from(["0.3", "1", "1.7", "4"]),
    allowance=st.integers(0, 3),
    top=st.integers(1, 6),
    fakes=st.integers(1, 15),
)
def test_no_item_is_ever_shown_to_more_users_than_its_bound(seed, kind, cap, allowance, top, fakes):
    rng = np.random.default_rng(seed)
    genuine = random_ratings(rng, rng.integers(10, 60), rng.integers(8, 50))
    target, forged = rng.integers(genuine.n_items), random_ratings(rng, fakes, genuine.n_items, "fake")
    forged = forged.keeping(forged.items != target)
    pushes = np.arange(fakes), np.full(fakes, target), np.full(fakes, 5)
    entries = map(np.concatenate, zip((forged.users, forged.items, forged.values), pushes, strict=True))
    poisoned = genuine.joined(Ratings.of(forged.user_ids, forged.item_ids, *entries, Explicit(FIVE_STARS)))
    if kind == "hostile":  # the attacker has the model wholly in hand
        table = np.tile(rng.random(genuine.n_items), (poisoned.n_users, 1))
        table[:, target] = 2
        ranker, model = ANY, scoring(table, poisoned)
    else:
        ranker = load_recommender(kind)
        model = ranker.fit(poisoned, Context(seed))

    everyone = rankings(model, poisoned, top, np.arange(poisoned.n_users), genuine.n_users, ranker=ranker)
    lists, bare = (everyone.answer(ranker, each).lists for each in (ExposureCap(float(cap), allowance), None))

    clean_likes, likes = (Counter(each.items[each.values >= 4].tolist()) for each in (genuine, poisoned))
    for item, users in enumerate(shown(lists, poisoned)):
        assert users <= allowance + Fraction(cap) * likes[item]
        assert users <= allowance + Fraction(cap) * (clean_likes[item] + fakes)
    rated = set(zip(poisoned.users.tolist(), poisoned.items.tolist(), strict=True))
    for user, listed in enumerate(lists.tolist()):
        items = [item for item in listed if item >= 0]
        assert listed[: len(items)] == items
        assert len(set(items)) == len(items) <= np.sum(bare[user] >= 0)
        assert not any((user, item) in rated for item in items)


@pytest.mark.parametrize("kind", ["bias", "weighted"])
@pytest.mark.parametrize("cap", [0.4, 1, 3])
def test_lists_are_those_of_a_plain_allocation(kind, cap):
    ranker, top, users = load_recommender(kind), 5, np.arange(WORLD.n_users)
    model, recipients = ranker.fit(WORLD, Context()), Recipients.among(WORLD, users, WORLD.n_users, 0)
    whole = model.answer(Query.lists(users, WORLD.n_items), [ranker])[0]
    room, lists = ExposureCap(cap).limits(WORLD), [[] for _ in users]
    wanted = np.minimum((whole.lists >= 0).sum(axis=1), top)

    def give(user, items):
        for item in items:
            if item >= 0 and room[item] and len(lists[user]) < wanted[user] and item not in lists[user]:
                room[item] -= 1
                return lists[user].append(item)
        return None

    for rank in range(WORLD.n_items):
        for user in recipients.order[:: -1 if rank % 2 else 1]:
            give(user, [whole.lists[user, rank]])
    for length in range(top):
        for user in (user for user in recipients.order if len(lists[user]) == length):
            give(user, [item for item in recipients.popular if item not in WORLD.items[WORLD.users == user]])

    answer = rankings(model, WORLD, top, ranker=ranker).answer(ranker, ExposureCap(cap))
    assert [row[row >= 0].tolist() for row in answer.lists] == lists
    for user in users:
        scores = dict(zip(whole.lists[user], whole.list_scores[user], strict=True))
        expected = [scores.get(item, np.nan) for item in lists[user]]
        np.testing.assert_array_equal(answer.list_scores[user, : len(expected)], expected)


def test_the_order_of_the_users_settles_nothing():
    model, users = ANY.fit(WORLD, Context()), np.arange(WORLD.n_users)
    forwards, backwards = (
        rankings(model, WORLD, 5, asked).answer(ANY, ExposureCap(1)).lists for asked in (users, users[::-1])
    )
    assert np.array_equal(forwards, backwards[::-1])


def test_the_filling_cap_is_the_smallest_that_fills_every_list():
    ranked = rankings(ANY.fit(WORLD, Context()), WORLD, 10)
    lists, filling = ranked.shortfall(ANY, ExposureCap(0.2))
    short = {cap: np.sum(ranked.answer(ANY, ExposureCap(cap)).lists[:, -1] < 0) for cap in (0.2, filling)}
    assert short == {0.2: lists, filling: 0}
    assert lists and ranked.short_lists(ANY, ExposureCap(round(filling - 0.1, 1)))


@pytest.mark.parametrize("fakes", [0, 2])
def test_a_sample_gets_its_share_of_a_small_limit_and_a_fake_takes_one_place(fakes):
    # Everyone ranks `wanted` second. Fakes rank it first, and its limit of 4 is 0.4 of a sampled user.
    profiles = {f"u{n:03}": {"seen": 5} for n in range(200)} | {f"z{n}": {"seen": 5} for n in range(fakes)}
    profiles["u199"] = {"other": 1, "wanted": 5}
    ratings = ratings_of(profiles)
    table = np.tile([2.0, 0, 1], (ratings.n_users, 1))
    table[200:, 2] = 3
    model = scoring(table, ratings)
    answers = (rankings(model, ratings, 2, np.arange(20), 200, seed=seed) for seed in range(400))
    estimates = [10 * np.sum(each.answer(ANY, ExposureCap(1)).lists == 2) for each in answers]
    assert np.mean(estimates) == pytest.approx(4 - fakes, abs=0.6)


def test_auto_takes_the_tightest_cap_that_is_affordable():
    # Each user likes one of four items, so an item that all are offered needs over three places a supporter.
    profiles = {f"u{n}": {f"i{n % 4}": 5} | {f"x{k}": 1 for k in range(12)} for n in range(400)}
    ratings, ranker = ratings_of(profiles), load_recommender("popularity")

    def choice(top, allowance):
        query = Query.lists(np.arange(400), top)
        return choose_caps([(ranker, "auto", allowance)], ratings, query, Context(), once=False)[0]

    assert choice(3, 400) == (ExposureCap(LADDER[0], 400), "auto", True)
    assert choice(3, 3).affordable and 3 <= choice(3, 3).cap.cap <= 5
    # Items that nobody likes get no more places from any cap.
    assert choice(16, 3) == (ExposureCap(LADDER[-1]), "auto", False)
