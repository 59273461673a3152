"""From a table with one rating a row to Ratings, accounting for every row."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robustrec.core.errors import InputError
from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.data.events import Events
from robustrec.data.feedback import Explicit
from robustrec.data.ids import Ids
from robustrec.data.io.roles import RATING_ROLES, Roles, describe
from robustrec.data.io.scales import find_scale
from robustrec.data.io.table import Cells, Places, RawTable, counted, is_number, shown
from robustrec.data.io.times import read_times
from robustrec.data.ratings import Ratings

TOTAL = re.compile(r"(?i)^(grand )?(totals?|sum|mean|average|count):?$")
_FOOTER_ROWS = 3
_STAND_IN = (
    r"(?i)^\W*(guest|gast|invité|invitado|anon|anonym(e|ous)?|an[oó]nimo|unknown|deleted|null|none|nan|n/?a|"
    r"undefined|(a|amazon|verified) (buyer|customer))([ _-]?(user|customer))?\W*$|^(-1?|\?|\\N)$"
)


@dataclass(frozen=True)
class Entries:
    """Ratings as the source has them, before repeated pairs are merged."""

    places: Places
    users: Cells  # one code for each row of the table
    rows: Indices  # each entry's row
    items: Cells  # one code for each entry
    values: Floats
    times: Floats | None
    unrated: int
    columns: tuple[str, ...]
    notes: list[str]


def long_entries(table: RawTable, roles: Roles, missing: str | None) -> Entries:
    notes = list(table.notes)
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        coded = pool.map(Cells.of, (table.release(roles[role]) for role in RATING_ROLES[:3]))
        times = read_times(table.release(roles["time"]), notes) if "time" in roles else None
        users, items, cells = coded
    pa.default_memory_pool().release_unused()
    no_user, no_item, no_rating = users.empty(), items.empty(), cells.empty()
    values = cells.numbers()
    blank = no_user & no_item & no_rating
    heading = cells.among([table.header[roles["rating"]].lower()]) if table.header else blank
    reasons = {
        "that held nothing": blank,
        "of comment or footer": _remarks(table, users, no_item & no_rating & ~blank, ~no_item),
        "that repeated the header": heading & np.isnan(values) & ~no_rating,
        "with no user or no item": no_user | no_item,
        "with no rating": no_rating,
        f"whose rating is {missing}, declared as missing": is_declared(cells, values, missing),
    }
    left_out = np.zeros(len(table), bool)
    for reason, marked in reasons.items():
        if (new := marked & ~left_out).any():
            lead = "Check: left" if reason.startswith("with") and new.mean() > 0.01 else "Left"
            first = table.places.of(new.argmax())
            notes.append(f"{lead} out {counted(new.sum(), 'row')} {reason}, first at {first}.")
            left_out |= new
    if (bad := np.isnan(values) & ~left_out).any():
        hint = _other_column(describe(table, roles["rating"]))
        raise table.places.error(bad.argmax(), not_a_number(cells, bad, ~left_out) + hint)
    rows = np.arange(len(table), dtype=np.int32)
    if left_out.any():
        rows = rows[~left_out]
        items, values, times = items.at(rows), values[rows], None if times is None else times[rows]

    columns = {role: describe(table, roles[role]) for role in RATING_ROLES if role in roles}
    if times is None and "time" in roles:
        notes.append(f"Left out column {columns.pop('time')}, which holds no readable times.")
    layout = ", ".join(f"{role} in column {name}" for role, name in columns.items())
    notes.insert(0, f"Read as {table.format}{'' if table.header else ', with no header'}: {layout}.")
    users, items, unrated = users.as_ids(), items.as_ids(), int((left_out & ~blank).sum())
    return Entries(table.places, users, rows, items, values, times, unrated, (*columns.values(),), notes)


def is_declared(cells: Cells, values: Floats, missing: str | None) -> Flags:
    """Marks the cells that `--missing` names, as text or as a number."""
    marks = [mark.strip() for mark in missing.split(",")] if missing else []
    numbers = [float(mark) for mark in marks if is_number(mark)]
    return cells.among(map(str.lower, marks)) | np.isin(values, numbers)


def not_a_number(cells: Cells, bad: Flags, used: Flags) -> str:
    """What to do about the first of the `bad` cells. Only a lone word or mark can mean "not rated"."""
    text, kinds = cells.text(bad.argmax()), len(np.unique(cells.codes[bad]))
    if kinds > 3 or bad[used].all() or re.match(r"[^#]*[\d★⭐]", text):  # but not #DIV/0!
        fix = f"Write ratings as plain numbers, such as 4 or 4.5 ({counted(bad.sum(), 'cell')} to change)."
    else:
        fix = f"Correct it, or use --missing {shown(text)} if it means 'not rated'."
    return f"the rating {shown(text)} is not a number. {fix}"


def _other_column(name: str) -> str:
    return f" The ratings were read from column {name}; --columns user,item,rating chooses another."


def merge(entries: Entries, scale: str | None) -> Ratings:
    """With the scale found, the ids numbered and repeated pairs merged."""
    places, notes, values, times = entries.places, entries.notes, entries.values, entries.times

    def error(entry: int | None, problem: str) -> InputError:
        problem += "".join(map(_other_column, entries.columns[2:3]))  # a wide table has no such column
        if entry is None:
            return InputError(f"{places.label}: {problem}")
        return places.error(entries.rows[entry], problem)

    if not len(values):
        raise error(None, f"there are no ratings in it. {' '.join(notes)}")
    found = find_scale(values, scale, notes, error)
    raters = entries.users.at(entries.rows)
    for entry in _shared_ids(raters):
        notes.append(
            f"Check: the user id at {places.of(entries.rows[entry])} has "
            f"{counted((raters.codes == raters.codes[entry]).sum(), 'rating')}, which count as one person's. "
            "If it stands for many people, as 'Guest' would, empty that id or remove its rows."
        )
    user_ids, users = _ordered(raters, "user", notes)
    item_ids, items = _ordered(entries.items, "item", notes)
    if times is not None:
        times = np.where(np.isnan(times), np.nan, times)  # one bit pattern, for the digest
    events = Events(
        user_ids=user_ids,
        item_ids=item_ids,
        users=users,
        items=items,
        values=values.astype(np.float32),
        times=times,
    )
    ratings = Ratings.of_events(events, Explicit(found))
    if repeats := len(events) - len(ratings):
        rule = "lowest rating" if times is None else "latest rating (if tied, the lowest)"
        notes.append(f"Merged {counted(repeats, 'repeat')} of a user and item, keeping the {rule}.")
    if ratings.times is not None and (undated := np.isnan(ratings.times).sum()):
        notes.append(f"Kept {counted(undated, 'rating')} with no readable time.")
    return ratings


def _remarks(table: RawTable, users: Cells, lone: Flags, rated: Flags) -> Flags:
    """Comments and the footer. Any other row with a `lone` cell may be a rating with another separator."""
    last = len(rated) - 1 - int(rated[::-1].argmax())
    ruled = users.matching("^[-+=:]{3,}$") & (np.arange(len(lone)) == 0)  # as under a printed header
    if (lone := lone & ~ruled).any():
        in_footer = (np.arange(len(lone)) > last) & (lone[last:].sum() <= _FOOTER_ROWS)
        rating_like = users.matching(r"\S[\t,;|]+\S+[\t,;|]+\d|^\S+ \S+ [\d.]+( \d+)?$")
        for row in np.flatnonzero(lone & ~users.matching("^(#|//|```)") & (rating_like | ~in_footer))[:1]:
            problem = f"{shown(users.text(row))} has no item or rating. The other rows are {table.format}."
            raise table.places.error(row, f"{problem} Correct or remove it.")
    lone[last] |= bool(TOTAL.match(users.text(last))) and (users.codes == users.codes[last]).sum() == 1
    return lone | ruled


def _shared_ids(users: Cells) -> list[int]:
    """The first entry of each id that is named like a stand-in, or is far busier than nearly all others."""
    counts = np.bincount(users.codes, minlength=len(users.texts))
    third = np.sort(counts)[-3:][0]
    named = pc.match_substring_regex(users.texts, _STAND_IN).to_numpy(zero_copy_only=False)
    shared = np.flatnonzero((named & (counts >= 20)) | (counts >= max(100, 5 * third)))
    return [int((users.codes == code).argmax()) for code in shared[np.argsort(-counts[shared])][:3]]


def _ordered(cells: Cells, role: str, notes: list[str]) -> tuple[Ids, Indices]:
    """The ids in use, in their natural order, and each entry's position among them."""
    used = np.flatnonzero(np.bincount(cells.codes, minlength=len(cells.texts)))
    texts = cells.texts.take(used)
    if rounded := pc.sum(pc.match_substring_regex(texts, r"^\d([.,]\d+)?E\+[1-9]\d$")).as_py():
        notes.append(
            f"Check: a spreadsheet seems to have rounded {counted(rounded, f'{role} id')} to a form such as "
            "9.78E+12, which can merge different ones. Export them as text."
        )
    if cells.respelt:
        notes.append(
            f"Merged {counted(cells.respelt, f'{role} id')} with one that looks the same, spaces aside."
        )
    names = texts.to_numpy(zero_copy_only=False)
    order = Ids(names).natural_order()
    positions = np.zeros(len(cells.texts), np.int32)
    positions[used[order]] = np.arange(len(used))
    return Ids(names[order]), positions[cells.codes]
