"""A nuke on any model: ties what the target's audience has to the items that could take its place."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from robustrec.attacks.anchors import by_merit, usual_count, with_drawn
from robustrec.attacks.base import Campaign, Profiles
from robustrec.attacks.engines.greedy.panel import UserSample
from robustrec.attacks.engines.rivals import rival_length

_RIVAL_SHARES = 0.5, 0.8, 0.25, 1.0  # of a profile, in the order in which they are tried
_DISCOUNT = 0.3  # a link weighs less, the more users its items have


def displacing_campaigns(
    panel: UserSample, campaign: Campaign, variety: float, rng: Generator
) -> Iterator[Profiles]:
    """The rivals stand just behind the target in the lists of those who are shown it."""
    known, lists, (rows, items) = panel.known, panel.clean.lists, panel.histories
    length, behind = rival_length(known, campaign), np.cumsum(np.isin(lists, campaign.targets), axis=1) > 0
    shown = behind[:, panel.top - 1] if behind[:, panel.top - 1].any() else behind[:, -1]
    waiting = lists[shown[:, None] & behind & (lists >= 0)]
    discount = np.maximum(known.item_counts, 1) ** _DISCOUNT
    rivals = by_merit(known, np.bincount(waiting, minlength=known.n_items) / discount, campaign.targets)
    held = np.bincount(items[shown[rows]], minlength=known.n_items)
    anchors = by_merit(known, held / discount, campaign.targets)
    for share in _RIVAL_SHARES:
        pool = rivals[: max(round(share * length * variety), 1)]
        pool = np.r_[pool, anchors[~np.isin(anchors, pool)]][: round(length * variety)]
        yield with_drawn(campaign.blank(), pool, np.ones(len(pool)), length, usual_count(known), rng)
