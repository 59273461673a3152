"""Any source as a Table. A file's format is told by its content, not its name."""

import io
import json
import re
import warnings
import zipfile
from itertools import compress, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from robustrec.core.encoding import as_utf8
from robustrec.core.errors import InputError
from robustrec.data.arrays import Flags
from robustrec.data.dataset import Copy
from robustrec.data.io.delimited import read_delimited
from robustrec.data.io.files import MAX_BYTES, File, check_lines, check_size, room_for
from robustrec.data.io.headers import FIRST_ROWS, filled, find_start, fit, roles_named
from robustrec.data.io.table import FRAME, Places, RawTable, counted, text_column

_BATCH = 50_000
_MAX_KEYS = 1000
_JSON_FORMS = 'Write one object such as {"user": "a", "item": "b", "rating": 5} a line, or one array of them.'


def read_table(source: File | pd.DataFrame | str | Path) -> RawTable:
    if isinstance(source, pd.DataFrame):
        return _frame(source)
    file = (source if isinstance(source, File) else File.at(source)).inside()
    data = file.read()
    if data.startswith(b"PK\x03\x04"):
        return _workbook(file, data)
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        return _parquet(file, data)
    data, encoding = as_utf8(data, file.label, "CSV in UTF-8, xlsx or Parquet")
    if re.match(rb'\s*+((//|```).*+\s*+)*+((\[\s*+)?\{\s*+"|\[\s*+\[)', data):
        return _json(file, data, encoding)
    return read_delimited(file, data, encoding)


def _frame(frame: pd.DataFrame) -> RawTable:
    """The index comes last, so that it shifts no column's position."""
    series = [frame.iloc[:, k] for k in range(frame.shape[1])]
    levels = [frame.index.get_level_values(k) for k in range(frame.index.nlevels)]
    names = [name[-1] if isinstance(name, tuple) else name for name in frame.columns]
    header = [
        *map(str, names),
        *("" if level.name in (None, *names) else str(level.name) for level in levels),
    ]
    index = not any(fit(str(name), "user") for name in names) or any(header[len(names) :])

    def copy(keep: Flags) -> Copy:
        return ".csv", lambda path: frame[keep].to_csv(path, index=index)

    return RawTable(Places("The DataFrame"), FRAME, header, list(map(_column, [*series, *levels])), copy)


def _column(values: Any) -> Any:
    try:
        column = pa.array(values, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError, UnicodeError):
        return text_column(None if gap else value for value, gap in zip(values, pd.isna(values), strict=True))
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def _parquet(file: File, data: bytes) -> RawTable:
    import pyarrow.parquet as pq

    try:
        source = pq.ParquetFile(pa.BufferReader(data))
        groups = map(source.metadata.row_group, range(source.num_row_groups))
        check_size(sum(max(g.total_byte_size, 8 * g.num_rows) for g in groups), MAX_BYTES, file.label)
        table = source.read()
        table.validate(full=True)
        header = ["" if name.startswith("__index_level_") else name for name in table.column_names]
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise file.damaged(error) from None

    def copy(keep: Flags) -> Copy:
        pq.write_table(table.filter(keep), written := io.BytesIO())
        return file.rewritten(written.getvalue(), ".parquet")

    return RawTable(Places(file.label), "Parquet", header, table.columns, copy)


def _workbook(file: File, data: bytes) -> RawTable:
    import openpyxl

    sheets = []
    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        check_size(unpacked, room_for(len(data)), file.label)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some writers declare too few rows
                sheets.append((sheet.title, list(sheet.values)))
        sheets = [sheet for sheet in sheets if sheet[1]] or sheets
        title, rows = max(sheets, key=lambda sheet: (_names_columns(sheet[1]), len(sheet[1])))
    except Exception as error:  # openpyxl lets through whatever its XML and zip parsers raise
        raise file.damaged(error) from None
    start, header, notes = find_start(_texts(rows[:FIRST_ROWS]), "row")
    header = header and header[: filled(header)]
    columns = [text_column(cells[1:]) for cells in zip_longest(header or [], *rows[start:])]
    header = header and header + [""] * (len(columns) - len(header))
    if len(sheets) > 1:
        notes.append(f"Check: read the sheet {title!r} and left out {counted(len(sheets) - 1, 'other')}.")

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


def _names_columns(rows: list[Any]) -> int:
    return min(3, max(map(roles_named, _texts(rows[:20])), default=0))


def _json(file: File, data: bytes, encoding: str) -> RawTable:
    """JSON Lines, or one array of objects. Numbers stay as they were written."""
    decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode
    is_array = bool(re.match(rb"\s*\[", data))
    places = Places(file.label, "object" if is_array else "line")

    def parse(text: bytes, row: int) -> Any:
        try:
            return decode(text.decode()) if text.strip() and not text.startswith((b"//", b"```")) else {}
        except (ValueError, RecursionError) as error:
            line = row + getattr(error, "lineno", 1) - 1
            problem = f"not valid JSON ({getattr(error, 'msg', 'nested too deeply')}). {_JSON_FORMS}"
            raise Places(file.label, "line").error(line, problem) from None

    if not is_array:
        check_lines(data, file.label)
    records: list[Any] = parse(data, 0) if is_array else data.splitlines()
    tables = []
    for first in range(0, len(records), _BATCH):
        batch = records[first : first + _BATCH]
        batch = batch if is_array else [parse(line, row) for row, line in enumerate(batch, first)]
        if odd := [row for row, record in enumerate(batch, first) if not isinstance(record, dict)]:
            raise places.error(odd[0], f"not an object. {_JSON_FORMS}")
        keys = dict.fromkeys(key for record in batch for key in record)
        whole = len(records) == 1 and any(isinstance(value, dict | list) for value in batch[0].values())
        if whole or len(keys) > _MAX_KEYS:
            raise InputError(f"{file.label} does not have an object for each row. {_JSON_FORMS}")
        columns = [text_column([record.get(key) for record in batch]) for key in ["", *keys]]
        tables.append(pa.table(columns, names=["", *map(json.dumps, keys)]))
    table = pa.concat_tables(tables, promote_options="default").drop_columns("")

    def copy(keep: Flags) -> Copy:
        if is_array:
            text = json.dumps(list(compress(json.loads(data), keep)), indent=1)
        else:
            text = b"".join(compress(data.splitlines(keepends=True), keep)).decode()
        return file.rewritten(text.encode(encoding), ".json" if is_array else ".jsonl")

    header = [json.loads(name) for name in table.column_names]
    return RawTable(places, "a JSON array" if is_array else "JSON Lines", header, table.columns, copy)
