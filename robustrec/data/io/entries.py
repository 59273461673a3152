"""The ratings or events of a table that has one a row, with an account of every row that is left out."""

import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robustrec.core.errors import InputError
from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.data.dataset import ReadOptions
from robustrec.data.io.columns import Roles, describe, live_columns, option, spell_roles
from robustrec.data.io.contents import NOBODY, is_action, is_rejection, levels
from robustrec.data.io.names import Fit, fit
from robustrec.data.io.table import Cells, Doubt, Places, RawTable, counted, shown
from robustrec.data.io.times import read_times
from robustrec.data.io.values import is_declared, not_a_number, numbers_by_word, rating_values

TOTAL = re.compile(r"(?i)^(grand )?(totals?|sum|mean|average|count):?$")
_FOOTER_ROWS = 3
_MOST_KINDS = 100
_FEW_ROWS = 0.01


@dataclass(frozen=True)
class Entries:
    """Ratings or events as the source has them, before repeated pairs are merged."""

    places: Places
    users: Cells  # one code for each row of the table
    rows: Indices  # each entry's row
    items: Cells  # one code for each entry
    values: Floats
    unrated: int
    columns: tuple[str, ...]
    notes: list[str]
    times: Floats | None = None
    unused: tuple[str, ...] = ()
    scale: str | None = None  # as `--scale` gives it, where the user or the file's words do
    advice: str = ""  # for an error about the ratings: where they were read
    as_counts: str = ""  # the option that would read the ratings as counts
    weights: dict[str, float] | None = None  # of each kind of event, if any; None for ratings
    kinds: Indices | None = None
    ordered: bool = False


class _Rows:
    """Which rows are still in. Each that is left out is counted once, under its first reason."""

    def __init__(self, table: RawTable, notes: list[str]) -> None:
        self.kept, self.places, self.notes = np.ones(len(table), bool), table.places, notes

    def leave_out(self, marked: Flags, reason: str, is_loss: bool = False) -> None:
        if (new := marked & self.kept).any():
            note = f"out {counted(new.sum(), 'row')} {reason}, first at {self.places.of(new.argmax())}."
            self.notes.append(
                Doubt(f"Check: left {note}") if is_loss and new.mean() > _FEW_ROWS else f"Left {note}"
            )
            self.kept &= ~new


def long_entries(table: RawTable, roles: Roles, options: ReadOptions) -> Entries:
    notes, rated = list(table.notes), "rating" in roles
    _check_options(table, roles, options)
    cells, times = _read_columns(table, roles, options)
    if times is None:
        notes += _without_times(table, roles, options)
        roles = {role: column for role, column in roles.items() if role != "time"}
    users, items = cells["user"], cells["item"]
    no_user, no_item = users.empty(), items.empty()
    no_rating = cells["rating"].empty() if rated else no_item
    blank = no_user & no_item & no_rating

    rows = _Rows(table, notes)
    rows.leave_out(blank, "that held nothing")
    remarks = _remarks(table, users, no_item & no_rating & ~blank, ~no_item, not rated or "event" in roles)
    rows.leave_out(remarks, "of comment or footer")
    if table.header:
        named = [cells[role].among([table.header[roles[role]].lower()]) for role in cells]
        rows.leave_out(np.logical_and.reduce(named), "that repeated the header")
    if table.selected is not None:
        rows.leave_out(~table.selected, "that --where excludes")
    if rated:
        rows.leave_out(no_user | no_item, "with no user or no item", is_loss=True)
        values, about = _ratings(table, roles, cells, rows, options)
    else:
        rows.leave_out(no_item, "with no item", is_loss=True)
        nobody = no_user if options.shared_ids == "keep" else no_user | users.matching(NOBODY)
        rows.leave_out(nobody, "with no user")
        values, about = _events(table, roles, cells, rows, options)

    kept = np.arange(len(table), dtype=np.int32)
    if not rows.kept.all():
        kept = kept[rows.kept]
        items, values, times = items.at(kept), values[kept], None if times is None else times[kept]
    layout = ", ".join(f"{role} in column {describe(table, column)}" for role, column in roles.items())
    headed = "" if table.header else ", with no header"
    notes.insert(
        0, f"Read as {table.format}." if table.ordered else f"Read as {table.format}{headed}: {layout}."
    )
    others = [k for k in range(len(table.columns)) if k not in roles.values()]
    unused = tuple(
        describe(table, k) for k in others if (table.header[k] if table.header else any(table.samples[k]))
    )
    if unused:
        notes.insert(1, f"Columns not used: {', '.join(unused[:30])}{' and more' if unused[30:] else ''}.")
    columns = ("lists",) if table.ordered else spell_roles(table, roles)
    unrated = int((~rows.kept & ~blank).sum())
    return Entries(
        *(table.places, users.as_ids(), kept, items.as_ids(), values, unrated, columns, notes),
        times=times,
        unused=unused,
        ordered=table.ordered,
        **about,
    )


def _check_options(table: RawTable, roles: Roles, options: ReadOptions) -> None:
    """An option that would have no effect shows that the file is not being read as the user thinks."""
    for name in ("scale", "missing", "values"):
        if getattr(options, name) and "rating" not in roles:
            raise table.error(
                f"--{name} is for ratings, and no column is the rating. Add --columns rating=NAME."
            )
    if options.events and "rating" in roles:
        raise table.error("--events reads the rows as events, so --columns must not name a rating.")
    if options.events and "event" not in roles:
        raise table.error("--events needs a column with each row's kind of event. Add --columns event=NAME.")


def _read_columns(
    table: RawTable, roles: Roles, options: ReadOptions
) -> tuple[dict[str, Cells], Floats | None]:
    coded = [role for role in roles if role != "time"]
    for k in set(range(len(table.columns))) - set(roles.values()):
        table.release(k)
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        cells = pool.map(Cells.of, (table.release(roles[role]) for role in coded))
        times = read_times(table.release(roles["time"]), options.dates) if "time" in roles else None
        found = dict(zip(coded, cells, strict=True))
    pa.default_memory_pool().release_unused()
    return found, times


def _without_times(table: RawTable, roles: Roles, options: ReadOptions) -> list[str]:
    """The detectors rely on times, so a column that should hold them is not passed over in silence."""
    named = [k for k, name in enumerate(table.header or ()) if fit(name, "time") >= Fit.NAMED]
    declined = re.search(r"(?i)\btime *= *(none)? *(,|$)", options.columns or "")
    columns = (
        [roles["time"]] if "time" in roles else [k for k in named if k not in roles.values() and not declined]
    )
    for k in columns:
        if len(texts := levels(table.samples[k])) > 2 and k in live_columns(table):
            raise table.error(
                f"cannot read column {describe(table, k)} as times, such as {shown(min(texts))}. Write "
                f"them as 2024-12-31 23:59:00, or go without: {option(table, {**roles, 'time': None})}"
            )
    return [f"Left out column {describe(table, k)}, which holds no readable times." for k in columns]


def _ratings(
    table: RawTable, roles: Roles, cells: dict[str, Cells], rows: _Rows, options: ReadOptions
) -> tuple[Floats, dict]:
    column = cells["rating"]
    values, worded = rating_values(column, options.values)
    rows.leave_out(column.empty(), "with no rating", is_loss=True)
    if options.missing:
        declared = is_declared(column, values, options.missing)
        rows.leave_out(declared, f"whose rating is {options.missing}, declared as missing")
    name = describe(table, roles["rating"])
    advice = f" The ratings were read from column {name}; --columns rating=NAME chooses another."
    if (bad := np.isnan(values) & rows.kept).any():
        raise table.places.error(bad.argmax(), not_a_number(column, bad, rows.kept) + advice)
    kinds = _kinds_in(cells["event"], rows) if "event" in roles else []
    if len(kinds) > 1 or any(map(is_action, kinds)):
        where = [shlex.quote(f"{describe(table, roles['event'])}={kind[:40]}") for kind in kinds[:6]]
        where = [each for each, kind in zip(where, kinds, strict=False) if not is_action(kind)]
        raise table.error(
            f"the numbers in column {name} are of events of the kind {' or '.join(map(shown, kinds[:6]))}, "
            "and may not all be ratings. Choose one:"
            + "".join(f"\n  --where {each}   only these rows are ratings" for each in where)
            + f"\n  {option(table, {**roles, 'event': None})}   all of them are ratings"
            + f"\n  {_events_option(kinds)}   they are events, with these weights"
        )
    scale = options.scale
    if not scale and (worded or options.values) and np.ptp(values[rows.kept] if rows.kept.any() else 0):
        scale = f"{values[rows.kept].min():g}:{values[rows.kept].max():g}"
    counted_roles = {"count" if role == "rating" else role: k for role, k in roles.items()}
    return values, {"scale": scale, "advice": advice, "as_counts": option(table, counted_roles)}


def _events(
    table: RawTable, roles: Roles, cells: dict[str, Cells], rows: _Rows, options: ReadOptions
) -> tuple[Floats, dict]:
    weights, kinds = {}, None
    if "event" in roles:
        column = cells["event"].respell(pc.utf8_lower(cells["event"].texts))
        rows.leave_out(column.empty(), "with no kind of event", is_loss=True)
        weights = _weights(table, _kinds_in(column, rows), options.events, rows.notes)
        places = pc.index_in(column.texts, pa.array(weights.keys(), pa.string())).fill_null(-1)
        kinds = places.to_numpy().astype(np.int8)[column.codes]
        rows.leave_out(kinds < 0, "of a kind that --events does not name")
    counts: Floats = np.ones(len(table), np.float32)
    if "count" in roles:
        counts = cells["count"].numbers()
        rows.leave_out(cells["count"].empty(), "with no count", is_loss=True)
        for row in np.flatnonzero(~(np.abs(counts) < 1e15) & rows.kept)[:1]:
            raise table.places.error(row, f"{shown(cells['count'].text(row))} is not a count. Correct it.")
        for row in np.flatnonzero(_grouped(cells["count"]) & rows.kept)[:1]:
            problem = f"the count {shown(cells['count'].text(row))} may be a fraction or thousands"
            raise table.places.error(row, f"{problem}. Write counts with no separator for thousands.")
        rows.leave_out(counts < 0, "with a negative count, as returns")
        rows.leave_out(counts == 0, "with a count of 0")
    return counts, {"weights": weights, "kinds": None if kinds is None else kinds[rows.kept]}


def _grouped(counts: Cells) -> Flags:
    """Marks 1,200 and 1.200 among counts that are otherwise whole."""
    grouped, pointed = counts.matching(r"^-?[1-9]\d{0,2}[.,]\d{3}$"), counts.matching("[.,]")
    return grouped & np.array_equal(grouped, pointed) & ~(pointed | counts.empty()).all()


def _weights(table: RawTable, kinds: list[str], given: str | None, notes: list[str]) -> dict[str, float]:
    weights = numbers_by_word(given, "--events", "view=1,cart=3,purchase=5") or dict.fromkeys(kinds, 1.0)
    if min(weights.values(), default=1) <= 0:
        raise InputError("--events needs weights above 0. To do without a kind of event, leave it out.")
    if len(weights) > _MOST_KINDS:
        raise table.error(
            f"it has {len(weights):,} kinds of event. Choose up to {_MOST_KINDS} with --events."
        )
    if (absent := sorted(weights.keys() - set(kinds))) and set(kinds) - weights.keys():
        listed = ", ".join(map(shown, kinds[:20]))
        raise table.error(f"--events names {shown(absent[0])}, but the kinds of event are {listed}.")
    if not given and (against := list(filter(is_rejection, kinds))):
        wanted = _events_option([kind for kind in kinds if kind not in against])
        raise table.error(
            f"every event counts in an item's favour, and {shown(against[0])} may not. "
            f"Name the kinds to use and their weights, as in {wanted}."
        )
    if not given and len(kinds) > 1:
        notes.append(
            Doubt(f"Check: all {len(kinds)} kinds of event weigh the same. --events sets their weights.")
        )
    return weights


def _kinds_in(column: Cells, rows: _Rows) -> list[str]:
    used = np.bincount(column.codes[rows.kept], minlength=len(column.texts))
    return sorted(filter(None, column.texts.filter(used > 0).to_pylist()))


def _events_option(kinds: list[str]) -> str:
    return f"--events {shlex.quote(','.join(f'{kind[:40]}=1' for kind in kinds[:12] if kind.isprintable()))}"


def _remarks(table: RawTable, users: Cells, lone: Flags, rated: Flags, may_lack_item: bool) -> Flags:
    """Comments and the footer. Any other row with a `lone` cell may be a row with another separator.

    In a log, though, many events have no item, as a visit to the home page has none.
    """
    last = len(rated) - 1 - int(rated[::-1].argmax())
    ruled = np.zeros(len(lone), bool)
    ruled[0] = bool(re.fullmatch("[-+=:]{3,}", users.text(0)))  # as under a printed header
    if (lone := lone & ~ruled).any():
        in_footer = (np.arange(len(lone)) > last) & (lone[last:].sum() <= _FOOTER_ROWS)
        row_like = users.matching(
            r"\S[\t,;|]+\S+[\t,;|]+\d|^\S+ \S+ [\d.]+( \d+)?$|^[^\s,;|]+[\t,;|][^\s,;|]+$"
        )
        comment = users.matching("^(#|//|```)")
        if may_lack_item:
            lone &= comment | row_like | in_footer
        for row in np.flatnonzero(lone & ~comment & (row_like | ~in_footer))[:1]:
            problem = f"{shown(users.text(row))} has no item. The other rows are {table.format}."
            raise table.places.error(row, f"{problem} Correct or remove it.")
    lone[last] |= bool(TOTAL.match(users.text(last))) and (users.codes == users.codes[last]).sum() == 1
    return lone | ruled
