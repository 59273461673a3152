"""Tables with a row for each user and a column for each item."""

import numpy as np
import pyarrow as pa

from robustrec.data.arrays import Flags, Floats
from robustrec.data.reading.entries import Entries, is_declared, not_a_number
from robustrec.data.reading.headers import fit
from robustrec.data.reading.table import Cells, Table, counted, is_number, shown, text_column
from robustrec.data.source import ReadOptions

_EMPTY = {"", "na", "n/a", "nan", "null", "none", "-", "?"}
_FEWEST_WITHOUT_IDS = 10
_CORNERS = ("", "id", "name", "unnamed: 0")


def looks_wide(table: Table) -> bool:
    """Nothing but small numbers, beside ids that do not repeat."""
    header, first = table.header or [], 0 if table.header else 1
    if any(fit(name, "rating") > 20 for name in header) and any(fit(name, "item") for name in header):
        return False
    if len(table.columns) < 5 - bool(header) or any(fit(name, "item") > 30 for name in header[1:]):
        return False
    owner = _id_column(table, header)
    rest = [
        sample[first:]
        for k, sample in enumerate(table.samples)
        if k not in (owner, 0) and (not header or header[k])
    ]
    cells = {text for sample in rest for text in sample if text.lower() not in _EMPTY}
    small = [text for text in cells if is_number(text) and abs(float(text.replace(",", "."))) <= 100]
    if len(cells) - len(small) > 1 or not small:
        return False
    ids = [] if owner is None else [text for text in table.samples[owner] if text]
    return len(rest) >= _FEWEST_WITHOUT_IDS or (len(rest) > 2 and len(set(ids)) == len(ids) > 1)


def wide_entries(table: Table, options: ReadOptions) -> Entries:
    notes, header = list(table.notes), table.header
    top = 0 if header or not _starts_with_header(table) else 1
    header = [sample[0] for sample in table.samples] if top else header
    if header and fit(header[0], "item") and not fit(header[0], "user") and "\\" not in header[0]:
        raise table.error(
            f"the rows seem to be items ({shown(header[0])}). Transpose it: a row for each user."
        )
    owner = _id_column(table, header or [])
    users = (
        Cells.of(text_column(range(1 - top, len(table) + 1 - top))) if owner is None else table.cells(owner)
    ).as_ids()
    spread = [k for k in range(len(table.columns)) if k != owner and (not header or header[k])]
    if not spread:
        raise table.error("there is no column for any item. Check --columns.")
    same = len({table.columns[k].type for k in spread}) == 1
    parts = [
        table.columns[k][top:] if same else table.cells(k).texts.take(table.cells(k).codes[top:])
        for k in spread
    ]
    cells = Cells.of(
        pa.chunked_array([chunk for part in parts for chunk in part.chunks] if same else parts, parts[0].type)
    )
    values = cells.numbers()
    rated = ~is_declared(cells, values, ",".join([*_EMPTY, options.missing or ""]))
    if (bad := rated & np.isnan(values)).any():
        cell = int(bad.argmax())
        raise not_a_number(table.places, cell % (len(table) - top) + top, cells.text(cell))
    values, rated = values.reshape(len(spread), -1), rated.reshape(len(spread), -1)
    if (marker := _marker_by_counts(values, rated)) is not None:
        notes.append(f"Left out column {spread[0] + 1}, which counts each row's ratings.")
        values, rated, spread = values[1:], rated[1:], spread[1:]
    elif not options.missing and _zeros_are_gaps(values, rated, options.scale):
        marker = 0
    if marker is not None and (values == marker).any():
        notes.append(f"Took {marker:g} to mean 'not rated'.")
        rated = rated & (values != marker)

    places, rows = np.nonzero(rated)
    if (nameless := users.matching("^$")[rows + top]).any():
        raise table.places.error(
            rows[nameless].min() + top, "ratings with no user. Add the id or remove the row."
        )
    names = Cells.of(
        text_column([header[k] for k in spread] if header else range(1, len(spread) + 1))
    ).as_ids()
    how = f"users {'numbered from 1' if owner is None else f'in column {owner + 1}'}"
    how += f", items {'named by the header' if header else 'numbered from 1'}"
    notes.insert(0, f"Read as {table.format}, with a row for each user and a column for each item: {how}.")
    unrated = rated.size - len(rows)
    notes.append(f"Left out {counted(unrated, 'cell')} with no rating.")
    items = Cells(names.texts, names.codes[places])
    return Entries(table.places, users, rows + top, items, values[rated], None, unrated, ("wide",), notes)


def _starts_with_header(table: Table) -> bool:
    """Items named by numbers look like ratings, except that no two are alike."""
    corner, *names = (sample[0] for sample in table.samples)
    names = [name for name in names if name]
    if len(set(names)) < len(names) or (names and all("." in name and name[-2:] != ".0" for name in names)):
        return False
    below = {text for sample in table.samples[1:] for text in sample[1:]}
    return corner.lower() in _CORNERS or bool(fit(corner, "user")) or 2 * len(set(names) - below) > len(names)


def _id_column(table: Table, header: list[str]) -> int | None:
    if named := [k for k, name in enumerate(header) if k in (0, len(header) - 1) and fit(name, "user")]:
        return named[0]
    first = [text for text in table.samples[0][table.header is None :] if text.lower() not in _EMPTY]
    if (header and header[0].lower() in _CORNERS) or 2 * sum(not is_number(text) for text in first) > len(
        first
    ):
        return 0
    if table.format == "a DataFrame":
        return len(header) - 1
    return (
        0
        if len(set(first)) == len(first) >= len(table.samples[0]) - 2 and all(map(str.isdigit, first))
        else None
    )


def _marker_by_counts(values: Floats, rated: Flags) -> float | None:
    """If the first column counts each row's ratings, as in Jester: the value that it does not count."""
    for marker in (np.nan, 99, 0, -1):
        counts = (rated[1:] & (values[1:] != marker)).sum(axis=0)
        if np.array_equal(counts, np.nan_to_num(values[0])) and len(values) > _FEWEST_WITHOUT_IDS:
            return marker
    return None


def _zeros_are_gaps(values: Floats, rated: Flags, scale: str | None) -> bool:
    """A matrix with no empty cell marks its gaps somehow, and 0 below a scale of stars is the custom."""
    if scale and scale.strip().startswith(("0:", "0.0:", "-")):
        return False
    return bool(rated[:, rated.any(axis=0)].all() and not (values < 0).any())
