"""CSV files for people. A spreadsheet would run a cell that starts like a formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from robustrec.reporting.text import printable
from robustrec.results.schema import Results, Row

# Where a comma marks decimals, a spreadsheet starts a new cell at each semicolon, even within our quotes.
_BEFORE_FORMULA = re.compile(r"""(?:^|(?<=;))(?=[\s"]*[-+=@\uff0b\uff0d\uff1d\uff20])""")
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def to_csv(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    sheet = io.StringIO()
    csv.writer(sheet).writerows([columns, *(map(_inert, row) for row in rows)])
    return sheet.getvalue()


def metrics_csv(results: Results) -> str:
    columns = list(Row.model_fields)
    return to_csv(columns, ([getattr(row, name) for name in columns] for row in results.rows))


def budget_csv(results: Results) -> str:
    columns = ("recommender", "attack", "detector", "target", "accounts")
    return to_csv(columns, ([getattr(each, name) for name in columns] for each in results.budgets))


def _inert(cell: object) -> object:
    if not isinstance(cell, str) or _NUMBER.fullmatch(cell):
        return cell
    return _BEFORE_FORMULA.sub("'", printable(cell))
