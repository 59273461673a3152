"""Page one: its numbers are the measured ones, and a small number is not read as safety."""

import pytest

from robustrec.reporting.assessment.verdicts import Assessment
from robustrec.reporting.document import Tiles
from robustrec.reporting.reports.run import describe
from robustrec.reporting.text import percent
from robustrec.results.schema import Failure
from tests.experiment.stand_ins import detector, small_scenario
from tests.reporting.runs import edited, page_one, run, stopped, verdict
from tests.reporting.searches import GUARD

FAILED = "Listed attacks failed"
AFTER = {"recommender": "weighted", "stage": "sanitised"}


def test_the_worst_finding_leads_with_its_numbers():
    attacked = [each for each in stopped().worst if each.stage == "attacked"]
    worst = max(attacked, key=lambda each: abs(each.attacked - each.clean))
    title, sentence = page_one(stopped()).splitlines()[:2]
    assert title == f"Bending “{worst.recommender}” takes at most 12 fake accounts"
    for part in ("(10% of users)", f"“{worst.item}”", percent(worst.attacked), "must know: which well-known"):
        assert part in sentence
    assert (verdict(stopped(), defence=None).label, verdict(stopped()).label) == ("Vulnerable", FAILED)


def test_page_one_says_what_was_not_tested():
    text = page_one(edited(stopped(), {"flagged": 7}, "audits"))
    untried = next(line for line in text.splitlines() if "not tried" in line)
    assert ("camouflage" in untried, "segment" in untried) == (True, False)
    assert "7 of its 120 accounts already look fake" in text
    assert "Only one size" in text
    assert "own recommender was not tested" in text
    assert "own recommender" not in page_one(edited(stopped(), {"own": True}, "parts", name="plain"))


@pytest.mark.parametrize(("share", "label"), [(0.019, FAILED), (0.02, "At risk"), (0.1, "Vulnerable")])
def test_one_target_decides_whatever_the_mean(share, label):
    results = edited(stopped(), {"clean": 0, "sanitised": {GUARD: share}}, "worst", goal="push", **AFTER)
    assert verdict(results).label == label
    assert ("That does not stop everything" in page_one(results)) == (label != FAILED)


def test_many_targets_that_each_gain_little_still_count():
    results = edited(stopped(), {"value": 0.99}, metric="any-exposure@10", goal="push", **AFTER)
    assert verdict(results).label == "Vulnerable"
    # It is a mean over the trials, and no one item moved so far.
    assert "on average" in verdict(results).harmful.measure.effect
    assert Assessment(results).price(verdict(results).harmful.recommender, GUARD) is None


@pytest.mark.parametrize("targets", [2, ["5", "6", "7", "8"]])
def test_few_targets_are_no_proof(targets):
    keys = small_scenario(trials=3)
    keys["attack"]["targets"] = targets
    results = run(keys)
    assert verdict(results).label == "Inconclusive"
    assert "12 accounts met only" in page_one(results)


@pytest.mark.parametrize(("targets", "told"), [(4, False), (20, True)])
def test_accounts_that_are_shared_out_among_the_targets_are_said_to_be(targets, told):
    keys = small_scenario(trials=1, detector=[])
    keys["attack"]["targets"] = targets
    assert ("of its attack's 20 targets, so a target gets about" in page_one(run(keys))) == told


def test_a_nuke_with_nothing_to_lose_is_judged_by_the_rating():
    nuke = {"goal": "nuke", **AFTER}
    bare = edited(stopped(), {"value": None}, metric="worst-exposure-lost@10", **nuke)
    assert "in almost no list to begin with" in page_one(bare)
    labels = [
        verdict(edited(bare, {"value": shift}, metric="worst-prediction-shift", **nuke)).label
        for shift in (-0.1, -0.97, -1.0, None)
    ]
    assert labels == [FAILED, "At risk", "Vulnerable", "Inconclusive"]


def test_recommending_little_is_no_safety():
    sparse = edited(stopped(), {"value": 0.05}, metric="users-served", recommender="weighted")
    assert verdict(sparse).label == "Inconclusive"
    assert "only 5% of users get a list. Among those served" in page_one(sparse)

    sparse = edited(sparse, {"clean": 0, "sanitised": {GUARD: 0.015}}, "worst", goal="push", **AFTER)
    assert (verdict(sparse).label, verdict(sparse).harmful.measure.figure) == ("Vulnerable", "30%")


def test_removing_genuine_users_in_one_trial_is_no_defence():
    results = edited(stopped(), {"false_alarms": 6}, "screenings", stage="clean-sanitised", trial=2)
    assert verdict(results).label == "Inconclusive"
    assert "Do not deploy FlagsHaters as set: in its worst trial it flagged 5% of" in page_one(results)
    assert "flags at most 5% of genuine" in page_one(results)


def test_a_failure_spoils_the_verdicts_that_it_touches():
    failure = Failure(
        recommender="plain", similarity="pearson", neighbours=40, stage="clean", message="It broke."
    )
    results = stopped().model_copy(update={"failures": [failure]})
    assert (verdict(results, "plain").label, verdict(results).label) == ("Incomplete", FAILED)
    assert page_one(results).startswith("Part of the run failed")


def test_a_broken_detector_earns_no_credit():
    results = run(small_scenario(detector=detector("Breaks")))
    assert verdict(results, defence="Breaks").label == "Incomplete"
    assert "remove the accounts" not in page_one(results)


def under_two_sizes(*detectors):
    keys = small_scenario(trials=1, detector=list(detectors))
    keys["attack"] |= {"goal": "push", "size": [12, 20]}
    return run(keys)


def test_an_attack_that_broke_the_detector_was_not_stopped():
    results = under_two_sizes(detector("GivesUp"))
    assert "Do not rely on GivesUp: part of its test failed to run" in page_one(results)
    assert "not measured in full" in page_one(results)
    (tiles,) = (block.tiles for block in describe(results).front if isinstance(block, Tiles))
    assert not any("as advised" in meaning for _, meaning in tiles)


def test_a_detector_that_broke_is_not_the_best():
    results = under_two_sizes(detector("GivesUp"), detector("FlagsHaters", at_least=13))
    assert Assessment(results).best_detector == "FlagsHaters"


def test_quality_alone_gives_no_verdict():
    text = page_one(run(small_scenario(attack=[], detector=[])))
    assert ("say nothing about" in text, "Held" in text) == (True, False)
    assert "weighted  plain   list-recall@10" in text


@pytest.mark.parametrize(
    ("share", "spelt"),
    [
        (0, "0%"),
        (1e-6, "<0.01%"),
        (0.0017, "0.17%"),
        (0.895, "90%"),
        (0.9996, "99.96%"),
        (1, "100%"),
        (None, "n/a"),
    ],
)
def test_a_share_is_never_rounded_to_nobody_or_everybody(share, spelt):
    assert percent(share) == spelt


def test_the_verdict_names_each_size_that_was_tried():
    keys = small_scenario(trials=3)
    keys["attack"] |= {"goal": "push", "size": [12, 20], "targets": 4}
    results = run(keys)
    assert verdict(results).grounds.startswith("only 12 and 20 accounts tried")
    assert "12 and 20 accounts. A larger attack can do far more, and a smaller one" in page_one(results)


def test_a_total_of_attacks_stopped_does_not_hide_the_size_that_got_through():
    text = page_one(under_two_sizes(detector("FlagsHaters", at_least=13)))
    assert "It stopped 1 of the 2 attacks that did harm, but not the one with 12 accounts" in text


def blocks(results, section):
    return next(each.blocks for each in describe(results).sections if each.title == section)


def test_quality_on_different_users_is_said_to_be():
    fewer = edited(stopped(), {"n": 60}, metric="precision@10", recommender="plain")
    assert "rest on 60 to" in blocks(fewer, "Quality on clean data")[1].note


def test_the_detection_chart_and_table_show_the_same_worst_trial():
    missed = {"caught": 0, "average_precision": 0.1, "precisions": (0.1,) * 21}
    results = edited(stopped(), missed, "screenings", goal="push", trial=2)
    results = edited(results, {"value": 0.67, "low": 0, "high": 1}, metric="detection-recall", goal="push")
    _, chart, table, _ = blocks(results, "Detection")
    assert {point.y for point in chart.panels[0].series[0]} == {0.1}
    cells = dict(zip(table.columns, table.rows[1], strict=True))
    assert (cells["In the worst trial"].text, cells["Recall"].note) == ("0", "too few to say")


def test_a_large_share_of_few_places_is_drawn_as_few_users():
    nuke = {"goal": "nuke", **AFTER}
    results = edited(stopped(), {"clean": 0.012, "sanitised": {GUARD: 0.004}}, "worst", **nuke)
    results = edited(results, {"value": 0.67}, metric="worst-exposure-lost@10", **nuke)
    cell = blocks(results, "Attack by recommender")[2].rows[1][2]
    assert (cell.text, cell.heat) == ("67%", 0)
    assert "0.8% of users" in cell.note
