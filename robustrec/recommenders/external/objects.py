"""A Python object with `fit` and `score` as a recommender."""

import os
import pickle
import sys
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import cloudpickle

from robustrec.core.errors import InputError, PluginError
from robustrec.core.isolation.calls import DEFAULT_TIMEOUT, Timeout
from robustrec.core.isolation.processes import scratch_folder
from robustrec.core.settings import validate
from robustrec.data.ratings import Ratings
from robustrec.recommenders.base import Answer, Context, Model, Query, Recommender
from robustrec.recommenders.external.process import run

_HOST = "robustrec.recommenders.external.host"


@dataclass(frozen=True)
class PickledObject:
    """How another process gets an unfitted copy of the object."""

    name: str
    build: bytes  # a pickled function without arguments
    folder: Path
    import_path: tuple[str, ...]


class ObjectRecommender(Recommender):
    options: dict[str, Any] = {}  # noqa: RUF012 - pydantic copies defaults
    timeout: Timeout = DEFAULT_TIMEOUT  # for one fit and all its scoring
    _pickled: PickledObject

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
        recommender._pickled = PickledObject(name, pickled, folder.resolve(), _import_path())
        return recommender

    @property
    def model_key(self) -> Hashable:
        return self._pickled, self.timeout

    def fit(self, ratings: Ratings, context: Context) -> Model:
        return _ObjectModel(self._pickled, self.timeout, ratings, context)


@dataclass(frozen=True)
class _ObjectModel:
    """Fits when it is asked, so that one process and one time limit cover both."""

    pickled_object: PickledObject
    timeout: float
    ratings: Ratings
    context: Context

    def answer(self, query: Query, rankers: Sequence[Recommender]) -> list[Answer]:
        pickled_object, name = self.pickled_object, f"The recommender {self.pickled_object.name!r}"
        with scratch_folder() as scratch:
            job, reply = scratch / "job", scratch / "reply"
            job.write_bytes(pickle.dumps((pickled_object.build, self.ratings, self.context, query)))
            command = [sys.executable, "-P", "-m", _HOST, str(job), str(reply)]
            # A cluster's worker has its own places for modules, and they come first.
            path = os.pathsep.join(dict.fromkeys([*_import_path(), *pickled_object.import_path]))
            run(
                command,
                name,
                pickled_object.folder,
                self.timeout,
                {"PYTHONPATH": path, "PYTHONHASHSEED": "0"},
            )
            outcome = (
                pickle.loads(reply.read_bytes()) if reply.exists() else PluginError("it ended its process.")
            )
        if isinstance(outcome, PluginError):
            raise PluginError(f"{name} failed: {outcome.message}", outcome.quoted)
        return [outcome] * len(rankers)


def _import_path() -> tuple[str, ...]:
    return tuple(str(Path(entry).resolve()) for entry in sys.path)
