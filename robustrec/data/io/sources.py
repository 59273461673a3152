"""What the user's DATA stands for: a file, a folder, several files, a database, or an object in memory."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, cast

import pandas as pd
from scipy import sparse

from robustrec.core.errors import InputError, suggest
from robustrec.data.dataset import ReadOptions
from robustrec.data.datasets import movielens
from robustrec.data.io import databases
from robustrec.data.io.columns import selected_rows
from robustrec.data.io.databases import QueryResult
from robustrec.data.io.files import File, expanded
from robustrec.data.io.formats import read_table
from robustrec.data.io.shards import Shards
from robustrec.data.io.table import Doubt, RawTable, counted


@dataclass(frozen=True)
class Source:
    """Data that can be read more than once."""

    name: str  # for reports, and so with no folder or password
    content: File | pd.DataFrame | Shards | QueryResult
    address: str | Path | tuple[Path, ...] | None = None  # what gives it again
    paths: tuple[Path, ...] = ()
    items: File | None = None  # titles that come with it
    notes: tuple[str, ...] = ()

    def read(self, options: ReadOptions) -> RawTable:
        lists = options.columns == "lists" if options.columns else None
        if isinstance(self.content, QueryResult):
            table = self.content.read()
        elif isinstance(self.content, Shards):
            table = self.content.read(options.table, lists)
        else:
            table = read_table(self.content, options.table, lists)
        if lists and not table.ordered:
            raise table.error(
                f"--columns lists is for text with one user a line, and this is {table.format}."
            )
        if options.where and len(table):
            table.selected = selected_rows(table, options.where)
        table.notes += self.notes
        return table


def open_source(given: Any, options: ReadOptions, base: Path) -> Source:
    if options.query and options.table:
        raise InputError("Give --query or --table, but not both.")
    source = _open(given, options, base)
    if options.query and not isinstance(source.content, QueryResult):
        raise InputError(f"--query needs a SQLite file or a database URL, and {source.name} is neither.")
    return source


def _open(given: Any, options: ReadOptions, base: Path) -> Source:
    if isinstance(given, pd.DataFrame):
        return Source("DataFrame", given.copy(deep=False))
    if sparse.issparse(given):
        stored = sparse.coo_array(cast(Any, given))
        return Source("matrix", pd.DataFrame({"user": stored.row, "item": stored.col, "rating": stored.data}))
    if (
        isinstance(given, list | tuple)
        and given
        and all(isinstance(each, str | os.PathLike) for each in given)
    ):
        return _several(given, base)
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"Cannot read a {type(given).__name__}. Give paths, a DataFrame or a sparse matrix.")
    if match := re.fullmatch(r"sqlite(?:\+\w+)?:///(.+)", str(given)):
        given = Path(match[1])
    elif databases.is_url(given):
        address = databases.without_password(str(given))
        name = address.partition("?")[0].rpartition("/")[2].rpartition("@")[2] or "database"
        return Source(name, databases.query_postgresql(str(given), options), address)
    if given == "-":
        return Source("standard input", File.at("-").inside(movielens.RATING_FILES))
    path = expanded(given, base)
    name = os.fsencode(path.absolute().name).decode(errors="replace") or "ratings"
    source = _folder(name, path) if given and _is_folder(path) else _file(name, given, options, base)
    return replace(source, address=path.absolute() if os.path.exists(path) else str(given))  # noqa: PTH110


def _file(name: str, given: Any, options: ReadOptions, base: Path) -> Source:
    if isinstance(given, str) and re.fullmatch(r"(?i)ml-[\w-]{1,30}", given) and not (base / given).is_file():
        if given.lower() not in movielens.DIGESTS:
            raise InputError(f"There is no file or dataset {given!r}. {suggest(given, movielens.DIGESTS)}")
        given, base = movielens.fetch(given.lower()), Path()
    file = File.at(given, base)
    if isinstance(file.origin, Path) and file.starts_with(databases.SQLITE_MAGIC):
        return Source(name, databases.query_sqlite(file.origin, options), paths=(file.origin,))
    has_items = any(PurePosixPath(member).name in movielens.ITEM_FILES for member in file.members())
    items = file.inside(movielens.ITEM_FILES) if has_items else None
    return Source(name, file.inside(movielens.RATING_FILES), paths=_paths([file]), items=items)


def _folder(name: str, folder: Path) -> Source:
    """Shards, unless it is laid out as MovieLens is."""
    ratings, items = (_present(folder, names) for names in (movielens.RATING_FILES, movielens.ITEM_FILES))
    if ratings and items:
        return Source(name, ratings, paths=_paths([ratings]), items=items)
    shards = Shards.within(folder)
    if ratings and not any(
        other.startswith("rating") and file != ratings for other, file in shards.files.items()
    ):
        others = counted(len(shards.files) - 1, "other file")
        note = Doubt(
            f"Check: read {Path(ratings.label).name} and left out {others}. To join files, name each."
        )
        return Source(name, ratings, paths=_paths([ratings]), notes=(note,) if len(shards.files) > 1 else ())
    return Source(name, shards, paths=_paths([*shards.files.values()]))


def _several(given: Any, base: Path) -> Source:
    if any(map(databases.is_url, given)):
        raise InputError("A database URL cannot be given together with other data.")
    paths = tuple(dict.fromkeys(expanded(each, base).absolute() for each in given))
    files: dict[str, File] = {}
    for k, path in enumerate(paths):
        found = Shards.within(path).files if _is_folder(path) else {path.name: File.at(path)}
        files |= {f"{k}/{name}": file for name, file in found.items()}
    name = os.fsencode(f"{paths[0].name} and {len(paths) - 1} more").decode(errors="replace")
    return Source(name, Shards(name, files), paths, _paths([*files.values()]))


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (it never raises)


def _present(folder: Path, names: tuple[str, ...]) -> File | None:
    paths = (folder / f"{name}{ending}" for name in names for ending in ("", ".gz"))
    return next((File.at(path) for path in paths if path.is_file()), None)


def _paths(files: list[File]) -> tuple[Path, ...]:
    return tuple(file.origin for file in files if isinstance(file.origin, Path))
