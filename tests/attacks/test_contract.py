import re
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import robustrec
from robustrec.attacks.attack import load_attack
from robustrec.core.declarations import names
from robustrec.core.errors import InputError, PluginError
from robustrec.data.datasets.demo import demo
from robustrec.data.datasets.demo_events import demo_events
from robustrec.experiment.config.grid import expand_attacks
from robustrec.experiment.config.scenario import read_scenario
from robustrec.testing.attacks import cases, check_attack, check_campaign

QUICKER = {"generative": {"steps": 3}}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", sorted(set(names("attacks")) - {"auto", "replay"}))
def test_every_attack_keeps_the_contract(name, monkeypatch):
    if name == "optimised-mf":
        monkeypatch.setattr("robustrec.attacks.engines.optimised.gradient._STEPS", 3)
    check_attack(name, QUICKER.get(name))


@pytest.mark.parametrize(("genuine", "campaign"), [case[1:] for case in cases(("push", "nuke"))])
def test_whatever_an_engine_proposes_is_made_legal_and_named(genuine, campaign):
    fakes = load_attack("random", {"noise": 3}).forge(genuine, campaign, np.random.default_rng(0)).ratings
    scale, names, known = genuine.scale, set(fakes.user_ids.names), set(genuine.user_ids.names)

    assert scale.low <= fakes.values.min() <= fakes.values.max() <= scale.high
    if scale.step:
        steps = (fakes.values - scale.low) / scale.step
        assert np.allclose(steps, np.round(steps), atol=1e-4)
    assert len(names - known) == campaign.accounts
    if len(known) > 10:
        assert {re.sub(r"\d", "", name) for name in names} <= {re.sub(r"\d", "", name) for name in known}


def test_replay_keeps_the_contract(tmp_path):
    for _, genuine, campaign in cases(("push", "nuke")):
        fakes = load_attack("average").forge(genuine, campaign, np.random.default_rng(1)).ratings
        fakes.to_frame()[["user", "item", "rating"]].to_csv(tmp_path / "fakes.csv", index=False)

        check_campaign(load_attack("replay", {"profiles": "fakes.csv"}, tmp_path), genuine, campaign)


@pytest.mark.parametrize("name", ["optimised", "optimised-mf", "evasive", "generative"])
@pytest.mark.parametrize("fillers", [0, 3, 500])
def test_learning_attacks_keep_to_the_fillers_asked_for(name, fillers, monkeypatch):
    monkeypatch.setattr("robustrec.attacks.engines.optimised.gradient._STEPS", 3)
    _, genuine, campaign = next(cases(("push",)))
    attack = load_attack(name, QUICKER.get(name))

    fakes = attack.forge(genuine, replace(campaign, fillers=fillers), np.random.default_rng(0)).ratings

    assert fakes.user_counts.max() <= fillers + 1


def test_scenario_full_has_every_attack_that_needs_no_file():
    scenario, kinds = read_scenario("full", {})[0], set()
    for ratings in (demo(), demo_events()):
        kinds |= {
            each.part.kind for each in expand_attacks(scenario.for_data(ratings).attack, ratings, Path())
        }

    assert {*kinds, "replay"} == set(names("attacks"))


class Sidekick:
    """A user's own engine: every fake also gives the most rated other item one rating."""

    def __init__(self, rating=4):
        self.rating = rating

    def forge(self, known, campaign, rng):
        others = np.setdiff1d(np.arange(known.n_items), campaign.targets)
        item = others[known.item_counts[others].argmax()]
        return campaign.deal_targets(known).with_fillers([([item], [self.rating])])


class Spoilt(Sidekick):
    def __init__(self, spoil):
        super().__init__()
        self.spoil = spoil

    def forge(self, known, campaign, rng):
        return self.spoil(super().forge(known, campaign, rng))


def test_a_users_class_runs_by_name_with_its_own_keys():
    kind = f"{__name__}:Sidekick"
    check_attack(kind)

    poisoned = robustrec.attack("demo", kind, size=3, options={"rating": 2})

    fakes = poisoned.ratings[poisoned.ratings["user"].isin(poisoned.labels.query("fake == 1")["user"])]
    assert sorted(fakes["rating"]) == [2, 2, 2, 5, 5, 5]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda _: 1 / 0, "raised ZeroDivisionError"),
        (lambda _: exit(0), "raised SystemExit"),
        (lambda _: None, "must return Profiles, not NoneType"),
        (lambda p: replace(p, values=p.values * np.nan), "not a number"),
        (lambda p: replace(p, values=p.values.astype(str)), "values as a flat array of numbers"),
        (lambda p: replace(p, items=p.items + 0.5), "items as a flat array of positions"),
        (lambda p: replace(p, items=[[1], [2, 3]]), "items as a flat array"),
        (lambda p: replace(p, items=p.items[1:]), "of one length"),
        (lambda p: replace(p, items=p.items + 10**6), "not in the catalogue"),
        (lambda p: replace(p, segment=np.array([-1])), "not in the catalogue"),
        (lambda p: p.extended(p.accounts, p.items, p.values), "twice"),
        (lambda p: p.keeping(p.accounts > 0), "exactly 5 accounts"),
        (lambda p: p.keeping(p.accounts < 0), "exactly 5 accounts"),
        (lambda p: p.keeping(p.values == 4), "rate a target"),
        (lambda p: replace(p, values=np.random.default_rng().uniform(1, 5, len(p.values))), "same seed"),
    ],
)
def test_a_broken_engine_is_named_as_such(spoil, message):
    with pytest.raises(PluginError, match=message):
        check_attack(Spoilt(spoil))


class RatesEverything:
    def forge(self, known, campaign, rng):
        others = np.setdiff1d(np.arange(known.n_items), campaign.targets)
        return campaign.deal_targets(known).with_fillers([(others, np.full(len(others), 3))])


def test_an_engine_is_held_to_the_fillers_asked_for():
    assert len(robustrec.attack("demo", Sidekick, size=2, fillers=1).targets) == 1
    with pytest.raises(PluginError, match=r"1 ratings besides targets, but fillers is 0"):
        robustrec.attack("demo", Sidekick, size=2, fillers=0)
    with pytest.raises(PluginError, match="fillers is 10"):
        check_attack(RatesEverything)


def test_a_class_is_built_with_its_keys():
    check_attack(Sidekick, {"rating": 2, "noise": 0.1})
    with pytest.raises(InputError, match=r"'Sidekick' could not be built.*ratin"):
        check_attack(Sidekick, {"ratin": 2})


def test_an_engine_that_hangs_runs_out_of_time():
    with pytest.raises(PluginError, match=r"within 0\.05 seconds"):
        check_attack(Spoilt(lambda _: time.sleep(2)), {"timeout": 0.05})


class ReadsTheScale:
    """As release 0.2.0 taught, with no word on what it requires."""

    def forge(self, known, campaign, rng):
        return Sidekick(known.scale.high).forge(known, campaign, rng)


class BreaksOnEvents(Sidekick):
    def forge(self, known, campaign, rng):
        return super().forge(known, campaign, rng) if "ratings" in known.provides else None


class ClaimsEvents(ReadsTheScale):
    requires = frozenset({"events"})


def test_events_are_tried_unless_an_attack_is_made_for_ratings():
    check_attack(ReadsTheScale)
    check_attack(BreaksOnEvents, {"requires": ["ratings"]})
    with pytest.raises(PluginError, match="On events of three kinds"):
        check_attack(BreaksOnEvents)
    with pytest.raises(PluginError, match="no rating scale"):
        check_attack(ClaimsEvents)


def test_a_class_without_forge_is_bad_input():
    with pytest.raises(InputError, match="forge"):
        load_attack("collections:OrderedDict")
