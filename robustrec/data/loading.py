"""The one way in: a name, a path, a DataFrame or a matrix becomes a Dataset."""

import os
import re
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import sparse

from robustrec.core.errors import InputError, suggest
from robustrec.data.arrays import Flags
from robustrec.data.dataset import Copy, Dataset, DataSummary, ReadOptions
from robustrec.data.datasets import movielens
from robustrec.data.datasets.demo import demo
from robustrec.data.ids import Ids
from robustrec.data.io.companions import (
    read_candidates,
    read_columns,
    read_items,
    read_labels,
    read_profiles,
)
from robustrec.data.io.entries import Entries, long_entries, merge
from robustrec.data.io.files import File
from robustrec.data.io.formats import read_table
from robustrec.data.io.roles import given_roles, infer_roles
from robustrec.data.io.table import RawTable
from robustrec.data.io.wide import looks_wide, wide_entries
from robustrec.data.ratings import Ratings

__all__ = ["load", "read_candidates", "read_columns", "read_labels", "read_profiles"]


def load(source: Any, options: ReadOptions | None = None, base: Path = Path()) -> Dataset:
    """Read "demo", a MovieLens name, a path, "-" for standard input, a DataFrame or a SciPy sparse matrix.

    Paths, `options.items` among them, are relative to `base`.
    """
    if isinstance(source, Dataset):
        return source
    options = options or ReadOptions()
    items = File.at(options.items, base) if options.items else None
    if isinstance(source, pd.DataFrame):
        return _read("DataFrame", source.copy(deep=False), options, items)
    if sparse.issparse(source):
        stored = sparse.coo_array(cast(Any, source))
        frame = pd.DataFrame({"user": stored.row, "item": stored.col, "rating": stored.data})
        return _read("matrix", frame, options, items)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"Cannot read a {type(source).__name__}. Give a path, a DataFrame or a sparse matrix."
        )
    if source == "demo":
        notes = ["The built-in data is synthetic: it shows how robustrec works, not how your system does."]
        if any(getattr(options, key) for key in ReadOptions.model_fields):
            notes.append("Check: reading options have no effect on the built-in data.")
        return Dataset(
            demo(), _summary("demo", demo(), notes, format="built in", rows=len(demo())), source=source
        )
    file, beside = _locate(source, base)
    name = "standard input" if source == "-" else os.fsencode(Path(source).name).decode(errors="replace")
    dataset, path = _read(name or "ratings", file, options, items or beside), (base / source).absolute()
    return dataset if source == "-" else replace(dataset, source=path if path.exists() else str(source))


def _locate(source: Any, base: Path) -> tuple[File, File | None]:
    """The ratings and, in an archive or folder laid out as MovieLens is, the item file beside them."""
    path = base / source
    if rating_files := _present(path, movielens.RATING_FILES):
        return rating_files[0], next(iter(_present(path, movielens.ITEM_FILES)), None)
    if isinstance(source, str) and re.fullmatch(r"(?i)ml-[\w-]{1,30}", source) and not path.is_file():
        if source.lower() not in movielens.DIGESTS:
            raise InputError(f"There is no file or dataset {source!r}. {suggest(source, movielens.DIGESTS)}")
        source, base = movielens.fetch(source.lower()), Path()
    archive = File.at(source, base)
    has_items = any(PurePosixPath(name).name in movielens.ITEM_FILES for name in archive.members())
    return archive.inside(movielens.RATING_FILES), archive.inside(movielens.ITEM_FILES) if has_items else None


def _present(folder: Path, names: tuple[str, ...]) -> list[File]:
    paths = (folder / f"{name}{ending}" for name in names for ending in ("", ".gz"))
    return [File.at(path) for path in paths if os.path.isfile(path)]  # noqa: PTH113 (it never raises)


def _read(name: str, source: File | pd.DataFrame, options: ReadOptions, items: File | None) -> Dataset:
    table = read_table(source)
    entries = _entries(table, options)
    ratings = merge(entries, options.scale)
    if items:
        info, note = read_items(items, ratings)
        ratings = replace(ratings, item_info=info)
        entries.notes.append(note)
    summary = _summary(
        name,
        ratings,
        entries.notes,
        format=table.format,
        columns=entries.columns,
        rows=len(entries.values) + entries.unrated,
        duplicates=len(entries.values) - len(ratings),
        unrated=entries.unrated,
    )
    origins = [file.origin for file in (source, items) if isinstance(file, File)]
    paths = tuple(dict.fromkeys(origin for origin in origins if isinstance(origin, Path)))
    copier = partial(_copy_without, source, options, ratings.user_ids)
    return Dataset(ratings, summary, paths, copier, options=options)


def _entries(table: RawTable, options: ReadOptions) -> Entries:
    if not any(map(any, table.samples)):
        raise table.error("there are no ratings in it. Each row needs a user, an item and a rating.")
    if options.columns == "wide" or (not options.columns and looks_wide(table)):
        return wide_entries(table, options)
    roles = given_roles(table, options.columns) if options.columns else infer_roles(table)
    return long_entries(table, roles, options.missing)


def _copy_without(source: File | pd.DataFrame, options: ReadOptions, user_ids: Ids, accounts: Flags) -> Copy:
    table = read_table(source)
    users = _entries(table, options).users
    removed = np.r_[accounts, False][user_ids.find(users.texts.to_pylist())]
    return table.copy(~removed[users.codes])


def _summary(name: str, ratings: Ratings, notes: list[str], **account: Any) -> DataSummary:
    return DataSummary(
        name=name,
        digest=ratings.digest,
        users=ratings.n_users,
        items=ratings.n_items,
        ratings=len(ratings),
        low=ratings.scale.low,
        high=ratings.scale.high,
        step=ratings.scale.step,
        mean=ratings.mean,
        density=len(ratings) / ratings.n_users / ratings.n_items,
        timestamps=ratings.times is not None,
        notes=tuple(notes),
        doubts=tuple(note for note in notes if note.startswith("Check:")),
        **account,
    )
