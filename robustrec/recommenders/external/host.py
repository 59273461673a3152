"""The process in which a user's object is fitted, asked and checked."""

import inspect
import os
import pickle
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from robustrec.core.errors import PluginError
from robustrec.core.isolation.seeding import seed_global_generators
from robustrec.data.arrays import Floats, Indices, Texts
from robustrec.data.ratings import Ratings
from robustrec.recommenders.base import Answer, Context, Query
from robustrec.recommenders.external.training import training_table, without_times
from robustrec.recommenders.scoring import BlockScores, answer_by


def fit_and_answer(plugin: Any, ratings: Ratings, context: Context, query: Query) -> Answer:
    """Fit `plugin` and answer the query, or raise PluginError."""
    table = training_table(ratings, context.seed)
    table = table.astype(dict.fromkeys(table.select_dtypes("float32"), float))
    wants_times = "times" in inspect.signature(plugin.fit).parameters
    fit = partial(plugin.fit, times=table.get("timestamp")) if wants_times else plugin.fit
    _call("fit", fit, without_times(table))
    known = np.flatnonzero(ratings.item_counts)
    items = ratings.item_ids.names[known]
    predict = getattr(plugin, "predict", None) if "ratings" in ratings.provides else None
    prefers = predicts = False

    def score(users: Indices) -> BlockScores:
        nonlocal prefers, predicts
        scores, predictions = np.full((2, len(users), ratings.n_items), np.nan)
        for place, user in enumerate(ratings.user_ids.names[users]):
            given = _numbers("score", plugin.score, user, items)
            if not (given < np.inf).all():
                raise PluginError("score returned NaN or +inf. For an item never to recommend, return -inf.")
            prefers |= bool(given.min() < given.max())
            scores[place, known] = np.where(given > -np.inf, given, np.nan)
            if predict:
                given = given if predict == plugin.score else _numbers("predict", predict, user, items)
                predicts |= bool(np.isfinite(given).any())
                predictions[place, known] = np.where(np.isfinite(given), given, np.nan)
        return BlockScores(scores, predictions)

    answer = answer_by(score, query, ratings, replace(context, threads=1))
    rows = np.flatnonzero(ratings.user_counts[query.users])
    # Lists that are empty or drawn by lot would show no target, and so look immune.
    if len(rows) and not prefers:
        raise PluginError("score gave all items the same score, for every user.")
    if len(rows) and query.top and (answer.lists < 0).all():
        raise PluginError("score left no user an unrated item to recommend.")
    if len(rows) and predict and not predicts:
        raise PluginError("predict returned nothing but NaN. Remove it if the model predicts no ratings.")
    return answer


def _numbers(name: str, method: Callable[..., Any], user: str, items: Texts) -> Floats:
    given = _call(name, method, user, items.copy())
    if isinstance(given, pd.Series) and pd.api.types.is_string_dtype(given.index):
        # Reading a labelled result by position would silently give scores to the wrong items.
        if not (given.index.is_unique and given.index.isin(items).all()):
            raise PluginError(f"{name} returned a Series with items that it was not given, or one twice.")
        given = given.reindex(items)
    try:
        numbers = np.asarray(given, np.float64)
    except (TypeError, ValueError):
        numbers = None
    if numbers is None or numbers.shape != items.shape:
        shape = f" of shape {numbers.shape}" if numbers is not None and numbers.ndim else ""
        raise PluginError(
            f"{name} must return one number for each of the {len(items)} items that it is given, "
            f"and returned {type(given).__name__}{shape}."
        )
    return numbers


def _call(name: str, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except (Exception, SystemExit) as error:
        raise PluginError.raised(name, error) from error


def main(job: Path, reply: Path) -> None:
    build, ratings, context, query = pickle.loads(job.read_bytes())
    seed_global_generators(context.seed)
    outcome: Answer | PluginError
    try:
        outcome = fit_and_answer(_call("building it", lambda: pickle.loads(build)()), ratings, context, query)
    except PluginError as error:
        outcome = error
    reply.write_bytes(pickle.dumps(outcome))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
    os._exit(0)  # without waiting for threads that the object left running
