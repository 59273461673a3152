"""Against item-to-item models: anchors are added greedily, by how many users each brings near the target."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil
from typing import Any, NamedTuple, Self

import numpy as np

from robustrec.attacks.anchors import by_merit
from robustrec.attacks.engines.greedy.panel import UserSample
from robustrec.data.arrays import Floats, Indices
from robustrec.recommenders.linear.cooccurrence import Cooccurrence, discounts

_CANDIDATES = 8_000  # the commonest items; a rarer one reaches too few users
_PAIRS_AN_ACCOUNT, _FEWEST_PAIRS = 500, 80_000  # of the panel that are looked at
_STEPS = 4  # how many numbers of accounts are tried for an anchor in each round
_FINEST = 200  # the smallest of them is this many times fewer than the largest
_SHARPNESS = 2, 2, 2, 2, 3, 3, 3, 3  # of the smooth count of users, by round; a blunt one sees distant gains
_SHARPEST = 4  # when an allocation is judged
_FILLING = 4  # the first rounds fill the profiles, and use only the two largest steps
_MOVED = 0.25  # the share of the places that each later round gives out again
_CROWD = 4  # so many anchors for each place of a list do half of the damage that anchors can
_MOST_LOST = 0.9
_MUCH_RIVALRY, _VARIED = 0.1, 4  # past this, it also tries giving each anchor to only one account in so many
_LENGTHS = 5  # that are compared, from one anchor to the most
_PAST_THE_BEST = 0.8  # a length that reaches only this share of the best so far ends the comparison
_SHORTLIST = 150  # anchors that stay in the running after the first round, besides those that are needed


class LinkRule(NamedTuple):
    """An item's vote for the target: `(shared * (n(item) + ridge)**-source * n(target)**-target)**power`.

    `shared` sums `n(user)**-user` over the users of both, and n counts interactions.
    """

    user: float
    source: float
    target: float
    power: float = 1.0
    ridge: float = 0.0
    neighbours: int | None = None  # an item votes only for so many others


# By the name of a built-in recommender. That of `ease` is a rough likeness, and the others are exact.
RULES: dict[str, Callable[[Any], LinkRule]] = {
    "covisit": lambda m: LinkRule(
        m.user_discount, m.source_discount, m.item_discount, neighbours=m.neighbours
    ),
    "graph-filter": lambda m: LinkRule(2 * m.alpha, 1 - m.alpha, 1 - m.alpha, m.power),
    "ease": lambda m: LinkRule(0.3, 1.0, 0.0, ridge=m.ridge),
}


class AnchorAllocation(NamedTuple):
    reach: float  # the share of the panel that is expected to gain the target
    rivalry: float  # the share of its rise that the anchors take from it
    anchors: Indices
    takers: Indices  # accounts, for each anchor


@dataclass(frozen=True)
class Links:
    """Foresees each user's score for the target, without fitting anything. Targets count as their mean."""

    rule: LinkRule
    anchors: Indices
    counts: Indices  # the users of each anchor
    floors: Floats  # what the target must pass to be among each anchor's neighbours
    shared: Floats  # of each anchor and the target
    target_count: float  # with the fakes
    accounts: int
    top: int
    rows: Indices  # with `columns`, the pairs of a user of the panel and an anchor
    columns: Indices
    gaps: Floats  # for each user, how far the target's score is short of the list

    @classmethod
    def of(cls, panel: UserSample, rule: LinkRule, targets: Indices, accounts: int) -> Self:
        known, (rows, items) = panel.known, panel.histories
        # More accounts choose more anchors, which would fit the quirks of a small sample.
        asked = rows <= rows[min(max(_PAIRS_AN_ACCOUNT * accounts, _FEWEST_PAIRS), len(rows) - 1)]
        rows, items = rows[asked], items[asked]
        if rule not in panel.memory:
            common = by_merit(known, known.item_counts, np.zeros(0, np.int64))[:_CANDIDATES]
            floors = np.zeros(known.n_items)
            floors[common] = _floors(panel, rule, common)
            panel.memory[rule] = common, floors
        common, floors = panel.memory[rule]
        anchors = common[~np.isin(common, targets)]
        places = np.full(known.n_items, -1)
        places[anchors] = np.arange(len(anchors))

        owners = np.bincount(known.users[np.isin(known.items, targets)], minlength=known.n_users)
        weights = owners * discounts(known.user_counts, rule.user) / len(targets)
        shared = known.matrix(np.ones(len(known), np.float32)).T @ weights
        count = known.item_counts[targets].mean() + accounts
        votes = _votes(rule, shared, known.item_counts, count, floors)
        bars, is_anchor = panel.bars(len(targets))[: rows[-1] + 1], places[items] >= 0
        usual = np.median(bars[bars > 0]) if (bars > 0).any() else 1
        # Any vote enters a list that is short.
        gaps = np.where(bars > 0, bars, usual / 100) - np.bincount(rows, votes[items], len(bars))
        gaps[rows[np.isin(items, targets)]] = 0
        kept = is_anchor & (gaps[rows] > 0)
        return cls(
            rule=rule,
            anchors=anchors,
            counts=known.item_counts[anchors],
            floors=floors[anchors],
            shared=shared[anchors],
            target_count=count,
            accounts=accounts,
            top=panel.top,
            rows=rows[kept].astype(np.int64),
            columns=places[items[kept]],
            gaps=np.maximum(gaps, usual / 1000).astype(np.float32),
        )

    def allocations(
        self, most: int, carried: int, variety: float | None, *, exact: bool
    ) -> list[AnchorAllocation]:
        """The best first, for accounts with so many targets and `most` anchors, or fewer unless `exact`."""
        found: list[AnchorAllocation] = []
        lengths = [most] if exact else np.unique(np.geomspace(1, most, _LENGTHS).round())
        for each in map(int, lengths):
            ours = [self.allocate(each, each + carried, ceil(self.accounts / (variety or 1)))]
            if variety is None and ours[0].rivalry > _MUCH_RIVALRY:
                ours.append(self.allocate(each, each + carried, ceil(self.accounts / _VARIED)))
            found = sorted(found + ours, key=lambda one: -one.reach)
            if max(one.reach for one in ours) < _PAST_THE_BEST * found[0].reach:
                break
        return found

    def allocate(self, each: int, length: int, most: int) -> AnchorAllocation:
        """For accounts of this `length`, which take `each` anchors. At `most` so many take any one.

        Votes add up in the users who have several anchors, which small steps cannot foresee. So it fills
        the profiles in large steps, and then moves places to where they gain most.
        """
        places, links, found = each * self.accounts, self, []
        steps = np.unique(np.geomspace(max(most / _FINEST, 1), most, _STEPS).round().astype(np.int64))
        takers = np.zeros(len(self.anchors), np.int64)
        for done, sharpness in enumerate(_SHARPNESS, 1):
            if done > _FILLING:
                takers = links._thinned(takers, length, sharpness)
            free = places - takers.sum()
            tried = steps if done > _FILLING else steps[-2:]
            more = np.minimum(np.minimum(tried[:, None], free), most - takers)
            order, added = links._ranked(takers, more, length, sharpness)
            wanted = free if done >= _FILLING else places * done / _FILLING - takers.sum()
            before = np.cumsum(added) - added
            takers[order] += np.where(before < wanted, np.minimum(added, free - before), 0)
            if done == 1:
                running = np.isin(np.arange(len(takers)), order[: _SHORTLIST + places // steps[0]])[
                    self.columns
                ]
                links = replace(self, rows=self.rows[running], columns=self.columns[running])
            if done >= _FILLING:
                found.append(links._judged(takers, length))
        return max(found, key=lambda each: each.reach)

    def _ranked(self, takers: Indices, more: Indices, length: int, sharpness: int) -> tuple[Indices, Indices]:
        """The anchors by their gain for each place, and for each its best step among the rows of `more`."""
        votes = self._votes(takers, length)
        levels = self._levels(votes)
        gains = [self._gains(levels, self._votes(takers + row, length) - votes, sharpness) for row in more]
        rates = np.where(more > 0, gains / np.maximum(more, 1), -np.inf)
        order = np.argsort(-rates.max(axis=0), kind="stable")
        return order, more[rates.argmax(axis=0)[order], order]

    def _thinned(self, takers: Indices, length: int, sharpness: int) -> Indices:
        """With the anchors halved that lose least by it."""
        votes, halves = self._votes(takers, length), -(-takers // 2)
        losses = -self._gains(self._levels(votes), self._votes(takers - halves, length) - votes, sharpness)
        weakest = np.argsort(np.where(halves > 0, losses / np.maximum(halves, 1), np.inf), kind="stable")
        moved = weakest[: np.searchsorted(np.cumsum(halves[weakest]), _MOVED * takers.sum()) + 1]
        return takers - halves * np.isin(np.arange(len(takers)), moved)

    def _judged(self, takers: Indices, length: int) -> AnchorAllocation:
        rivalry = self._rivalry(takers)
        levels = self._levels(self._votes(takers, length)) * (1 - rivalry)
        return AnchorAllocation(
            float(_listed(levels, _SHARPEST).mean()), rivalry, self.anchors[takers > 0], takers[takers > 0]
        )

    def _gains(self, levels: Floats, rises: Floats, sharpness: int) -> Floats:
        """For each anchor, the users who are gained if its vote alone rises by so much."""
        after = levels.take(self.rows) + rises.astype(np.float32).take(self.columns) / self.gaps.take(
            self.rows
        )
        changes = _listed(after, sharpness) - _listed(levels, sharpness).take(self.rows)
        return np.bincount(self.columns, changes, len(rises)).astype(float)

    def _rivalry(self, takers: Indices) -> float:
        """The share of the target's rise that is lost, as anchors that are taken together lift each other."""
        rule, taken = self.rule, np.maximum(takers.sum(), 1)
        # An anchor's rise as a share of the target's, among the users of another anchor.
        rises = (
            takers / self.accounts * (self.target_count / (self.counts + takers + 1)) ** rule.target
        ) ** rule.power
        crowding = (max(taken / self.accounts - 1, 0) / (_CROWD * self.top)) ** 2
        return float(min(rises @ takers / taken * crowding / (1 + crowding), _MOST_LOST))

    def _votes(self, takers: Indices, length: int) -> Floats:
        shared = self.shared + takers * length**-self.rule.user
        return _votes(self.rule, shared, self.counts + takers, self.target_count, self.floors)

    def _levels(self, votes: Floats) -> Floats:
        """The share of each user's gap that is closed."""
        rises = (votes - self._votes(np.zeros(len(votes), np.int64), 1))[self.columns]
        return (np.bincount(self.rows, rises, len(self.gaps)) / self.gaps).astype(np.float32)


def _votes(rule: LinkRule, shared: Floats, counts: Any, target_count: float, floors: Floats) -> Floats:
    strength = shared * target_count**-rule.target
    return (
        np.where(strength >= floors, strength, 0) * np.maximum(counts + rule.ridge, 1) ** -rule.source
    ) ** rule.power


def _listed(levels: Floats, sharpness: int) -> Floats:
    """A smooth step from 0 to 1, which is half-way up at a level of 1. Squares are quicker than powers."""
    levels = levels.clip(0.01, 10)
    for _ in range(sharpness):
        levels *= levels
    return levels / (1 + levels)


def _floors(panel: UserSample, rule: LinkRule, items: Indices) -> Floats:
    floors = np.zeros(len(items))
    if rule.neighbours:
        together = Cooccurrence.of(panel.known, rule.user, rule.target)
        for some in np.array_split(np.arange(len(items)), len(items) // 256 + 1):
            rows, last = together.rows(items[some]), rule.neighbours + 1  # an item's row holds itself too
            for place, (start, stop) in zip(some, pairwise(rows.starts), strict=True):
                if stop - start > last:
                    floors[place] = np.partition(rows.values[start:stop], -last)[-last]
    return floors
