"""Against user-kNN: profiles that are built, a few ratings at a time, to be the neighbour of many users."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from robustrec.attacks.base import Profile, Profiles
from robustrec.attacks.engines.optimised.surrogate import SurrogateEvaluator
from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.data.ratings import Ratings
from robustrec.recommenders.user_knn.model import Neighbourhoods
from robustrec.recommenders.user_knn.neighbour_lists import NeighbourLists
from robustrec.recommenders.user_knn.neighbours import NeighbourSearch

_POOL = 200  # popular items to choose among, besides the number that a profile holds
_SINGLY = 6  # ratings that are added one at a time; then the steps grow with the profile
_FILLER_SETS = 3
_WEAKEST = 0.15
_SOFTNESS = 0.1  # a similarity this far short of the bar earns some credit, which shows the search its way


class _Pool(NamedTuple):
    """The ratings of the items on offer. A user holds few opinions, so each is worked on once."""

    users: Indices  # of each distinct pair of a user and an opinion
    opinions: Floats
    pairs: Indices  # of each rating
    items: Indices


class _Overlap(NamedTuple):
    """The panel's ratings of a profile's items."""

    users: Indices
    opinions: Floats
    values: Floats  # the profile's own


@dataclass(frozen=True)
class PanelSimilarity:
    """The panel as a fake meets it."""

    evaluator: SurrogateEvaluator
    theirs: Ratings  # the panel's ratings
    opinions: Floats  # the same as the similarity sees them
    whole: bool  # as in Measure
    centred: bool
    bars: Floats  # the similarity that makes a fake each user's neighbour
    chances: Floats  # that it does so, as hundreds may tie at the bar

    @classmethod
    def of(cls, evaluator: SurrogateEvaluator, model: Neighbourhoods[Any]) -> Self:
        known, panel, search = evaluator.known, evaluator.panel, model.search
        measure = search.measure
        bars, chances = np.full(len(panel), float(measure.floor)), np.ones(len(panel))

        def find_bars(offset: int, lists: NeighbourLists) -> None:
            for row, (_, strengths) in enumerate(lists.rows(), offset):
                if len(strengths) >= search.wanted:
                    bars[row] = np.partition(strengths, -search.wanted)[-search.wanted]
                    chances[row] = search.wanted / np.count_nonzero(strengths >= bars[row])

        NeighbourSearch.of(known, measure, None, search.seed).visit(panel, find_bars)
        theirs, opinions = known.only(panel), measure.profiles.values[np.isin(known.users, panel)]
        if measure.recentred:
            opinions = opinions - theirs.user_means[theirs.users]
        centred = measure.recentred or not np.array_equal(measure.profiles.values, known.values)
        return cls(evaluator, theirs, opinions, measure.whole, centred, np.sqrt(bars), chances)

    def filler_sets(self, aimed: Profiles, start: Profile, worth: Floats, most: int) -> list[Profile]:
        """A few sets of fillers, each for the users whom the earlier ones miss."""
        aim, filler_sets = (aimed.items[aimed.accounts == 0], aimed.values[aimed.accounts == 0]), []
        for _ in range(min(_FILLER_SETS, most)):
            fillers, reached = self.grown(aim, start, worth)
            filler_sets.append(fillers)
            worth = worth * (1 - 0.8 * reached.clip(0))
        return filler_sets

    def grown(self, aim: Profile, start: Profile, worth: Floats) -> tuple[Profile, Floats]:
        """The fillers `start`, with more while they help, and how well a fake then reaches each user."""
        room, scale = self.evaluator.room, self.theirs.scale
        levels = np.unique(scale.snap(np.linspace(scale.low, scale.high, 5)))
        offered = np.isin(self.theirs.items, self.evaluator.popular[: _POOL + room])
        pool = self._pool(np.flatnonzero(offered & (worth[self.theirs.users] > 0)))
        items, values = np.r_[aim[0], start[0]], np.r_[aim[1], start[1]]
        while (left := len(aim[0]) + room - len(items)) > 0:
            wanted = min(left, 1 + (room - left - len(start[0])) // _SINGLY)
            gains = np.array(list(self._gains((items, values), levels, pool, worth)))
            gains[:, items] = 0
            best = np.argsort(-gains.max(axis=0), kind="stable")[:wanted]
            if not len(best := best[gains.max(axis=0)[best] > 0]):
                break
            items, values = np.r_[items, best], np.r_[values, levels[gains[:, best].argmax(axis=0)]]
        return (items[len(aim[0]) :], values[len(aim[0]) :]), self.reach((items, values))

    def _pool(self, entries: Indices) -> _Pool:
        # As complex numbers, the pairs are one array that `unique` can sort.
        distinct, pairs = np.unique(
            self.theirs.users[entries] + 1j * self.opinions[entries], return_inverse=True
        )
        opinions = distinct.imag.astype(self.opinions.dtype)
        return _Pool(distinct.real.astype(np.int64), opinions, pairs, self.theirs.items[entries])

    def _gains(self, profile: Profile, levels: Floats, pool: _Pool, worth: Floats) -> Iterator[Floats]:
        """For each level: by item, what rating it so would add."""
        overlap, reached = self._overlap(profile), self.reach(profile)
        users, opinions = pool.users, pool.opinions
        for level in levels:
            # One more rating moves the fake's mean, and so its similarity even to users who lack the item.
            mean = self.centred * np.append(profile[1], level).mean()
            dot, own, other = self._sums(profile, overlap, mean)
            before, step = self._reach(dot, own, other, self.bars), level - mean
            other = other[users] + (0 if self.whole else opinions**2)
            after = self._reach(dot[users] + step * opinions, own[users] + step**2, other, self.bars[users])
            gained = worth[users] * (after - before[users])
            gains = np.bincount(pool.items, gained[pool.pairs], self.theirs.n_items)
            yield np.where(gains != 0, gains + worth @ (before - reached), 0)

    def reach(self, profile: Profile) -> Floats:
        sums = self._sums(profile, self._overlap(profile), self.centred * profile[1].mean())
        return self._reach(*sums, self.bars)

    def _overlap(self, profile: Profile) -> _Overlap:
        places = np.full(self.theirs.n_items, -1)
        places[profile[0]] = np.arange(len(profile[0]))
        shared = np.flatnonzero((places >= 0)[self.theirs.items])
        values = profile[1][places[self.theirs.items[shared]]]
        return _Overlap(self.theirs.users[shared], self.opinions[shared], values)

    def _sums(self, profile: Profile, overlap: _Overlap, mean: float) -> tuple[Any, Any, Any]:
        users, other, count = overlap.users, overlap.opinions, self.theirs.n_users
        own = (overlap.values - mean).astype(np.float64)
        dot = np.bincount(users, own * other, count)
        if self.whole:
            return dot, np.full(count, np.sum((profile[1] - mean).astype(np.float64) ** 2)), np.ones(count)
        return dot, np.bincount(users, own**2, count), np.bincount(users, other**2, count)

    @staticmethod
    def _reach(dot: Floats, own: Floats, other: Floats, bars: Floats) -> Floats:
        similarity = dot / np.sqrt(own * other + 1e-12)
        near = np.clip(1 + (similarity - bars) / _SOFTNESS, 0, 1) * (similarity > 0)
        return 0.7 * (similarity >= np.maximum(bars - 1e-6, 1e-6)) + 0.2 * near + 0.1 * similarity


def greedy_campaigns(panel_similarity: PanelSimilarity) -> Iterator[Profiles]:
    """One group of identical fakes, or a few that share out the users: all, or those with weak lists."""
    evaluator = panel_similarity.evaluator
    aimed, room = evaluator.aimed, evaluator.room
    last = np.nan_to_num(evaluator.clean.list_scores[:, -1], nan=-1e9)
    weakest = last <= np.quantile(last, _WEAKEST)
    plans = [
        (panel_similarity.chances**2, rare_fillers(evaluator, round(0.6 * room))),
        (panel_similarity.chances, rare_fillers(evaluator, round(0.15 * room))),
    ]
    if evaluator.campaign.goal == "push":
        plans.append((1.0 * weakest, _undermining(evaluator, weakest)))
    for worth, start in plans:
        filler_sets = panel_similarity.filler_sets(aimed, start, worth, aimed.count)
        yield from (aimed.with_fillers(filler_sets[: count + 1]) for count in range(len(filler_sets)))


def _undermining(evaluator: SurrogateEvaluator, victims: Flags) -> Profile:
    """Rare items, and two stars for what fills the victims' lists: enough to hurt, yet no disagreement."""
    (items, values), lists = rare_fillers(evaluator, evaluator.room // 4), evaluator.clean.lists[victims]
    others = evaluator.popular[~np.isin(evaluator.popular, items)]
    showings = np.bincount(lists[lists >= 0], minlength=evaluator.known.n_items)[others]
    rivals = others[np.argsort(-showings, kind="stable")[: evaluator.room // 2]]
    scale = evaluator.known.scale
    return np.r_[items, rivals], np.r_[values, scale.snap(np.full(len(rivals), scale.stars(2)))]


def rare_fillers(evaluator: SurrogateEvaluator, count: int) -> Profile:
    """Little-rated items at the other extreme, the target's rivals first.

    They move the fake's mean, so that its rating of the target stands out, and few users notice them.
    """
    known, rare_first = evaluator.known, evaluator.popular[::-1]
    frailty = evaluator.showings[rare_first] / known.item_counts[rare_first] ** 2.0
    frailty[known.item_counts[rare_first] > 10 * evaluator.campaign.accounts] = 0
    items = rare_first[np.argsort(-frailty, kind="stable")[:count]]
    return items, np.full(len(items), evaluator.campaign.opposite(known))
