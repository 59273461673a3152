"""Which column has which role.

One rule serves every role. A column must fit by its name and by its content. Where several fit, one is taken
only if it says all that the others say. Otherwise the user is asked.
"""

from collections.abc import Sequence

import numpy as np

from robustrec.core.errors import InputError
from robustrec.data.dataset import ReadOptions
from robustrec.data.io import contents
from robustrec.data.io.columns import (
    ROLES,
    Choices,
    Roles,
    describe,
    given_roles,
    listing,
    live_columns,
    offer,
    option,
)
from robustrec.data.io.names import Fit, fit, is_key_or_price, is_other_time
from robustrec.data.io.positions import by_position
from robustrec.data.io.table import Doubt, RawTable, shown

_IDS = ("user", "item")
_DAY = 86_400
_SAME_TIME = 2 * _DAY  # a date with no hour, in another time zone, may be this far off
_FEW_GAPS = 0.01
_MOST_WORDS = 15  # as many as the grades from A+ to E-


def find_roles(table: RawTable, options: ReadOptions) -> Roles:
    """What `--columns` says, and the rule for the other roles. With no rating, the rows are events."""
    given = given_roles(table, options.columns) if options.columns else {}
    found = dict(given)
    if options.events or any(given.get(role) is not None for role in ("count", "event")):
        found.setdefault("rating", None)
    for role in ("user", "item", "rating", "event"):
        if role not in found and (column := _choose(table, role, found)) is not None:
            found[role] = column
    if not any(fit(name, role) for name in table.header or () for role in (*ROLES[:3], "count")):
        found |= by_position(table, found)
    if "time" not in found and (column := _choose(table, "time", found)) is not None:
        found["time"] = column
    for role in reversed(_IDS):
        if role not in found:
            raise _no_ids(table, role, found)
    if "rating" not in found:
        _rule_out_ratings(table, found, chosen=bool(given))
    if found.get("rating") is None and "count" not in found and given.get("rating", 0) is not None:
        _mention_counts(table, found)
    if "time" not in found:
        _rule_out_times(table, found)
    return {role: column for role in ROLES if (column := found.get(role)) is not None}


def named_roles(table: RawTable, roles: Sequence[str]) -> Roles:
    """The same rule for a table that goes with the data, where no option chooses columns."""
    found: Roles = {}
    for role in roles:
        fitting = _fitting(table, role, found) if table.header else []
        if fitting and role in ROLES[:3] and _settled(table, role, fitting) is None:
            names = " or ".join(shown(_names(table)[k]) for k in fitting[:5])
            raise table.error(f"the {role} could be {names}. Keep only one.")
        if fitting:
            found[role] = fitting[0]
    return found


def _choose(table: RawTable, role: str, found: Choices) -> int | None:
    if not (fitting := _fitting(table, role, found)):
        return None
    if (column := _settled(table, role, fitting)) is None:
        offers = "".join(offer(table, found, role, k) for k in fitting[:6])
        raise table.error(f"more than one column could be the {role}, and they differ. Choose one:{offers}")
    return column


def _fitting(table: RawTable, role: str, found: Choices) -> list[int]:
    """The columns that fit by name and by content, the best named first."""
    names, samples = _names(table), table.samples
    free = [k for k in range(len(names)) if k not in found.values()]
    unnamed = not any(fit(name, each) for name in names for each in ROLES)
    fits = (
        {k: _fit(names[k], samples[k], role) for k in free}
        if table
        else {k: fit(names[k], role) for k in free}
    )
    if unnamed and role == "time":  # times are known by their content alone
        fits = {k: Fit.NAMED for k in live_columns(table) if k in free and contents.holds_times(samples[k])}
    ranked = sorted((k for k in fits if fits[k] >= Fit.WEAK), key=lambda k: -fits[k])
    well_named = [k for k in ranked if fits[k] >= Fit.NAMED]
    if role in _IDS and well_named and table and _gaps(samples[well_named[0]]) > _FEW_GAPS:
        return ranked  # a visit's id, for one, may tell apart the people who did not log in
    if role == "rating" and ranked and not well_named:  # "Score" may be votes, beside stars of another name
        return ranked + [
            k for k in free if names[k] and k not in ranked and contents.looks_like_stars(samples[k])
        ]
    return well_named or ranked


def _fit(name: str, sample: contents.Sample, role: str) -> Fit:
    """How well the name fits, lowered where the content does not bear it out."""
    if not (level := fit(name, role)) or not any(sample):
        return Fit.NONE
    if role in _IDS:
        if not contents.could_be_ids(sample):
            return Fit.NONE
        if level < Fit.SURE and contents.holds_names(sample):
            # Titles in a column such as "movie" may tell items apart, but names do not tell people apart.
            return Fit.WEAK if role == "item" and level == Fit.NAMED else Fit.LABEL
        return min(level, Fit.WEAK) if len(set(sample)) == 1 else level
    if role == "rating":
        sound = level >= Fit.NAMED or len(contents.ratings(sample)) > 0
    elif role == "time":
        times = contents.times(sample)
        sound = len(times) > 0 and (level >= Fit.NAMED or float(np.nanmedian(times)) > 1e8)
    elif role == "event":
        sound = contents.holds_actions(sample) or (
            level >= Fit.NAMED and len(set(sample)) <= contents.MOST_LEVELS
        )
    else:
        sound = True
    return level if sound else Fit.NONE


def _settled(table: RawTable, role: str, fitting: list[int]) -> int | None:
    """The first column that says all that the others say."""
    if role == "time":
        dates_only = {k: not (contents.times(table.samples[k]) % _DAY > 0).any() for k in fitting}
        fitting = sorted(fitting, key=lambda k: dates_only[k])
    return next((k for k in fitting if all(_covers(table, role, k, j) for j in fitting if j != k)), None)


def _covers(table: RawTable, role: str, column: int, other: int) -> bool:
    """Whether `column` gives the same result as `other` in every row where that has a value."""
    if role == "time":
        ours, theirs = (contents.times(table.samples[k]) for k in (column, other))
        return len(ours) == len(theirs) and bool(
            (np.isnan(theirs) | (np.abs(ours - theirs) < _SAME_TIME)).all()
        )
    mine, others = (table.cells(k).as_ids() for k in (column, other))
    known = ~others.empty() if table.selected is None else ~others.empty() & table.selected
    if role == "rating":
        return np.array_equal(mine.numbers()[known], others.numbers()[known])
    known &= ~others.matching(f"{contents.NOBODY}|^0$")
    a, b = mine.codes[known], others.codes[known]
    there, back = np.zeros(len(mine.texts), b.dtype), np.zeros(len(others.texts), a.dtype)
    there[a], back[b] = b, a
    return bool((there[a] == b).all() and (back[b] == a).all() and not mine.empty()[known].any())


def _no_ids(table: RawTable, role: str, found: Choices) -> InputError:
    names, samples = _names(table), table.samples
    left = [k for k in live_columns(table) if k not in found.values() and contents.could_be_ids(samples[k])]
    labels = [k for k in left if fit(names[k], role)]
    problem = f"there is no {role} column"
    if labels:
        problem += f" with ids, only one with names, which {role}s may share"
    offers = "".join(offer(table, found, role, k) for k in (labels or (left if len(left) < 3 else []))[:4])
    return table.error(
        f"{problem}. {listing(table)} If one of them tells {role}s apart, add --columns {role}=NAME.{offers}"
    )


def _rule_out_ratings(table: RawTable, found: Choices, chosen: bool) -> None:
    """Rows are events only if no other column could be their ratings or their counts.

    A user who has `chosen` columns has seen the others, and is asked only about what could be ratings.
    """
    counts, ratings = [], []
    for k, (name, sample) in enumerate(zip(_names(table), table.samples, strict=True)):
        if k in found.values() or name in ("", "Unnamed: 0") or is_key_or_price(name):
            continue
        numeric = len(contents.ratings(sample)) > 0 and not contents.holds_times(sample)
        if numeric and (fit(name, "count") or not contents.could_be_ratings(sample)):
            if not chosen and (fit(name, "count") or "event" not in found):
                counts.append(offer(table, found, "count", k))
        elif numeric or fit(name, "rating") >= Fit.NAMED or ("event" not in found and _are_words(sample)):
            ratings.append(offer(table, found, "rating", k))
    if counts or ratings:
        offers = "".join([*counts, *ratings][:6])
        plain = f"\n  {option(table, {**found, 'rating': None})}   each row is one click, view or purchase"
        raise table.error(f"cannot tell whether it holds ratings or events. Choose one:{offers}{plain}")


def _mention_counts(table: RawTable, found: Choices) -> None:
    """Without its counts, each row is one event. That is wrong outright if some are returns."""
    for k, name in enumerate(_names(table)):
        if k not in found.values() and fit(name, "count") and len(contents.ratings(table.samples[k])):
            fix = "Add count=NAME to --columns to use it, or count=none if each row is one event"
            if (table.cells(k).numbers() < 0).any():
                raise table.error(
                    f"column {describe(table, k)} has negative counts, which may be returns. {fix}."
                )
            table.notes.append(Doubt(f"Check: column {describe(table, k)} may hold counts. {fix}."))


def _rule_out_times(table: RawTable, found: Choices) -> None:
    """The detectors rely on times, so dates under an unknown name are not passed over."""
    free = [k for k in live_columns(table) if k not in found.values() and not is_other_time(_names(table)[k])]
    dated = [k for k in free if contents.holds_dates(table.samples[k])]
    if dated:
        offers = "".join(offer(table, found, "time", k) for k in dated[:6])
        undated = f"\n  {option(table, {**found, 'time': None})}   go without times"
        raise table.error(
            f"it has dates, but none is named as the time of its row. Choose one:{offers}{undated}"
        )


def _are_words(sample: contents.Sample) -> bool:
    """Such as "good" and "poor", which may be ratings."""
    return 2 <= len(contents.levels(sample)) <= _MOST_WORDS and contents.could_be_ids(sample)


def _gaps(sample: contents.Sample) -> float:
    return sum(not text or bool(contents.is_nobody(text)) for text in sample) / len(sample)


def _names(table: RawTable) -> list[str]:
    return table.header or ["?"] * len(table.columns)
