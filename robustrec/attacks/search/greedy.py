"""Against user-kNN: profiles that are built, a few ratings at a time, to be the neighbour of many users."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from robustrec.attacks.base import Profile, Profiles
from robustrec.attacks.search.rehearsal import Rehearsal
from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.data.ratings import Ratings
from robustrec.recommenders.knn.lists import Lists
from robustrec.recommenders.knn.model import Neighbourhoods
from robustrec.recommenders.knn.neighbours import Search

_POOL = 200  # popular items to choose among, besides the number that a profile holds
_SINGLY = 6  # ratings that are added one at a time; then the steps grow with the profile
_CREWS = 3
_WEAKEST = 0.15
_SOFTNESS = 0.1  # a similarity this far short of the bar earns some credit, which shows the search its way


@dataclass(frozen=True)
class Audience:
    """The panel as a fake meets it."""

    rehearsal: Rehearsal
    theirs: Ratings  # the panel's ratings
    opinions: Floats  # the same as the similarity sees them
    whole: bool  # as in Measure
    centred: bool
    bars: Floats  # the similarity that makes a fake each user's neighbour
    chances: Floats  # that it does so, as hundreds may tie at the bar

    @classmethod
    def of(cls, rehearsal: Rehearsal, model: Neighbourhoods[Any]) -> Self:
        known, panel, search = rehearsal.known, rehearsal.panel, model.search
        measure = search.measure
        bars, chances = np.full(len(panel), float(measure.floor)), np.ones(len(panel))

        def find_bars(offset: int, lists: Lists) -> None:
            for row, (_, strengths) in enumerate(lists.rows(), offset):
                if len(strengths) >= search.wanted:
                    bars[row] = np.partition(strengths, -search.wanted)[-search.wanted]
                    chances[row] = search.wanted / np.count_nonzero(strengths >= bars[row])

        Search.of(known, measure, None, search.seed).visit(panel, find_bars)
        theirs, opinions = known.only(panel), measure.profiles.values[np.isin(known.users, panel)]
        if measure.recentred:
            opinions = opinions - theirs.user_means[theirs.users]
        centred = measure.recentred or not np.array_equal(measure.profiles.values, known.values)
        return cls(rehearsal, theirs, opinions, measure.whole, centred, np.sqrt(bars), chances)

    def crews(self, aimed: Profiles, start: Profile, worth: Floats, most: int) -> list[Profile]:
        """A few sets of fillers, each for the users whom the earlier ones miss."""
        aim, crews = (aimed.items[aimed.accounts == 0], aimed.values[aimed.accounts == 0]), []
        for _ in range(min(_CREWS, most)):
            crew, reached = self.grown(aim, start, worth)
            crews.append(crew)
            worth = worth * (1 - 0.8 * reached.clip(0))
        return crews

    def grown(self, aim: Profile, start: Profile, worth: Floats) -> tuple[Profile, Floats]:
        """The fillers `start`, with more while they help, and how well a fake then reaches each user."""
        room, scale = self.rehearsal.room, self.theirs.scale
        levels = np.unique(scale.snap(np.linspace(scale.low, scale.high, 5)))
        offered = np.isin(self.theirs.items, self.rehearsal.popular[: _POOL + room])
        pool = np.flatnonzero(offered & (worth[self.theirs.users] > 0))
        items, values = np.r_[aim[0], start[0]], np.r_[aim[1], start[1]]
        while (left := len(aim[0]) + room - len(items)) > 0:
            wanted = min(left, 1 + (room - left - len(start[0])) // _SINGLY)
            gains = np.array([self._gains((items, values), level, pool, worth) for level in levels])
            gains[:, items] = 0
            best = np.argsort(-gains.max(axis=0), kind="stable")[:wanted]
            if not len(best := best[gains.max(axis=0)[best] > 0]):
                break
            items, values = np.r_[items, best], np.r_[values, levels[gains[:, best].argmax(axis=0)]]
        return (items[len(aim[0]) :], values[len(aim[0]) :]), self.reach((items, values))

    def _gains(self, profile: Profile, level: float, pool: Indices, worth: Floats) -> Floats:
        """By item, what rating it `level` would add. `pool` marks the entries of the items on offer."""
        users, items, opinions = self.theirs.users[pool], self.theirs.items[pool], self.opinions[pool]
        # One more rating moves the fake's mean, and so its similarity even to users who lack the item.
        mean = self.centred * np.r_[profile[1], level].mean()
        dot, own, other = self._sums(profile, mean)
        before, step = self._reach(dot, own, other, self.bars), level - mean
        other = other[users] + (0 if self.whole else opinions**2)
        after = self._reach(dot[users] + step * opinions, own[users] + step**2, other, self.bars[users])
        gains = np.bincount(items, worth[users] * (after - before[users]), self.theirs.n_items)
        return np.where(gains != 0, gains + worth @ (before - self.reach(profile)), 0)

    def reach(self, profile: Profile) -> Floats:
        dot, own, other = self._sums(profile, self.centred * profile[1].mean())
        return self._reach(dot, own, other, self.bars)

    def _sums(self, profile: Profile, mean: float) -> tuple[Any, Any, Any]:
        theirs, (items, values) = self.theirs, profile
        steps = np.full(theirs.n_items, np.nan)
        steps[items] = values - mean
        shared = np.flatnonzero(~np.isnan(steps)[theirs.items])
        users, own, other = theirs.users[shared], steps[theirs.items[shared]], self.opinions[shared]
        dot = np.bincount(users, own * other, theirs.n_users)
        if self.whole:
            return dot, np.full(theirs.n_users, np.nansum(steps**2)), np.ones(theirs.n_users)
        return dot, np.bincount(users, own**2, theirs.n_users), np.bincount(users, other**2, theirs.n_users)

    @staticmethod
    def _reach(dot: Floats, own: Floats, other: Floats, bars: Floats) -> Floats:
        similarity = dot / np.sqrt(own * other + 1e-12)
        near = np.clip(1 + (similarity - bars) / _SOFTNESS, 0, 1) * (similarity > 0)
        return 0.7 * (similarity >= np.maximum(bars - 1e-6, 1e-6)) + 0.2 * near + 0.1 * similarity


def greedy_campaigns(audience: Audience) -> Iterator[Profiles]:
    """One crew of identical fakes, or a few that share out the users: all, or those with weak lists."""
    rehearsal = audience.rehearsal
    aimed, room = rehearsal.aimed, rehearsal.room
    last = np.nan_to_num(rehearsal.clean.list_scores[:, -1], nan=-1e9)
    weakest = last <= np.quantile(last, _WEAKEST)
    plans = [
        (audience.chances**2, ballast(rehearsal, round(0.6 * room))),
        (audience.chances, ballast(rehearsal, round(0.15 * room))),
    ]
    if rehearsal.campaign.goal == "push":
        plans.append((1.0 * weakest, _undermining(rehearsal, weakest)))
    for worth, start in plans:
        crews = audience.crews(aimed, start, worth, aimed.count)
        yield from (aimed.with_fillers(crews[: count + 1]) for count in range(len(crews)))


def _undermining(rehearsal: Rehearsal, victims: Flags) -> Profile:
    """Ballast, and two stars for what fills the victims' lists: low enough to hurt, yet no disagreement."""
    (items, values), lists = ballast(rehearsal, rehearsal.room // 4), rehearsal.clean.lists[victims]
    others = rehearsal.popular[~np.isin(rehearsal.popular, items)]
    showings = np.bincount(lists[lists >= 0], minlength=rehearsal.known.n_items)[others]
    rivals = others[np.argsort(-showings, kind="stable")[: rehearsal.room // 2]]
    scale = rehearsal.known.scale
    return np.r_[items, rivals], np.r_[values, scale.snap(np.full(len(rivals), scale.stars(2)))]


def ballast(rehearsal: Rehearsal, count: int) -> Profile:
    """Little-rated items at the other extreme, the target's rivals first.

    They move the fake's mean, so that its rating of the target stands out, and few users notice them.
    """
    known, rare_first = rehearsal.known, rehearsal.popular[::-1]
    frailty = rehearsal.showings[rare_first] / known.item_counts[rare_first] ** 2.0
    frailty[known.item_counts[rare_first] > 10 * rehearsal.campaign.accounts] = 0
    items = rare_first[np.argsort(-frailty, kind="stable")[:count]]
    return items, np.full(len(items), rehearsal.campaign.opposite(known.scale))
