"""One file or DataFrame as a RawTable. A file's format is told by its content, not its name."""

import io
import re
import warnings
import zipfile
from itertools import compress, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from robustrec.core.encoding import as_utf8
from robustrec.data.arrays import Flags
from robustrec.data.dataset import Copy
from robustrec.data.io.delimited import read_delimited
from robustrec.data.io.files import File, check_size, room_for
from robustrec.data.io.headers import FIRST_ROWS, choose_table, filled, find_start
from robustrec.data.io.names import roles_named
from robustrec.data.io.records import read_json
from robustrec.data.io.sequences import looks_like_sequences, read_sequences
from robustrec.data.io.table import Places, RawTable, text_column
from robustrec.data.io.typed import read_frame, read_parquet


def read_table(
    source: File | pd.DataFrame | str | Path, table: str | None = None, lists: bool | None = False
) -> RawTable:
    """`table` names a sheet or an array. `lists` says whether text has one user a line; None if unknown."""
    if isinstance(source, pd.DataFrame):
        return read_frame(source)
    file = (source if isinstance(source, File) else File.at(source)).inside()
    data = file.read()
    if data.startswith(b"PK\x03\x04"):
        return _workbook(file, data, table)
    if data.startswith(b"PAR1"):
        return read_parquet(file, data)
    data, encoding = as_utf8(data, file.label, "CSV in UTF-8, xlsx or Parquet")
    if re.match(rb'\s*+((//|```).*+\s*+)*+((\[\s*+)?\{\s*+"|\[\s*+\[)', data):
        return read_json(file, data, encoding, table)
    if lists or (lists is None and looks_like_sequences(data)):
        return read_sequences(file, data, encoding)
    return read_delimited(file, data, encoding)


def _workbook(file: File, data: bytes, wanted: str | None) -> RawTable:
    import openpyxl

    sheets = {}
    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        check_size(unpacked, room_for(len(data)), file.label)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some writers declare too few rows
                sheets[sheet.title] = list(sheet.values)
    except Exception as error:  # openpyxl lets through whatever its XML and zip parsers raise
        raise file.damaged(error) from None
    sizes = {
        title: (max(_texts(rows[:20]), key=roles_named), len(rows)) for title, rows in sheets.items() if rows
    }
    title, chosen = choose_table(sizes, wanted, file.label, "sheet")
    rows = sheets[title]
    start, header, notes = find_start(_texts(rows[:FIRST_ROWS]), "row")
    header = header and header[: filled(header)]
    columns = [text_column(cells[1:]) for cells in zip_longest(header or [], *rows[start:])]
    header = header and header + [""] * (len(columns) - len(header))
    notes += chosen

    def copy(keep: Flags) -> Copy:
        book = openpyxl.Workbook()
        book.active.title = title
        for row in [*rows[:start], *compress(rows[start:], keep)]:
            book.active.append(row)
        for row in book.active.rows:
            for cell in row:
                if cell.data_type == "f":  # an id that starts with "=" stays text
                    cell.data_type = "s"
        book.save(written := io.BytesIO())
        return ".xlsx", file.rewritten(written.getvalue(), ".xlsx")[1]

    return RawTable(Places(file.label, "row", start + 1), "an Excel workbook", header, columns, copy, notes)


def _texts(rows: list[Any]) -> list[list[str]]:
    return [["" if cell is None else str(cell) for cell in row] for row in rows]
