"""Turns a declaration into its common keys and its engine."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field

from robustrec.catalogue.declarations import Folder, import_object, is_code, locate, read_toml
from robustrec.catalogue.errors import InputError, UnknownKeyError, suggest, traced
from robustrec.catalogue.guarding import DEFAULT_TIMEOUT, Timeout
from robustrec.catalogue.settings import Settings, validate


class Declared(Settings):
    """The keys that every attack and detector takes."""

    name: str | None = Field(default=None, min_length=1)  # of its rows, unless its entry has one
    summary: str = ""
    source: str = ""
    timeout: Timeout = DEFAULT_TIMEOUT  # for a user's own engine


D = TypeVar("D", bound=Declared)


def load_declared(
    folder: Folder,
    kind: Any,
    options: Mapping[str, Any],
    base: Path,
    common: type[D],
    engines: Mapping[str, str],
) -> tuple[D, Any]:
    """The keys of `common`, and the engine built from all the others. `kind` may be a class, or built."""
    role = folder.removesuffix("s")
    if not isinstance(kind, str | type):
        return validate(common, options, f"{role} {type(kind).__name__!r}"), kind
    if isinstance(kind, type):
        where, keys, factory = f"{role} {kind.__name__!r}", dict(options), kind
    else:
        where = f"{role} {kind!r}"
        keys = _laid_over(
            {"engine": kind} if is_code(kind) else read_toml(locate(folder, kind, base)), options
        )
        name = str(keys.pop("engine", ""))
        if name not in engines and not is_code(name):
            raise InputError(f"{where}: engine cannot be {name!r}. {suggest(name, engines)}")
        factory = import_object(engines.get(name, name), base)
    shared = {key: keys.pop(key) for key in common.model_fields if key in keys}
    engine = construct(factory, keys, where, also=list(common.model_fields))
    return validate(common, shared, where), engine


def construct(factory: Any, keys: Mapping[str, Any], where: str, also: list[str]) -> Any:
    """Build one of our settings classes or a user's own class. `also` lists keys handled elsewhere."""
    if isinstance(factory, type) and issubclass(factory, BaseModel):
        for key in sorted(keys.keys() - factory.model_fields.keys()):
            raise UnknownKeyError(where, key, [*factory.model_fields, *also])
        return validate(factory, keys, where)
    try:
        return factory(**keys)
    except (Exception, SystemExit) as error:
        raise InputError(f"{where} could not be built: {traced(error)}.") from error


def _laid_over(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(under)
    for key, value in over.items():
        nested = isinstance(value, Mapping) and isinstance(under.get(key), Mapping)
        merged[key] = _laid_over(under[key], value) if nested else value
    return merged
