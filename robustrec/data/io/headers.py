"""Which of a source's tables holds the data, and which of its rows holds the names of the columns."""

import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence

from robustrec.core.errors import InputError, suggest
from robustrec.data.io.names import fit, roles_named
from robustrec.data.io.table import Doubt, counted, is_number, shown

FIRST_ROWS = 200  # how many are looked at

Row = Sequence[str]


def choose_table(
    tables: Mapping[str, tuple[Row, int]], wanted: str | None, label: str, noun: str
) -> tuple[str, list[str]]:
    """From each one's header and length: the table that names a user and an item, or else the longest."""
    if not tables:
        raise InputError(f"{label}: there are no ratings or events in it.")
    if wanted:
        if wanted not in tables:
            raise InputError(f"{label} has no {noun} {shown(wanted)}. {suggest(wanted, tables)}")
        return wanted, []

    def has(name: str, role: str) -> bool:
        return any(fit(column, role) for column in tables[name][0])

    fitting = [name for name in tables if has(name, "user") and has(name, "item")]
    if len(fitting) > 1:
        options = " or ".join(f"--table {shlex.quote(name)}" for name in fitting[:8])
        raise InputError(f"{label}: more than one {noun} could hold the data. Add {options}.")
    best = max(fitting or tables, key=lambda name: (min(3, roles_named(tables[name][0])), tables[name][1]))
    if len(tables) == 1:
        return best, []
    note = f"the {noun} {shown(best)} and left out {counted(len(tables) - 1, 'other')}; --table chooses."
    return best, [f"Read {note}" if fitting else Doubt(f"Check: read {note}")]


def filled(row: Row) -> int:
    """The row's width without the empty cells at its end."""
    return next((width for width in range(len(row), 0, -1) if row[width - 1].strip()), 0)


def commonest(values: Sequence[int]) -> int:
    """The largest of the most frequent."""
    return max(Counter(values).items(), key=lambda pair: pair[::-1], default=(0, 0))[0]


def find_start(rows: Sequence[Row], unit: str) -> tuple[int, list[str] | None, list[str]]:
    """From a table's first rows: the index of the first row of data, the header if any, and notes."""
    rows = [[cell.strip() for cell in row] for row in rows]
    used = [index for index, row in enumerate(rows) if any(row)]
    body = [rows[index] for index in used[len(used) // 2 :]]
    least = min(3, commonest([filled(row) for row in body]))
    numeric = [
        column
        for column in range(min(max(map(len, body), default=0), 40))
        if 2 * sum(bool(is_number(cell)) for cell in _column(body, column)) > len(_column(body, column))
    ]

    def is_data(index: int) -> bool:
        row, below = rows[index], rows[index + 1 :]
        if filled(row) < least or re.match(r"(#|%|//)(\s|%|$)", row[0]):
            return False
        recurs = [cell in _column(below, column) for column, cell in enumerate(row[:3])]
        if (names := row[not row[0] :]) == list(map(str, range(max(len(names), 3)))):  # pandas' default names
            return recurs[0]
        if any(_column([row], column) and is_number(row[column]) for column in numeric):
            return roles_named(row) < 2 or all(is_number(row[k]) for k in numeric if k < len(row))
        # No number where the others have one: a header, unless it is a row whose rating is bad.
        digits = [any(map(str.isdigit, cell)) for cell in row if cell]
        if (named := roles_named(row)) > 1 or (named and not any(digits) and not any(recurs)):
            return False
        return not numeric or any(recurs) or (digits[0] and not all(digits))

    start = next((index for index in used if is_data(index)), len(rows))
    above = [index for index in used if index < start]
    headings = [index for index in above if filled(rows[index]) >= least and rows[index][0][:2] != "# "]
    headings = [
        index for index in above if roles_named(rows[index]) > 1 and filled(rows[index]) > 1
    ] or headings
    best = max(headings, key=lambda index: (roles_named(rows[index]), index), default=None)
    if best is None:
        return start, None, _titles(len(above), unit)
    unnamed = [] if roles_named(rows[best]) else [f"Took the {unit} above the first row of data as a header."]
    # What follows the header is data, whatever it looks like, so that a bad first row is reported.
    return best + 1, list(rows[best]), _titles(above.index(best), unit) + unnamed


def _column(rows: Sequence[Row], column: int) -> list[str]:
    return [row[column] for row in rows if column < len(row) and row[column]]


def _titles(count: int, unit: str) -> list[str]:
    return [f"Left out {counted(count, unit)} of titles or comments above the table."] if count else []
