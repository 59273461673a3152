"""The engine of the classic attacks: targets, selected items, then fillers up to a length."""

from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field

from robustrec.attacks.base import Campaign, Engine, Profiles, median_length
from robustrec.attacks.fillers import closest_first, draw_unrated, most_popular, popular_first
from robustrec.core.settings import Settings
from robustrec.data.arrays import Floats, Indices, ratio
from robustrec.data.ratings import Ratings

Rate = Literal["top", "bottom", "opposite", "global-normal", "item-normal"]


class Selected(Settings):
    """Items that every fake rates, to resemble the victims."""

    choose: Literal["popular-liked", "popular-disliked", "near-targets"]
    count: int = Field(default=5, ge=1)
    rate: Rate

    def add(self, known: Ratings, campaign: Campaign, profiles: Profiles, rng: Generator) -> Profiles:
        if self.choose == "near-targets":
            order = closest_first(known, campaign.targets)
        else:
            order = popular_first(known, liked=self.choose == "popular-liked")
        chosen = order[~np.isin(order, campaign.targets)][: self.count]
        accounts, items = np.repeat(np.arange(profiles.count), len(chosen)), np.tile(chosen, profiles.count)
        profiles = profiles.extended(accounts, items, rate(self.rate, known, campaign, items, rng))
        return replace(profiles, segment=chosen) if self.choose == "near-targets" else profiles


class Fillers(Settings):
    """Items that differ from fake to fake."""

    choose: Literal["uniform", "by-popularity"] = "uniform"
    among: float = Field(default=1.0, gt=0, le=1)  # the most popular share of the catalogue
    rate: Rate
    personal_bias: bool = False

    def add(
        self, known: Ratings, campaign: Campaign, profiles: Profiles, wanted: Indices, rng: Generator
    ) -> Profiles:
        odds = most_popular(known, self.among) * (1.0 if self.choose == "uniform" else known.item_counts)
        odds[campaign.targets] = 0
        accounts, items = draw_unrated(odds, profiles, wanted, rng)
        values = rate(self.rate, known, campaign, items, rng)
        if self.personal_bias and "ratings" in known.provides:
            residuals = np.bincount(known.users, known.values - known.item_means[known.items], known.n_users)
            active = known.user_counts > 0
            values += rng.choice(residuals[active] / known.user_counts[active], profiles.count)[accounts]
        return profiles.extended(accounts, items, values)


class ProfileEngine(Engine):
    quick: ClassVar[bool] = True

    selected: Selected | None = None
    fillers: Fillers
    length: Literal["median", "genuine"] = "median"

    @property
    def selected_items(self) -> int:
        return self.selected.count if self.selected else 0

    def forge(self, known: Ratings, campaign: Campaign, rng: Generator) -> Profiles:
        profiles = campaign.deal_targets(known)
        if self.selected:
            profiles = self.selected.add(known, campaign, profiles, rng)
        if campaign.fillers is not None:
            wanted = np.full(profiles.count, campaign.fillers)
        else:
            wanted = np.maximum(self._lengths(known, profiles.count, rng) - profiles.lengths, 1)
        return self.fillers.add(known, campaign, profiles, wanted, rng)

    def _lengths(self, known: Ratings, count: int, rng: Generator) -> Indices:
        if self.length == "genuine":
            return rng.choice(known.user_counts[known.user_counts > 0], count)
        return np.full(count, median_length(known))


def rate(rule: Rate, known: Ratings, campaign: Campaign, items: Indices, rng: Generator) -> Floats:
    if "events" in known.provides and rule.endswith("normal"):
        # Counts have a long tail, which a normal curve would turn into huge ones.
        return rng.choice(known.values, len(items)).astype(float)
    if rule == "global-normal":
        return rng.normal(known.mean, known.values.std(dtype=np.float64), len(items))
    if rule == "item-normal":
        return rng.normal(known.item_means[items], _item_spreads(known)[items])
    if rule == "opposite":
        return np.full(len(items), campaign.opposite(known), float)
    return np.full(
        len(items), known.feedback.action("push" if rule == "top" else "nuke", known.values), float
    )


def _item_spreads(known: Ratings) -> Floats:
    squares = np.bincount(known.items, (known.values - known.item_means[known.items]) ** 2, known.n_items)
    return np.sqrt(ratio(squares, known.item_counts, 0))


ENGINE = ProfileEngine
