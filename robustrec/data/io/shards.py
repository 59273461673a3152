"""Several files with the same columns as one table, as Spark and BigQuery write them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa

from robustrec.core.errors import InputError
from robustrec.data.arrays import Flags, starts_of
from robustrec.data.dataset import Copy
from robustrec.data.io.columns import ROLES, listing
from robustrec.data.io.files import File
from robustrec.data.io.formats import read_table
from robustrec.data.io.names import Fit, fit
from robustrec.data.io.records import JSON_ARRAY, JSON_LINES
from robustrec.data.io.table import Cells, Places, RawTable, csv_copy, text_column
from robustrec.data.io.typed import PARQUET

_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_MOST_NOTES = 10
_NOT_DATA = ("_", ".", "~$", "readme", "license", "manifest")


@dataclass(frozen=True)
class Shards:
    label: str
    files: dict[str, File]  # by their names within the folder

    @classmethod
    def within(cls, folder: Path) -> "Shards":
        if (folder / "_delta_log").exists() or any(folder.glob("metadata/*.metadata.json")):
            raise InputError(
                f"{folder} is a Delta or Iceberg table, whose files include deleted rows. Export it."
            )
        names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
        names = [name for name in names if not any(part.lower().startswith(_NOT_DATA) for part in name.parts)]
        if not names:
            raise InputError(f"The folder {folder} holds no files of data.")
        return cls(str(folder), {name.as_posix(): File.at(folder / name) for name in names})

    def read(self, wanted: str | None, lists: bool | None) -> RawTable:
        parts = {name: read_table(file, wanted, lists) for name, file in self.files.items()}
        if not (parts := {name: part for name, part in parts.items() if len(part)}):
            raise InputError(f"{self.label}: there are no ratings or events in it.")
        tables, first = list(parts.values()), next(iter(parts.values()))
        named = [_by_name(name, part) for name, part in parts.items()]
        keys = list(dict.fromkeys(key for columns in named for key in columns))
        for part, others in zip(tables[1:], named[1:], strict=True):
            differing = others.keys() ^ named[0].keys()
            if {part.format, first.format} <= {
                JSON_LINES,
                JSON_ARRAY,
            }:  # writers omit a key that is always null
                differing = {
                    key for key in differing if any(fit(key[0], role) >= Fit.NAMED for role in ROLES)
                }
            if differing or part.ordered != first.ordered:
                raise InputError(
                    f"The files have different columns.\n  {first.places.label}: {listing(first)}\n  "
                    f"{part.places.label}: {listing(part)}\nName only the files that belong together."
                )
        columns = [
            _joined(
                [
                    each.get(key, pa.chunked_array([pa.nulls(len(part))]))
                    for each, part in zip(named, tables, strict=True)
                ]
            )
            for key in keys
        ]
        header = [name for name, _ in keys] if first.header else None
        kind, ordered = first.format, first.ordered
        starts = starts_of(np.array(list(map(len, tables))))
        places = _ShardPlaces(
            self.label, parts=[(name, part.places) for name, part in parts.items()], starts=starts
        )
        notes = list(dict.fromkeys(note for part in tables for note in part.notes))[:_MOST_NOTES]

        def copy(keep: Flags) -> Copy:
            kept = [column.filter(keep) for column in self.read(wanted, lists).columns]
            return _copy(header, kept, kind, ordered)

        notes.append(
            f"Joined {len(parts):,} files." if len(parts) > 1 else "The folder has one file of data."
        )
        return RawTable(places, kind, header, columns, copy, notes, ordered=ordered)


@dataclass(frozen=True, kw_only=True)
class _ShardPlaces(Places):
    parts: list[tuple[str, Places]]
    starts: Any

    def of(self, row: Any) -> str:
        part = int(np.searchsorted(self.starts, row, "right")) - 1
        name, places = self.parts[part]
        return f"{places.of(row - self.starts[part])} of {Path(name).name!r}"


def _by_name(name: str, table: RawTable) -> dict[tuple[str, int], Any]:
    """The columns by name and occurrence, with one for each folder on the way that is called KEY=VALUE."""
    names = table.header or [""] * len(table.columns)
    columns = {(each, names[:k].count(each)): table.columns[k] for k, each in enumerate(names)}
    for key, equals, value in (folder.partition("=") for folder in Path(name).parent.parts):
        if equals:
            text = pa.scalar(None if value == _NO_PARTITION else unquote(value), pa.string())
            columns.setdefault((key, 0), pa.chunked_array([pa.repeat(text, len(table))]))
    return columns


def _joined(columns: list[Any]) -> Any:
    kinds = {column.type for column in columns} - {pa.null()}
    if len(kinds) > 1:
        columns, kinds = [text_column(Cells.of(column).strings()) for column in columns], {pa.string()}
    kind = kinds.pop() if kinds else pa.string()
    return pa.chunked_array([chunk for column in columns for chunk in column.cast(kind).chunks], kind)


def _copy(header: list[str] | None, columns: list[Any], kind: str, ordered: bool) -> Copy:
    """One file: Parquet or lists where the shards were, and otherwise CSV."""
    import pyarrow.parquet as pq

    if kind == PARQUET:
        return ".parquet", lambda path: pq.write_table(pa.table(columns, names=header), path)
    if not ordered:
        return csv_copy(header, columns)
    users, items = (pd.Series(column.to_numpy()) for column in columns)
    text = "".join(f"{user} {' '.join(each)}\n" for user, each in items.groupby(users, sort=False))

    def write(path: Path) -> None:
        path.write_text(text, "utf-8")

    return ".txt", write
