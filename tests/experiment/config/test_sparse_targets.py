"""On sparse data, four targets must flatter neither the recommender nor the detector."""

from robustrec.data.datasets.demo import synthesise
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.config.scenario import scenario_of
from robustrec.reporting.assessment.verdicts import Assessment
from tests.experiment.stand_ins import WORLD, small_scenario
from tests.reporting.runs import edited, run
from tests.support import real_file

SPARSE = synthesise(users=300, items=200, median_length=5, seed=2)


def target_counts(ratings, targets):
    spec = scenario_of(small_scenario(trials=3, attack={"kind": "average", "targets": targets}))
    return [len(each) for each in Plan.build(spec, ratings).targets.values()]


def test_some_trials_have_one_target_where_profiles_are_short():
    assert target_counts(SPARSE, 4) == [4, 1, 1]
    assert target_counts(WORLD, 4) == [4, 4, 4]


def test_named_targets_and_a_share_of_the_items_stay_whole():
    names = tuple(SPARSE.item_ids.names[:4])
    assert target_counts(SPARSE, names) == [4, 4, 4]
    assert min(target_counts(SPARSE, "5%")) > 4


def test_a_baseline_with_four_targets_in_every_trial_does_not_bring_them_back():
    keys, frame = small_scenario(attack={"kind": "average"}, detector=[]), SPARSE.to_frame()
    first = run(keys, frame)
    assert run(keys, frame, baseline=first).passed
    older = edited(first, {"items": first.targets[0].items}, "targets", trial=2)
    results = run(keys, frame, baseline=older)
    assert [len(each.items) for each in results.targets] == [4, 1]
    assert "make a new baseline" in results.judgement.checks[1].problems[0]


def test_the_default_targets_find_what_one_target_does_on_amazon_music():
    keys = {
        "seed": 7,
        "trials": 2,
        "top": 10,
        "sample": 200,
        "attack": {"kind": "camouflage", "size": 50},
        "recommender": {"kind": "bias"},
        "detector": {"kind": "ensemble"},
    }
    view = Assessment(run(keys, real_file("amazon-music/ratings.csv")))
    assert [view.verdict(view.recommenders[0], each).label for each in view.defences] == ["Vulnerable"] * 2
