"""The comparison of defences, and the one that is recommended."""

from fractions import Fraction
from itertools import count, product
from math import floor

import pytest

from robustrec.reporting.assessment.figures import Defence
from robustrec.reporting.assessment.recommendation import recommended
from robustrec.reporting.assessment.verdicts import Assessment
from robustrec.reporting.document import Table
from robustrec.reporting.reports.run import describe
from robustrec.reporting.sections.defences import SUPPORTERS, proven_price
from robustrec.results.schema import Cap
from tests.reporting.runs import edited, page_one, stopped
from tests.reporting.searches import GUARD, with_search, with_twins

BARE, CAPPED = "weighted", "weighted+cap"
# The detector stops no push, and the cap stops all.
PUSHES = {(BARE, None, "push"): 1, (BARE, GUARD, "push"): 1}


def compared(prices=PUSHES, **cap):
    """With the search as the only attack."""
    results = edited(edited(stopped(), None, attack="segment"), None, "worst", attack="segment")
    return with_search(with_twins(results, **cap), prices)


def choice(results):
    view = Assessment(results)
    return recommended(view, view.by_urgency[0]).defence


def tables(results):
    return [block for block in describe(results).front if isinstance(block, Table)]


def test_the_proven_price_is_the_first_count_at_which_the_limit_allows_a_tenth_of_users():
    for cap, allowance, users in product(("1", "1.1", "2.5", "30"), (0, 3), (30, 360, 943, 6_040, 10**5)):
        limits = (allowance + floor(Fraction(cap) * (SUPPORTERS + fakes)) for fakes in count())
        fewest = next(fakes for fakes, limit in enumerate(limits) if 10 * limit >= users)
        assert proven_price(Cap(stage="clean", cap=float(cap), allowance=allowance), users) == fewest


def test_four_defences_share_a_row_and_each_has_its_price_proof_and_cost():
    results = edited(compared(), {"value": 0.2}, metric="list-recall@10", recommender=BARE)
    results = edited(results, {"value": 0.3}, metric="list-recall@10", recommender=CAPPED)
    results = edited(results, {"value": 0.18}, metric="list-recall@10", recommender=CAPPED, detector=GUARD)
    verdicts, defences = tables(results)
    assert [[cell.text for cell in row] for row in verdicts.rows] == [
        ["weighted", "Vulnerable from 1", "Vulnerable from 1", "Held up to 50", "Held up to 50"],
        ["plain", *["Held up to 50"] * 4],
    ]
    assert [(row[0].text, row[1].text, row[3].text, row[4].note) for row in defences.rows] == [
        ("Undefended", "at most 1", "no bound", ""),
        ("Sanitised by FlagsHaters", "at most 1", "no bound", "no change"),
        ("Exposure cap", "none found", "at least 92", "50% higher"),
        ("Cap and FlagsHaters", "none found", "at least 92", "10% lower"),
    ]
    assert "at most 5 supporters" in defences.note


@pytest.mark.parametrize("chosen", [False, True])
def test_the_cap_comes_with_the_line_that_turns_it_on(chosen):
    results = compared(cap=2, chosen=chosen)
    assert choice(results) == Defence(capped=True)
    assert "cap = 2 in a scenario, or robustrec protect DATA --lists FILE --cap 2" in page_one(results)
    assert ("Pin that number" in page_one(results)) == chosen
    assert "--cap 1 --allowance 9 --top 10 --scale=1:5 --out" in page_one(compared(allowance=9))


def test_a_nuke_that_the_cap_makes_cheaper_stands_beside_the_recommendation():
    def advice(bare):
        results = compared(PUSHES | {(CAPPED, None, "nuke"): 4, (BARE, None, "nuke"): bare})
        return next(line for line in page_one(results).splitlines() if "Turn on the exposure cap" in line)

    assert "it took 4 accounts, and without the cap 50 were needed" in advice(50)
    assert "without the cap no nuke succeeded" in advice(100)
    assert "cheaper" not in advice(4)
    elsewhere = compared(PUSHES | {("plain+cap", None, "nuke"): 10})
    assert "the cap makes a nuke cheaper for plain." in page_one(elsewhere)


def test_the_detector_is_added_only_where_it_helps_on_top_of_the_cap():
    assert choice(compared(PUSHES | {(CAPPED, None, "nuke"): 4})) == Defence(capped=True, detector=GUARD)
    through = compared(PUSHES | {(CAPPED, None, "nuke"): 4, (CAPPED, GUARD, "nuke"): 4})
    assert choice(through) == Defence(capped=True)
    assert "on top of the cap: it stopped none of the 3 attacks" in page_one(through)


def test_the_detector_comes_with_the_action_that_was_tested():
    quarantined = edited(stopped(), {"settings": {"action": "quarantine"}}, "parts", name=GUARD)
    command = "robustrec detect DATA --detector tests.experiment.stand_ins:FlagsHaters"
    assert f"remove the accounts that this flags: {command}. It stopped 2 of the 2" in page_one(stopped())
    assert f"{command} --action quarantine." in page_one(quarantined)


def test_a_detector_that_stops_only_the_larger_attacks_is_not_to_be_relied_on():
    results = edited(
        with_search(stopped(), PUSHES), {"sanitised": {GUARD: 0}}, "worst", goal="push", accounts=50
    )
    assert "It stopped 3 of the 6 attacks" in page_one(results)
    assert "did little to the price" in page_one(results)
    assert "did little to the price" not in page_one(stopped())


def test_a_cap_that_costs_too_much_or_helps_the_attacker_is_not_recommended():
    costly = edited(compared(), {"value": 0.1}, metric="list-recall@10", recommender=CAPPED)
    reasons = {
        "no cap was affordable": compared(affordable=False),
        "it lowers list-recall by 50%": edited(
            costly, {"value": 0.2}, metric="list-recall@10", recommender=BARE
        ),
        "it did not raise": compared({(BARE, None, "push"): 10, (CAPPED, None, "push"): 4}),
    }
    for reason, results in reasons.items():
        assert not choice(results).capped
        assert f"not recommended for “weighted” at cap = 1: {reason}" in page_one(results)


def test_short_lists_are_told_with_the_cap_that_fills_them():
    assert "It leaves 31 lists short; cap = 2.5 fills them." in page_one(
        compared(short_lists=31, filling_cap=2.5)
    )


def test_a_capped_recommender_without_a_twin_is_not_called_undefended():
    results = edited(compared(), {"uncapped": None}, "caps", recommender=CAPPED)
    (row,) = (row for row in tables(results)[0].rows if row[0].text == CAPPED)
    assert [cell.text or cell.note for cell in row[1:]] == ["not run"] * 2 + ["Held up to 50"] * 2


@pytest.mark.parametrize(
    ("recall", "own_recall", "advised"), [(0.3, 0.4, True), (0.19, 0.4, False), (0.002, 0.001, False)]
)
def test_only_a_recommender_with_useful_lists_is_advised(recall, own_recall, advised):
    results = edited(compared(), {"value": recall}, metric="list-recall@10", recommender="plain")
    results = edited(results, {"value": own_recall}, metric="list-recall@10", recommender=BARE)
    assert ("Weigh a change to “plain”" in page_one(results)) == advised


def test_a_recommender_that_is_as_cheap_to_nuke_is_not_advised():
    results = edited(compared(PUSHES | {("plain", None, "nuke"): 1}), {"value": 0.3}, metric="list-recall@10")
    assert "Weigh a change" not in page_one(results)


def test_a_recommender_that_is_cheaper_to_bend_behind_the_detector_is_not_advised():
    turned = compared({(BARE, None, "push"): 1, ("plain", None, "push"): 10, ("plain", GUARD, "push"): 10})
    assert "Weigh a change" not in page_one(edited(turned, {"value": 0.4}, metric="list-recall@10"))


def test_advice_to_change_names_the_size_that_was_searched_and_not_that_of_a_listed_attack():
    results = edited(with_search(with_twins(stopped()), PUSHES), {"value": 0.3}, metric="list-recall@10")
    results = edited(results, {"accounts": 999, "value": 0.0}, attack="segment")
    results = edited(results, {"value": 1.0}, metric="users-served")
    results = edited(results, {"accounts": 999, "attacked": 0.0, "clean": 0.0}, "worst", attack="segment")

    assert "no attack with up to 50 accounts made it vulnerable" in page_one(results)
