"""Text with separators. Python's csv module looks at the first lines, and Arrow reads the rest."""

import csv
import io
import re
from contextlib import suppress
from itertools import compress, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from robustrec.core.encoding import as_utf8
from robustrec.data.arrays import Flags, Indices
from robustrec.data.dataset import Copy
from robustrec.data.io.files import MAX_LINE, File, as_one_string, check_lines
from robustrec.data.io.headers import FIRST_ROWS, commonest, filled, find_start
from robustrec.data.io.names import roles_named
from robustrec.data.io.table import Places, RawTable, is_number, text_column

MAX_COLUMNS = 100_000
_SEPARATORS = {"::": "'::'", "\t": "tabs", ";": "semicolons", "|": "'|'", ",": "commas", " ": "spaces"}
_UNIT_SEPARATOR = "\x1f"  # stands in for "::", as both parsers take a single character


class _Dialect(NamedTuple):
    delimiter: str
    quoted: bool = True
    escape: str | None = None

    def records(self, data: bytes, strict: bool = False) -> Any:
        lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", errors="replace", newline="")
        quoting: Any = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        return csv.reader(
            lines, delimiter=self.delimiter, quoting=quoting, escapechar=self.escape, strict=strict
        )


def read_delimited(file: File, data: bytes, encoding: str) -> RawTable:
    check_lines(data, file.label)
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    lines = [
        line.encode() for line in islice(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), FIRST_ROWS)
    ]
    separator = max(_SEPARATORS, key=lambda each: _plausibility(b"".join(lines)[: 2 * MAX_LINE], each))
    data, delimiter = _single_character(data, separator)
    dialect, ends = _quoting(data, delimiter, file.label)

    rows = list(islice(dialect.records(data), FIRST_ROWS))
    if max(map(len, rows), default=0) > MAX_COLUMNS:
        raise Places(file.label, "line").error(0, f"over {MAX_COLUMNS:,} columns. Export one rating a row.")
    start, header, notes = find_start(rows, "line")
    skipped = start if ends is None else int(ends[start])
    places = Places(file.label, "line", skipped + 1, None if ends is None else ends[start:] + 1)
    above = "".join(islice(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), skipped))
    body = pa.py_buffer(data).slice(len(above.encode()))
    width = len(header) if header else commonest([len(row) for row in rows[start:] if filled(row)])
    columns = _parse(body, dialect, max(width, 1), places, may_widen=not header)

    def copy(keep: Flags) -> Copy:
        lines = as_utf8(file.read(), file.label)[0].splitlines(keepends=True)
        marks = np.repeat(np.r_[np.ones(start, bool), keep], 1 if ends is None else np.diff(ends))
        text = b"".join(compress(lines, marks.tolist())).decode()
        return file.rewritten(text.encode(encoding), ".csv" if separator in ",;" else ".txt")

    coded = "" if encoding.startswith("utf-8") else f" in {encoding.replace('_', '-').upper()}"
    return RawTable(
        places, f"text{coded} separated by {_SEPARATORS[separator]}", header, columns, copy, notes
    )


def _plausibility(head: bytes, separator: str) -> tuple[float, ...]:
    """Higher for the separator that cuts the first lines into a more table-like shape."""
    head, delimiter = _single_character(head, separator)
    rows = [row[:200] for row in _Dialect(delimiter).records(head) if filled(row)]
    body = rows[len(rows) // 2 :] or [[]]
    widths = [len(row) for row in body]
    return (
        2 * sum(width > 1 for width in widths) >= len(body),
        separator != " ",
        max((roles_named(row) for row in rows[:8] if len(row) > 1), default=0) > 1,
        2 * sum(any(is_number(cell.strip()) for cell in row) for row in body) >= len(body),
        min(commonest(widths), 3),
        round(widths.count(commonest(widths)) / len(body), 1),
    )


def _single_character(data: bytes, separator: str) -> tuple[bytes, str]:
    if separator == "::":
        return data.replace(b"::", _UNIT_SEPARATOR.encode()), _UNIT_SEPARATOR
    if separator == " " and (data[:1] == b" " or any(odd in data for odd in (b"  ", b"\t", b"\n ", b"\r "))):
        # The leading blanks of a line go, unless they are all of it: the count of lines must not change.
        return re.sub(rb"(?<![^\r\n]) (?=[^\r\n])", b"", re.sub(rb"[ \t]+", b" ", data)), separator
    return data, separator


def _quoting(data: bytes, delimiter: str, label: str) -> tuple[_Dialect, Indices | None]:
    """How cells are quoted and, where a cell may span lines, the number of lines before each row."""
    if b'"' not in data or delimiter == _UNIT_SEPARATOR:
        return _Dialect(delimiter, quoted=False), None
    edge = rf"\r\n\x{ord(delimiter):02x}"
    cell = rf'(?:"(?:[^"\r\n]|"")*" *|[^"{edge}][^{edge}]*)?'
    up_to_last_quote = as_one_string(memoryview(data)[: data.rfind(b'"') + 2])
    if pc.match_substring_regex(up_to_last_quote, rf"\A{cell}(?:[{edge}]{cell})*\z")[0].as_py():
        return _Dialect(delimiter), None
    # A lenient parser lets one stray quote swallow every row up to the next quote.
    sound_lines = 0
    for dialect in (_Dialect(delimiter), _Dialect(delimiter, escape="\\")):
        reader, ends = dialect.records(data, strict=True), [0]
        try:
            ends.extend(reader.line_num for _ in reader)
            return dialect, np.array(ends)
        except csv.Error:
            sound_lines = max(sound_lines, ends[-1])
    if delimiter not in ",;":
        return _Dialect(delimiter, quoted=False), None
    problem = 'a quote is left open or ends in mid-cell. Close it, and write "" for a quote within quotes.'
    raise Places(label, "line").error(sound_lines, problem)


def _parse(body: Any, dialect: _Dialect, width: int, places: Places, may_widen: bool) -> list[Any]:
    """The columns as text. A short row is padded; a long one means that cells have shifted."""
    if not body.size:
        return [text_column([])] * width
    ragged: dict[int, list[str]] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number - 1] = next(dialect.records(row.text.encode()), [])
        return "skip"

    def read(on_ragged: Any) -> Any:
        names = list(map(str, range(width)))
        return pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=not on_ragged, block_size=MAX_LINE + 2),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char=dialect.quoted and '"',
                escape_char=dialect.escape or False,
                newlines_in_values=places.numbers is not None,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )

    with suppress(pa.ArrowInvalid):
        return read(None).columns
    try:
        table = read(set_aside)  # only on one thread does Arrow know a ragged row's number
    except pa.ArrowInvalid:
        raise places.error(0, f"no table from here on, or a row over {MAX_LINE >> 20} MiB long.") from None
    long = {row: filled(cells) for row, cells in ragged.items() if filled(cells) > width}
    if may_widen and len(long) > len(table) and (wider := commonest([*long.values()])) <= MAX_COLUMNS:
        return _parse(body, dialect, wider, places, may_widen=False)
    if long:
        problem = (
            f"{long[min(long)]} cells where {width} are expected. Quote any cell that holds the separator."
        )
        raise places.error(min(long), problem)
    order = np.argsort(np.r_[np.delete(np.arange(len(table) + len(ragged)), list(ragged)), list(ragged)])
    padded = zip(*((cells + [""] * width)[:width] for cells in ragged.values()), strict=True)
    return [
        pa.chunked_array([*column.chunks, pa.array(more, pa.string())]).take(order)
        for column, more in zip(table.columns, padded, strict=True)
    ]
