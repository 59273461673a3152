"""A Python object with `fit` and `score` as a recommender."""

import os
import pickle
import sys
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import cloudpickle

from robustrec.catalogue.errors import InputError, PluginError
from robustrec.catalogue.guarding import DEFAULT_TIMEOUT, Timeout
from robustrec.catalogue.processes import scratch_folder
from robustrec.catalogue.settings import validate
from robustrec.data.ratings import Ratings
from robustrec.recommenders.base import Answer, Context, Model, Query, Recommender
from robustrec.recommenders.own.process import run

_HOST = "robustrec.recommenders.own.host"


@dataclass(frozen=True)
class Recipe:
    """How another process gets an unfitted copy of the object."""

    name: str
    build: bytes  # a pickled function without arguments
    folder: Path
    import_path: tuple[str, ...]


class ObjectRecommender(Recommender):
    options: dict[str, Any] = {}  # noqa: RUF012 - pydantic copies defaults
    timeout: Timeout = DEFAULT_TIMEOUT  # for one fit and all its scoring
    _recipe: Recipe

    @classmethod
    def of(cls, name: str, build: Callable[[], Any], keys: dict[str, Any], folder: Path) -> Self:
        recommender = validate(cls, keys, f"recommender {name!r}")
        try:
            pickled = cloudpickle.dumps(build)
        except Exception as error:
            raise InputError(
                f"The recommender {name!r} cannot be copied for each fit: {error}. "
                "Open files, locks and connections in its fit method, or pass its class."
            ) from error
        recommender._recipe = Recipe(name, pickled, folder.resolve(), _import_path())
        return recommender

    @property
    def model_key(self) -> Hashable:
        return self._recipe, self.timeout

    def fit(self, ratings: Ratings, context: Context) -> Model:
        return _ObjectModel(self._recipe, self.timeout, ratings, context)


@dataclass(frozen=True)
class _ObjectModel:
    """Fits when it is asked, so that one process and one time limit cover both."""

    recipe: Recipe
    timeout: float
    ratings: Ratings
    context: Context

    def answer(self, query: Query, rankers: Sequence[Recommender]) -> list[Answer]:
        recipe, name = self.recipe, f"The recommender {self.recipe.name!r}"
        with scratch_folder() as scratch:
            job, reply = scratch / "job", scratch / "reply"
            job.write_bytes(pickle.dumps((recipe.build, self.ratings, self.context, query)))
            command = [sys.executable, "-P", "-m", _HOST, str(job), str(reply)]
            # A cluster's worker has its own places for modules, and they come first.
            path = os.pathsep.join(dict.fromkeys([*_import_path(), *recipe.import_path]))
            run(command, name, recipe.folder, self.timeout, {"PYTHONPATH": path, "PYTHONHASHSEED": "0"})
            outcome = (
                pickle.loads(reply.read_bytes()) if reply.exists() else PluginError("it ended its process.")
            )
        if isinstance(outcome, PluginError):
            raise PluginError(f"{name} failed: {outcome.message}", outcome.quoted)
        return [outcome] * len(rankers)


def _import_path() -> tuple[str, ...]:
    return tuple(str(Path(entry).resolve()) for entry in sys.path)
