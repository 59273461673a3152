"""What reading a source gives: the ratings, and an account of every line."""

from dataclasses import dataclass

from robustrec.catalogue.settings import Settings
from robustrec.data.ratings import Ratings


class ReadOptions(Settings):
    """What a user may say about their file: the CLI's reading options, and the keys of `[data]`."""

    columns: str | None = None  # "user,item,rating[,time]": names, or positions from 1
    scale: str | None = None  # "LOW:HIGH"
    missing: str | None = None  # the value that stands for "not rated"
    items: str | None = None  # a file of titles and genres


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


@dataclass(frozen=True)
class Dataset:
    ratings: Ratings
    summary: DataSummary
