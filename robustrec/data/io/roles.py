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
    rated = any(fit(name, "rating") >= Fit.NAMED for name in table.header or ())
    if options.events or given.get("count") is not None or (given.get("event") is not None and not rated):
        found.setdefault("rating", None)

    def choose(*roles: str) -> None:
        for role in roles:
            if role not in found and (column := _choose(table, role, found)) is not None:
                found[role] = column

    if any(fit(name, role) for name in table.header or () for role in (*ROLES[:3], "count")):
        choose(*_IDS)
    else:
        choose("event")
        found |= by_position(table, found)
    for role in reversed(_IDS):  # before any other question, whose answers would not be enough
        if (column := found.get(role)) is None or contents.holds_lists(table.samples[column]):
            raise _no_ids(table, role, found)
    choose("rating", "event", "time")
    if found.get("rating") is None and "rating" not in given:
        choose("count")
    if "time" not in given and (column := found.get("time")) is not None:
        _rule_out_durations(table, found, column)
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
    if role == "count":  # a quantity or a weight may mean something else
        return [k for k in ranked if fits[k] == Fit.SURE and len(contents.ratings(samples[k]))]
    if role == "rating":
        ranked = [k for k in ranked if _is_opinion(table, k, fits[k], found)]
    well_named = [k for k in ranked if fits[k] >= Fit.NAMED]
    if role in _IDS and ranked and len(table) >= contents.ENOUGH_ROWS:
        # An id that never comes twice may number the rows, as the lines of orders are numbered.
        recurring = [k for k in fits if fits[k] and 1 < len(set(samples[k])) < len(samples[k]) / 2]
        if recurring and ranked[0] not in recurring and len(table.cells(ranked[0]).texts) == len(table):
            return list(dict.fromkeys(ranked + recurring))
    if role in _IDS and well_named and table and _gaps(samples[well_named[0]]) > _FEW_GAPS:
        return ranked  # a visit's id, for one, may tell apart the people who did not log in
    if role == "rating" and ranked and not well_named:  # "Score" may be votes, beside stars of another name
        return ranked + [
            k for k in _spare(table, found) if k not in ranked and contents.looks_like_stars(samples[k])
        ]
    return well_named or ranked


def _is_opinion(table: RawTable, column: int, level: Fit, found: Choices) -> bool:
    """As against an item's average rating, or a quantity under a name such as "value"."""
    sample = table.samples[column]
    if level < Fit.NAMED and len(contents.levels(sample)) > 2 and contents.looks_like_counts(sample):
        return False
    could_be_average = level < Fit.NAMED or (contents.ratings(sample) % 1).any()
    return not (could_be_average and _is_attribute(table, column, found))


def _is_attribute(table: RawTable, column: int, found: Choices) -> bool:
    """Whether it describes the user or the item, as a country or a price does."""
    ids = [table.samples[k] for role in _IDS if (k := found.get(role)) is not None]
    return len(ids) == 2 and any(
        contents.describes(table.samples[column], *each) for each in (ids, ids[::-1])
    )


def _spare(table: RawTable, found: Choices) -> list[int]:
    """The unused columns that may say something about a row."""
    return [
        k
        for k, name in enumerate(_names(table))
        if k not in found.values()
        and name not in ("", "Unnamed: 0")
        and not is_key_or_price(name)
        and (fit(name, "rating") or not _is_attribute(table, k, found))
    ]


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
    for k, name in enumerate(names):
        meant = found.get(role) == k or fit(name, role) or fit(name.removesuffix("s"), role)
        if meant and contents.holds_lists(samples[k]):
            return table.error(
                f"column {describe(table, k)} holds several values in a cell, which is no {role} id. "
                f"Export one row for each {role}, as SQL's UNNEST does, or add --columns {role}=NAME."
            )
    left = [k for k in live_columns(table) if k not in found.values() and contents.could_be_ids(samples[k])]
    labels = [k for k in left if fit(names[k], role)]
    problem = f"there is no {role} column"
    if labels:
        problem += f" with ids, only one with names, which {role}s may share"
    left = [k for k in left if fit(names[k], "rating") < Fit.NAMED and not contents.holds_times(samples[k])]
    left = [k for k in left if len(set(samples[k])) < max(len(table), contents.ENOUGH_ROWS)]  # not a row's id
    if len(left) > 2:
        left = [
            k for k in left if len(set(samples[k])) > _MOST_WORDS and not contents.holds_names(samples[k])
        ]
    offers = "".join(offer(table, found, role, k) for k in (labels or left)[:6])
    return table.error(
        f"{problem}. {listing(table)} If one of them tells {role}s apart, add --columns {role}=NAME.{offers}"
    )


def _rule_out_ratings(table: RawTable, found: Choices, chosen: bool) -> None:
    """Rows are events only if no other column could be their ratings or their counts.

    A user who has `chosen` columns has seen the others, and is asked only about what could be ratings.
    """
    counts, ratings = [], []
    uncounted = {role: column for role, column in found.items() if role != "count"}
    for k in sorted(_spare(table, found), key=lambda k: -fit(_names(table)[k], "count")):
        name, sample = _names(table)[k], table.samples[k]
        numeric = len(contents.ratings(sample)) > 0 and not contents.holds_times(sample)
        if numeric and (fit(name, "count") or not contents.could_be_ratings(sample)):
            if not chosen and (fit(name, "count") or "event" not in found):
                counts.append(offer(table, found, "count", k))
        elif numeric or fit(name, "rating") >= Fit.NAMED or ("event" not in found and _are_words(sample)):
            ratings.append(offer(table, uncounted, "rating", k))
            if contents.looks_like_counts(sample):
                ratings.append(offer(table, found, "count", k))
    if ratings or (counts and found.get("count") is None):
        offers = "".join([*counts[:3], *ratings[:6]])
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


def _rule_out_durations(table: RawTable, found: Choices, column: int) -> None:
    """Small numbers under a name such as "time" may be a clock of their own, or how long something took."""
    times = contents.times(table.samples[column])
    vague = Fit.NONE < fit(_names(table)[column], "time") < Fit.SURE
    if vague and len(times) >= contents.ENOUGH_ROWS and np.nanmax(times) < 1e6 and (np.diff(times) < 0).any():
        raise table.error(
            f"the times are too small to be dates, and may be durations. Choose one:"
            f"{offer(table, found, 'time', column)}{_undated(table, found)}"
        )


def _undated(table: RawTable, found: Choices) -> str:
    return f"\n  {option(table, {**found, 'time': None})}   go without times"


def _rule_out_times(table: RawTable, found: Choices) -> None:
    """The detectors rely on times, so dates under an unknown name are not passed over."""
    free = [k for k in live_columns(table) if k not in found.values() and not is_other_time(_names(table)[k])]
    dated = [k for k in free if contents.holds_dates(table.samples[k])]
    if dated:
        offers = "".join(offer(table, found, "time", k) for k in dated[:6])
        offers += _undated(table, found)
        raise table.error(f"it has dates, but none is named as the time of its row. Choose one:{offers}")


def _are_words(sample: contents.Sample) -> bool:
    """Such as "good" and "poor", which may be ratings."""
    return 2 <= len(contents.levels(sample)) <= _MOST_WORDS and contents.could_be_ids(sample)


def _gaps(sample: contents.Sample) -> float:
    return sum(not text or bool(contents.is_nobody(text)) for text in sample) / len(sample)


def _names(table: RawTable) -> list[str]:
    return table.header or ["?"] * len(table.columns)
