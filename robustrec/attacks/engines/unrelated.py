"""The engine that nukes on events by taking the target with items that have nothing to do with it."""

from typing import ClassVar

import numpy as np
from numpy.random import Generator

from robustrec.attacks.anchors import popular_items, shared_users, usual_count, with_drawn
from robustrec.attacks.base import Campaign, Engine, Profiles, median_length
from robustrec.core.requirements import EVENTS, Requirements
from robustrec.data.ratings import Ratings

_VARIETY = 20  # an account draws from this many times what it takes, so that no new link grows strong


class UnrelatedEngine(Engine):
    """Models that discount popular items then weaken the target's real links, and factors drift off."""

    requires: ClassVar[Requirements] = EVENTS
    quick: ClassVar[bool] = True

    def forge(self, known: Ratings, campaign: Campaign, rng: Generator) -> Profiles:
        each = campaign.room(known, median_length(known))
        # Obscure items, because the users of these items will be offered the target.
        obscure = popular_items(known, campaign.targets)[::-1]
        related = shared_users(known, campaign.targets)[obscure] > 0
        pool = obscure[np.argsort(related, kind="stable")]
        pool = pool[: max(min(each * _VARIETY, np.count_nonzero(~related)), each)]
        aimed = campaign.deal_targets(known)
        return with_drawn(aimed, pool, np.ones(len(pool)), each, usual_count(known), rng)


ENGINE = UnrelatedEngine
