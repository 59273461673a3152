"""Gives out each item's places: first to all who rank it first, then to all who rank it second, and so on."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Floats, Indices, Sparse
from robustrec.data.ratings import Ratings
from robustrec.defences.cap.limits import ExposureCap, supporters
from robustrec.kernels.compiling import helper, kernel

FILLED_UP = -1


class Candidates(NamedTuple):
    """Row r's candidates, best first, are `items[firsts[r]:][:counts[r]]`. None is there twice."""

    firsts: Indices  # int64
    counts: Indices  # int64
    items: Indices  # int32


@dataclass(frozen=True)
class Recipients:
    """The users who are given lists, a row each, and what stays the same whatever the cap."""

    ratings: Ratings
    users: Indices  # int32
    weights: Floats  # how many accounts each stands for: more than 1 in a sample
    seed: int

    @classmethod
    def among(cls, ratings: Ratings, asked: Indices, genuine: int, seed: int) -> Self:
        """Those `asked`, who stand for all of the first `genuine` accounts, and then every later account."""
        present = ratings.user_counts > 0
        others = np.setdiff1d(genuine + np.flatnonzero(present[genuine:]), asked)
        users = np.concatenate([asked, others]).astype(np.int32)
        weight = max(present[:genuine].sum(), 1) / max(present[asked[asked < genuine]].sum(), 1)
        return cls(ratings, users, np.where(users < genuine, weight, 1.0), seed)

    @cached_property
    def supporters(self) -> Indices:
        return supporters(self.ratings)

    @cached_property
    def order(self) -> Indices:
        """The rows in the order that settles ties."""
        return np.argsort(self.ratings.user_ids.hash_keys(self.seed, "cap ties")[self.users])

    @cached_property
    def popular(self) -> Indices:
        """The items that have ratings, from the most supported down."""
        ranked = np.lexsort((self.ratings.item_ids.hash_keys(self.seed, "cap filling"), -self.supporters))
        return ranked[self.ratings.item_counts[ranked] > 0]

    @cached_property
    def rounding(self) -> Floats:
        """Taken off each limit, so that a sample gets its share of the places on average.

        An item accepts users while it has any room. This is less than one user's weight, so without a
        sample it changes nothing.
        """
        fractions = (self.ratings.item_ids.hash_keys(self.seed, "cap rounding") >> np.uint64(48)) / 2**16
        return fractions * self.weights.max(initial=1)


class Allocation(NamedTuple):
    """Lists in the making."""

    room: Floats  # by item
    weights: Floats  # the rest are by row
    wanted: Indices  # the length of the list without the cap
    lengths: Indices
    lists: Indices
    ranks: Indices  # where each listed item stood among the candidates, or FILLED_UP

    @classmethod
    def begin(cls, recipients: Recipients, cap: ExposureCap, wanted: Indices, top: int) -> Self:
        room = cap.limits_for(recipients.supporters) - recipients.rounding
        lists, ranks = (
            np.full((len(wanted), top), -1, np.int32),
            np.full((len(wanted), top), FILLED_UP, np.int32),
        )
        return cls(
            room, recipients.weights, wanted.astype(np.int64), np.zeros(len(wanted), np.int64), lists, ranks
        )

    @property
    def short(self) -> Indices:
        """The rows whose lists are not yet full."""
        return np.flatnonzero(self.lengths < self.wanted)

    def offer(self, recipients: Recipients, candidates: Candidates, first_rank: int = 0) -> None:
        """Go through the candidates from this rank on. Those before it must have been offered."""
        _offer(self, recipients.order.copy(), candidates, first_rank)

    def fill_up(self, recipients: Recipients) -> None:
        """Lengthen short lists, the shortest first, with the most supported unrated items that have room."""
        if len(self.short):
            popular = recipients.popular[self.room[recipients.popular] > 0]
            _fill_up(self, recipients.order, popular, recipients.users, recipients.ratings.by_user)


@kernel
def _offer(allocation: Allocation, queue: Indices, candidates: Candidates, rank: int) -> None:
    # A full item stays full, so a row skips to its next candidate with room, and waits for that round.
    waiting, due = len(queue), np.full(len(queue), rank)
    while waiting:
        for turn in range(waiting):
            # Every other round runs backwards, so that nobody wins every tie.
            at = waiting - 1 - turn if rank % 2 else turn
            if due[at] == rank:
                due[at] = _take_turn(allocation, queue[at], candidates, rank)
        kept = 0
        for at in range(waiting):
            queue[kept], due[kept] = queue[at], due[at]
            kept += due[at] > rank
        waiting, rank = kept, rank + 1


@helper
def _take_turn(allocation: Allocation, row: int, candidates: Candidates, rank: int) -> int:
    """Returns the rank of the row's next turn, or -1 if it has none."""
    first, count = candidates.firsts[row], candidates.counts[row]
    for later in range(rank, count):
        if allocation.lengths[row] >= allocation.wanted[row]:
            break
        if allocation.room[candidates.items[first + later]] > 0:
            if later > rank:
                return later
            _give(allocation, row, candidates.items[first + later], rank)
    return -1


@kernel
def _fill_up(allocation: Allocation, order: Indices, popular: Indices, users: Indices, rated: Sparse) -> None:
    first = 0  # all before it are full
    for length in range(allocation.lists.shape[1]):
        for row in order:
            if allocation.lengths[row] != length or length >= allocation.wanted[row]:
                continue
            while first < len(popular) and allocation.room[popular[first]] <= 0:
                first += 1
            own = rated.columns[rated.starts[users[row]] : rated.starts[users[row] + 1]]
            for item in popular[first:]:
                if allocation.room[item] > 0 and not (_has(allocation.lists[row], item) or _has(own, item)):
                    _give(allocation, row, item, FILLED_UP)
                    break


@helper
def _give(allocation: Allocation, row: int, item: int, rank: int) -> None:
    place = allocation.lengths[row]
    allocation.lists[row, place], allocation.ranks[row, place] = item, rank
    allocation.lengths[row] += 1
    allocation.room[item] -= allocation.weights[row]


@helper
def _has(items: Indices, item: int) -> bool:
    found = False
    for at in range(len(items)):
        found |= items[at] == item
    return found
