"""What reading a source gives: the ratings, and an account of every line."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator

from robustrec.core.settings import Settings
from robustrec.data.arrays import Flags
from robustrec.data.ratings import Ratings

Copy = tuple[str, Callable[[Path], None]]
"""A file that is yet to be written: its suffix, and what writes it."""


def _as_text(separator: str) -> BeforeValidator:
    """Lets TOML and Python give as a list, a number or a path what the command line gives as text."""

    def convert(given: object) -> object:
        if isinstance(given, list | tuple):
            return separator.join(map(str, given))
        return str(given) if isinstance(given, int | float | Path) else given

    return BeforeValidator(convert)


class ReadOptions(Settings):
    """What a user may say about their file: the CLI's reading options, and the keys of `[data]`."""

    columns: Annotated[str | None, _as_text(",")] = None  # "user,item,rating[,time]", or "wide"
    scale: Annotated[str | None, _as_text(":")] = None  # "LOW:HIGH[:STEP]"
    missing: Annotated[str | None, _as_text(",")] = None  # what stands for "not rated": "0", "-1,99"
    items: Annotated[str | None, _as_text(",")] = None  # a file of titles and genres


class DataSummary(Settings):
    """How the data was read. It goes into results, so it holds no user's id and no folder."""

    name: str
    digest: str
    users: int
    items: int
    ratings: int
    low: float
    high: float
    step: float
    mean: float
    density: float
    duplicates: int = 0
    timestamps: bool = False
    notes: tuple[str, ...] = ()  # sentences: the format and columns, what was merged and left out
    doubts: tuple[str, ...] = ()  # the notes that the figures may hang on, which every command shows
    format: str = ""
    columns: tuple[str, ...] = ()  # user, item, rating and any time, as `--columns` would name them
    rows: int = 0  # ratings + duplicates + unrated; cells, in a wide table
    unrated: int = 0


@dataclass(frozen=True)
class Dataset:
    """Data that has been read. Any command takes it, which saves reading a file again."""

    ratings: Ratings
    summary: DataSummary
    paths: tuple[Path, ...] = ()  # the files that were read
    copier: Callable[[Flags], Copy] | None = None
    source: str | Path | None = None  # a built-in name or a path that gives it again, with `options`
    options: ReadOptions = field(default_factory=ReadOptions)

    def copy_without(self, accounts: Flags) -> Copy:
        """The source in its own form, less the rows of the accounts marked by position."""
        if self.copier:
            return self.copier(accounts)
        return ".csv", lambda path: self.ratings.without(accounts).to_frame().to_csv(path, index=False)
