"""Lets one recommender, attack or detector fail without taking the others with it."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from robustrec.core.errors import InputError, PluginError, foreign_lines
from robustrec.results.schema import Failure

_gathered: ContextVar[list[str]] = ContextVar("gathered")


@contextmanager
def noting(failures: list[Failure], rows: Sequence[Mapping[str, Any]], **columns: Any) -> Iterator[None]:
    """An error inside becomes a failure of each of `rows`, which share `columns`."""
    try:
        yield
    except (Exception, SystemExit) as error:
        message = storable(error) if rows else ""
        failures.extend(Failure(**row, **columns, message=message) for row in rows)


def storable(error: BaseException) -> str:
    """Results are shared, so they hold only our own words. Any other text goes to standard error."""
    explained = _explained(error)
    if not explained.quoted:
        return explained.message
    tell(str(explained))
    return f"{explained.message} The details are on standard error, and are not stored."


def tell(text: str) -> None:
    if (texts := _gathered.get(None)) is not None:
        texts.append(text)
    else:
        print(text, file=sys.stderr)


@contextmanager
def gathering() -> Iterator[list[str]]:
    """Holds back what is told meanwhile, for a worker whose standard error is not the user's."""
    texts: list[str] = []
    token = _gathered.set(texts)
    try:
        yield texts
    finally:
        _gathered.reset(token)


def _explained(error: BaseException) -> PluginError:
    # A plug-in can raise our kinds of error too, with a text of its own.
    if foreign_lines(error) or not isinstance(error, InputError | PluginError):
        return PluginError.raised("It", error)
    return error if isinstance(error, PluginError) else PluginError(str(error))
