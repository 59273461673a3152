"""The built-in recommender that stands in for another, where fits are dear or an attack needs a copy."""

from pathlib import Path
from typing import Any

import numpy as np

from robustrec.experiment.config.grid import RecommenderRun, expand_recommenders
from robustrec.experiment.config.scenario import RecommenderEntry
from robustrec.experiment.searches.auto.screening import Screener
from robustrec.experiment.searches.auto.spaces.base import keys_of

_QUICK_EASE = 4_000  # items; past this, one fit of `ease` takes seconds


def stand_in(screener: Screener) -> Screener:
    """For the built-in recommender whose clean lists are most like those of `screener`."""
    space = screener.space
    kinds = [kind for kind in space.stand_ins if kind != "ease" or space.known.n_items <= _QUICK_EASE]
    theirs = screener.clean[:, : screener.top]

    def overlap(other: Screener) -> int:
        return int(np.sum((theirs[:, :, None] == other.clean[:, None, :]).any(axis=2) & (theirs >= 0)))

    recommenders = expand_recommenders([RecommenderEntry.model_validate({"kind": kinds})], Path())
    return max((screener.against(each) for each in recommenders), key=overlap)


def surrogate_keys(recommender_run: RecommenderRun) -> dict[str, Any] | None:
    """The `surrogate` with which `optimised` attacks this built-in recommender, if it has a method for it."""
    recommender = recommender_run.recommender
    return keys_of(recommender) if recommender.built_in and recommender.family else None
