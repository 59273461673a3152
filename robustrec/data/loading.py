"""The one way in: a name, paths, a database, a DataFrame or a matrix becomes a Dataset."""

import hashlib
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from robustrec.core.errors import InputError
from robustrec.data.arrays import Flags
from robustrec.data.dataset import Copy, Dataset, DataSummary, ReadOptions
from robustrec.data.datasets.demo import demo
from robustrec.data.datasets.demo_events import demo_events
from robustrec.data.feedback import Implicit
from robustrec.data.ids import Ids
from robustrec.data.io.companions import (
    read_candidates,
    read_columns,
    read_items,
    read_labels,
    read_profiles,
)
from robustrec.data.io.entries import Entries, long_entries
from robustrec.data.io.files import File
from robustrec.data.io.merging import as_events, find_feedback, merge, without_shared_ids
from robustrec.data.io.roles import find_roles
from robustrec.data.io.sources import Source, open_source
from robustrec.data.io.table import Cells, Doubt, RawTable, counted
from robustrec.data.io.wide import looks_wide, wide_entries
from robustrec.data.ratings import Ratings

__all__ = ["BUILT_IN", "load", "read_candidates", "read_columns", "read_labels", "read_profiles", "read_test"]

BUILT_IN = {"demo": demo, "demo-events": demo_events}


def load(source: Any, options: ReadOptions | None = None, base: Path = Path()) -> Dataset:
    """Read a built-in or MovieLens name, a file, a folder, a list of files, a database URL, "-" for standard
    input, a DataFrame or a SciPy sparse matrix.

    Paths, `options.items` among them, are relative to `base`.
    """
    if isinstance(source, list | tuple) and len(source) == 1:
        (source,) = source
    if isinstance(source, Dataset):
        return source
    options = options or ReadOptions()
    if isinstance(source, str) and source in BUILT_IN:
        return _built_in(source, options)
    items = File.at(options.items, base) if options.items else None
    opened = open_source(source, options, base)
    table = opened.read(options)
    entries = without_shared_ids(_entries(table, options), options.shared_ids)
    events, feedback, notes = as_events(entries), find_feedback(entries), entries.notes
    account = {
        "format": table.format,
        "columns": entries.columns,
        "unused_columns": entries.unused,
        "unrated": entries.unrated,
    }
    del table, entries  # sorting needs their memory
    ratings, paths = merge(events, feedback, notes), opened.paths
    if items := items or opened.items:
        info, note = read_items(items, ratings)
        ratings, notes = replace(ratings, item_info=info), [*notes, note]
        paths = tuple(dict.fromkeys([*paths, items.origin])) if isinstance(items.origin, Path) else paths
    summary = _summary(opened.name, ratings, len(events), notes, **account)
    copier = partial(_copy_without, opened, options, ratings.user_ids, ratings.item_ids)
    return Dataset(ratings, summary, paths, copier, opened.address, options)


def read_test(source: Any, data: Dataset, base: Path = Path()) -> tuple[Ratings, DataSummary]:
    """A fixed test file, read with the options of `data` and numbered as it is; and the summary of both.

    Rows whose user or item `data` lacks are left out, since no model that is fitted to it can know them.
    """
    known = data.ratings
    kept_options: dict[str, str | None] = {"query": None, "table": None}
    if data.summary.columns == ("lists",):
        kept_options["columns"] = "lists"
    if isinstance(known.feedback, Implicit) and known.feedback.weights:
        kept_options["events"] = ",".join(f"{kind}={weight}" for kind, weight in known.feedback.weights)
    options = data.options.model_copy(update=kept_options)
    table = open_source(source, options, base).read(options)
    entries = _entries(table, options)
    if (entries.weights is None) != (known.feedback.name == "ratings"):
        raise table.error(f"the data holds {known.feedback.name}, and so must its test file.")
    if entries.weights is None:
        find_feedback(replace(entries, scale=f"{known.scale.low:f}:{known.scale.high:f}"))  # refuses strays
    events = as_events(entries)
    users = known.user_ids.find(events.user_ids.names).astype(np.int32)[events.users]
    items = known.item_ids.find(events.item_ids.names).astype(np.int32)[events.items]
    if not (found := (users >= 0) & (items >= 0)).any():
        raise InputError(
            f"{table.places.label}: no row names both a user and an item of the data. Check its ids."
        )
    if not found.all():
        note = f"out {counted((~found).sum(), 'test row')} whose user or item is not in the data."
        entries.notes.append(Doubt(f"Check: left {note}"))
    events = replace(events, user_ids=known.user_ids, item_ids=known.item_ids, users=users, items=items)
    ratings = merge(events.take(found), known.feedback, entries.notes)
    notes = {f"The test file: {note}": isinstance(note, Doubt) for note in entries.notes}
    both = {
        "digest": hashlib.sha256((known.digest + ratings.digest).encode()).hexdigest(),
        "notes": (*data.summary.notes, *notes),
        "doubts": (*data.summary.doubts, *(note for note, is_doubt in notes.items() if is_doubt)),
    }
    return replace(ratings, item_info=known.item_info), data.summary.model_copy(update=both)


def _built_in(name: str, options: ReadOptions) -> Dataset:
    ratings = BUILT_IN[name]()
    notes = ["The built-in data is synthetic: it shows how robustrec works, not how your system does."]
    if any(getattr(options, key) for key in ReadOptions.model_fields):
        notes.append(Doubt("Check: reading options have no effect on the built-in data."))
    summary = _summary(name, ratings, len(ratings.log or ratings), notes, format="built in", unrated=0)
    return Dataset(ratings, summary, source=name)


def _entries(table: RawTable, options: ReadOptions) -> Entries:
    if not any(map(any, table.samples)):
        raise table.error("there are no ratings or events in it. Each row needs a user and an item.")
    if table.ordered:
        return long_entries(table, {"user": 0, "item": 1}, options)
    if options.columns == "wide" or (not options.columns and not options.events and looks_wide(table)):
        return wide_entries(table, options)
    return long_entries(table, find_roles(table, options), options)


def _copy_without(
    source: Source, options: ReadOptions, user_ids: Ids, item_ids: Ids, accounts: Flags, items: Flags | None
) -> Copy | None:
    table = source.read(options)
    entries = _entries(table, options)
    removed = _marked(entries.users, user_ids, accounts)
    if items is not None:
        if np.bincount(entries.rows).max() > 1:  # a row holds several items, and so cannot simply go
            return None
        aimed = np.zeros(len(removed), bool)
        aimed[entries.rows] = _marked(entries.items, item_ids, items)
        removed &= aimed
    return table.copy(~removed)


def _marked(cells: Cells, ids: Ids, marks: Flags) -> Flags:
    return np.r_[marks, False][ids.find(cells.texts.to_pylist())][cells.codes]


def _summary(name: str, ratings: Ratings, kept: int, notes: list[str], **account: Any) -> DataSummary:
    """`kept` counts the rows that became `ratings`."""
    rated = ratings.feedback.name == "ratings"
    return DataSummary(
        name=name,
        digest=ratings.digest,
        feedback=ratings.feedback.name,
        users=ratings.n_users,
        items=ratings.n_items,
        ratings=len(ratings),
        events=None if rated else kept,
        low=ratings.scale.low if rated else None,
        high=ratings.scale.high if rated else None,
        step=ratings.scale.step if rated else None,
        mean=ratings.mean if rated else None,
        density=len(ratings) / ratings.n_users / ratings.n_items,
        timestamps=ratings.times is not None,
        rows=kept + account["unrated"],
        duplicates=kept - len(ratings),
        notes=tuple(map(str, notes)),
        doubts=tuple(str(note) for note in notes if isinstance(note, Doubt)),
        **account,
    )
