"""The cap on lists that have been made already, with no model to ask for more."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from robustrec.data.arrays import Floats, Indices, Keys, places_in_runs, starts_of
from robustrec.data.io.lists import OfferedLists
from robustrec.data.ratings import Ratings
from robustrec.defences.cap.allocation import Allocation, Candidates, Recipients
from robustrec.defences.cap.limits import ExposureCap, Shortfall
from robustrec.kernels.best import best_of
from robustrec.kernels.compiling import kernel
from robustrec.recommenders.base import tie_keys
from robustrec.recommenders.listing import check_places, extended


@dataclass(frozen=True)
class ReadyLists:
    recipients: Recipients
    candidates: Candidates
    top: int
    fills_up: bool = True

    @classmethod
    def of(cls, offers: OfferedLists, ratings: Ratings, top: int, seed: int) -> Self:
        """Reorders the offers in place. Users and items that the ratings lack are added after their own."""
        user_ids, users = extended(ratings.user_ids, offers.user_ids.names)
        item_ids, items = extended(ratings.item_ids, offers.item_ids.names)
        known = replace(ratings, user_ids=user_ids, item_ids=item_ids, item_info=None)
        counts, hash_keys = np.diff(offers.starts), tie_keys(known, seed)[users]
        _rank(offers.starts, counts, offers.items, offers.merits, hash_keys, offers.item_ids.keys, items)
        top = min(top, int(counts.max()))
        check_places(len(users), top, top)
        recipients = Recipients(known, users.astype(np.int32), np.ones(len(users)), seed)
        return cls(recipients, Candidates(offers.starts[:-1], counts, offers.items), top)

    def allocate(self, cap: ExposureCap) -> Allocation:
        wanted = np.minimum(self.candidates.counts, self.top)
        allocation = Allocation.begin(self.recipients, cap, wanted, self.top)
        allocation.offer(self.recipients, self.candidates)
        if self.fills_up:
            allocation.fill_up(self.recipients)
        return allocation

    def shortfall(self, cap: ExposureCap, made: Allocation) -> Shortfall:
        """`made` is the allocation under this cap."""

        def fills(tried: ExposureCap) -> bool:
            enough = tried.limits_for(self.recipients.supporters).sum() >= made.wanted.sum()
            return bool(enough) and not len(self.allocate(tried).short)

        return Shortfall.under(cap, len(made.short), fills, len(self.recipients.users))


def cap_table(
    table: pd.DataFrame, ratings: Ratings, cap: ExposureCap, top: int, seed: int
) -> tuple[pd.DataFrame, Shortfall]:
    """Of a `Lister`'s table. Rows that get no place lose their score, and go last. `top` 0 is no limit."""
    scored = np.flatnonzero(table["score"].notna())
    users, counts = np.unique(ratings.user_ids.find(table["user"].iloc[scored]), return_counts=True)
    firsts, longest = starts_of(counts)[:-1], int(counts.max(initial=0))
    candidates = Candidates(
        firsts, counts, ratings.item_ids.find(table["item"].iloc[scored]).astype(np.int32)
    )
    recipients = Recipients(ratings, users.astype(np.int32), np.ones(len(users)), seed)
    ready = ReadyLists(recipients, candidates, min(top or longest, longest), fills_up=False)
    made = ready.allocate(cap)
    ranks, placed = made.ranks, np.zeros(len(table), bool)
    placed[scored[(firsts[:, None] + ranks)[ranks >= 0]]] = True
    owners = pd.factorize(table["user"])[0]
    capped = table.assign(score=table["score"].where(placed)).iloc[np.lexsort((~placed, owners))]
    capped = capped.assign(rank=places_in_runs(owners) + 1).reset_index(drop=True)
    return capped, ready.shortfall(cap, made) if top else Shortfall()


@kernel
def _rank(
    starts: Indices,
    counts: Indices,
    items: Indices,
    merits: Floats,
    hash_keys: Keys,
    keys: Keys,
    renumbered: Indices,
) -> None:
    """Put each user's distinct items at the start of their rows, best first, and leave their count."""
    last_user, room = np.full(len(keys), -1), np.empty(counts.max(), np.int32)
    for user in range(len(counts)):
        rows, places, count = slice(starts[user], starts[user + 1]), room[: counts[user]], 0
        own = items[rows]
        for rank in range(best_of(merits[rows], own, hash_keys[user], keys, places)):
            item = own[places[rank]]
            if last_user[item] != user:
                last_user[item], places[count] = user, renumbered[item]
                count += 1
        for rank in range(count):
            own[rank] = places[rank]
        counts[user] = count
