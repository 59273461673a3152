"""Reads and checks what a program wrote."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from robustrec.core.errors import InputError, PluginError
from robustrec.data.arrays import Flags, Floats, Indices, starts_of
from robustrec.data.io.companions import read_columns
from robustrec.data.ratings import Ratings
from robustrec.kernels.best import best_of_each
from robustrec.recommenders.base import Answer, Query, tie_keys


def read_lists(path: Path, ratings: Ratings, seed: int, query: Query, answer: Answer) -> None:
    """Fill in the answer's lists. Those of users who were not asked about are checked and left out."""
    # Without a header, roles go by position: "unnamed" catches a third column of unknown meaning.
    table = _read(path, ratings, (), ("unnamed", "rank", "score", "prediction"))
    rated = np.isin(table.index, _pairs(ratings, ratings.users, ratings.items))
    if rated.any():
        raise PluginError(
            f"{path.name} offers an item to one who rated it. "
            "Leave out each user's rated items, as they stand in the ratings file that the program is given.",
            f"item {ratings.item_ids.names[table['item'][rated].iloc[0]]}",
        )
    rows = np.full(ratings.n_users, -1)
    rows[query.users] = np.arange(len(query.users))
    table = table.assign(row=rows[table["user"]], merit=_merit(table, path))
    table = table[(table["row"] >= 0) & (ratings.user_counts[table["user"]] > 0)].sort_values("row")
    if table.empty:
        raise PluginError(f"{path.name} has no list for any of the users who were asked about.")

    starts = starts_of(np.bincount(table["row"], minlength=len(query.users)))
    merit, items = np.array(table["merit"], np.float64), np.array(table["item"], np.int32)
    hash_keys = tie_keys(ratings, seed)[query.users]
    places = best_of_each(starts, merit, items, hash_keys, ratings.item_ids.keys, query.top)
    filled, best = places >= 0, places[places >= 0]
    answer.lists[filled], answer.list_scores[filled] = items[best], merit[best]
    answer.list_predictions[filled] = _predictions(table, ratings)[best]


def read_scores(path: Path, ratings: Ratings, query: Query, askable: Flags, answer: Answer) -> None:
    """Fill in the answer's pairs. One that the program left out keeps no score."""
    table = _read(path, ratings, ("score",), ("prediction",))
    places = table.index.get_indexer(pd.Index(_pairs(ratings, query.users[query.rows], query.items)))
    found = askable & (places >= 0)
    if not found.any():
        raise PluginError(f"{path.name} scores none of the candidates.")
    answer.scores[found] = table["score"].to_numpy()[places[found]]
    answer.predictions[found] = _predictions(table, ratings)[places[found]]


def _read(path: Path, ratings: Ratings, required: Sequence[str], optional: Sequence[str]) -> pd.DataFrame:
    """With users and items as positions, and indexed by pair."""
    if not path.is_file() or not path.stat().st_size:
        raise PluginError(f"it wrote nothing to {{{path.stem}}}.")
    try:
        table = read_columns(path, ("user", "item", *required), optional)
    except InputError as error:
        raise PluginError(f"{path.name} cannot be read as a table of users and items.", str(error)) from None
    users, items = ratings.user_ids.find(table["user"]), ratings.item_ids.find(table["item"])
    if (users < 0).any():
        raise PluginError(
            f"{path.name} names users who are not in the ratings. Write ids as they were given."
        )
    if (items < 0).any():
        item = table["item"][items < 0].iloc[0]
        raise PluginError(f"{path.name} names an unknown item. Write ids as they were given.", f"item {item}")
    table = table.assign(user=users, item=items).set_index(pd.Index(_pairs(ratings, users, items)))
    if table.index.has_duplicates:
        item = table["item"][table.index.duplicated()].iloc[0]
        raise PluginError(
            f"{path.name} has an item twice for one user.", f"item {ratings.item_ids.names[item]}"
        )
    return table


def _merit(table: pd.DataFrame, path: Path) -> pd.Series:
    """Higher is better: by rank, else by score, else by the order of the rows."""
    if "unnamed" in table:
        # Scores taken for ranks would turn every list upside down.
        ranks = table.groupby("user")["unnamed"].rank(method="first")
        if not any((table["unnamed"] == ranks - first).all() for first in (0, 1)):
            raise PluginError(f"{path.name} needs a header: user,item,rank or user,item,score.")
        return -ranks
    if "rank" in table:
        return -table["rank"]
    return table["score"] if "score" in table else -1.0 - table.groupby("user").cumcount()


def _predictions(table: pd.DataFrame, ratings: Ratings) -> Floats:
    if "prediction" not in table or "ratings" not in ratings.provides:
        return np.full(len(table), np.nan)
    return np.clip(table["prediction"].to_numpy(), ratings.scale.low, ratings.scale.high)


def _pairs(ratings: Ratings, users: Indices, items: Indices) -> Indices:
    return users.astype(np.int64) * ratings.n_items + items
