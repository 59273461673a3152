"""How options and messages name columns."""

import re
import shlex
from collections.abc import Mapping

import numpy as np

from robustrec.core.errors import InputError, suggest
from robustrec.data.arrays import Flags
from robustrec.data.io.names import roles_named
from robustrec.data.io.table import RawTable, counted, pairs, shown
from robustrec.data.io.values import is_declared

ROLES = ("user", "item", "rating", "time", "event", "count")

Roles = dict[str, int]
Choices = Mapping[str, int | None]
"""As `Roles`, with None for a role that no column is to have."""


def given_roles(table: RawTable, columns: str) -> dict[str, int | None]:
    """What `--columns` says, as user=A,item=B or in the order user,item,rating,time."""
    parts = [part.strip() for part in columns.split(",")]
    if "=" in columns and not set(parts) & set(table.header or ()):
        names = {role.lower(): name for role, name in pairs(columns, "--columns", "user=A,item=B").items()}
    elif 2 <= len(parts) <= 4:
        names = dict(zip(ROLES, parts, strict=False))
    else:
        raise InputError(
            f"--columns {shown(columns)} must name roles, as in user=A,item=B,rating=C; or list "
            "user,item,rating[,time] by name or position; or be wide or lists."
        )
    for role in names.keys() - set(ROLES):
        raise InputError(f"--columns has no role {shown(role)}. {suggest(role, ROLES)}")
    found = {
        role: None if name.lower() in ("", "none") and role in ROLES[2:] else position(table, name)
        for role, name in names.items()
    }
    taken = [column for column in found.values() if column is not None]
    if len(set(taken)) < len(taken):
        raise InputError(f"--columns {shown(columns)} names one column twice.")
    if found.get("rating") is not None and found.get("count") is not None:
        raise InputError("--columns may name a rating or a count, but not both.")
    return found


def selected_rows(table: RawTable, conditions: tuple[str, ...]) -> Flags:
    """What `--where` keeps. The values given for one column are alternatives."""
    wanted: dict[tuple[int, str], Flags] = {}
    for condition in conditions:
        if not (match := re.fullmatch(r"(?s)(.+?)(!?=)=?(.*)", condition)):
            raise InputError(f"--where {shown(condition)} must be COLUMN=VALUE or COLUMN!=VALUE.")
        column, value = position(table, match[1].strip()), match[3].strip()
        cells = table.cells(column)
        rows = cells.among([value.lower()]) | is_declared(cells, cells.numbers(), value)
        if match[2] == "=" and not rows.any():
            held = ", ".join(map(shown, cells.texts[:8].to_pylist()))
            raise table.error(f"no row matches --where {shown(condition)}. That column holds {held}.")
        wanted[column, match[2]] = wanted.get((column, match[2]), False) | rows
    kept = np.logical_and.reduce([rows if sign == "=" else ~rows for (_, sign), rows in wanted.items()])
    if not kept.any():
        raise table.error("no row meets every --where.")
    return kept


def position(table: RawTable, name: str) -> int:
    header = table.header or []
    if re.fullmatch("[0-9]{1,6}", name) and 1 <= int(name) <= len(table.columns):
        return int(name) - 1
    for spell in (str, str.casefold, lambda text: text.partition(":")[0]):  # RecBole writes user_id:token
        if name and spell(name) in (names := list(map(spell, header))):
            return names.index(spell(name))
    raise table.error(f"there is no column {shown(name)}. {listing(table)}")


def live_columns(table: RawTable) -> list[int]:
    """The columns that hold something, less an index that pandas wrote."""
    names = table.header or ["?"] * len(table.columns)
    return [k for k, name in enumerate(names) if name not in ("", "Unnamed: 0") and any(table.samples[k])]


def describe(table: RawTable, column: int) -> str:
    """A column as `--columns` would name it. A first row that may be someone's ids is not repeated."""
    header = table.header or []
    plain = roles_named(header) and re.fullmatch(r"(?!\d+$)[\w ./:()$#?-]{1,60}", header[column])
    return header[column] if plain and header.count(header[column]) == 1 else str(column + 1)


def spell_roles(table: RawTable, roles: Choices) -> tuple[str, ...]:
    """The parts of the `--columns` that chooses these."""
    names = {
        role: "none" if (k := roles[role]) is None else describe(table, k) for role in ROLES if role in roles
    }
    if roles.get("count") is not None:
        names.pop("rating", None)  # a count says that there is none
    if tuple(names) in (ROLES[:3], ROLES[:4]) and None not in roles.values():
        return tuple(names.values())
    return tuple(f"{role}={name}" for role, name in names.items())


def option(table: RawTable, roles: Choices) -> str:
    return f"--columns {shlex.quote(','.join(spell_roles(table, roles)))}"


def offer(table: RawTable, found: Choices, role: str, column: int) -> str:
    """A line of a question: the option that gives the role to this column, and what the column holds."""
    cells = table.cells(column)
    numbers, size = cells.numbers()[filled := ~cells.empty()], len(np.unique(cells.codes[filled]))
    if size and np.isfinite(numbers).all():
        held = f" from {numbers.min():.15g} to {numbers.max():.15g}"
    else:
        held = "".join(f", such as {shown(cells.text(row))}" for row in np.flatnonzero(filled)[:1])
    name = f" ({shown(table.header[column])})" if table.header else ""
    held = counted(size, "different value") + held
    return f"\n  {option(table, {**found, role: column})}   column {column + 1}{name} has {held}"


def listing(table: RawTable) -> str:
    names = table.header or [next(filter(None, sample), "") for sample in table.samples]
    listed = ", ".join(f"{k} {shown(name)}" for k, name in enumerate(names[:30], 1) if name)
    return f"The columns {'are' if table.header else 'begin'}: {listed}."
