"""`protect`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from robustrec.api.command import command
from robustrec.api.files import Output
from robustrec.api.inputs import (
    read_data,
    read_options,
)
from robustrec.api.requests import ProtectRequest
from robustrec.core.errors import InputError
from robustrec.core.settings import validate
from robustrec.data.arrays import Indices, Texts
from robustrec.data.io.lists import OfferedLists, read_lists
from robustrec.data.io.table import counted
from robustrec.data.ratings import Ratings
from robustrec.data.scale import Scale
from robustrec.defences.cap.allocation import FILLED_UP, Allocation
from robustrec.defences.cap.choosing import describe_choices, tight_cap
from robustrec.defences.cap.limits import CapKeys, ExposureCap, Shortfall
from robustrec.defences.cap.ready_lists import ReadyLists
from robustrec.reporting.document import Block, Text
from robustrec.reporting.progress import Display
from robustrec.reporting.render.notebook import Displayed, first_rows

_FILES = ("lists.csv", "caps.csv")


@dataclass(frozen=True, eq=False)
class Protection(Displayed):
    """Lists under the exposure cap.

    Attributes
    ----------
    lists : DataFrame
        `user`, `rank` and `item`.
    caps : DataFrame
        `item`, `supporters` and `max_users`.
    short_lists : int
        How many lists the cap made shorter.
    filling_cap : float or None
        Where there are any, the smallest cap that fills them.
    notes : tuple of str
        Sentences on what was read and what changed.
    """

    lists: pd.DataFrame
    caps: pd.DataFrame
    cap: float
    allowance: int
    short_lists: int
    filling_cap: float | None
    notes: tuple[str, ...]

    @property
    def rule(self) -> str:
        return (
            f"An item is shown to at most {self.allowance:,} users, and {self.cap:g} more for each supporter."
        )

    def blocks(self) -> list[Block]:
        return [*map(Text, [self.rule, *self.notes]), first_rows("lists", self.lists)]


@command(ProtectRequest)
def protect(request: ProtectRequest) -> Protection:
    """No item then reaches more than `allowance + cap x supporters` users. `lists` is ordered by `rank`, else
    by `score`, else by its rows. Give every user in one call, with several times `top` candidates each.

    Returns
    -------
    Protection
        The capped lists, and each item's limit.
    """
    lists, out, display = request.lists, request.out, Display(request.progress)
    keys = validate(CapKeys, {"cap": request.cap, "allowance": request.allowance}, "The options")
    if keys.cap is None or keys.cap == "auto":
        raise InputError(
            "A cap of auto takes the model, and not only its lists. Run robustrec evaluate DATA "
            "--model YOURS --cap auto, and give protect the number that it prints."
        )
    with display.waiting("Reading the data"):
        dataset = read_data(request.data, read_options(request))
    output = None if out is None else Output.checked(out, "protect", _FILES, [lists, *dataset.paths])
    with display.computing("Capping the lists"):
        ready, notes = _prepare(read_lists(lists), dataset.ratings, request.top, request.seed)
        if keys.cap == "tight":
            choice = tight_cap(dataset.ratings, len(ready.recipients.users), ready.top, keys.allowance)
            notes.extend(describe_choices({"these lists": choice}))
        if not request.scale and "ratings" in dataset.ratings.provides:
            notes.append(_on_the_scale(dataset.ratings.scale))
        limit = choice.cap if keys.cap == "tight" else ExposureCap(keys.cap, keys.allowance)
        protection = _protection(ready, limit, notes)
    if output:
        tables = protection.lists, protection.caps
        output.write({name: partial(_write, table) for name, table in zip(_FILES, tables, strict=True)})
    return protection


def _on_the_scale(scale: Scale) -> str:
    return (
        f"A rating of {scale.liked:g} or more counts as support, on the scale that the data shows. Pin it "
        f"with --scale={scale.low:g}:{scale.high:g}, since a fake's rating outside it would move that mark."
    )


def _prepare(offers: OfferedLists, ratings: Ratings, top: int, seed: int) -> tuple[ReadyLists, list[str]]:
    """Also notes on whatever is odd about the lists."""
    ready = ReadyLists.of(offers, ratings, top, seed)
    named, counts = ready.recipients.ratings, ready.candidates.counts
    new_users, new_items = named.n_users - ratings.n_users, named.n_items - ratings.n_items
    if new_items == len(offers.item_ids):
        raise InputError(
            "No item of the lists is in the ratings. Check that both use the same ids, and that the lists "
            "have the header user,item."
        )
    oddities = [
        (new_items, "item", "of the lists had no ratings, and may reach only the allowance"),
        (new_users, "user", "of the lists had no ratings, and got a list like any other"),
        (len(offers.items) - counts.sum(), "row", "repeated an item for a user, whose best rank was kept"),
        (np.sum(counts < top), "user", f"had fewer than {top:,} candidates, and got no more than they had"),
    ]
    notes = [f"{counted(count, noun)} {what}." for count, noun, what in oddities if count]
    return ready, [*offers.notes, *notes]


def _protection(ready: ReadyLists, cap: ExposureCap, notes: list[str]) -> Protection:
    recipients, allocation = ready.recipients, ready.allocate(cap)
    shortfall = ready.shortfall(cap, allocation)
    users, items = recipients.ratings.user_ids.names, recipients.ratings.item_ids.names
    rows, slots = np.nonzero(allocation.lists >= 0)
    lists = {
        "user": _texts(users, recipients.users[rows]),
        "rank": slots + 1,
        "item": _texts(items, allocation.lists[rows, slots]),
    }
    supporters = recipients.supporters
    return Protection(
        lists=pa.table(lists).to_pandas(),
        caps=pd.DataFrame({"item": items, "supporters": supporters, "max_users": cap.limits_for(supporters)}),
        cap=cap.cap,
        allowance=cap.allowance,
        short_lists=shortfall.lists,
        filling_cap=shortfall.filling_cap,
        notes=(*notes, *_changes(allocation, cap, shortfall)),
    )


def _changes(allocation: Allocation, cap: ExposureCap, shortfall: Shortfall) -> Iterator[str]:
    ranks, top = allocation.ranks[allocation.lists >= 0], allocation.lists.shape[1]
    kept, filled = np.sum((ranks != FILLED_UP) & (ranks < top)), np.sum(ranks == FILLED_UP)
    yield f"The capped lists keep {kept:,} of the {allocation.wanted.sum():,} recommendations that they had."
    if filled:
        yield (
            f"Candidates ran out, so popular items fill {counted(filled, 'place')}. "
            "Give each user more candidates to keep those personal."
        )
    if shortfall.lists:
        yield shortfall.sentence(cap)


def _texts(names: Texts, positions: Indices) -> pa.Array:
    return pa.array(names, pa.large_string()).take(positions)


def _write(table: pd.DataFrame, path: Path) -> None:
    """For programs to read, so ids stay exactly as they are. Arrow is ten times as quick as pandas."""
    columns = pa.Table.from_pandas(table, preserve_index=False)

    def write(quoting: str) -> None:
        with path.open("wb") as file:
            file.write(",".join(table.columns).encode() + b"\n")
            pyarrow.csv.write_csv(
                columns, file, pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
            )

    try:
        write("none")
    except pa.ArrowInvalid:  # an id holds a comma, a quote or a line break
        write("needed")
