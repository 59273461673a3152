"""Measures of whole-catalogue lists. Each gives a value a user, or NaN for a user who does not count."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices, ratio
from robustrec.data.ratings import Ratings


@dataclass(frozen=True)
class RankedLists:
    """What a list metric is given. Each array has a row a user and, where it has columns, one a rank.

    Attributes
    ----------
    items : array of int
        The positions of the recommended items, best first, and -1 where a list is short.
    held : array of bool
        Whether each of those was held out from the user's training data.
    hits : array of bool
        Whether it was held out and is relevant: a liked rating, or any event.
    n_held, n_relevant : array of int
        How many such items each user has in all.
    train : Ratings
        The genuine training data, for measures such as novelty that need `train.item_counts`.
    """

    items: Indices
    held: Flags
    hits: Flags
    n_held: Indices
    n_relevant: Indices
    train: Ratings

    @classmethod
    def of(cls, items: Indices, held_out: Ratings, train: Ratings) -> Self:
        held, hits, relevant = *np.zeros((2, *items.shape), bool), held_out.relevant
        for rank in range(items.shape[1]):
            found = np.flatnonzero(items[:, rank][held_out.users] == held_out.items)
            held[held_out.users[found], rank], hits[held_out.users[found], rank] = True, relevant[found]
        n_relevant = np.bincount(held_out.users[relevant], minlength=held_out.n_users)
        return cls(items, held, hits, held_out.user_counts, n_relevant, train)

    def first(self, n: int) -> Self:
        return replace(self, items=self.items[:, :n], held=self.held[:, :n], hits=self.hits[:, :n])

    @property
    def ranks(self) -> Indices:
        """1, 2 and so on to the length of a list."""
        return np.arange(self.items.shape[1]) + 1


def recall(lists: RankedLists) -> Floats:
    return ratio(lists.hits.sum(axis=1), lists.n_relevant)


def precision(lists: RankedLists) -> Floats:
    return np.where(lists.n_relevant > 0, lists.hits.mean(axis=1), np.nan)


def ndcg(lists: RankedLists) -> Floats:
    discounts = 1 / np.log2(lists.ranks + 1)
    ideal = np.append(0, np.cumsum(discounts))[np.minimum(lists.n_relevant, len(discounts))]
    return ratio(lists.hits @ discounts, ideal)


def hit_rate(lists: RankedLists) -> Floats:
    return ratio(lists.held.sum(axis=1), lists.n_held)


def reciprocal_hit_rank(lists: RankedLists) -> Floats:
    return ratio(lists.held @ (1 / lists.ranks), lists.n_held)
