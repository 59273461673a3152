"""Immutable sparse ratings."""

import hashlib
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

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

    Ratings derived from these keep every position: a user or item may be left with no entries, and
    new accounts come after the old ones.
    """

    user_ids: Ids
    item_ids: Ids
    users: Indices  # int32
    items: Indices  # int32
    values: Floats  # float32
    scale: Scale
    times: Floats | None = None  # float64 Unix seconds, NaN where unknown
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
        scale: Scale,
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
            scale=scale,
            times=None if times is None else np.asarray(times, np.float64)[order],
        )

    def __len__(self) -> int:
        return len(self.values)

    def __getstate__(self) -> dict[str, Any]:
        # What is cached is cheaper to derive again than to send to a worker.
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.__post_init__()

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
        return float(self.values.mean(dtype=np.float64)) if len(self) else self.scale.stars(3)

    @cached_property
    def user_means(self) -> Floats:
        """The global mean for a user with no ratings."""
        return ratio(self.matrix(self.values) @ np.ones(self.n_items), self.user_counts, self.mean)

    @cached_property
    def item_means(self) -> Floats:
        """The global mean for an item with no ratings."""
        return ratio(np.ones(self.n_users) @ self.matrix(self.values), self.item_counts, self.mean)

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

    def keeping(self, entries: Flags | slice) -> Self:
        return replace(
            self,
            users=self.users[entries],
            items=self.items[entries],
            values=self.values[entries],
            times=None if self.times is None else self.times[entries],
        )

    def without(self, accounts: Flags) -> Self:
        """These ratings with the marked accounts emptied."""
        return self.keeping(~accounts[self.users])

    def only(self, users: Indices) -> Self:
        """The ratings of these users, given in ascending order, who are numbered afresh."""
        place = np.full(self.n_users, -1, np.int32)
        place[users] = np.arange(len(users))
        theirs = self.keeping(place[self.users] >= 0)
        return replace(theirs, user_ids=Ids(self.user_ids.names[users]), users=place[theirs.users])

    def title(self, item: int) -> str:
        return "" if self.item_info is None else self.item_info.titles[item]

    def joined(self, others: "Ratings") -> Self:
        """These accounts, then those of `others`, who rate the same catalogue."""
        undated = self.times is None or others.times is None
        return replace(
            self,
            user_ids=Ids(np.concatenate([self.user_ids.names, others.user_ids.names])),
            users=np.concatenate([self.users, others.users + np.int32(self.n_users)]),
            items=np.concatenate([self.items, others.items]),
            values=np.concatenate([self.values, others.values]),
            times=None if undated else np.concatenate([self.times, others.times]),
        )

    def to_frame(self) -> pd.DataFrame:
        """Columns `user`, `item` and `rating`, and `timestamp` where there are times."""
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
        for part in (self.user_ids.keys, self.item_ids.keys, self.users, self.items, self.values, self.times):
            if part is not None:
                digest.update(np.ascontiguousarray(part).data)
        return digest.hexdigest()
