"""The engine of campaigns whose accounts follow different recipes, so that they share little but a target."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from robustrec.attacks.attack import Attack, bundled_engine, load_attack
from robustrec.attacks.base import Campaign, Engine, Profiles
from robustrec.core.declarations import names
from robustrec.core.errors import suggest
from robustrec.core.requirements import EVENTS, NOTHING, Requirements
from robustrec.core.settings import Named
from robustrec.data.arrays import Indices, places_in_runs
from robustrec.data.ratings import Ratings


class MixturePart(Named):
    """A built-in attack: its name, or a table of `kind`, the keys of its engine, and `accounts`."""

    accounts: int | None = Field(default=None, ge=1)  # None takes an equal share of those that are left

    @model_validator(mode="after")
    def _exists(self) -> Self:
        if self.kind not in names("attacks") or not bundled_engine(self.kind).mixable:
            valid = [name for name in names("attacks") if bundled_engine(name).mixable]
            raise ValueError(f"{self.kind!r} cannot be mixed. {suggest(self.kind, valid)[:-1]}")
        self.attack()
        return self

    def attack(self) -> Attack:
        return load_attack(self.kind, self.model_extra)


class MixtureEngine(Engine):
    quick: ClassVar[bool] = True
    mixable: ClassVar[bool] = False

    recipes: tuple[MixturePart, ...] = Field(min_length=1)

    @property
    def needs(self) -> Requirements:
        return NOTHING.union(*(recipe.attack().requires for recipe in self.recipes))

    @property
    def nukes_events(self) -> bool:
        return all(recipe.attack().fits("nuke", self.needs | EVENTS) for recipe in self.recipes)

    def forge(self, known: Ratings, campaign: Campaign, rng: Generator) -> Profiles:
        counted = [place for place, each in enumerate(self.recipes) for _ in range(each.accounts or 0)]
        others = [place for place, each in enumerate(self.recipes) if not each.accounts] or counted
        followed = np.r_[counted, np.resize(others, campaign.accounts)][: campaign.accounts]
        if "events" in known.provides:
            return self._side_by_side(known, campaign, followed, rng)
        profiles = campaign.deal_targets(known)
        for place, recipe in enumerate(self.recipes):
            if len(accounts := np.flatnonzero(followed == place)):
                made = recipe.attack().engine.forge(known, replace(campaign, accounts=len(accounts)), rng)
                made = made.keeping(~np.isin(made.items, campaign.targets))
                made = made.shortened(campaign.fillers, rng)
                profiles = profiles.extended(accounts[made.accounts], made.items, made.values)
        return profiles

    def _side_by_side(
        self, known: Ratings, campaign: Campaign, followed: Indices, rng: Generator
    ) -> Profiles:
        """Each recipe decides where in an account the targets stand, and whether they do at all."""
        profiles, done = replace(campaign.blank(), ordered=True), 0
        for place, count in zip(*np.unique(followed, return_counts=True), strict=True):
            targets = np.roll(campaign.targets, -done * campaign.targets_each(known))  # the deal goes on
            part = replace(campaign, accounts=int(count), targets=targets)
            made = self.recipes[int(place)].attack().engine.forge(known, part, rng).in_sequence(rng)
            fillers = np.flatnonzero(~np.isin(made.items, targets))
            if campaign.fillers is not None:
                surplus = fillers[places_in_runs(made.accounts[fillers]) >= campaign.fillers]
                made = made.keeping(np.delete(np.arange(len(made.items)), surplus))
            profiles, done = (
                profiles.extended(done + made.accounts, made.items, made.values),
                done + int(count),
            )
        return profiles


ENGINE = MixtureEngine
