"""Who rated, clicked or bought what: one immutable, sparse entry for each user and item."""

import hashlib
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from robustrec.core.requirements import Requirement, Requirements
from robustrec.data.arrays import (
    Flags,
    Floats,
    Indices,
    Sparse,
    Texts,
    pair_order,
    ratio,
    read_only,
    starts_of,
)
from robustrec.data.events import Events
from robustrec.data.feedback import Feedback
from robustrec.data.hashing import combine
from robustrec.data.ids import Ids
from robustrec.data.scale import Scale


@dataclass(frozen=True, eq=False)
class ItemInfo:
    """What is known of each item besides its ratings, by position."""

    titles: Texts  # "" where unknown
    genres: Flags  # items x genres


@dataclass(frozen=True, eq=False, kw_only=True)
class Ratings:
    """One entry a rating, sorted by user and then item, with no pair twice.

    For clicks or purchases, an entry's value is the weighted count of its events. `feedback` says which.

    Ratings derived from these keep every position: a user or item may be left with no entries, and
    new accounts come after the old ones.
    """

    user_ids: Ids
    item_ids: Ids
    users: Indices  # int32
    items: Indices  # int32
    values: Floats  # float32
    feedback: Feedback
    times: Floats | None = None  # float64 Unix seconds, NaN where unknown
    log: Events | None = None  # the events behind exactly these entries; read it through `events`
    item_info: ItemInfo | None = None

    def __post_init__(self) -> None:
        for entries in (self.users, self.items, self.values, self.times):
            if entries is not None:
                read_only(entries)

    @classmethod
    def of(
        cls,
        user_ids: Ids,
        item_ids: Ids,
        users: Any,
        items: Any,
        values: Any,
        feedback: Feedback,
        times: Any = None,
    ) -> Self:
        """From entries in any order, with no pair twice."""
        order = pair_order(users, items, len(item_ids))
        return cls(
            user_ids=user_ids,
            item_ids=item_ids,
            users=np.asarray(users, np.int32)[order],
            items=np.asarray(items, np.int32)[order],
            values=np.asarray(values, np.float32)[order],
            feedback=feedback,
            times=None if times is None else np.asarray(times, np.float64)[order],
        )

    @classmethod
    def of_events(cls, events: Events, feedback: Feedback) -> Self:
        """With the events of each user and item merged as `feedback` says."""
        order = pair_order(events.users, events.items, len(events.item_ids))
        users, items = events.users[order], events.items[order]
        first = np.ones(len(order), bool)
        first[1:] = (users[1:] != users[:-1]) | (items[1:] != items[:-1])
        values, times = feedback.aggregate(events, order, first)
        if not first.all():
            users, items = users[first], items[first]
        return cls(
            user_ids=events.user_ids,
            item_ids=events.item_ids,
            users=users,
            items=items,
            values=values,
            feedback=feedback,
            times=times,
            log=_in_sequence(events, _repeats_in_order(events, order, first)) if feedback.keeps_log else None,
        )

    def __repr__(self) -> str:
        return f"Ratings({len(self):,} entries, {self.n_users:,} x {self.n_items:,}, {self.feedback})"

    def __len__(self) -> int:
        return len(self.values)

    def __getstate__(self) -> dict[str, Any]:
        # What is cached is cheaper to derive again than to send to a worker.
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.__post_init__()

    @property
    def scale(self) -> Scale:
        """Raises InputError for events, which have none."""
        return self.feedback.scale

    @property
    def relevant(self) -> Flags:
        """Marks the liked ratings, or every event."""
        return self.feedback.relevant(self.values)

    @property
    def provides(self) -> Requirements:
        dated = self.times is not None
        has: dict[Requirement, bool] = {
            self.feedback.name: True,
            "times": dated,
            "order": dated or bool(self.log and self.log.ordered),
        }
        return frozenset(need for need, met in has.items() if met)

    @property
    def events(self) -> Events:
        """By user, and each user's in the order in which they happened where that is known."""
        if self.log is not None:
            return self.log
        events = Events(
            user_ids=self.user_ids,
            item_ids=self.item_ids,
            users=self.users,
            items=self.items,
            values=self.values,
            times=self.times,
        )
        return _in_sequence(events, np.arange(len(self)))

    @cached_property
    def event_entries(self) -> Indices:
        """For each of `events`, the position of its entry."""
        events, width = self.events, np.int64(self.n_items)
        return np.searchsorted(self.users * width + self.items, events.users * width + events.items)

    @property
    def n_users(self) -> int:
        return len(self.user_ids)

    @property
    def n_items(self) -> int:
        return len(self.item_ids)

    @cached_property
    def user_counts(self) -> Indices:
        return np.diff(np.searchsorted(self.users, np.arange(self.n_users + 1, dtype=self.users.dtype)))

    @cached_property
    def item_counts(self) -> Indices:
        return np.bincount(self.items, minlength=self.n_items)

    @cached_property
    def mean(self) -> float:
        return float(self.values.mean(dtype=np.float64)) if len(self) else 0.0

    @cached_property
    def user_means(self) -> Floats:
        """The global mean for a user with no ratings."""
        return ratio(self.matrix(self.values) @ np.ones(self.n_items), self.user_counts, self.mean)

    @cached_property
    def item_means(self) -> Floats:
        """The global mean for an item with no ratings."""
        return ratio(np.ones(self.n_users) @ self.matrix(self.values), self.item_counts, self.mean)

    @cached_property
    def well_liked(self) -> Flags:
        """Marks the items whose mean rating is a liked one, and no lower than the mean of all."""
        return self.feedback.relevant(self.item_means) & ~self.poorly_rated

    @cached_property
    def poorly_rated(self) -> Flags:
        """Marks the items whose mean rating is below the mean of all."""
        return (self.feedback.star > 0) & (self.item_means < self.mean)

    @cached_property
    def by_user(self) -> Sparse:
        return self.rows(self.values)

    @cached_property
    def by_item(self) -> Sparse:
        return self.columns(self.values)

    def rows(self, values: Floats) -> Sparse:
        """One value an entry, a row a user."""
        return Sparse(starts_of(self.user_counts), self.items, values)

    def columns(self, values: Floats) -> Sparse:
        """One value an entry, a row an item."""
        flipped = self.matrix(values).tocsc()
        return Sparse(
            flipped.indptr.astype(np.int64), read_only(flipped.indices.astype(np.int32)), flipped.data
        )

    def matrix(self, values: Any) -> sparse.csr_array:
        """One value an entry as a users x items matrix, for products. Its zeros may not survive them."""
        shape = (self.n_users, self.n_items)
        return sparse.csr_array((values, self.items, starts_of(self.user_counts)), shape=shape)

    def keeping(self, entries: Flags) -> Self:
        return replace(
            self,
            log=None if self.log is None else self.log.take(entries[self.event_entries]),
            users=self.users[entries],
            items=self.items[entries],
            values=self.values[entries],
            times=None if self.times is None else self.times[entries],
        )

    def keeping_events(self, rows: Flags) -> Self:
        """What these of its `events` add up to."""
        return replace(self.of_events(self.events.take(rows), self.feedback), item_info=self.item_info)

    def without(self, accounts: Flags) -> Self:
        """These ratings with the marked accounts emptied."""
        return self.keeping(~accounts[self.users])

    def only(self, users: Indices) -> Self:
        """The ratings of these users, given in ascending order, who are numbered afresh."""
        place = np.full(self.n_users, -1, np.int32)
        place[users] = np.arange(len(users))
        theirs = self.keeping(place[self.users] >= 0)
        ids, log = Ids(self.user_ids.names[users]), theirs.log
        log = None if log is None else replace(log, user_ids=ids, users=place[log.users])
        return replace(theirs, user_ids=ids, users=place[theirs.users], log=log)

    def title(self, item: int) -> str:
        return "" if self.item_info is None else self.item_info.titles[item]

    def joined(self, others: "Ratings") -> Self:
        """These accounts, then those of `others`, who rate the same catalogue."""
        undated = self.times is None or others.times is None
        return replace(
            self,
            user_ids=self.user_ids.concat(others.user_ids),
            log=None if self.log is None else self.log.concat(others.events),
            users=np.concatenate([self.users, others.users + np.int32(self.n_users)]),
            items=np.concatenate([self.items, others.items]),
            values=np.concatenate([self.values, others.values]),
            times=None if undated else np.concatenate([self.times, others.times]),
        )

    def to_frame(self) -> pd.DataFrame:
        """Columns `user`, `item` and `rating`, and `timestamp` where there are times.

        For events `rating` is the weighted count; `events.to_frame()` has a row for each event.
        """
        columns = {
            "user": self.user_ids.names[self.users],
            "item": self.item_ids.names[self.items],
            "rating": self.values,
        }
        return pd.DataFrame(columns if self.times is None else columns | {"timestamp": self.times})

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the ids, ratings and times, whatever file they came from."""
        digest = hashlib.sha256()
        parts = [self.user_ids.keys, self.item_ids.keys, self.users, self.items, self.values, self.times]
        if log := self.log:
            parts += [log.users, log.items, log.values, log.times, log.kinds]
        for part in parts:
            if part is not None:
                digest.update(np.ascontiguousarray(part).data)
        return digest.hexdigest()


def _repeats_in_order(events: Events, by_pair: Indices, first: Flags) -> Indices:
    """`by_pair`, with the events of one pair by kind and count, and no longer as a file had them."""
    if events.ordered or first.all():
        return by_pair
    ranks, counts = pd.factorize(events.values[by_pair], sort=True)
    if events.kinds is not None:
        ranks += events.kinds[by_pair] * np.int64(len(counts))
    return by_pair[pair_order(np.cumsum(first), ranks, int(ranks.max()) + 1)]


def _in_sequence(events: Events, by_pair: Indices) -> Events:
    """By user and then by time, whatever the order of a file's rows.

    Ties, as within an invoice, fall by a hash. In the order of their ids a model could learn to predict them.
    """
    if events.ordered:
        return events.take(np.argsort(events.users, kind="stable"))
    if events.times is None:
        return events.take(by_pair)
    users = events.users[by_pair]
    ties = combine(events.user_ids.keys[users], events.item_ids.keys[events.items[by_pair]]) >> np.uint64(48)
    order = by_pair[pair_order(users, ties.view(np.int64), 2**16)]
    return replace(events.take(order[_by_time(users, events.times[order])]), ordered=True)


def _by_time(users: Indices, times: Floats) -> Indices:
    """The stable order by user and then by time. Undated events come first, so none passes for the last."""
    ranks, distinct = pd.factorize(times, sort=True)
    return pair_order(users, ranks + 1, len(distinct) + 1)
