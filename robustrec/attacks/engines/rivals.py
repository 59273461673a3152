"""The engine that nukes on events by promoting other items to the target's audience. It leaves the target."""

from typing import ClassVar

import numpy as np
from numpy.random import Generator
from pydantic import Field

from robustrec.attacks.anchors import neighbouring_items, popular_items, usual_count, with_all, with_drawn
from robustrec.attacks.base import Campaign, Engine, Profiles, median_length
from robustrec.core.errors import InputError
from robustrec.core.requirements import EVENTS, Requirements
from robustrec.data.ratings import Ratings

SHORTEST = 20  # by default: enough rivals to fill a list of ten, and as many items that lead to them


class RivalsEngine(Engine):
    """The target's neighbours lead users to it and compete with it, so fakes tie them to one another."""

    requires: ClassVar[Requirements] = EVENTS
    quick: ClassVar[bool] = True

    obscure: int = Field(default=0, ge=0)  # of the least known items are rivals too: they rise most easily
    variety: float = Field(default=1.0, ge=1, le=1e4)  # an account draws from this many times what it takes

    def forge(self, known: Ratings, campaign: Campaign, rng: Generator) -> Profiles:
        length = rival_length(known, campaign)
        obscure = popular_items(known, campaign.targets)[::-1][: min(self.obscure, length // 2)]
        each, neighbours = length - len(obscure), neighbouring_items(known, campaign.targets)
        pool = neighbours[~np.isin(neighbours, obscure)][: round(each * self.variety)]
        profiles = with_drawn(campaign.blank(), pool, np.ones(len(pool)), each, usual_count(known), rng)
        keen = known.feedback.action("push", known.values)
        return with_all(profiles, obscure, keen)


def rival_length(known: Ratings, campaign: Campaign) -> int:
    """Of a profile that holds no target."""
    length = max(median_length(known), SHORTEST) if campaign.fillers is None else campaign.fillers
    if not length or not len(popular_items(known, campaign.targets)):
        raise InputError("This nuke works by promoting other items, so it needs fillers of at least 1.")
    return min(length, campaign.max_length or length)


ENGINE = RivalsEngine
