"""The engine that proposes campaigns for its surrogate, refits it on the likeliest, and launches the best."""

from collections.abc import Iterator
from itertools import islice
from typing import ClassVar, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from robustrec.attacks.anchors import by_merit, usual_count, with_dealt, with_drawn
from robustrec.attacks.base import Campaign, Engine, Profiles, longest_length, median_length
from robustrec.attacks.engines.blend import blends
from robustrec.attacks.engines.greedy.audience import audiences
from robustrec.attacks.engines.greedy.displacing import displacing_campaigns
from robustrec.attacks.engines.greedy.links import RULES, Links
from robustrec.attacks.engines.greedy.panel import UserSample
from robustrec.attacks.engines.optimised.surrogate import Surrogate
from robustrec.core.requirements import EVENTS, Requirements
from robustrec.data.ratings import Ratings

SURROGATES = (*RULES, "ials", "popularity")
_PANEL_PAIRS, _PANEL_USERS = 150_000, (1_000, 20_000)
_NUKE_PANEL = 4_000  # users; a target worth nuking is shown to hundreds of them
_FACTOR_PANEL = 10_000  # users; a direction among 64 factors would fit the noise of fewer
_POOL = 3_000  # the audience's commonest items, from which fakes draw
_POSING_LENGTH = 0.75  # of the median; the target of a longer profile needs only a short vector to fit it
_POSES = (0, 1), (1, 1), (0, 1.6), (0, 0.3), (2, 1)  # in turn: a later audience, and a factor on that length
_SHORTEST = 0.5  # of that length, for a blend, since profiles of one length would stand out
# A few accounts cannot be a fair sample of an audience, so they keep to its favourites.
_FOCUS_SIZES, _FOCUS = (10, 250), (3.0, 1.0)


class GreedyEngine(Engine):
    requires: ClassVar[Requirements] = EVENTS

    surrogate: Surrogate = Field(default_factory=lambda: Surrogate(kind="graph-filter"))
    top: int = Field(default=10, ge=1, le=1000)  # the length of the lists that it aims at
    tries: int = Field(default=4, ge=1)  # the most refits; with 1 it trusts its first proposal
    variety: float | None = Field(default=None, ge=1, le=1e4)  # at most one account in so many takes an item
    # Against `ials`: which of the best audiences comes first, the power of the odds by which its items are
    # drawn (by default it follows the size), and whether profiles are blends of its users instead.
    audience: int = Field(default=1, ge=1)
    focus: float | None = Field(default=None, ge=0, le=8)
    blend: bool = False

    @model_validator(mode="after")
    def _has_a_method(self) -> Self:
        if self.surrogate.kind not in SURROGATES:
            raise ValueError(f"the surrogate must be one of {', '.join(SURROGATES)}")
        return self

    def forge(self, known: Ratings, campaign: Campaign, rng: Generator) -> Profiles:
        size = int(np.clip(_PANEL_PAIRS * known.n_users // len(known), *_PANEL_USERS))
        if self.surrogate.kind == "ials" and campaign.goal == "push":
            size = _FACTOR_PANEL
        elif campaign.goal == "nuke":
            size = _NUKE_PANEL
        panel = UserSample.of(known, self.surrogate.build(), self.top, size)
        proposals = list(islice(self._proposals(panel, campaign, rng), self.tries))
        if len(proposals) == 1:
            return proposals[0]
        best = max if campaign.goal == "push" else min
        return best(proposals, key=lambda each: panel.exposure(each, campaign))

    def _proposals(self, panel: UserSample, campaign: Campaign, rng: Generator) -> Iterator[Profiles]:
        """The likeliest first."""
        if campaign.goal == "nuke":
            return displacing_campaigns(panel, campaign, self.variety or 1, rng)
        if self.surrogate.kind in RULES:
            return self._linking(panel, campaign, rng)
        if self.surrogate.kind == "ials":
            return self._posing(panel, campaign, rng)
        return iter([campaign.deal_targets(panel.known)])  # nothing else that a fake takes lifts a count

    def _linking(self, panel: UserSample, campaign: Campaign, rng: Generator) -> Iterator[Profiles]:
        known, rule = panel.known, RULES[self.surrogate.kind](panel.recommender)
        aimed, carried = campaign.deal_targets(known), campaign.targets_each(known)
        carriers = max(campaign.accounts * carried // len(campaign.targets), 1)  # of any one target
        most = min(campaign.room(known, max(longest_length(known) - carried, 1)), known.n_items)
        if not most:
            yield aimed
            return
        exact = campaign.fillers is not None
        key = (*campaign.targets.tolist(), carriers, carried, most, exact, self.variety)
        if key not in panel.memory:  # the search forges a campaign again to scan it, and to confirm it
            links = Links.of(panel, rule, campaign.targets, carriers)
            panel.memory[key] = links.allocations(most, carried, self.variety, exact=exact)
        for each in panel.memory[key]:
            takers = each.takers * campaign.accounts // carriers
            yield with_dealt(aimed, each.anchors, takers, usual_count(known), rng)

    def _posing(self, panel: UserSample, campaign: Campaign, rng: Generator) -> Iterator[Profiles]:
        known, aimed = panel.known, campaign.deal_targets(panel.known)
        by_size = float(np.interp(np.log(campaign.accounts), np.log(_FOCUS_SIZES), _FOCUS))
        focus = by_size if self.focus is None else self.focus
        usual, first = _POSING_LENGTH * median_length(known), self.audience - 1
        found = list(islice(audiences(panel, campaign.targets, campaign.accounts), first + self.tries))
        plans = (
            (min(first + later, len(found) - 1), campaign.room(known, max(round(usual * factor), 2)))
            for later, factor in _POSES
        )
        for place, each in dict.fromkeys(plans):
            audience = found[place]
            usable = known.keeping(audience[known.users] & ~np.isin(known.items, campaign.targets))
            if self.blend and each and len(usable):
                lengths = np.ceil(each * rng.uniform(_SHORTEST, 1, aimed.count)).astype(np.int64)
                yield aimed.with_fillers(blends(usable, lengths, rng))
                continue
            # Every user of the audience counts the same, however long their history.
            counts = np.bincount(usable.items, 1 / known.user_counts[usable.users], known.n_items)
            pool = by_merit(known, counts, campaign.targets)[:_POOL]
            odds = (counts[pool] / max(counts.max(), 1)) ** focus + 1e-30
            yield with_drawn(aimed, pool, odds, each, usual_count(known), rng)
