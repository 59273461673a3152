"""The built-in recommender that stands in for another, where fits are dear or an attack needs a copy."""

from pathlib import Path
from typing import Any

import numpy as np

from robustrec.experiment.grid import Contender, expand_recommenders
from robustrec.experiment.scenario import RecommenderEntry
from robustrec.experiment.search.screening import Screener
from robustrec.recommenders.loading import load_recommender

_STAND_INS = ("weighted", "plain", "mf", "item-knn", "popularity", "ease")
_QUICK_EASE = 4_000  # items; past this, one fit of `ease` takes seconds
_OPTIMISED_FOR = ("plain", "confstrict", "weighted", "pruned", "hardened", "mf")


def stand_in(screener: Screener) -> Screener:
    """For the built-in recommender whose clean lists are most like those of `screener`."""
    kinds = [kind for kind in _STAND_INS if kind != "ease" or screener.space.known.n_items <= _QUICK_EASE]
    theirs = screener.clean[:, : screener.top]

    def overlap(other: Screener) -> int:
        return int(np.sum((theirs[:, :, None] == other.clean[:, None, :]).any(axis=2) & (theirs >= 0)))

    contenders = expand_recommenders([RecommenderEntry.model_validate({"kind": kinds})], Path())
    return max((screener.against(each) for each in contenders), key=overlap)


def surrogate_keys(contender: Contender) -> dict[str, Any] | None:
    """The `surrogate` with which `optimised` attacks this built-in recommender, if it has a method for it."""
    built_in = (
        kind for kind in _OPTIMISED_FOR if type(load_recommender(kind)) is type(contender.recommender)
    )
    if (kind := next(built_in, None)) is None:
        return None
    return {"kind": kind, **contender.recommender.model_dump(mode="json", exclude_defaults=True)}
