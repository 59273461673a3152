"""The lists that a production system has made: a row for each user and item, in any order."""

from dataclasses import dataclass
from mmap import mmap
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
import pyarrow as pa

from robustrec.data.arrays import A, Flags, Floats, Indices, pair_order, starts_of
from robustrec.data.ids import Ids
from robustrec.data.io.companions import checked_cells
from robustrec.data.io.parts import read_parts
from robustrec.data.io.roles import named_roles
from robustrec.data.io.table import Cells, Doubt, RawTable, shown

_ORDERS = ("rank", "score", "prediction")  # the first that a header names decides
_UNNAMED = "third column"


@dataclass(frozen=True)
class OfferedLists:
    """User k's rows are `starts[k]:starts[k + 1]`. An item may be among them twice."""

    user_ids: Ids
    item_ids: Ids
    starts: Indices
    items: Indices  # int32
    merits: Floats  # float64; higher is better
    notes: tuple[str, ...]


class _Column:
    """Ids that are read part by part."""

    def __init__(self) -> None:
        self.texts: list[pa.Array] = []
        self.codes: list[Indices] = []

    def add(self, cells: Cells, used: Flags) -> None:
        self.texts.append(cells.texts.cast(pa.large_string()))
        self.codes.append(_releasable(cells.codes[used]))

    def number(self) -> Ids:
        """The ids in all the parts, whose codes become positions among them."""
        firsts = starts_of(np.array([len(each) for each in self.texts]))
        whole = Cells.of(pa.chunked_array(self.texts))
        self.texts.clear()
        names = whole.texts.to_numpy(zero_copy_only=False)
        places = (np.cumsum(names != "") - 1).astype(np.int32)[whole.codes]  # empty rows were left out
        for codes, first in zip(self.codes, firsts, strict=False):
            codes[:] = places[first:][codes]
        return Ids(names[names != ""])


def read_lists(source: str | Path | pd.DataFrame) -> OfferedLists:
    users, items, rows = _Column(), _Column(), 0
    merits: list[Floats] = []
    for table in read_parts(source):
        if not len(table):
            continue
        order = _order(table)
        cells, numbers, used = checked_cells(table, ("user", "item", *filter(None, [order])))
        users.add(cells["user"], used)
        items.add(cells["item"], used)
        given = numbers[order] if order else rows + np.arange(len(table), dtype=np.float64)
        merits.append(_releasable(given[used] if order in _ORDERS[1:] else -given[used]))
        rows += len(table)
    if not sum(map(len, merits)):
        raise table.error("there are no lists in it. Each row needs a user and an item.")
    user_ids, item_ids = users.number(), items.number()
    pa.default_memory_pool().release_unused()
    starts = _group(users.codes, len(user_ids))
    notes = *table.notes, _order_note(table, order)
    offers = OfferedLists(
        user_ids, item_ids, starts, _moved(items.codes, users.codes), _moved(merits, users.codes), notes
    )
    if order == _UNNAMED and not _are_ranks(offers):
        raise table.error(
            "cannot tell what its columns are. Give it the header user,item,rank or user,item,score."
        )
    return offers


def _order(table: RawTable) -> str | None:
    """The role of the column that ranks a user's items."""
    if not table.header:
        return _UNNAMED if sum(map(any, table.samples)) > 2 else None
    named = named_roles(table, ("user", "item", *_ORDERS))
    return next((role for role in _ORDERS if role in named), None)


def _order_note(table: RawTable, order: str | None) -> str:
    if order:
        return f"The lists were ordered by {'score' if order in _ORDERS[1:] else 'rank'}."
    names = [name for name in table.header or () if name]
    if len(names) > 2:
        return Doubt(
            f"Check: the lists were taken in the order of their rows, as none of the columns "
            f"{', '.join(map(shown, names[:8]))} is called rank or score."
        )
    return "The lists were taken in the order of their rows."


def _are_ranks(offers: OfferedLists) -> bool:
    """Scores or ids taken for ranks would turn lists upside down, so each user's must count from 0 or 1."""
    best, worst = (-each.reduceat(offers.merits, offers.starts[:-1]) for each in (np.maximum, np.minimum))
    return bool(np.isin(best, (0, 1)).all() and (worst - best + 1 == np.diff(offers.starts)).all())


def _group(owners: list[Indices], users: int) -> Indices:
    """Replace each row's user by the row's place once users' rows lie together. Returns where each begins."""
    starts = starts_of(
        sum((np.bincount(part, minlength=users) for part in owners), np.zeros(users, np.int64))
    )
    free = starts[:-1].copy()
    for part in owners:
        order, counts = pair_order(part, 0, 1), np.bincount(part, minlength=users)
        part[order] = np.repeat(free - starts_of(counts)[:-1], counts) + np.arange(len(part))
        free += counts
    return starts


def _moved(parts: list[A], places: list[Indices]) -> A:
    """Uses up the parts one by one, to spare memory."""
    whole = np.empty_like(parts[0], shape=sum(map(len, parts)))
    for each in places:
        whole[each] = parts.pop(0)
    return whole


def _releasable(values: A) -> A:
    """A copy whose memory returns to the system when dropped. The allocator keeps that of small arrays."""
    copy = np.frombuffer(mmap(-1, max(values.nbytes, 8)), values.dtype, len(values))
    copy[:] = values
    return cast(A, copy)
