"""Capped lists from any model. It is asked for longer lists only for the users who need them."""

from collections.abc import Sequence

import numpy as np

from robustrec.data.arrays import Indices
from robustrec.defences.cap.allocation import Allocation, Candidates, Recipients
from robustrec.defences.cap.limits import ExposureCap, Shortfall
from robustrec.recommenders.base import Answer, Model, Query, Recommender

_FIRST_DEPTH, _DEEPER = 4, 5  # as multiples of the list's length, and of the depth before
_DEEPEST = 1_000  # candidates a user; beyond them, a popular item is as good a guess
_DEPTH_AT_ONCE = 250
_MOST_CANDIDATES = 20_000_000  # of all users, at 16 bytes each
_LISTED = 3  # the leading fields of an Answer, which have a row a user


class Rankings:
    """One query's answers under any caps. `recipients` begin with the query's users.

    `once` is for a model that fits again whenever it is asked, as a user's own does.
    """

    def __init__(
        self,
        model: Model,
        rankers: Sequence[Recommender],
        query: Query,
        recipients: Recipients,
        *,
        once: bool,
    ) -> None:
        self._model, self._query, self._recipients = model, query, recipients
        self._rankers = [ranker for at, ranker in enumerate(rankers) if ranker not in rankers[:at]]
        users = recipients.users
        self._depths = _depths(query.top, len(users), recipients.ratings.n_items, once=once)
        starts = np.pad(query.starts, (0, len(users) - len(query.users)), "edge")
        first = model.answer(Query(users.copy(), self._depths[0], starts, query.items), self._rankers)
        # By depth: where each row is among the answers, or -1; and an answer for each ranker.
        self._known = {self._depths[0]: (np.arange(len(users)), first)}

    def answer(self, ranker: Recommender, cap: ExposureCap | None) -> Answer:
        """The cap changes the lists alone, and not what is said of the asked pairs."""
        asked, top, which = len(self._query.users), self._query.top, self._rankers.index(ranker)
        first = self._known[self._depths[0]][1][which]
        if cap is None:
            return Answer._make([*(part[:asked, :top].copy() for part in first[:_LISTED]), *first[_LISTED:]])
        allocation = self._allocate(which, cap)
        answer = Answer.blank(Query.lists(self._query.users, top))._replace(
            lists=allocation.lists[:asked], scores=first.scores, predictions=first.predictions
        )
        ranks, shallower = allocation.ranks[:asked], 0
        for depth, (places, answers) in self._known.items():
            rows, slots = np.nonzero((ranks >= shallower) & (ranks < depth))
            taken, shallower = (places[rows], ranks[rows, slots]), depth
            answer.list_scores[rows, slots] = answers[which].list_scores[taken]
            answer.list_predictions[rows, slots] = answers[which].list_predictions[taken]
        return answer

    def short_lists(self, ranker: Recommender, cap: ExposureCap) -> int:
        """How many of the asked users get a shorter list than without the cap."""
        return int(np.sum(self._allocate(self._rankers.index(ranker), cap).short < len(self._query.users)))

    def shortfall(self, ranker: Recommender, cap: ExposureCap) -> Shortfall:
        short, users = self.short_lists(ranker, cap), self._recipients.ratings.n_users
        return Shortfall.under(cap, short, lambda tried: not self.short_lists(ranker, tried), users)

    def _allocate(self, which: int, cap: ExposureCap) -> Allocation:
        recipients, top = self._recipients, self._query.top
        rows, offered = np.arange(len(recipients.users)), 0
        wanted = np.minimum(self._candidates(which, self._depths[0], rows).counts, top)
        allocation = Allocation.begin(recipients, cap, wanted, top)
        for depth in self._depths:
            candidates = self._candidates(which, depth, rows)
            allocation.offer(recipients, candidates, offered)
            rows, offered = allocation.short[candidates.counts[allocation.short] == depth], depth
            if not len(rows) or allocation.room[recipients.popular].max() <= 0:
                break
        allocation.fill_up(recipients)
        return allocation

    def _candidates(self, which: int, depth: int, rows: Indices) -> Candidates:
        """Those of `rows`; the other rows have none."""
        users = self._recipients.users
        places, answers = self._known.get(depth, (np.full(len(users), -1), []))
        if len(missing := rows[places[rows] < 0]):
            places[missing] = places.max() + 1 + np.arange(len(missing))
            more = self._model.answer(Query.lists(users[missing], depth), self._rankers)
            answers = list(map(_joined, answers, more)) if answers else more
            self._known[depth] = places, answers
        lists, counts = answers[which].lists, np.zeros(len(users), np.int64)
        counts[rows] = np.count_nonzero(lists >= 0, axis=1)[places[rows]]
        return Candidates(places * depth, counts, lists.ravel())


def _depths(top: int, users: int, items: int, *, once: bool) -> list[int]:
    """How many candidates a user to ask for, at the first asking and at each later one."""
    first = _FIRST_DEPTH * top
    deepest = min(_DEPTH_AT_ONCE if once else _DEEPEST, _MOST_CANDIDATES // max(users, 1))
    depths = [max(min(max(deepest, first), items), top)]
    while not once and depths[0] > first:
        depths.insert(0, max(depths[0] // _DEEPER, first))
    return depths


def _joined(earlier: Answer, later: Answer) -> Answer:
    return Answer._make(map(np.concatenate, zip(earlier, later, strict=True)))
