"""What reading a source gives: the ratings, and an account of every line."""

from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator

from robustrec.core.settings import Settings
from robustrec.data.arrays import Flags
from robustrec.data.feedback import FeedbackName
from robustrec.data.ratings import Ratings
from robustrec.data.scale import Scale

Copy = tuple[str, Callable[[Path], None]]
"""A file that is yet to be written: its suffix, and what writes it."""


def _as_pairs(given: object) -> object:
    if not isinstance(given, dict):
        return given
    several = {key: value if isinstance(value, list | tuple) else [value] for key, value in given.items()}
    return tuple(f"{key}={','.join(map(str, values))}" for key, values in several.items())


def _as_conditions(given: object) -> object:
    given = _as_pairs([given] if isinstance(given, str) else given)
    return (tuple(given) or None) if isinstance(given, list | tuple) else given


def _as_text(separator: str) -> BeforeValidator:
    """Lets TOML and Python give as a list, a number or a path what the command line gives as text."""

    def convert(given: object) -> object:
        given = _as_pairs(given)
        if isinstance(given, list | tuple):
            return separator.join(map(str, given))
        return str(given) if isinstance(given, int | float | Path) else given

    return BeforeValidator(convert)


class ReadOptions(Settings):
    """What a user may say about their file: the CLI's reading options, and the keys of `[data]`."""

    columns: Annotated[str | None, _as_text(",")] = None  # "user=A,item=B", "A,B,C", "wide" or "lists"
    scale: Annotated[str | None, _as_text(":")] = None  # "LOW:HIGH[:STEP]"
    missing: Annotated[str | None, _as_text(",")] = None  # what stands for "not rated": "0", "-1,99"
    items: Annotated[str | None, _as_text(",")] = None  # a file of titles and genres
    where: Annotated[tuple[str, ...] | None, BeforeValidator(_as_conditions)] = None  # "COLUMN=VALUE"
    values: Annotated[str | None, _as_text(",")] = None  # ratings in words: "like=1,dislike=0"
    events: Annotated[str | None, _as_text(",")] = None  # the kinds to use: "view=1,purchase=5"
    shared_ids: Literal["drop", "keep"] | None = None  # the rows of ids that may stand for many
    dates: Literal["day-first", "month-first"] | None = None
    table: Annotated[str | None, _as_text(",")] = None  # a sheet, a JSON array or a database's table
    query: str | None = None  # SQL


class DataSummary(Settings):
    """How the data was read. It goes into results, so it holds no user's id and no folder."""

    name: str
    digest: str
    users: int
    items: int
    ratings: int  # for events, the pairs of a user and an item
    low: float | None = None  # these four are None for events
    high: float | None = None
    step: float | None = None
    mean: float | None = None
    density: float
    duplicates: int = 0
    timestamps: bool = False
    notes: tuple[str, ...] = ()  # sentences: the format and columns, what was merged and left out
    doubts: tuple[str, ...] = ()  # the notes that the figures may hang on, which every command shows
    format: str = ""
    columns: tuple[str, ...] = ()  # the parts of the `--columns` that would choose the same
    rows: int = 0  # ratings + duplicates + unrated; cells, in a wide table
    unrated: int = 0  # left out, for whatever reason
    unused_columns: tuple[str, ...] = ()
    feedback: FeedbackName = "ratings"
    events: int | None = None  # the rows that were kept, whatever their counts and weights

    def _repr_html_(self) -> str:
        lines = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        counts = f"{self.size} by {self.users:,} users of {self.items:,} items"
        return f"<p>{escape(self.name)}: {counts}.</p><ul>{lines}</ul>"

    @property
    def size(self) -> str:
        """As "1,000 ratings" or "1,000 events"."""
        return f"{self.events or self.ratings:,} {self.feedback}"

    @property
    def scale(self) -> Scale | None:
        return None if self.low is None or self.high is None else Scale(self.low, self.high, self.step or 0)


@dataclass(frozen=True)
class Dataset:
    """Data that has been read. Any command takes it, which saves reading a file again."""

    ratings: Ratings
    summary: DataSummary
    paths: tuple[Path, ...] = ()  # the files that were read
    copier: Callable[[Flags, Flags | None], Copy | None] | None = None
    # What gives it again, with `options`: a built-in name, paths, or a URL less its password.
    source: str | Path | tuple[Path, ...] | None = None
    options: ReadOptions = field(default_factory=ReadOptions)

    def __repr__(self) -> str:
        return f"Dataset({self.summary.name!r}: {self.summary.size} by {self.summary.users:,} users)"

    def copy_without(self, accounts: Flags, items: Flags | None = None) -> Copy:
        """The source less the rows of the accounts marked by position, or only their rows of these `items`.

        It is in the source's own form where that can be done by leaving rows out.
        """
        if self.copier and (copy := self.copier(accounts, items)):
            return copy
        ratings = self.ratings
        kept = ratings.keeping(~accounts[ratings.users] | (False if items is None else ~items[ratings.items]))
        return (
            ".csv",
            lambda path: (kept if kept.log is None else kept.log).to_frame().to_csv(path, index=False),
        )
