"""The promises that every recommender keeps, as a check that anyone can run on their own."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from robustrec.core.errors import PluginError
from robustrec.core.requirements import check_requirements
from robustrec.data.arrays import Indices
from robustrec.data.datasets.demo import synthesise
from robustrec.data.datasets.demo_events import synthesise_events
from robustrec.data.ids import Ids
from robustrec.data.ratings import Ratings
from robustrec.recommenders.base import Answer, Context, Query, Recommender
from robustrec.recommenders.loading import load_recommender

_TOP = 10


def check_recommender(
    kind: str | object,
    options: Mapping[str, Any] | None = None,
    base: Path = Path(),
    ratings: Ratings | None = None,
) -> None:
    """Raise PluginError at the first promise broken, in five fits on small `ratings`.

    The default is synthetic ratings, or events if the recommender requires what those ratings lack.
    `kind` is a name, a TOML file, "module:Class", a class, an object, or None for a `command`. `options` are
    its keys, and `base` is the folder in which its files are looked for.
    """
    recommender = load_recommender(kind, options, base)
    ratings = _data_for(recommender) if ratings is None else ratings
    check_requirements("The recommender", recommender.requires, ratings.provides)
    users, items = np.arange(ratings.n_users, dtype=np.int32), np.arange(ratings.n_items, dtype=np.int32)

    def ask(known: Ratings, users: Indices, items: Indices, threads: int = 1) -> Answer:
        """Every part as a table with a row a user."""
        query = Query(users, _TOP, np.arange(len(users) + 1) * len(items), np.tile(items, len(users)))
        (answer,) = recommender.fit(known, Context(threads=threads)).answer(query, [recommender])
        for name, given, blank in zip(Answer._fields, answer, Answer.blank(query), strict=True):
            fits = given.shape == blank.shape and given.dtype == blank.dtype
            _demand(fits, f"give {name} as {blank.dtype} of shape {blank.shape}")
        return Answer(*(part.reshape(len(users), -1) for part in answer))  # type: ignore[arg-type]

    answer = ask(ratings, users, items)
    _check_answer(answer, ratings)
    _demand(_same(answer, ask(ratings, users, items)), "give the same answer twice. Fix its random seed")
    _demand(
        _same(answer, ask(ratings, users, items, threads=3)), "give the same answer on any number of threads"
    )
    some = users[::-3].copy()
    _demand(_same(answer, ask(ratings, some, items), some), "answer for a user whoever else is asked about")

    padded = _padded(ratings)
    moved = ask(padded, np.arange(padded.n_users, dtype=np.int32), items + 1)
    _demand(
        (moved.lists[0] < 0).all() and np.isnan(moved.predictions[0]).all(), "leave out an emptied account"
    )
    moved = moved._replace(lists=moved.lists - (moved.lists >= 0))
    _demand(
        _same(moved, answer, users + 1),
        "be unchanged by users and items that have no ratings. Draw any chance from their ids, with "
        "`ratings.item_ids.hash_keys(context.seed, 'a purpose')`, and not by position",
    )


def _data_for(recommender: Recommender) -> Ratings:
    ratings = synthesise(users=150, items=120, median_length=25, seed=1)
    if recommender.requires <= ratings.provides:
        return ratings
    return synthesise_events(users=150, items=120, median_length=25, seed=1)


def _padded(ratings: Ratings) -> Ratings:
    """With an emptied account and an item with no ratings, placed first so that every position moves."""
    ids: dict[str, Any] = {
        "user_ids": Ids.of(["emptied", *ratings.user_ids.names]),
        "item_ids": Ids.of(["unrated", *ratings.item_ids.names]),
    }
    log = ratings.log
    if log is not None:
        log = replace(log, **ids, users=log.users + 1, items=log.items + 1)
    return replace(ratings, **ids, users=ratings.users + 1, items=ratings.items + 1, log=log, item_info=None)


def _check_answer(answer: Answer, ratings: Ratings) -> None:
    lists, filled = answer.lists, answer.lists >= 0
    _demand(filled.any(), "recommend something")
    _demand((lists >= -1).all() and (lists < ratings.n_items).all(), "recommend only items of the catalogue")
    _demand((filled[:, :-1] >= filled[:, 1:]).all(), "leave no gaps in a list")
    listed = np.zeros(answer.scores.shape, bool)
    listed[np.nonzero(filled)[0], lists[filled]] = True
    _demand(listed.sum() == filled.sum(), "list no item twice")
    _demand(not listed[ratings.users, ratings.items].any(), "recommend only what the user has not rated")
    _demand((np.isfinite(answer.list_scores) == filled).all(), "give a score to each listed item")
    _demand(not (np.diff(answer.list_scores) > 0).any(), "put the best item first")
    for predictions in (answer.predictions, answer.list_predictions):
        if "ratings" in ratings.provides:
            outside = (predictions < ratings.scale.low) | (predictions > ratings.scale.high)
            _demand(not outside.any(), "predict within the scale")
        else:
            _demand(np.isnan(predictions).all(), "predict no ratings from events")

    others = np.where(listed, np.nan, answer.scores)
    others[ratings.users, ratings.items] = np.nan
    least = np.where(listed, answer.scores, np.inf).min(axis=1, keepdims=True)
    least[~filled[:, -1]] = -np.inf
    _demand(not (others > least).any(), "list the items that it scores highest")


def _same(first: Answer, second: Answer, rows: Indices | slice = slice(None)) -> bool:
    """Whether these rows of `first` are `second`."""
    return all(np.array_equal(a[rows], b, equal_nan=True) for a, b in zip(first, second, strict=True))


def _demand(kept: object, promise: str) -> None:
    if not kept:
        raise PluginError(f"A recommender must {promise}.")
