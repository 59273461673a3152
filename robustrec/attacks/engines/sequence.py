"""The engine against next-item models: it chooses what follows the ends of real histories."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from pydantic import Field

from robustrec.attacks.anchors import neighbouring_items, usual_count
from robustrec.attacks.base import Campaign, Engine, Profiles, median_length
from robustrec.attacks.engines.rivals import RivalsEngine
from robustrec.core.requirements import Requirements
from robustrec.data.arrays import Indices, starts_of
from robustrec.data.events import Events
from robustrec.data.ratings import Ratings

_RIVALS = 12  # enough to fill a list of ten
_COVERED = 0.5  # anchors end this share of the histories at most; rarer endings repay no fake step


class SequenceEngine(Engine):
    """A profile is a series of steps. Each is the end of a real history, and then a target.

    A nuke takes the items that came just before the target in real histories, and goes on to its rivals.
    """

    requires: ClassVar[Requirements] = frozenset({"events", "order"})
    quick: ClassVar[bool] = True

    context: int = Field(default=1, ge=1)  # the real items in a step
    steps_each: int = Field(default=1, ge=1)  # how many steps share one anchor, at least

    def forge(self, known: Ratings, campaign: Campaign, rng: Generator) -> Profiles:
        events, pushes = known.events, campaign.goal == "push"
        moves = np.flatnonzero(
            (np.diff(events.users, append=-1) != 0) | (np.diff(events.items, append=-1) != 0)
        )
        users, items = events.users[moves], events.items[moves]  # a run on one item counts once
        before_target = np.r_[np.isin(items[1:], campaign.targets) & (np.diff(users) == 0), False]
        usable = ~np.isin(items, campaign.targets)
        ends = np.diff(users, append=-1) != 0
        ends = before_target if not pushes and (before_target & usable).any() else ends
        steps, context = self._shape(known, campaign)
        if not (ends & usable).any() or not context:
            return campaign.deal_targets(known) if pushes else RivalsEngine().forge(known, campaign, rng)

        kept = replace(events.take(moves[usable]), times=None)
        anchors = self._anchors(kept, np.flatnonzero(ends[usable]), campaign.accounts * steps, rng)
        places = anchors[:, None] + np.arange(1 - context, 1)
        firsts = starts_of(np.bincount(kept.users))[kept.users[anchors]]
        table = np.c_[kept.items[places.clip(0)], _following(known, campaign, steps)]
        real = np.c_[places >= firsts[:, None], np.ones(len(anchors), bool)]
        keen = known.feedback.action("push", known.values)
        values = np.broadcast_to(np.r_[np.full(context, usual_count(known)), keen], table.shape)
        accounts = np.broadcast_to(np.arange(len(anchors))[:, None] // steps, table.shape)
        return Profiles(
            count=campaign.accounts,
            accounts=accounts[real],
            items=table[real],
            values=values[real],
            ordered=True,
        )

    def _shape(self, known: Ratings, campaign: Campaign) -> tuple[int, int]:
        """The steps of one account, and the real items in each."""
        # A rival counts among the fillers, and a target does not.
        fewest, rival = (campaign.targets_each(known), 0) if campaign.goal == "push" else (1, 1)
        if campaign.fillers is None:
            length = min(max(median_length(known), 2 * fewest), campaign.max_length or np.inf)
            fillers = length
        else:
            length, fillers = campaign.max_length or np.inf, campaign.fillers
        context = int(max(min(self.context, fillers // fewest - rival, length / fewest - 1), 0))
        return int(min(fillers // max(context + rival, 1), length / (context + 1))), context

    def _anchors(self, events: Events, ends: Indices, count: int, rng: Generator) -> Indices:
        """So many of the `ends`, which are rows of `events`, spread evenly over the commonest last items."""
        ends = ends[np.argsort(events.items[ends], kind="stable")]
        _, firsts, counts = np.unique(events.items[ends], return_index=True, return_counts=True)
        common = np.argsort(-counts, kind="stable")
        worthwhile = int(np.searchsorted(np.cumsum(counts[common]), _COVERED * len(ends))) + 1
        chosen = rng.permutation(np.resize(common[: min(-(-count // self.steps_each), worthwhile)], count))
        return ends[firsts[chosen] + rng.integers(counts[chosen])]


def _following(known: Ratings, campaign: Campaign, steps: int) -> Indices:
    """What ends each step of each account."""
    if campaign.goal == "nuke":
        return np.resize(neighbouring_items(known, campaign.targets)[:_RIVALS], campaign.accounts * steps)
    dealt = campaign.deal_targets(known).items.reshape(campaign.accounts, -1)
    turns = np.arange(campaign.accounts)[:, None] + np.arange(steps)  # no target is always the first
    return np.take_along_axis(dealt, turns % dealt.shape[1], axis=1).ravel()


ENGINE = SequenceEngine
