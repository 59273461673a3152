"""From entries to Ratings: the ids checked and numbered, the scale found, and repeated pairs merged."""

from dataclasses import replace

import numpy as np

from robustrec.core.errors import InputError
from robustrec.data.arrays import Flags, Indices
from robustrec.data.events import Events
from robustrec.data.feedback import Explicit, Feedback, Implicit
from robustrec.data.ids import Ids
from robustrec.data.io.contents import NOBODY, is_nobody
from robustrec.data.io.entries import Entries
from robustrec.data.io.scales import find_scale
from robustrec.data.io.table import ROUNDED, Cells, Doubt, counted, shown
from robustrec.data.ratings import Ratings

_EITHER_WAY = (
    "add --shared-ids drop to leave those rows out, or --shared-ids keep to take each id as it stands."
)


def without_shared_ids(entries: Entries, answer: str | None) -> Entries:
    """Less the entries whose id may stand for many users or items. The user must say that this is wanted."""
    if answer == "keep" or not len(entries.rows):
        return entries
    users, items = entries.users.at(entries.rows), entries.items
    rounded = {"user": users.matching(ROUNDED), "item": items.matching(ROUNDED)}
    shared = {"user": _shared(users, items, entries), "item": _placeholders(items)}
    if not (marked := shared["user"] | shared["item"] | rounded["user"] | rounded["item"]).any():
        return entries
    if answer is None:
        for role, cells in (("user", users), ("item", items)):
            for entry in np.flatnonzero(rounded[role])[:1]:
                raise entries.places.error(
                    entries.rows[entry],
                    f"the {role} id {shown(cells.text(entry))} was rounded when it was saved as a number, "
                    f"which merges different {role}s ({counted(rounded[role].sum(), 'row')} in all). "
                    f"Export the ids again as text. Failing that, {_EITHER_WAY}",
                )
            for entry in np.flatnonzero(shared[role])[:1]:
                size = counted((cells.codes == cells.codes[entry]).sum(), "row")
                many = "many people, as a guest id does" if role == "user" else "any item that is not known"
                raise entries.places.error(
                    entries.rows[entry],
                    f"the {role} id {shown(cells.text(entry))} has {size} and may stand for {many}. "
                    f"Choose another column with --columns {role}=NAME, or {_EITHER_WAY}",
                )
    entries.notes.append(f"Left out {counted(marked.sum(), 'row')} with an id that may stand for many.")
    kept = np.flatnonzero(~marked)
    columns = {name: getattr(entries, name) for name in ("rows", "values", "times", "kinds")}
    return replace(
        entries,
        items=items.at(kept),
        unrated=entries.unrated + int(marked.sum()),
        **{name: column[kept] for name, column in columns.items() if column is not None},
    )


def as_events(entries: Entries) -> Events:
    if not len(entries.values):
        raise InputError(
            f"{entries.places.label}: there are no ratings or events in it. {' '.join(entries.notes)}"
        )
    user_ids, users = _ordered(entries.users.at(entries.rows), "user", entries.notes)
    item_ids, items = _ordered(entries.items, "item", entries.notes)
    if entries.times is not None and (undated := np.isnan(entries.times)).any():
        entries.times[undated] = np.nan  # one bit pattern, for the digest
    with np.errstate(over="ignore"):  # the scale refuses such a rating
        values = entries.values.astype(np.float32, copy=False)
    return Events(
        user_ids=user_ids,
        item_ids=item_ids,
        users=users,
        items=items,
        values=values,
        times=entries.times,
        kinds=entries.kinds,
        kind_names=tuple(entries.weights or ()),
        ordered=entries.ordered,
    )


def find_feedback(entries: Entries) -> Feedback:
    if entries.weights is not None:
        return Implicit(tuple(entries.weights.items()))

    def error(entry: int | None, problem: str) -> InputError:
        if entry is None:
            return InputError(f"{entries.places.label}: {problem}{entries.advice}")
        return entries.places.error(entries.rows[entry], problem + entries.advice)

    return Explicit(find_scale(entries.values, entries.scale, entries.notes, error, entries.as_counts))


def merge(events: Events, feedback: Feedback, notes: list[str]) -> Ratings:
    ratings = Ratings.of_events(events, feedback)
    if not feedback.keeps_log and (repeats := len(events) - len(ratings)):
        rule = "lowest rating" if events.times is None else "latest rating (if tied, the lowest)"
        notes.append(f"Merged {counted(repeats, 'repeat')} of a user and item, keeping the {rule}.")
    times, noun = (events.times, "event") if feedback.keeps_log else (ratings.times, "rating")
    if times is not None and (undated := np.isnan(times).sum()):
        notes.append(f"Kept {counted(undated, noun)} with no readable time.")
    return ratings


def _placeholders(cells: Cells) -> Flags:
    """Marks the entries of each id such as NULL or Guest that has too many to be real."""
    named = cells.matching(NOBODY)
    return named & (np.bincount(cells.codes) >= 20)[cells.codes] if named.any() else named


def _shared(users: Cells, items: Cells, entries: Entries) -> Flags:
    """Marks the entries of each id that is named like a guest's, or behaves like a crowd."""
    counts = np.bincount(users.codes, minlength=len(users.texts))
    busiest = np.sort(counts)[-3:]
    stands_out, towers = counts >= max(10, 2 * busiest[-2:][0]), counts >= max(100, 5 * busiest[0])
    shared = _placeholders(users)
    for code in np.flatnonzero(stands_out | towers):
        own, name = users.codes == code, str(users.texts[code])
        repeats = counts[code] - len(np.unique(items.codes[own]))
        if stands_out[code] and (is_nobody(name) or not name.strip("0")):  # 0 may also begin a numbering
            shared |= own
        elif towers[code] and not repeats and _crowd_repeats(items.codes[~own], counts[code]) >= 20:
            note = f"one user has {counts[code]:,} rows. It repeats no item, so it was taken as one person."
            entries.notes.append(Doubt(f"Check: {note}"))
        elif towers[code] or (entries.weights is None and repeats >= max(10, counts[code] / 4)):
            shared |= own
    return shared


def _crowd_repeats(items: Indices, size: int) -> float:
    """How many of `size` rows would repeat an item, if each were by another of the people behind `items`."""
    counts = np.bincount(items).astype(float)
    alike = counts @ (counts - 1) / max(len(items), 1) ** 2
    return float(size * (1 - np.exp(-size * alike / 2)))


def _ordered(cells: Cells, role: str, notes: list[str]) -> tuple[Ids, Indices]:
    """The ids in use, in their natural order, and each entry's position among them."""
    used = np.flatnonzero(np.bincount(cells.codes, minlength=len(cells.texts)))
    if cells.respelt:
        notes.append(
            f"Merged {counted(cells.respelt, f'{role} id')} with one that differs only in spaces, "
            "in a final .0, or in the letter case of an e-mail address."
        )
    names = cells.texts.take(used).to_numpy(zero_copy_only=False)
    order = Ids(names).natural_order()
    positions = np.zeros(len(cells.texts), np.int32)
    positions[used[order]] = np.arange(len(used))
    return Ids(names[order]), positions[cells.codes]
