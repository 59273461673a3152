"""The engine that proposes campaigns for its surrogate, refits it on the likeliest, and launches the best."""

from collections.abc import Iterator
from itertools import islice
from typing import ClassVar, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from robustrec.attacks.anchors import by_merit, usual_count, with_dealt, with_drawn
from robustrec.attacks.base import Campaign, Engine, Profiles, longest_length, median_length
from robustrec.attacks.engines.greedy.audience import audience_counts
from robustrec.attacks.engines.greedy.links import RULES, Links
from robustrec.attacks.engines.greedy.panel import Panel
from robustrec.attacks.engines.optimised.surrogate import Surrogate
from robustrec.attacks.engines.rivals import rival_length
from robustrec.core.requirements import EVENTS, Requirements
from robustrec.data.ratings import Ratings

SURROGATES = (*RULES, "ials", "popularity")
_PANEL_PAIRS, _PANEL_USERS = 150_000, (1_000, 20_000)
_NUKE_PANEL = 4_000  # users; a target worth nuking is shown to hundreds of them
_FACTOR_PANEL = 10_000  # users; a direction among 64 factors would fit the noise of fewer
_POOL = 3_000  # the audience's commonest items, from which fakes draw
_POSING_LENGTH = 0.75  # of the median; the target of a longer profile needs only a short vector to fit it
# A few accounts cannot be a fair sample of an audience, so they keep to its favourites, and to fewer.
_FOCUS_SIZES, _FOCUS = (10, 250), (3.0, 1.0)
_RIVAL_SHARES = 0.5, 0.8, 0.25, 1.0  # of a nuke's profile, in the order in which they are tried
_ANCHOR_DISCOUNT = 0.3  # a vote weighs less, the more users the voting item has


class GreedyEngine(Engine):
    requires: ClassVar[Requirements] = EVENTS

    surrogate: Surrogate = Field(default_factory=lambda: Surrogate(kind="graph-filter"))
    top: int = Field(default=10, ge=1, le=1000)  # the length of the lists that it aims at
    tries: int = Field(
        default=4, ge=1
    )  # the most refits; with 1 it trusts its first proposal, and makes none
    variety: float | None = Field(
        default=None, ge=1, le=1e4
    )  # one in so many accounts takes an item, at most
    audience: int = Field(default=1, ge=1)  # against `ials`: which of the best audiences it aims at first
    # Against `ials`, the power of the odds by which items are drawn. By default it follows the size.
    focus: float | None = Field(default=None, ge=0, le=8)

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
        panel = Panel.of(known, self.surrogate.build(), self.top, size)
        proposals = list(islice(self._proposals(panel, campaign, rng), self.tries))
        if len(proposals) == 1:
            return proposals[0]
        best = max if campaign.goal == "push" else min
        return best(proposals, key=lambda each: panel.exposure(each, campaign))

    def _proposals(self, panel: Panel, campaign: Campaign, rng: Generator) -> Iterator[Profiles]:
        """The likeliest first."""
        if campaign.goal == "nuke":
            return _displacing(panel, campaign, self.variety or 1, rng)
        if self.surrogate.kind in RULES:
            return self._linking(panel, campaign, rng)
        if self.surrogate.kind == "ials":
            return self._posing(panel, campaign, rng)
        return iter([campaign.deal_targets(panel.known)])  # nothing else that a fake takes lifts a count

    def _linking(self, panel: Panel, campaign: Campaign, rng: Generator) -> Iterator[Profiles]:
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

    def _posing(self, panel: Panel, campaign: Campaign, rng: Generator) -> Iterator[Profiles]:
        known = panel.known
        focus = (
            float(np.interp(np.log(campaign.accounts), np.log(_FOCUS_SIZES), _FOCUS))
            if self.focus is None
            else self.focus
        )
        each = campaign.room(
            known, max(round(_POSING_LENGTH * median_length(known) / max(focus, 1) ** 1.5), 2)
        )
        audiences = list(
            islice(audience_counts(panel, campaign.targets, campaign.accounts), self.audience + self.tries)
        )
        for counts in audiences[self.audience - 1 :] or audiences[-1:]:
            pool = by_merit(known, counts, campaign.targets)[:_POOL]
            odds = (counts[pool] / max(counts.max(), 1)) ** focus + 1e-30
            yield with_drawn(campaign.deal_targets(known), pool, odds, each, usual_count(known), rng)


def _displacing(panel: Panel, campaign: Campaign, variety: float, rng: Generator) -> Iterator[Profiles]:
    """Ties what the target's audience has to the items that stand just behind the target in its lists."""
    known, lists, (rows, items) = panel.known, panel.clean.lists, panel.histories
    length, behind = rival_length(known, campaign), np.cumsum(np.isin(lists, campaign.targets), axis=1) > 0
    shown = behind[:, panel.top - 1] if behind[:, panel.top - 1].any() else behind[:, -1]
    waiting = lists[shown[:, None] & behind & (lists >= 0)]
    discount = np.maximum(known.item_counts, 1) ** _ANCHOR_DISCOUNT
    rivals = by_merit(known, np.bincount(waiting, minlength=known.n_items) / discount, campaign.targets)
    held = np.bincount(items[shown[rows]], minlength=known.n_items)
    anchors = by_merit(known, held / discount, campaign.targets)
    for share in _RIVAL_SHARES:
        pool = rivals[: max(round(share * length * variety), 1)]
        pool = np.r_[pool, anchors[~np.isin(anchors, pool)]][: round(length * variety)]
        yield with_drawn(campaign.blank(), pool, np.ones(len(pool)), length, usual_count(known), rng)
