"""A table in parts, for a file whose text would not fit in memory at once."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa

from robustrec.data.io.files import MAX_LINE, File, check_size, room_for
from robustrec.data.io.formats import read_table
from robustrec.data.io.headers import FIRST_ROWS
from robustrec.data.io.table import Places, RawTable

PART_BYTES, PART_ROWS = 48 << 20, 2_000_000
_NO_LINES = re.compile(rb"PK\x03\x04|\s*\[|[^\0]*\0")  # an archive or workbook, a JSON array, UTF-16


def read_parts(source: str | Path | pd.DataFrame) -> Iterator[RawTable]:
    """Text is cut between lines and Parquet between rows. Anything else comes whole. None can be copied."""
    if isinstance(source, pd.DataFrame):
        yield read_table(source)
        return
    file = File.at(source)
    with file.streaming() as stream:
        start = stream.read(PART_BYTES)
        if len(start) == PART_BYTES and start.startswith(b"PAR1"):
            yield from _row_batches(file, pa.PythonFile(stream, mode="r"))
            return
        if len(start) < PART_BYTES or _NO_LINES.match(start[:1000]) or b"\n" not in start:
            yield read_table(file)
            return
        # Every later part is read below the file's first lines, so that it is understood as they were.
        head = b"".join(islice(start[: start.rfind(b"\n", 0, MAX_LINE) + 1].splitlines(True), 2 * FIRST_ROWS))
        above, lines = len(read_table(File(file.label, head))), 0
        block = start[len(head) :]
        while block := block + stream.readline(MAX_LINE + 1):
            check_size(stream.tell(), room_for(file.size), file.label)
            label = f"{file.label} (add {lines:,} to line numbers)" if lines else file.label
            table = read_table(File(label, head + block))
            yield _from_row(table, above if lines else 0, file.label, lines)
            lines += block.count(b"\n")
            block = stream.read(PART_BYTES)


def _from_row(table: RawTable, row: int, label: str, lines_left_out: int) -> RawTable:
    places = table.places
    numbers = None if places.numbers is None else places.numbers[row:] + lines_left_out
    places = Places(label, places.unit, places.first + row + lines_left_out, numbers)
    return replace(table, places=places, columns=[column[row:] for column in table.columns])


def _row_batches(file: File, stream: pa.NativeFile) -> Iterator[RawTable]:
    import pyarrow.parquet as pq

    first = 1
    try:
        for batch in pq.ParquetFile(stream, pre_buffer=False).iter_batches(PART_ROWS):
            yield replace(read_table(batch.to_pandas()), places=Places(file.label, first=first))
            first += len(batch)
    except pa.ArrowException as error:
        raise file.damaged(error) from None
