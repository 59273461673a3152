"""The engine that pairs the target with anchor items, so that it is offered to the users who have those."""

from typing import ClassVar, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field

from robustrec.attacks.anchors import neighbouring_items, popular_items, usual_count, with_drawn
from robustrec.attacks.base import Campaign, Engine, Profiles
from robustrec.core.requirements import EVENTS, Requirements
from robustrec.data.ratings import Ratings

_ANCHORS = 3  # for each account, unless `fillers` is set; most models count a short profile for more
_MOST_DRAWN = 5_000  # the most popular items, which are drawn by their popularity


class CoVisitationEngine(Engine):
    requires: ClassVar[Requirements] = EVENTS
    quick: ClassVar[bool] = True

    anchors: Literal["popular", "near-targets", "by-popularity"] = "popular"
    variety: float = Field(default=1.0, ge=1, le=1e4)  # an account draws from this many times what it takes

    def forge(self, known: Ratings, campaign: Campaign, rng: Generator) -> Profiles:
        each = campaign.room(known, _ANCHORS)
        ranked = neighbouring_items if self.anchors == "near-targets" else popular_items
        pool = ranked(known, campaign.targets)
        if self.anchors == "by-popularity":
            pool = pool[: max(_MOST_DRAWN, each)]
            odds = known.item_counts[pool].astype(float)
        else:
            pool = pool[: round(each * self.variety)]
            odds = np.ones(len(pool))
        return with_drawn(campaign.deal_targets(known), pool, odds, each, usual_count(known), rng)


ENGINE = CoVisitationEngine
