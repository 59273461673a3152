"""The tables that go with ratings: labels, item titles, candidates, and what other programs wrote."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa

from robustrec.data.arrays import Flags, Floats
from robustrec.data.feedback import FeedbackName
from robustrec.data.io.columns import Roles
from robustrec.data.io.files import File
from robustrec.data.io.formats import read_table
from robustrec.data.io.roles import named_roles
from robustrec.data.io.table import Cells, RawTable, counted, shown, text_column
from robustrec.data.io.times import read_times
from robustrec.data.ratings import ItemInfo, Ratings

Source = str | Path | pd.DataFrame

_TEXT_ROLES = ("user", "item", "event", "fake")
_FAKE = r"(?i)^(true|t|yes|y|fake|spam|spammer|shill|attack|attacker)$"
_GENUINE = r"(?i)^(false|f|no|n|genuine|real|normal|ham)$"
_MOST_GENRES = 200


def read_columns(source: Source, required: Sequence[str], optional: Sequence[str] = ()) -> pd.DataFrame:
    """The columns with these roles, in the source's row order: ids as text, the rest as finite numbers.

    Without a header the roles are taken in the order given. Optional ones that are absent are left out.
    """
    return _columns(read_table(source), required, optional).reset_index(drop=True)


def read_profiles(source: Source, feedback: FeedbackName = "ratings") -> pd.DataFrame:
    """Accounts as they stand, in the source's order: any number of rows, on any scale, repeats and all.

    Ratings have the columns `user`, `item` and `rating`. Events have `user` and `item`, and `event`, `count`
    and `time` where a header names them. They may also come as one account a line.
    """
    if feedback == "ratings":
        return read_columns(source, ("user", "item", "rating"))
    table = read_table(source, lists=None)
    if not table.header and len(table.columns) > 2:
        table = read_table(source, lists=True)
        lines = len(np.unique(np.asarray(table.places.numbers)))
        if len(table.cells(0).texts) < lines:
            raise table.error("cannot tell what its columns are. Give it a header, such as user,item,count.")
    frame = _columns(table, ("user", "item"), ("event", "count") if table.header else ())
    if (time := named_roles(table, ("time",)).get("time")) is not None:
        times = read_times(table.columns[time], None)
        frame = frame if times is None else frame.assign(time=times[frame.index])
    return frame.reset_index(drop=True)


def read_candidates(source: Source, ratings: Ratings) -> pd.DataFrame:
    """Distinct pairs, as the text columns `user` and `item`. Some may be unknown to `ratings`."""
    table = read_table(source)
    pairs = _columns(table, ("user", "item")).drop_duplicates(ignore_index=True)

    def known(user: str, item: str) -> int:
        return int(
            ((ratings.user_ids.find(pairs[user]) >= 0) & (ratings.item_ids.find(pairs[item]) >= 0)).sum()
        )

    if not known("user", "item"):
        fix = "Put the user first, or add the header user,item" if known("item", "user") else "Check its ids"
        raise table.error(f"no row names both a user and an item of the ratings. {fix}.")
    return pairs


def read_labels(source: Source, ratings: Ratings) -> tuple[Any, list[str]]:
    """By user position, 1 for fake, 0 for genuine and -1 for unknown; and notes on what did not match."""
    table = read_table(source)
    rows = _columns(table, ("user", "fake"))
    numbers = Cells.of(text_column(rows["fake"])).numbers()
    fake, genuine = (
        rows["fake"].str.match(_FAKE) | (numbers == 1),
        rows["fake"].str.match(_GENUINE) | (numbers == 0),
    )
    for row in rows.index[~fake & ~genuine & (rows["fake"] != "")][:1]:
        raise table.places.error(
            row, f"the label {shown(rows['fake'][row])} must be 1 (fake) or 0 (genuine)."
        )
    rows = rows.assign(fake=fake)[fake | genuine].drop_duplicates()
    for row in rows.index[rows["user"].duplicated()][:1]:
        raise table.places.error(
            row, f"{shown(rows['user'][row])} is labelled both fake and genuine. Keep one."
        )
    positions = ratings.user_ids.find(rows["user"])
    if not (found := positions >= 0).any():
        raise table.error("it labels no account of the ratings. Check that both files use the same ids.")
    labels = np.full(ratings.n_users, -1, np.int8)
    labels[positions[found]] = rows["fake"].to_numpy()[found]
    notes = [
        *table.notes,
        f"The labels mark {(labels == 1).sum():,} fake and {(labels == 0).sum():,} genuine.",
    ]
    if not found.all():
        notes.append(f"Left out the labels of {counted((~found).sum(), 'account')} with no ratings.")
    if (labels < 0).any():
        notes.append(f"There is no label for {counted((labels < 0).sum(), 'account')}.")
    return labels, notes


def read_items(file: File, ratings: Ratings) -> tuple[ItemInfo, str]:
    """Titles and genres, and a note. Genres are a list in one cell, or a column of 0 and 1 each."""
    table = read_table(file)
    flags = [k for k, sample in enumerate(table.samples) if k and {"0"} <= set(sample) <= {"0", "1", ""}]
    roles = named_roles(table, ("genres", "title", "item"))
    if not roles:
        plain = [k for k in range(len(table.columns)) if k not in flags]
        roles = dict(zip(("item", "title", "genres")[: 2 if len(flags) > 1 else 3], plain, strict=False))
    names = [name.lower() for name in table.header or ()]
    roles.setdefault("item", names.index("id") if "id" in names else 0)
    positions = ratings.item_ids.find(table.cells(roles["item"]).as_ids().strings() if table else [])
    if not (found := positions >= 0).any():
        raise table.error("it names no item of the ratings. Give it the columns item,title,genres.")
    titles = np.full(ratings.n_items, "", object)
    if "title" in roles:
        titles[positions[found]] = table.cells(roles["title"]).strings()[found]
    if "genres" in roles:
        lists = table.cells(roles["genres"]).strings()[found]
        pairs = {
            (item, genre)
            for item, text in zip(positions[found], lists, strict=True)
            for genre in _genres(text)
        }
    else:
        pairs = {(item, f"{k:06}") for k in flags for item in positions[found & table.cells(k).among(["1"])]}
    kept = sorted(Counter(sorted(genre for _, genre in pairs)).most_common(_MOST_GENRES))
    columns = {genre: k for k, (genre, _) in enumerate(kept)}
    genres = np.zeros((ratings.n_items, len(columns)), bool)
    for item, genre in pairs:
        if genre in columns:
            genres[item, columns[genre]] = True
    known = f"{(titles != '').sum():,} titles and {counted(len(columns), 'genre')}"
    return ItemInfo(titles, genres), f"The item file gave {known} for the {ratings.n_items:,} items."


def _genres(text: str) -> set[str]:
    return {part.strip(" .[]'\"").casefold() for part in re.split("[|,;]", normalize("NFKC", text))} - {
        "",
        "(no genres listed)",
    }


def checked_cells(
    table: RawTable, required: Sequence[str], optional: Sequence[str] = ()
) -> tuple[dict[str, Cells], dict[str, Floats], Flags]:
    """The ids and the numbers by role, and the rows that are not empty. In those, nothing is missing."""
    roles = _roles(table, required, optional)
    numbers = {role: _plain_numbers(table.columns[k]) for role, k in roles.items() if role not in _TEXT_ROLES}
    sound = {role: values for role, values in numbers.items() if values is not None}
    cells = {role: table.cells(column) for role, column in roles.items() if role not in sound}
    empty = {role: column.empty() for role, column in cells.items()}
    used = np.ones(len(table), bool) if sound else ~np.logical_and.reduce(list(empty.values()))
    for role, column in cells.items():
        if role not in _TEXT_ROLES:
            sound[role] = column.numbers()
        bad = used & (empty[role] & (role != "fake") if role in _TEXT_ROLES else np.isnan(sound[role]))
        for row in np.flatnonzero(bad)[:1]:
            what = "is empty" if empty[role][row] else f"{shown(column.text(row))} is not a number"
            raise table.places.error(row, f"the {role} {what}. Correct or remove the row.")
    return {role: column.as_ids() for role, column in cells.items() if role in _TEXT_ROLES}, sound, used


def _plain_numbers(column: Any) -> Floats | None:
    """None unless every cell is plainly a finite number. Scores are all distinct, which makes Cells slow."""
    if not (
        pa.types.is_string(column.type)
        or pa.types.is_integer(column.type)
        or pa.types.is_floating(column.type)
    ):
        return None
    try:
        values = column.cast(pa.float64()).to_numpy()
    except pa.ArrowException:
        return None
    return values + 0.0 if np.isfinite(values).all() else None


def _columns(table: RawTable, required: Sequence[str], optional: Sequence[str] = ()) -> pd.DataFrame:
    """Indexed by the table's rows, less the empty ones."""
    ids, numbers, used = checked_cells(table, required, optional)
    frame = pd.DataFrame({role: column.strings() for role, column in ids.items()} | numbers)
    return frame[used]


def _roles(table: RawTable, required: Sequence[str], optional: Sequence[str]) -> Roles:
    if not table and not table.header:
        table.columns *= len(required)
    roles = named_roles(table, [*required, *optional])
    spare = [k for k in range(len(table.columns)) if k not in roles.values()]
    spare = [k for k in spare if (table.header[k] if table.header else any(table.samples[k]) or not table)]
    lacking = [role for role in required if role not in roles]
    if not table.header and len(spare) >= len(required):
        return dict(zip([*required, *optional], spare, strict=False))
    if lacking and len(lacking) != len(spare):
        raise table.error(f"cannot find the {lacking[0]} column. Give it the header {','.join(required)}.")
    roles |= zip(lacking, spare, strict=False)
    return {role: roles[role] for role in (*required, *optional) if role in roles}
