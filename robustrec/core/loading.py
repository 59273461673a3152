"""Turns a declaration into its common keys and its engine."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import BaseModel, Field

from robustrec.core.declarations import Folder, import_object, is_code, locate, read_toml
from robustrec.core.errors import InputError, UnknownKeyError, suggest, traced
from robustrec.core.isolation.calls import DEFAULT_TIMEOUT, Timeout
from robustrec.core.requirements import Requirement
from robustrec.core.settings import Settings, validate


class Declared(Settings):
    """The keys that every attack and detector takes."""

    name: str | None = Field(default=None, min_length=1)  # of its rows, unless its entry has one
    summary: str = ""
    source: str = ""
    requires: tuple[Requirement, ...] = ()  # besides what its engine does
    timeout: Timeout = DEFAULT_TIMEOUT  # for a user's own engine


D = TypeVar("D", bound=Declared)


class Loaded(NamedTuple, Generic[D]):
    keys: D
    engine: Any
    own: bool  # the engine is the user's code, and so is run in a process of its own


def engine_names(folder: Folder) -> list[str]:
    modules = iter_modules(import_module(f"robustrec.{folder}.engines").__path__)
    return sorted(module.name.replace("_", "-") for module in modules)


def engine_class(folder: Folder, name: str) -> Any:
    """A built-in engine has a module of its name in `engines/`, which gives the class as `ENGINE`."""
    return import_module(f"robustrec.{folder}.engines.{name.replace('-', '_')}").ENGINE


def load_declared(
    folder: Folder, kind: Any, options: Mapping[str, Any], base: Path, common: type[D]
) -> Loaded[D]:
    """The keys of `common`, and the engine built from all the others. `kind` may be a class, or built."""
    role = folder.removesuffix("s")
    if not isinstance(kind, str | type):
        return Loaded(validate(common, options, f"{role} {type(kind).__name__!r}"), kind, own=True)
    if isinstance(kind, type):
        where, keys, factory, own = f"{role} {kind.__name__!r}", dict(options), kind, True
    else:
        where = f"{role} {kind!r}"
        keys = _laid_over(
            {"engine": kind} if is_code(kind) else read_toml(locate(folder, kind, base)), options
        )
        name = str(keys.pop("engine", ""))
        if not (own := is_code(name)) and name not in engine_names(folder):
            raise InputError(f"{where}: engine cannot be {name!r}. {suggest(name, engine_names(folder))}")
        factory = import_object(name, base) if own else engine_class(folder, name)
    shared = {key: keys.pop(key) for key in common.model_fields if key in keys}
    engine = construct(factory, keys, where, also=list(common.model_fields))
    return Loaded(validate(common, shared, where), engine, own)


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
