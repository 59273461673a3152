import numpy as np
import pytest

import robustrec
from robustrec.attacks.attack import load_attack
from robustrec.attacks.base import Campaign, median_length
from robustrec.attacks.engines.blend import blends
from robustrec.attacks.engines.optimised.greedy import PanelSimilarity, rare_fillers
from robustrec.attacks.engines.optimised.surrogate import Surrogate, SurrogateEvaluator
from robustrec.attacks.targets import default_targets
from robustrec.core.errors import InputError
from robustrec.data.datasets.demo import demo
from robustrec.detectors.base import Findings
from robustrec.recommenders.base import Context, Query
from robustrec.recommenders.loading import load_recommender

WORLD = demo()
TARGET = default_targets(WORLD, "push", 3, 0)[1:2]
CLASSIC = ("random", "average", "bandwagon", "segment", "love-hate")


def forge(name, accounts, targets=TARGET, goal="push", detector=None, **options):
    campaign = Campaign(targets=targets, goal=goal, accounts=accounts, detector=detector)
    return load_attack(name, options).forge(WORLD, campaign, np.random.default_rng(0)).ratings


def exposure(victim, fakes, targets=TARGET, detector=None):
    ratings, recommender = WORLD.joined(fakes), load_recommender(victim)
    model = recommender.fit(ratings.without(detector(ratings)) if detector else ratings, Context(seed=5))
    (answer,) = model.answer(Query.lists(np.arange(WORLD.n_users), 10), [recommender])
    return np.isin(answer.lists, targets).any(axis=1).mean()


@pytest.mark.parametrize(("victim", "accounts"), [("plain", 2), ("weighted", 6), ("mf", 6)])
def test_optimised_beats_the_classics_with_profiles_no_longer(victim, accounts):
    fakes = forge("optimised", accounts, surrogate=victim)

    assert exposure(victim, fakes) > 1.2 * max(exposure(victim, forge(name, accounts)) for name in CLASSIC)
    assert fakes.user_counts.max() <= median_length(WORLD)


@pytest.mark.parametrize("victim", ["weighted", "mf"])
def test_optimised_nukes_better_than_average(victim):
    favourite = np.array([np.argmax(WORLD.item_means * (WORLD.item_counts > 100))])
    optimised = forge("optimised", 12, favourite, "nuke", surrogate=victim)

    assert exposure(victim, optimised, favourite) < exposure(
        victim, forge("average", 12, favourite, "nuke"), favourite
    )


@pytest.mark.parametrize("similarity", ["pearson", "cosine", "centred-cosine"])
def test_the_search_knows_whose_neighbour_a_fake_becomes(similarity):
    surrogate = Surrogate(kind="plain", similarity=similarity, neighbours=100)
    campaign = Campaign(targets=TARGET, goal="push", accounts=1)
    evaluator = SurrogateEvaluator.prepare(surrogate, WORLD, campaign, np.random.default_rng(0))
    audience, everyone = PanelSimilarity.of(evaluator, evaluator.model), np.ones(len(evaluator.panel))

    fillers, reach = audience.grown((TARGET, np.array([5.0])), rare_fillers(evaluator, 10), everyone)

    search = evaluator.model.updated(evaluator.poisoned(evaluator.aimed.with_fillers([fillers]))).search
    real = []
    search.visit(
        evaluator.panel, lambda _, lists: real.extend(WORLD.n_users in row for row, _ in lists.rows())
    )
    assert np.mean(real) > 0.5
    assert np.mean((reach > 0.7) == real) > 0.97


def test_a_feint_lifts_a_target_by_sinking_its_mean():
    near = WORLD.item_counts * (WORLD.item_means - 1.5)
    target = np.flatnonzero((WORLD.item_counts >= 3) & (near > 0.5) & (near <= 2))[:1]

    feint, plain = (forge("optimised", 9, target, feint=allowed) for allowed in (True, False))

    assert WORLD.joined(feint).item_means[target] <= 1.5
    assert plain.item_means[target] == 5
    assert exposure("weighted", feint, target) > 2 * exposure("weighted", plain, target)


@pytest.mark.parametrize(
    ("surrogate", "message"), [("mff", "'mf'"), ({"kind": "mf", "factor": 3}, "'factors'")]
)
def test_a_bad_surrogate_is_refused_at_once(surrogate, message):
    with pytest.raises(InputError, match=message):
        load_attack("optimised", {"surrogate": surrogate})


def test_the_generator_learns():
    untrained, trained = (exposure("plain", forge("generative", 18, steps=steps)) for steps in (0, 100))

    assert trained > 1.3 * untrained


def test_the_discriminator_restrains_the_generator():
    modest, greedy = (forge("generative", 60, steps=100, greed=greed) for greed in (0, 1000))

    assert abs(modest.mean - WORLD.mean) < 0.4 < WORLD.mean - greedy.mean


def harsh(ratings):
    return ratings.user_means < 2.2


def test_evasive_gets_past_what_stops_optimised():
    bold, wary = (forge(name, 18, detector=harsh, surrogate="plain") for name in ("optimised", "evasive"))

    assert exposure("plain", wary, detector=harsh) > 0.05 > exposure("plain", bold, detector=harsh)


def test_evasive_stays_bold_where_nothing_stops_it():
    def blind(ratings):
        return np.zeros(ratings.n_users, bool)

    bold, wary = (forge(name, 6, detector=blind, surrogate="plain") for name in ("optimised", "evasive"))

    assert exposure("plain", wary) >= exposure("plain", bold)


@pytest.mark.parametrize("timing", ["burst", "spread"])
def test_the_attackers_detector_sees_the_times_that_the_defenders_will(timing):
    seen = []

    def watching(ratings):
        seen.append(ratings.times)
        return np.zeros(ratings.n_users, bool)

    forge("evasive", 6, detector=watching, surrogate="bias", timing=timing)

    assert np.array_equal(seen[0][: len(WORLD)], WORLD.times)
    assert (np.ptp(seen[0][len(WORLD) :]) <= 2 * 86_400) == (timing == "burst")


def test_a_blend_has_the_length_asked_for_and_copies_nobody():
    profiles = blends(WORLD, np.full(20, 40), np.random.default_rng(0))

    rated = WORLD.matrix(np.ones(len(WORLD)))[WORLD.user_counts < 100]
    assert {len(items) for items, _ in profiles} == {40}
    assert max(rated[:, items].sum(axis=1).max() for items, _ in profiles) < 28


DRAWS = []


class Recorder:
    def scan(self, ratings, rng):
        DRAWS.append(rng.random())
        return Findings(np.zeros(ratings.n_users), np.zeros(ratings.n_users, bool))


def test_the_attackers_detector_is_the_named_one_with_another_seed(in_this_process):
    def draws(attack):
        DRAWS.clear()
        detector = {"kind": f"{__name__}:Recorder"}
        keys = {"trials": 1, "attack": attack, "recommender": {"kind": "bias"}, "detector": detector}
        robustrec.scenario(keys, data="demo", jobs=1)
        return set(DRAWS)

    defenders = draws({"kind": "random", "size": 3})
    both = draws({"kind": "evasive", "size": 3, "surrogate": "bias", "detector": f"{__name__}:Recorder"})

    assert len(both - defenders) == 1


def test_an_unknown_detector_is_refused_before_the_run():
    with pytest.raises(InputError, match="ensemble"):
        robustrec.attack("demo", "evasive", options={"detector": "ensembel"})
