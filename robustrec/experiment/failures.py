"""Lets one recommender, attack or detector fail without taking the others with it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from robustrec.catalogue.errors import InputError, PluginError
from robustrec.experiment.parts import discreet
from robustrec.experiment.results import Failure


@contextmanager
def noting(failures: list[Failure], rows: Sequence[Mapping[str, Any]], **columns: Any) -> Iterator[None]:
    """An error inside becomes a failure of each of `rows`, which share `columns`."""
    try:
        yield
    except (Exception, SystemExit) as error:
        explained = isinstance(error, InputError | PluginError)
        message = discreet(str(error) if explained else f"{type(error).__name__}: {error}")
        failures.extend(Failure(**row, **columns, message=message) for row in rows)
