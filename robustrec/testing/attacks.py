"""The promises that every attack keeps, as a check that anyone can run on their own."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from robustrec.attacks.attack import Attack, load_attack
from robustrec.attacks.base import Campaign, room_for_targets
from robustrec.attacks.targets import default_targets
from robustrec.core.errors import PluginError
from robustrec.data.datasets.demo import synthesise
from robustrec.data.datasets.demo_events import synthesise_events
from robustrec.data.events import Events
from robustrec.data.feedback import NO_SCALE, Explicit, Goal, Implicit
from robustrec.data.ids import Ids
from robustrec.data.ratings import Ratings
from robustrec.data.scale import Scale


def check_attack(kind: str | object, options: Mapping[str, Any] | None = None, base: Path = Path()) -> None:
    """Raise PluginError at the first promise broken, on small datasets of several scales and shapes.

    `kind` is a name, a TOML file, "module:Class", a class or an object, and `options` are its keys.
    It is tried on ratings and on events, unless it declares that it `requires` one of them.
    """
    attack = load_attack(kind, options, base)
    worlds = [*cases(attack.keys.goals), *event_cases(attack.keys.goals)]
    for name, genuine, campaign in worlds:
        if not attack.fits(campaign.goal, genuine.provides):
            continue
        try:
            check_campaign(attack, genuine, campaign)
        except PluginError as error:
            if attack.own and not attack.requires and NO_SCALE in str(error):
                return  # it was written for ratings, and only events are left to try
            raise PluginError(f"{error} (On {name}, with the goal {campaign.goal}.)") from error


def cases(goals: tuple[Goal, ...]) -> Iterator[tuple[str, Ratings, Campaign]]:
    stars = synthesise(users=60, items=70, median_length=16, seed=1)
    blurred = (stars.values + np.random.default_rng(0).uniform(-0.5, 0.5, len(stars)) - 0.5) / 5

    def on(scale: Scale) -> Ratings:
        return replace(stars, values=scale.snap(scale.low + blurred * scale.span), feedback=Explicit(scale))

    coded = Ids.of(f"A{number * 7919:06d}-x" for number in range(stars.n_users))
    tiny = Ratings.of(
        Ids.of("abc"), Ids.of("xyz"), [0, 0, 1, 1, 2], [0, 1, 1, 2, 0], [5, 3, 4, 1, 2], Explicit(stars.scale)
    )
    worlds = {
        "whole stars": (stars, 1, 5),
        "half stars and coded ids": (replace(on(Scale(0.5, 5, 0.5)), user_ids=coded), 2, 7),
        "a scale of 1 to 10, with one account": (on(Scale(1, 10)), 1, 1),
        "a continuous scale of -10 to 10": (on(Scale(-10, 10, 0)), 2, 6),
        "30 targets": (stars, 30, 12),
        "very sparse data": (synthesise(users=150, items=3000, median_length=3, seed=2, tail=0.3), 1, 9),
        "three users": (tiny, 1, 4),
    }
    for turn, (name, (genuine, targets, accounts)) in enumerate(worlds.items()):
        campaign = _campaign(genuine, goals[turn % len(goals)], targets, accounts)
        yield name, genuine, campaign
        if turn == 0:
            yield f"{name} and ten fillers", genuine, replace(campaign, fillers=10)


def event_cases(goals: tuple[Goal, ...]) -> Iterator[tuple[str, Ratings, Campaign]]:
    shop = synthesise_events(users=60, items=70, median_length=24, seed=1)
    sparse = synthesise_events(users=150, items=3000, median_length=3, seed=2, tail=0.3)
    bare = replace(
        sparse.events, values=np.ones(len(sparse.events), "f4"), times=None, kinds=None, kind_names=()
    )
    three = Events(
        user_ids=Ids.of("abc"),
        item_ids=Ids.of("xyz"),
        users=np.array([0, 0, 1, 1, 2], np.int32),
        items=np.array([0, 1, 2, 1, 0], np.int32),
        values=np.ones(5, np.float32),
        ordered=True,
    )
    worlds = {
        "events of three kinds": (shop, 2, 5),
        "events and 30 targets": (shop, 30, 12),
        "very sparse events in no order": (Ratings.of_events(replace(bare, ordered=False), Implicit()), 1, 9),
        "the events of three users": (Ratings.of_events(three, Implicit()), 1, 1),
    }
    for goal in goals:
        for name, (genuine, targets, accounts) in worlds.items():
            yield name, genuine, _campaign(genuine, goal, targets, accounts)
        yield "events and ten fillers", shop, replace(_campaign(shop, goal, 1, 5), fillers=10)


def _campaign(genuine: Ratings, goal: Goal, targets: int, accounts: int) -> Campaign:
    return Campaign(
        targets=default_targets(genuine, goal, targets, seed=0),
        goal=goal,
        accounts=accounts,
        detector=lambda ratings: np.zeros(ratings.n_users, bool),
    )


def check_campaign(attack: Attack, genuine: Ratings, campaign: Campaign) -> None:
    """`Attack.forge` itself checks the accounts and items, and makes the values and ids legal."""
    fakes, again = (attack.forge(genuine, campaign, np.random.default_rng(0)).ratings for _ in range(2))
    _demand(fakes.digest == again.digest, "give the same fakes from the same seed. Draw only from `rng`")
    if campaign.goal == "nuke" and "events" in genuine.provides:
        return  # such a nuke is indirect, and may leave its targets alone
    aimed = np.isin(fakes.items, campaign.targets)
    # One that evades a detector may find it safest to leave some alone.
    least = 1 if attack.engine.evaded_detector else len(campaign.targets)
    _demand(
        len(np.unique(fakes.items[aimed])) >= least, "rate every target. Start from `campaign.deal_targets`"
    )
    most = len(campaign.targets) if attack.keys.together else room_for_targets(genuine)
    _demand(np.bincount(fakes.users[aimed]).max() <= most, "deal many targets round, as `deal_targets` does")


def _demand(kept: object, promise: str) -> None:
    if not kept:
        raise PluginError(f"An attack must {promise}.")
