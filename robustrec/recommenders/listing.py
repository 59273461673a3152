"""A model's lists as a table: `user, rank, item, score, prediction`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from robustrec.core.errors import InputError
from robustrec.data.arrays import Indices, Texts, places_in_runs, starts_of
from robustrec.data.hashing import combine
from robustrec.data.ids import Ids
from robustrec.data.ratings import Ratings
from robustrec.recommenders.base import Answer, Model, Query, Recommender, tie_keys

MOST_PLACES = 50_000_000
_LONGEST_KEPT_SORTED = 200  # a longer list is quicker to get by sorting every item


@dataclass(frozen=True)
class Lister:
    recommender: Recommender
    model: Model
    ratings: Ratings
    seed: int

    def catalogue(self, top: int) -> pd.DataFrame:
        ratings = self.ratings
        top = min(top or ratings.n_items, ratings.n_items)
        by_sorting = top > _LONGEST_KEPT_SORTED
        check_places(ratings.n_users, top, ratings.n_items if by_sorting else top)
        if by_sorting:
            unrated = np.ones((ratings.n_users, ratings.n_items), bool)
            unrated[ratings.users, ratings.items] = False
            users, items = np.nonzero(unrated)
            return self._ranked(ratings, users, items, top)
        return self.table(
            self.model.answer(Query.lists(np.arange(ratings.n_users), top), [self.recommender])[0]
        )

    def table(self, answer: Answer) -> pd.DataFrame:
        """Of an answer that has a list for every user."""
        filled = answer.lists >= 0
        columns = answer.lists[filled], answer.list_scores[filled], answer.list_predictions[filled]
        return _table(self.ratings, np.nonzero(filled)[0], *columns)

    def candidates(self, pairs: pd.DataFrame, top: int) -> pd.DataFrame:
        pairs = pairs.drop_duplicates()
        user_ids, users = extended(self.ratings.user_ids, pairs["user"])
        item_ids, items = extended(self.ratings.item_ids, pairs["item"])
        order = np.argsort(users, kind="stable")
        named = replace(self.ratings, user_ids=user_ids, item_ids=item_ids)
        return self._ranked(named, users[order], items[order], top)

    def _ranked(self, named: Ratings, users: Indices, items: Indices, top: int) -> pd.DataFrame:
        """Of pairs sorted by user, by the ids of `named`. `top` 0 keeps even those without a score."""
        known = (users < self.ratings.n_users) & (items < self.ratings.n_items)
        asked, counts = np.unique(users[known], return_counts=True)
        query = Query(asked.astype(np.int32), 0, starts_of(counts), items[known].astype(np.int32))
        answer = self.model.answer(query, [self.recommender])[0]
        scores, predictions = np.full(len(users), np.nan), np.full(len(users), np.nan, np.float32)
        scores[known], predictions[known] = answer.scores, answer.predictions

        kept = np.flatnonzero(~np.isnan(scores)) if top else np.arange(len(users))
        ties = combine(tie_keys(named, self.seed)[users[kept]], named.item_ids.keys[items[kept]])
        unscored = np.where(np.isnan(scores), -predictions, 0)
        kept = kept[np.lexsort((~ties, unscored[kept], -scores[kept], users[kept]))]
        kept = kept[places_in_runs(users[kept]) < (top or np.inf)]
        return _table(named, users[kept], items[kept], scores[kept], predictions[kept])


def check_places(users: int, top: int, held: int) -> None:
    """`held` is how many items a user are in memory while lists of `top` are made."""
    if users * held > MOST_PLACES:
        raise InputError(
            f"Lists of {top:,} items for {users:,} users are past the limit of {MOST_PLACES:,} "
            "pairs. Lower --top, or give --candidates."
        )


def extended(known: Ids, names: pd.Series | Texts) -> tuple[Ids, Indices]:
    """`known` and then the names that it lacks, and where each name is among them."""
    codes, distinct = pd.factorize(names)
    ids = Ids.of([*known.names, *sorted(distinct[known.find(distinct) < 0])])
    return ids, ids.find(distinct)[codes]


def _table(named: Ratings, users: Indices, items: Indices, scores: Any, predictions: Any) -> pd.DataFrame:
    ranks = places_in_runs(users) + 1
    columns = {"user": named.user_ids.names[users], "rank": ranks, "item": named.item_ids.names[items]}
    return pd.DataFrame(columns | {"score": scores, "prediction": predictions})
