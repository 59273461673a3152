"""The public datasets that the page covers, and how each stands to the papers' edition."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from robustrec import load
from robustrec.data.dataset import Dataset


@dataclass(frozen=True)
class Source:
    path: str
    credit: str
    reading: dict[str, Any] = field(default_factory=dict)
    sample: int | str = "100%"  # of the users, scored on clean data

    def read(self, folder: Path) -> Dataset:
        return load(folder / self.path, **self.reading)


_GROUPLENS = "GroupLens; Harper and Konstan 2015"

SOURCES = {
    "ml-1m": Source("ml-1m/ratings.dat.gz", _GROUPLENS),
    "ml-latest-small": Source("ml-latest-small/ratings.csv", _GROUPLENS),
    "ciaodvd": Source("ciaodvd/movie-ratings.txt", "Guo et al. 2014", {"columns": "1,2,5"}),
    "amazon-music": Source("amazon-music/ratings.csv", "McAuley's lab"),
    "epinions": Source("epinions/ratings.txt.gz", "Tang, Gao and Liu 2012", {"columns": "1,2,4"}, 4000),
    "ml-100k": Source("ml-100k/u.data", _GROUPLENS),
    "amazon-spam": Source("amazon-spam/profiles.txt", "Xu, Zhang, Chang and Long 2013"),
    "book-crossing": Source("book-crossing/BX-Book-Ratings.csv", "Ziegler et al. 2005", {"missing": 0}),
    # Nearly everyone is everyone's neighbour at threshold 0.
    "jester": Source("jester/jester-1.csv.gz", "Goldberg et al. 2001", sample=1000),
}
