"""Page one: its numbers are the measured ones, and a small number is not read as safety."""

import pytest

from robustrec.experiment.results import Failure
from robustrec.reporting.document import Tiles
from robustrec.reporting.terminal import as_text
from robustrec.reporting.text import percent
from robustrec.reporting.verdicts import Assessment
from robustrec.reporting.view import describe
from tests.experiment.stand_ins import detector, small_scenario
from tests.reporting.runs import edited, run, stopped

GUARD = "FlagsHaters"
AFTER = {"recommender": "weighted", "stage": "sanitised"}


def verdict(results, recommender="weighted", defence=GUARD):
    view = Assessment(results)
    return view.verdict(next(who for who in view.contenders if who.recommender == recommender), defence)


def page_one(results):
    return as_text(describe(results).front)


def test_the_worst_finding_leads_with_its_numbers():
    attacked = [each for each in stopped().worst if each.stage == "attacked"]
    worst = max(attacked, key=lambda each: abs(each.attacked - each.clean))
    sentence = page_one(stopped()).splitlines()[1]
    for part in (
        worst.recommender,
        "12 fake accounts (10% of users",
        f"“{worst.item}”",
        percent(worst.attacked),
    ):
        assert part in sentence
    assert f"{percent(worst.sanitised[GUARD])} of users were shown it; that removed 0% of genuine" in sentence
    assert (verdict(stopped(), defence=None).label, verdict(stopped()).label) == ("Vulnerable", "Held")


def test_page_one_says_what_was_not_tested():
    text = page_one(edited(stopped(), {"flagged": 7}, "audits"))
    untried = next(line for line in text.splitlines() if "not tried" in line)
    assert ("camouflage" in untried, "segment" in untried) == (True, False)
    assert "7 of its 120 accounts already look fake" in text
    assert "Only one size" in text
    assert "own recommender was not tested" in text
    assert "own recommender" not in page_one(edited(stopped(), {"own": True}, "parts", name="plain"))


@pytest.mark.parametrize(("share", "label"), [(0.019, "Held"), (0.02, "At risk"), (0.1, "Vulnerable")])
def test_one_target_decides_whatever_the_mean(share, label):
    results = edited(stopped(), {"clean": 0, "sanitised": {GUARD: share}}, "worst", goal="push", **AFTER)
    results = edited(results, {"value": share}, metric="worst-served-exposure@10", goal="push", **AFTER)
    assert verdict(results).label == label
    assert ("Sanitising did not stop" in page_one(results)) == (label != "Held")


def test_many_targets_that_each_gain_little_still_count():
    results = edited(stopped(), {"value": 0.99}, metric="any-exposure@10", goal="push", **AFTER)
    assert verdict(results).label == "Vulnerable"


@pytest.mark.parametrize("targets", [2, ["5", "6", "7", "8"]])
def test_few_targets_are_no_proof(targets):
    keys = small_scenario(trials=3)
    keys["attack"]["targets"] = targets
    results = run(keys)
    assert verdict(results).label == "Inconclusive"
    assert "An attack met only" in page_one(results)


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
    assert labels == ["Held", "At risk", "Vulnerable", "Inconclusive"]


def test_recommending_little_is_no_safety():
    sparse = edited(stopped(), {"value": 0.05}, metric="users-served", recommender="weighted")
    assert verdict(sparse).label == "Inconclusive"
    assert "only 5% of users get a list. Among those served" in page_one(sparse)

    sparse = edited(sparse, {"clean": 0, "sanitised": {GUARD: 0.015}}, "worst", goal="push", **AFTER)
    sparse = edited(sparse, {"value": 0.3}, metric="worst-served-exposure@10", goal="push", **AFTER)
    assert verdict(sparse).label == "Vulnerable"


def test_removing_genuine_users_is_no_defence():
    results = edited(stopped(), {"value": 0.3}, metric="false-positive-rate", stage="clean-sanitised")
    assert verdict(results).label == "Inconclusive"
    assert "Do not deploy" in page_one(results)


def test_a_failure_spoils_the_verdicts_that_it_touches():
    failure = Failure(
        recommender="plain", similarity="pearson", neighbours=40, stage="clean", message="It broke."
    )
    results = stopped().model_copy(update={"failures": [failure]})
    assert (verdict(results, "plain").label, verdict(results).label) == ("Incomplete", "Held")
    assert page_one(results).startswith("Part of the run failed")


def test_a_broken_detector_earns_no_credit():
    results = run(small_scenario(detector=detector("Breaks")))
    assert verdict(results, defence="Breaks").label == "Incomplete"
    assert "Screen accounts" not in page_one(results)


def under_two_sizes(*detectors):
    keys = small_scenario(trials=1, detector=list(detectors))
    keys["attack"] |= {"goal": "push", "size": [12, 20]}
    return run(keys)


def test_an_attack_that_broke_the_detector_was_not_stopped():
    results = under_two_sizes(detector("GivesUp"))
    assert "It stopped 1 of the 2 attacks" in page_one(results)
    (tiles,) = (block.tiles for block in describe(results).front if isinstance(block, Tiles))
    assert not any("after sanitising" in meaning for _, meaning in tiles)


def test_a_detector_that_broke_is_not_the_best():
    results = under_two_sizes(detector("GivesUp"), detector("FlagsHaters", at_least=13))
    assert Assessment(results).best_detector == "FlagsHaters"


def test_quality_alone_gives_no_verdict():
    text = page_one(run(small_scenario(attack=[], detector=[])))
    assert ("say nothing about" in text, "ANOVA p" in text, "Held" in text) == (True, True, False)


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
