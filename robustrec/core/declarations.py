"""Finds what a name stands for: a bundled declaration, a user's file, or a class."""

import re
import sys
import tomllib
from collections.abc import Iterable
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from robustrec.core.encoding import as_utf8
from robustrec.core.errors import InputError, suggest, traced

Folder = Literal["attacks", "detectors", "scenarios"]

LARGEST_DECLARATION = 10_000_000


def bundled(folder: str) -> Path:
    """A top-level folder of the project: inside the package once installed, else in the checkout."""
    package = Path(__file__).parent.parent
    installed = package / "_bundled"
    return (installed if installed.is_dir() else package.parent) / folder


def names(folder: Folder) -> list[str]:
    return sorted(path.stem for path in bundled(folder).glob("*.toml"))


def is_file(kind: str) -> bool:
    return kind.lower().endswith(".toml")


def is_code(kind: str) -> bool:
    return ":" in kind and not is_file(kind)


def locate(folder: Folder, kind: str, base: Path = Path()) -> Path:
    """The file behind a built-in name, or behind a path that is relative to `base`."""
    if is_file(kind):
        return base / kind
    if kind.lower() not in names(folder):
        raise no_such(folder.removesuffix("s"), kind, names(folder))
    return bundled(folder) / f"{kind.lower()}.toml"


def no_such(role: str, kind: str, valid: Iterable[str]) -> InputError:
    own = "Your own is a file that ends in .toml"
    if role == "scenario":
        advice = f"{suggest(kind, valid)} {own}."
    else:
        advice = _respelt(kind) or f'{suggest(kind, valid)} {own}, or "package.module:Class".'
    return InputError(f"There is no {role} named {kind!r}. {advice}")


def _respelt(kind: str) -> str:
    """Advice for a class that was named as in Python, or by its file."""
    path = re.fullmatch(r"(.*[/\\])?(\w+)\.py(?:[:.]+(\w+))?", kind)
    if named := path or re.fullmatch(r"()([\w.]+)(?:\.|::)([A-Z]\w*[a-z]\w*)", kind):
        folder = f" Put {named[1]} on PYTHONPATH." if (named[1] or "").strip("./\\") else ""
        return f"Did you mean '{named[2]}:{named[3] or 'YourClass'}'?{folder}"
    return ""


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > LARGEST_DECLARATION:
            raise InputError(f"{path} is over {LARGEST_DECLARATION // 10**6} MB: is it the right file?")
        text = as_utf8(path.read_bytes(), str(path))[0].decode()
        return tomllib.loads(text.replace("\xa0", " "))  # as pasted from a web page
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def summaries(folder: Folder) -> dict[str, str]:
    return {name: read_toml(locate(folder, name))["summary"] for name in names(folder)}


def import_object(reference: str, folder: Path | None = None) -> Any:
    """The object behind "package.module:Name", installed or in `folder`. Importing it runs that module."""
    if folder and str(folder.resolve()) not in sys.path:
        sys.path.append(str(folder.resolve()))  # last, so that it hides no installed package
    module, _, name = reference.partition(":")
    try:
        return reduce(getattr, name.split("."), import_module(module))
    except (Exception, SystemExit) as error:
        usual = 'Write it as "package.module:Class", with the module installed or beside the scenario.'
        advice = _respelt(reference) or f"{traced(error)}. {usual}"
        raise InputError(f"Cannot load {reference!r}: {advice}") from error
