"""Which column is the user, the item, the rating and the time. Where that is in doubt, the user is asked."""

import math
import re
import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from robustrec.core.errors import InputError
from robustrec.data.io.headers import fit, is_plainly_rating
from robustrec.data.io.table import RawTable, counted, is_number, is_small, shown

RATING_ROLES = ("user", "item", "rating", "time")
NO_RATINGS = "robustrec needs explicit ratings, such as stars; clicks, views and purchases will not do."
_ID_SHAPES = {
    "user": re.compile(r"A[0-9A-Z]{11,27}$|.+@.+\.\w+$|(?i:u|usr|user|cust|customer|member)[-_ ]?\d+$").match,
    "item": re.compile(
        r"B0[0-9A-Z]{8}$|0\d{8}[\dX]$|97[89]\d{10}$|(?i:i|item|sku|tt|movie|book|prod|product)[-_ ]?\d+$"
    ).match,
}
_is_date = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}\b|(\w+,? ){2,3}(19|20)\d\d\b").match
_EPOCH = re.compile(r"([3-9]\d{8}|[12]\d{9})(\d{3}){0,3}(\.\d+)?|\d\.\d+[eE]\+?(0?[89]|1[12])")

Roles = dict[str, int]


def named_roles(table: RawTable, roles: Sequence[str]) -> Roles:
    """The roles that the header names. Two columns that fit one equally are an error."""
    found: Roles = {}
    for role in roles:
        fits = {k: fit(name, role) for k, name in enumerate(table.header or ()) if k not in found.values()}
        best = (
            [k for k, value in fits.items() if value == max(fits.values()) > 0] if any(fits.values()) else []
        )
        if len(best) > 1 and role in RATING_ROLES[:3]:
            names = " or ".join(shown((table.header or [])[k]) for k in best[:5])
            fix = "Name the right one with --columns user,item,rating" if "time" in roles else "Keep only one"
            raise table.error(f"the {role} could be {names}. {fix}.")
        if best:
            found[role] = best[0]
    return found


def given_roles(table: RawTable, columns: str) -> Roles:
    """What `--columns` says. A time that it leaves out is still looked for."""
    given = [part.strip() for part in columns.split(",")]
    if len(given) not in (3, 4):
        raise InputError(
            f"--columns {shown(columns)} must be user,item,rating[,time], as names or positions."
        )
    header = table.header or []
    folded = [name.casefold() for name in header]
    found: Roles = {}
    for role, name in zip(RATING_ROLES, given, strict=False):
        if re.fullmatch("[0-9]{1,6}", name) and 1 <= int(name) <= len(table.columns):
            found[role] = int(name) - 1
        elif name.casefold() in folded:
            found[role] = header.index(name) if name in header else folded.index(name.casefold())
        else:
            raise table.error(f"there is no column {shown(name)}. {_listing(table)}")
    if len(set(found.values())) < len(found):
        raise InputError(f"--columns {shown(columns)} names one column twice.")
    return _with_time(table, found)


def infer_roles(table: RawTable) -> Roles:
    found = named_roles(table, RATING_ROLES)
    spare = [k for k in _live(table) if k not in found.values() and not _mostly(table, k, _is_date)]
    lacking = [role for role in RATING_ROLES[:3] if role not in found]
    if len(lacking) == 3:
        return _with_time(table, found | _by_content(table, spare))
    if lacking in (["user"], ["item"]) and len(spare) == 1:
        found[lacking.pop()] = spare[0]
    if not lacking:
        _question_rating(table, found, [k for k in spare if k not in found.values()])
        return _with_time(table, found)
    if lacking == ["rating"]:
        raise _which_rating(table, found["user"], found["item"], spare)
    raise _which_columns(table, f"cannot tell which column is the {' or the '.join(lacking)}.")


def describe(table: RawTable, column: int) -> str:
    """A column as `--columns` would name it. A name that may be someone's id is not repeated."""
    name = table.header[column] if table.header else ""
    plain = re.fullmatch(r"[\w ./:()-]{1,40}", name) and any(fit(name, role) for role in RATING_ROLES)
    return name if plain else str(column + 1)


def _question_rating(table: RawTable, found: Roles, spare: list[int]) -> None:
    """A vague name does not settle it where another column holds what look like stars."""
    names, chosen = table.header or [], found["rating"]
    # Ratings lean to the top of their range, and votes and quantities to the bottom.
    rivals = [k for k in spare if _leaning(table, k) >= 0.45]
    if is_plainly_rating(names[chosen]) or not rivals:
        return
    if _leaning(table, chosen) < 0.4:
        doubt = f"{shown(names[chosen])} is named like a rating, but another column looks more like one."
        raise _which_rating(table, found["user"], found["item"], [*rivals, chosen], doubt)
    option = ",".join(str(k + 1) for k in (found["user"], found["item"], rivals[0]))
    table.notes.append(
        f"Check: took column {describe(table, chosen)} as the rating, but column {rivals[0] + 1} looks like "
        f"one too. If that is the rating, use --columns {option}."
    )


def _leaning(table: RawTable, column: int) -> float:
    """Where the mean stands in the range, from 0 to 1; NaN unless the column holds a few small numbers."""
    values = _numbers(table, column)
    if not (3 <= len(set(values)) <= 21 and _mostly(table, column, _is_stars)):
        return math.nan
    return (fmean(values) - min(values)) / (max(values) - min(values))


def _numbers(table: RawTable, column: int) -> list[float]:
    return [float(text.replace(",", ".")) for text in table.samples[column] if is_number(text)]


def _by_content(table: RawTable, spare: list[int]) -> Roles:
    """The convention of files without a header, user,item,rating, where the cells bear it out."""
    spare = spare[:2] + [k for k in spare[2:] if not _mostly(table, k, _is_epoch)]
    if len(spare) < 2:
        raise _which_columns(table, "expected a user, an item and a rating in each row.")
    candidates = [k for k in spare[2:] if _mostly(table, k, is_small)]
    candidates = [k for k in candidates if not _is_filler(table.samples[k])] or candidates[:1]
    starry = [k for k in spare if _mostly(table, k, _is_stars) and len(set(table.samples[k])) > 1]
    if len(spare) == 3 and len(starry) == 1 and not candidates:
        return _oriented(table, *(k for k in spare if k not in starry), rating=starry[0])
    if len(spare) == 3 and starry and spare[2] not in starry and len(set(table.samples[spare[2]])) > 11:
        raise _which_columns(table, f"the rating could be column {starry[0] + 1} or {spare[2] + 1}.")
    if (candidates and candidates == spare[2:3]) or (len(spare) == 3 and _mostly(table, spare[2], is_number)):
        return _oriented(table, *spare[:2], rating=spare[2])
    if len(candidates) == 1:
        raise _which_columns(table, "cannot tell which columns are the user and the item.")
    raise _which_rating(table, spare[0], spare[1], spare[2:])


def _oriented(table: RawTable, first: int, second: int, *, rating: int) -> Roles:
    def evidence(user: int, item: int) -> int:
        return _mostly(table, user, _ID_SHAPES["user"]) + _mostly(table, item, _ID_SHAPES["item"])

    lead = evidence(first, second) - evidence(second, first)
    if lead < 0:
        table.notes.append("The item comes before the user, to judge by the form of their ids.")
        return {"user": second, "item": first, "rating": rating}
    if lead == 0:
        swap = f"--columns {second + 1},{first + 1},{rating + 1}"
        users, items = (len(set(table.samples[k])) for k in (first, second))
        if len(table) >= 100 and 10 * users < items and len(table.cells(second).texts) > 0.9 * len(table):
            raise _which_columns(
                table,
                f"hardly any id in column {second + 1} comes twice, so it may be the user ({swap}) "
                f"or the item (--columns {first + 1},{second + 1},{rating + 1}).",
            )
        table.notes.append(f"If the item comes before the user, use {swap}.")
    return {"user": first, "item": second, "rating": rating}


def _with_time(table: RawTable, found: Roles) -> Roles:
    names = table.header or [""] * len(table.columns)
    spare = [k for k in _live(table) if k not in found.values()]
    if any(fit(name, role) for name in names for role in RATING_ROLES):
        times = sorted((k for k in spare if fit(names[k], "time")), key=lambda k: -fit(names[k], "time"))
    else:
        times = [k for k in spare if _mostly(table, k, lambda text: _is_epoch(text) or _is_date(text))]
        if spare == [3] and _mostly(table, 3, lambda text: text.isdigit() and not is_small(text, 99)):
            times = spare  # by convention, whatever the clock
    return {"time": times[0]} | found if times else found


def _which_rating(table: RawTable, user: int, item: int, spare: list[int], doubt: str = "") -> InputError:
    candidates = [k for k in spare if _mostly(table, k, is_small)][:6]
    if not candidates:
        return _which_columns(table, f"there is no rating column. {NO_RATINGS}")
    lines = []
    for k in candidates:
        values = sorted(set(_numbers(table, k)))
        name = f" ({shown(table.header[k])})" if table.header else ""
        option = shlex.quote(",".join(describe(table, column) for column in (user, item, k)))
        seen = f"{counted(len(values), 'value')} from {values[0]:g} to {values[-1]:g}"
        lines.append(f"\n  --columns {option}   column {k + 1}{name} has {seen}")
    doubt = doubt or (
        f"no column is named as a rating. {NO_RATINGS}" if table.header else "the rating's column is unclear."
    )
    return table.error(f"{doubt} Say which column holds the rating:{''.join(lines)}")


def _which_columns(table: RawTable, problem: str) -> InputError:
    return table.error(
        f"{problem} {_listing(table)} To choose, use --columns user,item,rating with their numbers."
    )


def _listing(table: RawTable) -> str:
    names = table.header or [next(filter(None, sample), "") for sample in table.samples]
    listed = ", ".join(f"{k} {shown(name)}" for k, name in enumerate(names[:20], 1) if name)
    return f"The columns {'are' if table.header else 'begin'}: {listed}."


def _live(table: RawTable) -> list[int]:
    """The columns that hold something, less an index that pandas wrote."""
    names = table.header or ["?"] * len(table.columns)
    return [k for k, name in enumerate(names) if name not in ("", "Unnamed: 0") and any(table.samples[k])]


def _mostly(table: RawTable, column: int, test: Callable[[str], Any]) -> bool:
    """Nine in ten of the column's texts pass, or all but one."""
    texts = Counter(filter(None, table.samples[column]))
    passed = sum(count for text, count in texts.items() if test(text))
    return passed >= max(1, min(0.9 * texts.total(), texts.total() - 1))


def _is_filler(sample: list[str]) -> bool:
    return len(set(sample)) == 1 or set(sample) == {"0", ""}


def _is_stars(text: str) -> bool:
    return is_small(text, 10)


def _is_epoch(text: str) -> bool:
    return bool(_EPOCH.fullmatch(re.sub(r"[,. ](?=\d{3}\b)", "", text)))
