"""Makes a command's Python function from its request, and the command line that repeats a request."""

import inspect
import shlex
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import wraps
from typing import Any, ParamSpec, TypeVar, get_type_hints

from pandas import DataFrame
from scipy.sparse import sparray, spmatrix

from robustrec.api.inputs import read_options, several
from robustrec.api.options import REQUIRED, Declaration, declarations
from robustrec.api.requests import ReadingOptions
from robustrec.core.errors import InputError, UnknownKeyError
from robustrec.core.sharing import for_command, shareable
from robustrec.data.dataset import Dataset
from robustrec.results.schema import Results

P = ParamSpec("P")
Q = TypeVar("Q")
R = TypeVar("R")
_LATE_TYPES = {each.__name__: each for each in (DataFrame, sparray, spmatrix, Dataset, Results)}


def command(request: Callable[P, Q]) -> Callable[[Callable[[Q], R]], Callable[P, R]]:
    """Turns a function of one request into a function of that request's fields."""
    declared = {each.name: each for each in declarations(request)}

    def decorate(run: Callable[[Q], R]) -> Callable[P, R]:
        request.__init__.__qualname__ = run.__name__  # for Python's own messages

        @wraps(run)
        def function(*arguments: P.args, **keywords: P.kwargs) -> R:
            if unknown := keywords.keys() - declared.keys():
                raise UnknownKeyError(run.__name__, min(unknown), declared)
            asked = request(*arguments, **keywords)
            for each in declared.values():
                _check_minimum(each, getattr(asked, each.name))
            return run(asked)

        types, returned = get_type_hints(request, localns=_LATE_TYPES), run.__annotations__["return"]
        stated = inspect.signature(request).parameters
        parameters = [stated[name].replace(annotation=types[name]) for name in declared]
        parameters.sort(key=lambda each: each.kind)
        function.__annotations__ = {name: types[name] for name in declared} | {"return": returned}
        function.__signature__ = inspect.Signature(parameters, return_annotation=returned)  # type: ignore[attr-defined]
        function.__doc__ = _docstring(request, run, [declared[each.name] for each in parameters])
        return function

    return decorate


def _check_minimum(declared: Declaration, value: Any) -> None:
    least = declared.option.minimum
    if least is not None and isinstance(value, int) and value < least:
        raise InputError(f"{declared.name} cannot be {value}. Give {least} or more.")


def _docstring(request: object, run: object, declared: list[Declaration]) -> str:
    """In NumPy's style. That of `run` holds the details, and ends with its section Returns."""
    lines = ["Parameters", "----------"]
    for each in declared:
        also = f" It may also be {each.option.python}." if each.option.python else ""
        lines.append(each.name if each.default is REQUIRED else f"{each.name} : default={each.default!r}")
        lines += textwrap.wrap(each.option.help + also, 100, initial_indent="    ", subsequent_indent="    ")
    details, heading, returns = (inspect.getdoc(run) or "").rpartition("Returns\n")
    return "\n\n".join(filter(None, [request.__doc__, details.strip(), "\n".join(lines), heading + returns]))


def command_line(name: str, request: Any, **replaced: Any) -> str:
    """The command that gives the same results, for a report. `replaced` are values to show instead."""
    values = {field.name: getattr(request, field.name) for field in fields(request)}
    if isinstance(request, ReadingOptions):
        values |= dict(read_options(request))
    values |= replaced
    if values.get("model") is not None:  # a command line can give settings only through a file
        models = several(values["model"])
        values["model"] = ["YOUR-MODEL.toml" if isinstance(each, Mapping) else each for each in models]
    values, words = shareable(values, for_command), ["robustrec", name]
    for each in declarations(request):
        if each.option.changes_results and values[each.name] is not None:
            flag = [] if each.option.positional else [f"--{each.name.replace('_', '-')}"]
            words += [str(word) for value in several(values[each.name]) for word in (*flag, value)]
        elif each.command_line_default is REQUIRED:
            words += [f"--{each.name}", each.name]
    return shlex.join(words)
