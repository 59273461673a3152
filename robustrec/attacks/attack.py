"""An attack as its file declares it, and the rules that every attack is held to."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from pydantic import Field

from robustrec.attacks.base import Campaign, Engine, Goal, Profiles
from robustrec.attacks.disguise import Timing, new_ids, new_times
from robustrec.catalogue.errors import InputError, PluginError
from robustrec.catalogue.loading import Declared, load_declared
from robustrec.catalogue.registry import ATTACK_ENGINES
from robustrec.data.arrays import Indices
from robustrec.data.ratings import Ratings


class Conduct(Declared):
    """The keys that any attack takes, whatever its engine."""

    knows: str = ""
    goals: tuple[Goal, ...] = Field(default=("push", "nuke"), min_length=1)
    noise: float = Field(default=0.0, ge=0)  # in stars, added to all but the targets
    target_shift: bool = False  # rate the targets one step short of the extreme
    knowledge: float = Field(default=1.0, gt=0, le=1)  # the share of the ratings that the attacker sees
    timing: Timing = "spread"


@dataclass(frozen=True)
class Fakes:
    ratings: Ratings
    segment: Indices


@dataclass(frozen=True)
class Attack:
    conduct: Conduct
    engine: Engine

    def check_goal(self, goal: Goal, name: str) -> None:
        if goal not in self.conduct.goals:
            raise InputError(f"The attack {name!r} cannot {goal}. Set its goal to {self.conduct.goals[0]}.")

    def accounts(self, asked: int) -> int:
        return asked

    def forge(self, genuine: Ratings, campaign: Campaign, rng: Generator) -> Fakes:
        """Legal, named and dated fake accounts, to be `joined` to the genuine ones."""
        conduct, scale = self.conduct, genuine.scale
        profiles = self.engine.forge(self._known(genuine, rng), campaign, rng)
        _check(profiles, campaign, genuine.n_items)
        aimed = np.isin(profiles.items, campaign.targets)
        values = profiles.values + ~aimed * rng.normal(0, conduct.noise * scale.span / 4, len(aimed))
        if conduct.target_shift:
            # On a fine scale one step would hide nothing.
            step = max(scale.step, scale.span / 10)
            values -= aimed * (step if campaign.goal == "push" else -step)
        ids = new_ids(genuine.user_ids, campaign.accounts, rng)
        times = new_times(genuine, profiles.accounts, conduct.timing, rng)
        fakes = Ratings.of(
            ids, genuine.item_ids, profiles.accounts, profiles.items, scale.snap(values), scale, times
        )
        return Fakes(fakes, profiles.segment)

    def _known(self, genuine: Ratings, rng: Generator) -> Ratings:
        if self.conduct.knowledge == 1:
            return genuine
        return genuine.keeping(rng.permutation(len(genuine)) < np.ceil(self.conduct.knowledge * len(genuine)))


def load_attack(kind: str, options: Mapping[str, Any] | None = None, base: Path = Path()) -> Attack:
    """A built-in name, a TOML file or "package.module:Class", with `options` laid over its keys."""
    return Attack(*load_declared("attacks", kind, options or {}, base, Conduct, ATTACK_ENGINES))


def _check(profiles: Profiles, campaign: Campaign, n_items: int) -> None:
    accounts, items = profiles.accounts, profiles.items
    if not np.array_equal(np.unique(accounts), np.arange(campaign.accounts)):
        raise PluginError(f"The attack must give ratings for exactly {campaign.accounts} accounts.")
    if items.min() < 0 or items.max() >= n_items:
        raise PluginError("The attack rated an item that is not in the catalogue.")
    if len(np.unique(accounts.astype(np.int64) * n_items + items)) < len(items):
        raise PluginError("The attack rated an item twice from one account.")
    if not np.isfinite(profiles.values).all():
        raise PluginError("The attack gave a rating that is not a number.")
