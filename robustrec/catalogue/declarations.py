"""Finds what a name stands for: a bundled declaration, a user's file, or a class."""

import sys
import tomllib
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from robustrec.catalogue.errors import InputError, suggest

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
        raise InputError(
            f"There is no {folder.removesuffix('s')} named {kind!r}. {suggest(kind, names(folder))} "
            "A file of your own must end in .toml."
        )
    return bundled(folder) / f"{kind.lower()}.toml"


def read_toml(path: Path) -> dict[str, Any]:
    from charset_normalizer import from_bytes  # slow to import, and `list` must be quick

    try:
        if path.stat().st_size > LARGEST_DECLARATION:
            raise InputError(f"{path} is over {LARGEST_DECLARATION // 10**6} MB: is it the right file?")
        text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
        if text is None:
            raise InputError(f"{path} is not text. Save it as UTF-8.")
        return tomllib.loads(str(text).replace("\xa0", " "))  # as pasted from a web page
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def summaries(folder: Folder) -> dict[str, str]:
    return {name: tomllib.loads(locate(folder, name).read_text("utf-8"))["summary"] for name in names(folder)}


def import_object(reference: str, folder: Path | None = None) -> Any:
    """The object behind "package.module:Name", installed or in `folder`. Importing it runs that module."""
    if folder and not reference.startswith("robustrec.") and str(folder.resolve()) not in sys.path:
        sys.path.append(str(folder.resolve()))  # last, so that it hides no installed package
    module, _, name = reference.partition(":")
    try:
        return reduce(getattr, name.split("."), import_module(module))
    except Exception as error:
        raise InputError(
            f"Cannot load {reference!r}: {type(error).__name__}: {error}. "
            'Write it as "package.module:Class", with the module installed or beside the scenario.'
        ) from error
