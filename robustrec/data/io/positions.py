"""Columns with no known names. The custom is user, item, rating, time, and the cells must bear it out."""

import re

from robustrec.core.errors import InputError
from robustrec.data.io.columns import Choices, Roles, listing, live_columns, offer, option
from robustrec.data.io.contents import (
    ENOUGH_ROWS,
    could_be_ratings,
    holds_actions,
    holds_dates,
    holds_stars,
    holds_times,
    is_free_text,
    levels,
    mostly,
    ratings,
)
from robustrec.data.io.table import RawTable, is_small

_ID_SHAPES = {
    "user": re.compile(r"A[0-9A-Z]{11,27}$|.+@.+\.\w+$|(?i:u|usr|user|cust|customer|member)[-_ ]?\d+$").match,
    "item": re.compile(
        r"B0[0-9A-Z]{8}$|0\d{8}[\dX]$|97[89]\d{10}$|(?i:i|item|sku|tt|movie|book|prod|product)[-_ ]?\d+$"
    ).match,
}


def by_position(table: RawTable, given: Choices) -> Roles:
    """The roles that are not `given`."""
    samples = table.samples
    free = [k for k in live_columns(table) if k not in given.values() and not holds_dates(samples[k])]
    ids = [role for role in ("user", "item") if role not in given]
    rest = [k for k in free[len(ids) :] if not holds_times(samples[k])]
    spare, found = free[: len(ids)] + rest, {}
    if len(spare) < len(ids):
        raise _unclear(table, "expected a user and an item in each row.")
    if ids and "rating" not in given and (rating := _rating(table, spare, rest, given)) is not None:
        found["rating"] = rating
    found |= zip(ids, (k for k in spare if k not in found.values()), strict=False)
    for role in ids:
        if is_free_text(samples[found[role]]):
            raise _unclear(table, f"column {found[role] + 1} holds free text, which is no {role} id.")
    if len(ids) == 2:
        found |= _oriented(table, {**given, **found}, found["user"], found["item"])
    chosen = {**given, **found}
    last = [k for k in live_columns(table) if k not in chosen.values()] == [3] and "time" not in given
    if (
        last
        and chosen.get("rating") is not None
        and mostly(samples[3], lambda text: text.isdigit() and not is_small(text, 99))
    ):
        found["time"] = 3  # by custom, whatever the clock
    return found


def _rating(table: RawTable, spare: list[int], rest: list[int], given: Choices) -> int | None:
    """None if the table has nothing but ids and times."""
    samples, ids = table.samples, [k for k in spare if k not in rest]
    starry = [k for k in spare if holds_stars(samples[k]) and len(set(samples[k])) > 1]
    if not rest:
        if starry and len(table) >= ENOUGH_ROWS:
            raise _unclear(
                table, f"column {starry[0] + 1} looks like ratings, so the rows lack the user or the item."
            )
        return None
    varied = [k for k in rest if could_be_ratings(samples[k])]
    if len(rest) == 1 and not varied and len(starry) == 1:
        return starry[0]
    if len(rest) == 1 and starry and rest[0] not in starry and len(set(samples[rest[0]])) > 11:
        raise _unclear(table, f"the rating could be column {starry[0] + 1} or {rest[0] + 1}.")
    if varied == rest[:1] or (len(rest) == 1 and len(ratings(samples[rest[0]]))):
        return rest[0]
    found = {**given, **dict(zip((role for role in ("user", "item") if role not in given), ids, strict=True))}
    offers = [offer(table, found, "event", k) for k in rest if holds_actions(samples[k])]
    if len(varied) > 1:
        offers += [offer(table, found, "rating", k) for k in varied[:6]]
    if offers:
        raise table.error(
            f"with no header, the columns are unclear. {listing(table)} Choose one:{''.join(offers)}"
        )
    raise _unclear(table, "cannot tell which columns are the user, the item and any rating.")


def _oriented(table: RawTable, found: Choices, first: int, second: int) -> Roles:
    def evidence(user: int, item: int) -> int:
        return mostly(table.samples[user], _ID_SHAPES["user"]) + mostly(
            table.samples[item], _ID_SHAPES["item"]
        )

    usual, swapped = {"user": first, "item": second}, {"user": second, "item": first}
    lead = evidence(first, second) - evidence(second, first)
    if lead < 0:
        table.notes.append("The item comes before the user, to judge by the form of their ids.")
        return swapped
    if lead == 0:
        swap = option(table, {**found, **swapped})
        users, items = (len(levels(table.samples[k])) for k in (first, second))
        if len(table) >= 100 and 10 * users < items and len(table.cells(second).texts) > 0.9 * len(table):
            raise table.error(
                f"hardly any id in column {second + 1} comes twice, so it may be the user ({swap}) "
                f"or the item ({option(table, found)})."
            )
        table.notes.append(f"If the item comes before the user, use {swap}.")
    return usual


def _unclear(table: RawTable, problem: str) -> InputError:
    lists = (
        " If each line is a user and then their items, use --columns lists." if len(table.columns) > 3 else ""
    )
    return table.error(
        f"{problem} {listing(table)} Give each role its column's number, as in "
        f"--columns user=1,item=2,rating=3. For clicks or purchases, use rating=none.{lists}"
    )
