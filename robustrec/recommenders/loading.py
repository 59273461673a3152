"""Turns whatever names a recommender into one."""

import inspect
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from robustrec.core.declarations import import_object, is_code, is_file, no_such, read_toml
from robustrec.core.errors import InputError
from robustrec.core.loading import construct
from robustrec.core.registry import RECOMMENDERS
from robustrec.recommenders.base import Recommender
from robustrec.recommenders.external.commands import CommandRecommender
from robustrec.recommenders.external.objects import ObjectRecommender

_CAP_KEYS = ("cap", "allowance")  # not the model's: whoever runs it reads them


def load_recommender(
    kind: str | object, options: Mapping[str, Any] | None = None, base: Path = Path()
) -> Recommender:
    """From a built-in name, a TOML file, "package.module:Class", a class, an object, or None and a `command`.

    Files, modules and programs are looked for in `base`.
    """
    keys = dict(options or {})
    if isinstance(kind, str) and is_file(kind):
        return _from_file(base / kind, keys)
    taken = [key for key in _CAP_KEYS if keys.pop(key, None) is not None]
    if kind is None or kind == "command":
        return CommandRecommender.of(keys, base)
    if not isinstance(kind, str):
        return _from_code(kind, getattr(kind, "__name__", type(kind).__name__), keys, base, taken)
    if is_code(kind):
        return _from_code(import_object(kind, base), kind, keys, base, taken)
    if kind.lower() not in RECOMMENDERS:
        raise no_such("recommender", kind, RECOMMENDERS)
    return construct(import_object(RECOMMENDERS[kind.lower()].reference), keys, f"recommender {kind!r}", [])


def _from_file(path: Path, options: dict[str, Any]) -> Recommender:
    keys = read_toml(path) | options
    kind = keys.pop("kind", None)
    keys.pop("name", None)  # that of its rows
    if not (isinstance(kind, str) and not is_file(kind)) and not (kind is None and "command" in keys):
        raise InputError(f'{path} needs a command, or a kind: a built-in name or "package.module:Class".')
    try:
        return load_recommender(kind, keys, path.parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _from_code(given: Any, name: str, options: dict[str, Any], base: Path, taken: list[str]) -> Recommender:
    where = f"recommender {name!r}"
    for key in taken if isinstance(given, type) else ():
        if key in inspect.signature(given).parameters:
            raise InputError(
                f"{where} has a setting named {key}, but that key belongs to the exposure cap. Rename yours."
            )
    if isinstance(given, type) and issubclass(given, Recommender):
        return construct(given, options, where, [])
    ours = (
        {}
        if isinstance(given, Recommender) or "timeout" not in options
        else {"timeout": options.pop("timeout")}
    )
    is_factory = isinstance(given, type) or (callable(given) and not hasattr(given, "fit"))
    if options and not is_factory:
        raise InputError(f"{where} is already built, so it cannot take {', '.join(options)}. Pass its class.")
    built = construct(given, options, where, ["timeout"]) if is_factory else given
    if isinstance(built, Recommender):
        return built
    if not all(callable(getattr(built, method, None)) for method in ("fit", "score")):
        raise InputError(f"{where} needs the methods fit(ratings) and score(user, items).")
    build = partial(given, **options) if is_factory else lambda: given
    return ObjectRecommender.of(name, build, ours | {"options": options}, base)
