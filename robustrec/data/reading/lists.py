"""The lists that a production system has made: a row for each user and item, in any order."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from robustrec.data.arrays import Floats, Indices, pair_order, starts_of
from robustrec.data.ids import Ids
from robustrec.data.reading.companions import checked_cells
from robustrec.data.reading.parts import read_parts
from robustrec.data.reading.roles import named_roles
from robustrec.data.reading.table import Cells, Table, shown

_ORDERS = ("rank", "score", "prediction")  # the first that a header names decides
_UNNAMED = "third column"


@dataclass(frozen=True)
class Offers:
    """User k's rows are `starts[k]:starts[k + 1]`. An item may be among them twice."""

    user_ids: Ids
    item_ids: Ids
    starts: Indices
    items: Indices  # int32
    merits: Floats  # float64; higher is better
    notes: tuple[str, ...]


def read_lists(source: str | Path | pd.DataFrame) -> Offers:
    users: list[Cells] = []
    items: list[Cells] = []
    merits: list[Floats] = []
    rows = 0
    for table in read_parts(source):
        if not len(table):
            continue
        order = _order(table)
        cells, numbers, used = checked_cells(table, ("user", "item", *filter(None, [order])))
        users.append(cells["user"].at(np.flatnonzero(used)))
        items.append(cells["item"].at(np.flatnonzero(used)))
        given = numbers[order] if order else rows + np.arange(len(table), dtype=np.float64)
        merits.append(given[used] if order in _ORDERS[1:] else -given[used])
        rows += len(table)
    if not sum(map(len, merits)):
        raise table.error("there are no lists in it. Each row needs a user and an item.")
    user_ids, item_ids = _numbered(users), _numbered(items)
    offers = _grouped(user_ids, item_ids, users, items, merits, (*table.notes, _order_note(table, order)))
    if order == _UNNAMED and not _are_ranks(offers):
        raise table.error(
            "cannot tell what its columns are. Give it the header user,item,rank or user,item,score."
        )
    return offers


def _order(table: Table) -> str | None:
    """The role of the column that ranks a user's items."""
    if not table.header:
        return _UNNAMED if sum(map(any, table.samples)) > 2 else None
    named = named_roles(table, ("user", "item", *_ORDERS))
    return next((role for role in _ORDERS if role in named), None)


def _order_note(table: Table, order: str | None) -> str:
    if order:
        return f"The lists were ordered by {'score' if order in _ORDERS[1:] else 'rank'}."
    names = [name for name in table.header or () if name]
    if len(names) > 2:
        return (
            f"Check: the lists were taken in the order of their rows, as none of the columns "
            f"{', '.join(map(shown, names[:8]))} is called rank or score."
        )
    return "The lists were taken in the order of their rows."


def _are_ranks(offers: Offers) -> bool:
    """Scores or ids taken for ranks would turn lists upside down, so each user's must count from 0 or 1."""
    best, worst = (-each.reduceat(offers.merits, offers.starts[:-1]) for each in (np.maximum, np.minimum))
    return bool(np.isin(best, (0, 1)).all() and (worst - best + 1 == np.diff(offers.starts)).all())


def _numbered(parts: list[Cells]) -> Ids:
    """The ids in all the parts, whose codes become positions among them."""
    whole = Cells.of(pa.chunked_array([part.texts.cast(pa.large_string()) for part in parts]))
    names = whole.texts.to_numpy(zero_copy_only=False)
    places = (np.cumsum(names != "") - 1).astype(np.int32)[whole.codes]  # empty rows were left out
    for part, first in zip(parts, starts_of(np.array([len(part.texts) for part in parts])), strict=False):
        part.codes[:] = places[first:][part.codes]
    return Ids(names[names != ""])


def _grouped(
    user_ids: Ids,
    item_ids: Ids,
    users: list[Cells],
    items: list[Cells],
    merits: list[Floats],
    notes: tuple[str, ...],
) -> Offers:
    """Uses up the parts one by one, so that the rows are never in memory twice."""
    starts = starts_of(np.sum([np.bincount(part.codes, minlength=len(user_ids)) for part in users], axis=0))
    offers = Offers(user_ids, item_ids, starts, np.empty(starts[-1], np.int32), np.empty(starts[-1]), notes)
    free = starts[:-1].copy()
    while users:
        owners = users.pop().codes
        order, counts = pair_order(owners, 0, 1), np.bincount(owners, minlength=len(user_ids))
        places = np.repeat(free - starts_of(counts)[:-1], counts) + np.arange(len(owners))
        offers.items[places], offers.merits[places] = items.pop().codes[order], merits.pop()[order]
        free += counts
    return offers
