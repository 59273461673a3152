"""Tables with a row for each user and a column for each item."""

import numpy as np
import pyarrow as pa

from robustrec.data.arrays import Flags, Floats
from robustrec.data.dataset import ReadOptions
from robustrec.data.io.entries import TOTAL, Entries
from robustrec.data.io.names import Fit, fit
from robustrec.data.io.table import FRAME, Cells, Doubt, RawTable, counted, is_small, shown, text_column
from robustrec.data.io.values import is_declared, not_a_number, rating_values

_EMPTY = {"", "na", "n/a", "nan", "null", "none", "-", "?"}
_CORNERS = {"", "id", "name", "unnamed: 0"}
_MANY_COLUMNS = 10  # more than a table with one rating a row has of nothing but small numbers


def looks_wide(table: RawTable) -> bool:
    header = table.header or []
    # Among many titles, some will end in a word such as "Show".
    if any(
        fit(name, "item") >= (Fit.SURE if len(header) > _MANY_COLUMNS else Fit.LABEL) for name in header[1:]
    ):
        return False
    owner = _id_column(table, header)
    inner = slice(not header, -1 if len(table) > 3 else None)  # a header or totals may stand at the ends
    rest = [table.samples[k][inner] for k in _item_columns(table, header, owner)]
    cells = [text for sample in rest for text in sample if text.lower() not in _EMPTY]
    if (
        len(rest) < (3 if header and header[0] else 4)
        or not cells
        or sum(map(is_small, cells)) < 0.93 * len(cells)
    ):
        return False
    if len(rest) >= _MANY_COLUMNS:
        return True
    ids = [] if owner is None else [text for text in table.samples[owner] if text]
    return len(set(ids)) == len(ids) > 1 and not any(fit(name, "rating") for name in header)


def wide_entries(table: RawTable, options: ReadOptions) -> Entries:
    notes, top = list(table.notes), int(not table.header and _starts_with_header(table))
    header = [sample[0] for sample in table.samples] if top else table.header or []
    if header and fit(header[0], "item") >= Fit.NAMED and not any(mark in header[0] for mark in "/\\"):
        raise table.error(f"each row seems to be an item ({shown(header[0])}). Transpose the table.")
    owner = _id_column(table, header)
    numbering = text_column(range(1 - top, len(table) + 1 - top))
    users = Cells.of(numbering if owner is None else table.columns[owner]).as_ids()
    spread = _item_columns(table, header, owner)
    while spread and header and TOTAL.match(header[spread[-1]]):
        notes.append(f"Left out column {spread.pop() + 1}, which holds totals.")
    rows = np.arange(top, len(table))
    if (totals := users.matching(TOTAL.pattern)[top:] & (rows >= len(table) - 3)).any():
        notes.append(f"Left out {counted(totals.sum(), 'row')} of totals.")
        rows = rows[~totals]
    rows = rows if table.selected is None else rows[table.selected[rows]]
    if not spread or not len(rows):
        raise table.error(
            "there are no ratings in it. It needs a row for each user and a column for each item."
        )

    texts = [table.columns[k] for k in spread]
    texts = [each if each.type == pa.string() else text_column(Cells.of(each).strings()) for each in texts]
    cells = Cells.of(pa.chunked_array([chunk for each in texts for chunk in each.take(rows).chunks]))
    values, _ = rating_values(cells, options.values)
    rated = ~is_declared(cells, values, ",".join([*_EMPTY, options.missing or ""]))
    if (bad := rated & np.isnan(values)).any():
        raise table.places.error(rows[bad.argmax() % len(rows)], not_a_number(cells, bad, rated))
    values, rated = values.reshape(len(spread), -1), rated.reshape(len(spread), -1)
    if (marker := _marker_by_counts(values, rated)) is not None:
        counted_out = "" if np.isnan(marker) else f" and shows that {marker:g} means 'not rated'"
        notes.append(f"Left out column {spread[0] + 1}, which counts each row's ratings{counted_out}.")
        values, rated, spread = values[1:], rated[1:] & (values[1:] != marker), spread[1:]
    elif _zeros_are_gaps(values, rated, options):
        notes.append(
            Doubt("Check: no cell is empty, so 0 was taken as 'not rated'. --scale 0:HIGH keeps it.")
        )
        rated &= values != 0

    columns, within = np.nonzero(rated)
    for row in rows[users.empty()[rows] & rated.any(axis=0)][:1]:
        raise table.places.error(row, "ratings with no user. Add the id or remove the row.")
    names = Cells.of(text_column([header[k] for k in spread] if header else range(1, len(spread) + 1)))
    who = "numbered from 1" if owner is None else "by the index" if owner else "in column 1"
    what = "named by the header" if header else "numbered from 1"
    notes.insert(0, f"Read as {table.format}: a row for each user ({who}), a column for each item ({what}).")
    unrated = rated.size - len(within)
    notes.append(f"Left out {counted(unrated, 'cell')} with no rating.")
    items = names.as_ids().at(columns)
    return Entries(
        table.places,
        users,
        rows[within],
        items,
        values[rated],
        unrated,
        ("wide",),
        notes,
        scale=options.scale,
    )


def _starts_with_header(table: RawTable) -> bool:
    """Items named by numbers look like ratings, except that no two are alike."""
    corner, *names = (sample[0] for sample in table.samples)
    names = [name for name in names if name]
    fractions = [name for name in names if is_small(name) and name.removesuffix(".0").strip("0123456789")]
    if len(set(names)) < len(names):
        return False
    if corner and (corner.lower() in _CORNERS or fit(corner, "user") or fit(corner, "item")):
        return True
    below = {text for sample in table.samples[1:] for text in sample[1:]}
    unlike_ratings = len(names) > 3 and 2 * len(set(names) - below) > len(names)
    return not fractions and (not corner or unlike_ratings)


def _id_column(table: RawTable, header: list[str]) -> int | None:
    """The first column if it holds ids; else a DataFrame's index, which is its last."""
    first = [text for text in table.samples[0][not table.header :] if text.lower() not in _EMPTY]
    if header and (header[0].lower() in _CORNERS or fit(header[0], "user") >= Fit.NAMED):
        return 0
    if 2 * sum(map(is_small, first)) < len(first) and not all(map(str.isdigit, first)):
        return 0
    if table.format == FRAME:
        return len(header) - 1
    distinct = len(set(first)) == len(first) >= len(table.samples[0]) - 2
    return 0 if distinct and all(text.isdigit() or not is_small(text) for text in first) else None


def _item_columns(table: RawTable, header: list[str], owner: int | None) -> list[int]:
    return [k for k in range(len(table.columns)) if k != owner and (not header or header[k])]


def _marker_by_counts(values: Floats, rated: Flags) -> float | None:
    """If the first column counts each row's ratings, as in Jester: the value that it does not count."""
    for marker in (np.nan, 99, 0, -1) if len(values) > _MANY_COLUMNS else ():
        if np.array_equal((rated[1:] & (values[1:] != marker)).sum(axis=0), np.nan_to_num(values[0])):
            return marker
    return None


def _zeros_are_gaps(values: Floats, rated: Flags, options: ReadOptions) -> bool:
    """A matrix with no empty cell marks its gaps somehow, and 0 is the custom, if no value is commoner."""
    if options.missing or (options.scale or "").strip().startswith(("0:", "0.0:", "-")):
        return False
    levels, counts = np.unique(values[rated], return_counts=True)
    return bool(len(levels) and rated[:, rated.any(axis=0)].all() and levels[0] == 0 == counts.argmax())
