"""The one way in: a name, a path, a DataFrame or a matrix becomes a Dataset."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from robustrec.catalogue.errors import InputError
from robustrec.data.demo import demo
from robustrec.data.ids import Ids
from robustrec.data.ratings import Ratings
from robustrec.data.scale import Scale
from robustrec.data.source import Dataset, DataSummary, ReadOptions


def load(source: Any, options: ReadOptions | None = None, base: Path = Path()) -> Dataset:
    if isinstance(source, Dataset):
        return source
    if isinstance(source, pd.DataFrame):
        return _dataset("DataFrame", _ratings(source))
    if source == "demo":
        return _dataset("demo", demo())
    path = base / source
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    return _dataset(path.name, _ratings(_frame(path)))


def read_profiles(path: Path) -> pd.DataFrame:
    frame = _frame(path).iloc[:, :3].set_axis(["user", "item", "rating"], axis=1)
    return frame.astype({"rating": float})


def _frame(path: Path) -> pd.DataFrame:
    first = pd.read_csv(path, sep="\0", header=None, nrows=1, dtype=str).iloc[0, 0]
    separator = next(each for each in ":\t,; " if each in str(first))
    frame = pd.read_csv(path, sep=separator, header=None, dtype=str).dropna(axis=1)
    return frame[1:] if str(frame.iloc[0, 2]).isalpha() else frame


def _ratings(frame: pd.DataFrame) -> Ratings:
    frame = frame.drop_duplicates(list(frame.columns[:2]))
    (user_ids, users), (item_ids, items) = (_ids(frame.iloc[:, k]) for k in range(2))
    values = frame.iloc[:, 2].astype(float).to_numpy()
    step = next((step for step in (1.0, 0.5) if not (values % step).any()), 0.0)
    times = pd.to_numeric(frame.iloc[:, 3], errors="coerce").to_numpy(float) if frame.shape[1] > 3 else None
    times = times if times is not None and (times > 1e8).any() else None
    scale = Scale(float(values.min()), float(values.max()), step)
    return Ratings.of(user_ids, item_ids, users, items, values, scale, times)


def _ids(column: pd.Series) -> tuple[Ids, Any]:
    codes, names = pd.factorize(column)
    order = Ids.of(names).natural_order()
    return Ids.of(names[order]), np.argsort(order)[codes]


def _dataset(name: str, ratings: Ratings) -> Dataset:
    summary = DataSummary(
        name=name,
        digest=ratings.digest,
        users=ratings.n_users,
        items=ratings.n_items,
        ratings=len(ratings),
        low=ratings.scale.low,
        high=ratings.scale.high,
        step=ratings.scale.step,
        mean=ratings.mean,
        density=len(ratings) / ratings.n_users / ratings.n_items,
        timestamps=ratings.times is not None,
    )
    return Dataset(ratings, summary)
