"""Small datasets, and the way to real ones."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from robustrec.data.feedback import Explicit
from robustrec.data.ids import Ids
from robustrec.data.ratings import Ratings
from robustrec.data.scale import Scale

REAL_DATA = Path(os.environ.get("ROBUSTREC_DATA", Path(__file__).parents[2] / "shared" / "data"))
FIVE_STARS = Scale(1, 5)


def real_file(name):
    """The path of a real dataset; the test is skipped where it is absent."""
    if not (REAL_DATA / name).exists():
        pytest.skip(f"needs the real dataset {name}")
    return REAL_DATA / name


def ratings_of(profiles, scale=FIVE_STARS):
    """Ratings from {user: {item: rating}}."""
    rows = [(user, item, value) for user, rated in profiles.items() for item, value in rated.items()]
    return _from_columns(*zip(*rows, strict=True), scale)


@cache
def movielens(name):
    frame = pd.read_csv(real_file(name), sep="\t" if name.endswith(".data") else ":", header=None).dropna(
        axis=1
    )
    return _from_columns(*(frame.iloc[:, k] for k in range(3)), FIVE_STARS)


def _from_columns(users, items, values, scale):
    (user_names, users), (item_names, items) = (np.unique(ids, return_inverse=True) for ids in (users, items))
    return Ratings.of(Ids.of(user_names), Ids.of(item_names), users, items, values, Explicit(scale))
