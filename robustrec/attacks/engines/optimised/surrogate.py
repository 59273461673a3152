"""The attacker's own copy of the recommender, and what a campaign achieves on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.random import Generator
from pydantic import model_validator

from robustrec.attacks.base import Campaign, Profiles, median_length
from robustrec.core.errors import suggest
from robustrec.core.registry import RECOMMENDERS
from robustrec.core.settings import Named
from robustrec.data.arrays import Flags, Floats, Indices, ratio, starts_of
from robustrec.data.ratings import Ratings
from robustrec.recommenders.base import Answer, Context, Model, Query, Recommender
from robustrec.recommenders.loading import load_recommender

TOP = 10
_PANEL_RATINGS, _PANEL_USERS = 60_000, (400, 2_000)
_PROBES = 8  # targets whose predicted rating is followed
_SHIFT_WORTH = 0.01  # of moving a prediction across the scale, in exposure: it decides where lists do not


class Surrogate(Named):
    """A built-in recommender: its name, or a table of `kind` and its settings."""

    kind: str = "weighted"

    @model_validator(mode="after")
    def _exists(self) -> Self:
        if self.kind not in RECOMMENDERS:
            raise ValueError(f"{self.kind!r} is not built in. {suggest(self.kind, RECOMMENDERS)[:-1]}")
        self.build()
        return self

    def build(self) -> Recommender:
        return load_recommender(self.kind, self.model_extra)


@dataclass(frozen=True)
class SurrogateEvaluator:
    known: Ratings
    campaign: Campaign
    recommender: Recommender
    context: Context
    model: Model
    panel: Indices  # the users on whom campaigns are tried, ascending

    @classmethod
    def prepare(cls, surrogate: Surrogate, known: Ratings, campaign: Campaign, rng: Generator) -> Self:
        recommender, context = surrogate.build(), Context.for_data(known, int(rng.integers(2**62)))
        recommender.check_size(known)
        active = np.flatnonzero(known.user_counts)
        size = np.clip(_PANEL_RATINGS * len(active) // len(known), *_PANEL_USERS)
        panel = np.sort(rng.permutation(active)[:size]).astype(np.int32)
        return cls(known, campaign, recommender, context, recommender.fit(known, context), panel)

    @cached_property
    def aimed(self) -> Profiles:
        return self.campaign.deal_targets(self.known)

    @cached_property
    def room(self) -> int:
        """How many fillers a fake has at most."""
        if self.campaign.fillers is not None:
            return self.campaign.fillers
        return max(median_length(self.known) - int(self.aimed.lengths[0]), 1)

    @cached_property
    def probes(self) -> Indices:
        return self.aimed.items[: min(_PROBES, len(self.campaign.targets))]

    @cached_property
    def popular(self) -> Indices:
        """Every item that may be a filler, the most rated first."""
        order = np.argsort(-self.known.item_counts, kind="stable")
        return order[(self.known.item_counts[order] > 0) & ~np.isin(order, self.campaign.targets)]

    @cached_property
    def clean(self) -> Answer:
        return self.ask(self.model, self.probes)

    @cached_property
    def showings(self) -> Indices:
        """In how many of the panel's lists each item stands before the attack."""
        return np.bincount(self.clean.lists[self.clean.lists >= 0], minlength=self.known.n_items)

    def ask(self, model: Model, items: Indices) -> Answer:
        """The panel's lists, and their scores for `items`."""
        starts = starts_of(np.full(len(self.panel), len(items)))
        query = Query(self.panel, TOP, starts, np.tile(items, len(self.panel)).astype(np.int32))
        return model.answer(query, [self.recommender])[0]

    def poisoned(self, profiles: Profiles) -> Ratings:
        return self.known.joined(profiles.as_ratings(self.known))

    def success(self, profiles: Profiles, removed: Flags | None = None) -> float:
        """The targets' exposure, with a trace of their prediction shift; negated for a nuke."""
        ratings = self.poisoned(profiles)
        if removed is not None:
            ratings = ratings.without(removed)
        if self.recommender.can_update:
            model = self.model.updated(ratings)  # type: ignore[attr-defined]
        else:
            model = self.recommender.fit(ratings, self.context)
        answer, targets = self.ask(model, self.probes), self.campaign.targets
        served = np.count_nonzero(ratings.user_counts[self.panel])
        exposure = ratio(np.isin(answer.lists, targets).sum(), served * len(targets), 0)
        shift = np.mean(self._level(answer.predictions))
        return float((exposure + _SHIFT_WORTH * shift) * (1 if self.campaign.goal == "push" else -1))

    def _level(self, predictions: Floats) -> Floats:
        scale = self.known.scale
        return ratio(np.nan_to_num(predictions, nan=self.known.mean) - scale.low, scale.span, 0)
