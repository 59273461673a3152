"""JSON: an object a line, an array of objects, or such an array within an object."""

import json
import re
from collections.abc import Iterator
from itertools import compress
from typing import Any

import pyarrow as pa

from robustrec.core.errors import InputError
from robustrec.data.arrays import Flags
from robustrec.data.dataset import Copy
from robustrec.data.io.files import File, check_lines
from robustrec.data.io.headers import choose_table
from robustrec.data.io.table import Places, RawTable, text_column

JSON_LINES, JSON_ARRAY = "JSON Lines", "a JSON array"
_BATCH = 50_000
_MAX_KEYS = 1000
_MAX_INNER_KEYS, _MAX_DEPTH = 100, 6  # beyond these, an inner object is a look-up table and stays one cell
_FORMS = 'Write one object such as {"user": "a", "item": "b", "rating": 5} a line, or one array of them.'
# Numbers stay as they were written.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode


def read_json(file: File, data: bytes, encoding: str, wanted: str | None) -> RawTable:
    def parse(text: bytes, row: int) -> Any:
        try:
            return _decode(text.decode()) if text.strip() and not text.startswith((b"//", b"```")) else {}
        except (ValueError, RecursionError) as error:
            line = row + getattr(error, "lineno", 1) - 1
            problem = f"not valid JSON ({getattr(error, 'msg', 'nested too deeply')}). {_FORMS}"
            raise Places(file.label, "line").error(line, problem) from None

    notes: list[str] = []
    by_line = bool(re.match(rb"\s*+(//|```|\{[^\r\n]*\}[ \t]*[\r\n]\s*+[^\s,\]}])", data))
    if by_line:
        check_lines(data, file.label)
        records: list[Any] = data.splitlines()
    elif not (arrays := dict(_arrays(document := parse(data, 0)))):
        by_line, records = True, [data]
        if all(isinstance(value, dict | list) for value in document.values()):
            raise InputError(f"{file.label} does not have an object for each row. {_FORMS}")
    else:
        sizes = {
            name: ([key for key, _ in _columns(_objects(each[:20]))], len(each))
            for name, each in arrays.items()
        }
        name, notes = choose_table(sizes, wanted, file.label, "array")
        records = arrays[name]
    places = Places(file.label, "line" if by_line else "object")

    tables = [pa.table({"": text_column([])})]
    for first in range(0, len(records), _BATCH):
        batch = records[first : first + _BATCH]
        batch = [parse(line, row) for row, line in enumerate(batch, first)] if by_line else batch
        if odd := [row for row, record in enumerate(batch, first) if not isinstance(record, dict)]:
            raise places.error(odd[0], f"not an object. {_FORMS}")
        if len({key for record in batch for key in record}) > _MAX_KEYS:
            raise InputError(f"{file.label} does not have an object for each row. {_FORMS}")
        columns = {json.dumps(key): text_column(values) for key, values in _columns(batch)}
        tables.append(pa.table({"": text_column([None] * len(batch))} | columns))
    table = pa.concat_tables(tables, promote_options="default").drop_columns("")

    def copy(keep: Flags) -> Copy:
        if by_line:
            text = b"".join(
                compress(records[:1] if len(keep) == 1 else data.splitlines(keepends=True), keep)
            ).decode()
        else:
            rows = dict(_arrays(whole := json.loads(data)))[name]
            rows[:] = compress(rows, keep)
            text = json.dumps(whole, indent=1)
        return file.rewritten(text.encode(encoding), ".jsonl" if by_line else ".json")

    header = [json.loads(key) for key in table.column_names]
    return RawTable(places, JSON_LINES if by_line else JSON_ARRAY, header, table.columns, copy, notes)


def _arrays(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, list[Any]]]:
    """The document if it is an array, or else the arrays of objects within it, by their keys."""
    if isinstance(value, list) and (not path or (value and isinstance(value[0], dict))):
        yield ".".join(path), value
    elif isinstance(value, dict) and len(path) < _MAX_DEPTH:
        for key, inner in value.items():
            yield from _arrays(inner, (*path, key))


def _objects(values: list[Any]) -> list[dict[str, Any]]:
    return [value if type(value) is dict else {} for value in values]


def _columns(records: list[dict[str, Any]], path: tuple[str, ...] = ()) -> Iterator[tuple[str, list[Any]]]:
    """Each key's values. The keys of an inner object become columns such as `reviewer.id`."""
    for key in dict.fromkeys(key for record in records for key in record):
        values = [record.get(key) for record in records]
        if dict in set(map(type, values)):
            inner = _objects(values := list(map(_unwrapped, values)))
            if (
                0 < len({name for each in inner for name in each}) <= _MAX_INNER_KEYS
                and len(path) < _MAX_DEPTH
            ):
                yield from _columns(inner, (*path, key))
                if all(value is None or type(value) is dict for value in values):
                    continue
        yield ".".join((*path, key)), values


def _unwrapped(value: Any) -> Any:
    """MongoDB writes a value's type around it, as in {"$date": ...}."""
    while type(value) is dict and len(value) == 1 and next(iter(value)).startswith("$"):
        (value,) = value.values()
    return value
