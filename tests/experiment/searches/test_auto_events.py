"""The search for the worst attack on events: what it finds, what it may see, and that its winners replay."""

from functools import cache

import numpy as np
import pytest

import robustrec
from robustrec.core.errors import InputError
from robustrec.data.datasets.demo_events import demo_events
from robustrec.detectors.base import Findings
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.config.scenario import scenario_of
from robustrec.experiment.searches.auto.task import most_search_fits
from robustrec.experiment.searches.sizes import size_at_mark
from robustrec.recommenders.base import Recommender
from robustrec.recommenders.linear.covisit import Covisit
from robustrec.recommenders.scoring import BlockScores, ScoringModel
from tests.reporting.runs import run, value_of

SHOP = demo_events()
OBSCURE = SHOP.item_ids.names[np.argsort(SHOP.item_counts, kind="stable")[100:107]].tolist()
FITS = []


class Watched(Covisit):
    def fit(self, ratings, context):
        FITS.append(ratings)
        return super().fit(ratings, context)


class NextItem(Recommender):
    """Offers what has most often come right after the user's last item."""

    def fit(self, ratings, context):
        events, follows = ratings.events, np.zeros((ratings.n_items, ratings.n_items), np.float32)
        goes_on = np.diff(events.users) == 0
        np.add.at(follows, (events.items[:-1][goes_on], events.items[1:][goes_on]), 1)
        last = np.zeros(ratings.n_users, int)
        last[events.users] = events.items
        return ScoringModel(lambda users: BlockScores(follows[last[users]]), ratings, context)


def profiles_in(ratings):
    return [
        frozenset(ratings.item_ids.names[ratings.items[ratings.by_user.row(u)]])
        for u in range(ratings.n_users)
    ]


class FlagsLongFakes:
    """Catches every fake that has more than two items, where nothing is held out."""

    def scan(self, ratings, rng):
        genuine = set(profiles_in(SHOP))
        flagged = np.array([len(each) > 2 and each not in genuine for each in profiles_in(ratings)])
        return Findings(flagged.astype(float), flagged)


def searching(recommender="covisit", **keys):
    attack = {"kind": "auto", "size": 16} | keys.pop("attack", {})
    return {"seed": 3, "trials": 1, "top": 10, "attack": attack, "recommender": {"kind": recommender}} | keys


def search(recommender="covisit", **keys):
    results = run(searching(recommender, **keys), "demo-events")
    assert not results.failures
    return results


def stated(results, **where):
    (found,) = (w for w in results.winners if w.size and all(getattr(w, k) == v for k, v in where.items()))
    return found


@cache
def searched():
    return search(attack={"goal": ["push", "nuke"]})


@pytest.mark.parametrize(("goal", "kinds"), [("push", ["co-visitation", "bandwagon"]), ("nuke", ["rivals"])])
def test_it_does_more_harm_than_the_listed_attacks_on_its_target(goal, kinds):
    winner, sign = stated(searched(), goal=goal), 1 if goal == "push" else -1

    listed = search(attack={"kind": kinds, "goal": goal, "targets": [winner.item]}).worst

    assert sign * (winner.exposure - winner.clean) > 0.2
    assert all(sign * winner.exposure > sign * each.attacked for each in listed)


def test_it_says_that_nukes_are_indirect():
    assert any("every nuke is indirect" in note for note in searched().notes)


def test_every_winner_is_an_entry_that_gives_the_same_figure():
    for winner in searched().winners:
        (again,) = search(attack=winner.keys).worst

        assert (again.clean, again.attacked) == pytest.approx((winner.clean, winner.exposure))


def test_targets_are_attacked_together_and_judged_by_their_mean(tmp_path):
    attack = {"size": 30, "targets": OBSCURE, "together": True, "max_length": 12}
    results = run(searching("graph-filter", attack=attack), "demo-events", out=tmp_path)
    winner = stated(results)

    again = robustrec.scenario(tmp_path / winner.file, jobs=1)
    fakes = robustrec.attack(
        "demo-events",
        "auto",
        model="graph-filter",
        size=30,
        target=OBSCURE,
        options={"together": True, "max_length": 12},
    )

    assert winner.keys["targets"] == OBSCURE and winner.exposure > winner.clean + 0.02
    for each in (results, again):
        assert value_of(each, metric="exposure@10", stage="attacked") == pytest.approx(
            winner.exposure, abs=1e-3
        )
    taken = fakes.ratings[fakes.ratings["user"].isin(fakes.labels.query("fake == 1")["user"])].groupby(
        "user"
    )["item"]
    assert all(set(OBSCURE) <= set(items) and len(set(items)) <= 12 for _, items in taken)
    with pytest.raises(InputError, match="only named targets together"):
        search(attack={"together": True})


def test_it_finds_a_disguise_that_the_detector_lets_through():
    results = search("graph-filter", split="none", detector={"kind": FlagsLongFakes})

    winner = stated(results, stage="sanitised")

    assert stated(results, stage="attacked").exposure > winner.exposure
    assert winner.keys["fillers"] == 1 and winner.exposure - winner.clean > 0.1


def test_it_stays_within_the_cap():
    results = search(recommender="covisit", try_cap=1, attack={"targets": OBSCURE[:1]})

    capped = {"recommender": "covisit+cap"}
    bound = value_of(results, metric="exposure-bound@10", stage="attacked", **capped)

    assert 0.8 * bound <= stated(results, **capped).exposure <= bound + 1e-9


def test_it_finds_that_a_users_recommender_goes_by_the_order():
    winner = stated(search(NextItem, attack={"targets": OBSCURE[:1]}))

    assert winner.keys["kind"] == "sequence" and winner.exposure > 0.1


def test_it_repeats_the_target_only_for_a_model_that_counts_repeats():
    assert stated(search("ials", attack={"targets": OBSCURE[:1], "effort": 8})).keys["repeats"] > 5
    assert "repeats" not in stated(searched(), goal="push").keys


def test_it_keeps_to_its_stated_fits_and_never_sees_held_out_events():
    keys = searching(Watched, attack={"effort": 10})
    plan = Plan.build(scenario_of(keys), SHOP)
    FITS.clear()

    results = run(keys, "demo-events")

    train = plan.first_training_ratings()
    assert not results.failures and len(FITS) <= plan.stage_count + 3 + most_search_fits(plan)
    assert all(each.user_counts[: SHOP.n_users].sum() <= len(train) for each in FITS)
    assert stated(results).keys["surrogate"]["kind"] == "covisit"


def test_a_slow_recommender_gets_fewer_fits_unless_effort_is_stated():
    def fits(model, **attack):
        return most_search_fits(Plan.build(scenario_of(searching(model, attack=attack)), SHOP))

    assert fits("bpr") < fits("bpr", effort=50) == fits("ials")


@pytest.mark.parametrize(("power", "price"), [(0.5, 96), (1, 700), (2, 51), (0.3, 2_000)])
def test_a_price_is_narrowed_in_a_few_steps(power, price):
    short, fewest, steps = 50, 2_236, 0

    while size := size_at_mark(short, fewest, ((short / price) ** power, (fewest / price) ** power), 0.2):
        short, fewest, steps = (short, size, steps + 1) if size >= price else (size, fewest, steps + 1)

    assert price <= fewest <= 1.21 * price and steps <= 3
