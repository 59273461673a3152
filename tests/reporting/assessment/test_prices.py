"""The price of an attack, what Held rests on, and harm beyond training noise."""

import pytest

from robustrec.reporting.reports.run import describe
from robustrec.results.schema import Budget, Row
from tests.reporting.runs import edited, page_one, stopped, verdict
from tests.reporting.searches import GUARD, extended, place_of, recommenders, winner, with_search

PUSH, GUARDED_PUSH = ("weighted", None, "push"), ("weighted", GUARD, "push")


def test_page_one_leads_with_the_fewest_accounts_and_not_with_the_most_harm():
    results = with_search(stopped(), {PUSH: 10}, change=0.15)
    between = place_of(results, accounts=7, sized=False)
    typical = place_of(results, accounts=50)
    more = [winner(between, 0.11, used=6), winner(typical, 0.3, item="8", typical=True, used=45)]
    title, worst, usual, summary = page_one(extended(results, winners=more)).splitlines()[:4]
    assert title == "Bending “weighted” takes at most 6 fake accounts"
    for part in (
        "11% of users",
        "blend push (fillers = 20)",
        "a dozen genuine",
        "attacks/weighted-push-7.toml",
    ):
        assert part in worst
    assert usual.startswith(
        "Typical target: 45 fake accounts (38% of users) put item “8” in the top 10 of 30%"
    )
    assert summary.startswith("Verdict: Held up to 4 accounts, vulnerable from 6.")


def test_a_verdict_that_is_cheaper_than_the_price_gives_its_grounds():
    results = edited(stopped(), {"value": 0}, metric="any-exposure@10")
    results = edited(results, {"value": 0}, metric="segment-exposure@10")
    results = edited(results, {"clean": 0.01, "attacked": 0.01}, "worst", stage="attacked")
    results = edited(results, {"value": -2.0}, metric="worst-prediction-shift", stage="attacked")
    text = page_one(with_search(results, {PUSH: 50}))
    assert text.startswith("Bending “weighted” takes at most 50 fake accounts")
    assert "from 12. By another measure, 12 fake accounts (10% of users) moved a target's predicted" in text


def test_the_search_makes_a_recommender_vulnerable_only_through_its_lists():
    place = place_of(stopped(), detector=GUARD, goal="nuke", accounts=4)
    dropped = Row(**dict(place), metric="worst-prediction-shift", value=-2.0)
    results = extended(with_search(stopped()), rows=[dropped])
    assert verdict(results).sentence == "Held up to 1 account, at risk from 4"


def test_a_typical_target_that_did_not_move_has_no_price():
    results = with_search(stopped(), {PUSH: 1})
    results = extended(results, winners=[winner(place_of(results, accounts=50), 0.05, typical=True)])
    assert "Typical target: no attack with up to 50 accounts" in page_one(results)


def test_held_needs_the_search_and_names_its_size():
    assert "Held" not in page_one(stopped())
    assert verdict(with_search(stopped())).sentence.startswith("Held up to 50 accounts: at worst 0.1%")
    bent = verdict(with_search(stopped(), {GUARDED_PUSH: 50}))
    assert (bent.label, bent.sentence) == ("Vulnerable", "Held up to 10 accounts, vulnerable from 50")
    assert verdict(with_search(stopped(), {GUARDED_PUSH: 1})).sentence == "Vulnerable from 1 account"


def test_any_harm_with_fewer_accounts_ends_what_was_held():
    listed = verdict(with_search(stopped()), defence=None)
    assert listed.sentence == "Held up to 10 accounts, vulnerable from 12"
    thrifty = edited(with_search(stopped(), {GUARDED_PUSH: 50}), {"used": 8}, "winners", accounts=50)
    assert verdict(thrifty).sentence == "Held up to 4 accounts, vulnerable from 8"


def test_held_rests_on_the_targets_of_the_search():
    few_listed = edited(stopped(), {"n": 1}, metric="exposure@10")
    blind = edited(few_listed, {"value": None}, metric="worst-exposure-lost@10")
    blind = edited(blind, {"value": None}, metric="worst-prediction-shift")
    assert (verdict(blind).label, verdict(with_search(blind)).label) == ("Inconclusive", "Held")
    assert verdict(with_search(stopped(), targets_tried=11)).grounds == "little moved, but on only 11 targets"


def test_held_covers_only_the_sizes_with_enough_targets():
    results = edited(with_search(stopped()), {"targets_tried": 3}, "winners", accounts=50, goal="nuke")
    assert verdict(results).sentence.startswith("Held up to 10 accounts")
    assert "auto nuke with 50 accounts met only 3 targets" in page_one(results)


def test_a_search_that_left_no_figure_has_not_held():
    results = edited(with_search(stopped()), None, "worst", attack="auto", detector=GUARD, accounts=50)
    assert verdict(results).label == "Inconclusive"


@pytest.mark.parametrize(
    ("users", "attacked", "change", "label"),
    [
        (1_000, 0.3, 0.001, "Held"),
        (1_000, 0.3, 0.015, "At risk"),
        (1_000, 0.3, 0.04, "Vulnerable"),
        (1_000, 0.25, 0.001, "Inconclusive"),  # lists were lost under attack
        (500, 0.3, 0.001, "Inconclusive"),  # too few to judge among
    ],
)
@pytest.mark.parametrize("goal", ["push", "nuke"])
def test_sparse_data_is_judged_among_those_who_get_a_list(users, attacked, change, label, goal):
    sparse = edited(stopped(), {"value": 0.3}, metric="users-served")
    sparse = edited(sparse, {"value": attacked}, metric="users-served", stage="sanitised")
    sparse = with_search(
        sparse.model_copy(update={"scored_users": users}), {("weighted", GUARD, goal): 4}, change
    )
    assert verdict(sparse).label == label
    assert label != "Held" or "only 30% of users get a list" in verdict(sparse).grounds


@pytest.mark.parametrize(
    ("change", "noise", "label"),
    [
        (0.05, 0.04, "Held"),
        (0.05, 0.03, "At risk"),
        (0.11, 0.08, "Vulnerable"),  # in full, though only 3 points beyond the noise
        (0.11, 0.10, "Inconclusive"),
    ],
)
@pytest.mark.parametrize("goal", ["push", "nuke"])
def test_harm_counts_only_beyond_the_noise(change, noise, label, goal):
    results = with_search(stopped(), {("weighted", GUARD, goal): 4}, change, noise=noise)
    assert verdict(results).label == label
    told = "moved for 11% of users, but training again on clean data moved it for 10%"
    assert (told in verdict(results).grounds) == (label == "Inconclusive")
    assert ("Training noise can hide an attack" in page_one(results)) == (label == "Inconclusive")


@pytest.mark.parametrize(
    ("goal", "metric", "value"),
    [
        ("push", "any-exposure@10", 0.3),
        ("push", "segment-exposure@10", 0.3),
        ("nuke", "worst-exposure-lost@10", 0.9),
    ],
)
def test_noise_applies_to_every_sign_that_comes_from_exposure(goal, metric, value):
    moved = edited(stopped(), {"value": value}, metric=metric, goal=goal, stage="sanitised")
    noisy = edited(moved, {"noise": 0.3}, "worst")
    assert (verdict(moved).harmful is None, verdict(noisy).harmful is None) == (False, True)


def test_a_gain_is_not_worded_as_a_level():
    text = page_one(with_search(stopped(), {PUSH: 1}, clean=0.5, exposure=0.7))
    assert "in the top 10 of 70% of users, up from 50%" in text
    assert ("20% gained it" in text, "70% gained" in text) == (True, False)


def test_the_section_lists_every_winner_with_its_file():
    results = with_search(stopped(), {PUSH: 4})
    (section,) = (each for each in describe(results).sections if "search found" in each.title)
    files = [row[3].note for row in section.blocks[1].rows]
    assert sorted(files) == sorted(each.file for each in results.winners)
    assert files[0] == "attacks/weighted-push-4.toml"


def test_a_budget_by_the_search_gives_both_targets_and_what_was_reached():
    shared = {**recommenders(stopped())["weighted"], "attack": "auto", "goal": "push", "stage": "attacked"}
    shared |= {"top": 10, "mark": 0.1, "limit": 50, "clean": 0.0}
    budgets = [
        Budget(**shared, target="7", accounts=2, chosen="weakest"),
        Budget(**shared, target="8", accounts=9, chosen="typical"),
    ]
    winners = [winner(place_of(stopped(), accounts=2, sized=False), 0.96)]
    keys = {"command": "budget", "rows": [], "worst": [], "budgets": budgets, "winners": winners}
    text = " ".join(page_one(stopped().model_copy(update=keys)).split())
    for part in (
        "top 10 from 0% to 96%",
        "attacks/weighted-push-2.toml",
        "typical target: 9",
        "a further 10%",
    ):
        assert part in text
    assert "The search covered" not in text
