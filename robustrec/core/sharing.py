"""Takes passwords and folders out of settings, since results are meant to be shared."""

import math
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from robustrec.core.settings import TunedSettings

_FOLDERS = re.compile(r"""(?<![\w.:/\\])(?:[A-Za-z]:)?[/\\](?:[^\s/\\'"]+[/\\])+""")
_SECRET = re.compile(
    r"pass(word|wd|phrase)|secret|token|credential|(api|access|private)[-_]?key", re.IGNORECASE
)
_SECRET_VALUES = re.compile(
    rf"(://)(?:[^/\s@]*:\S*|[^/\s@]+)(?=@)|((?:{_SECRET.pattern})\w*=)[^\s&;]+", re.IGNORECASE
)
_HIDDEN = "***"
# These keys hold ids and names from the data, which may look like paths or passwords and are neither.
_VERBATIM = {"target", "targets", "columns", "missing", "where", "values", "events", "table", "query"}


def shareable(given: Any, text: Callable[[str], str] | None = None) -> Any:
    """As JSON values, with only the class of an object, and no secret.

    `text` rewrites each string. By default it leaves only the last part of an absolute path.
    """
    text = text or _without_folders
    if isinstance(given, TunedSettings):
        return shareable(given.changed(), text)
    if isinstance(given, BaseModel):
        stated = {key: each for key, each in given if not isinstance(each, TunedSettings) or each.changed()}
        return shareable(stated, text)
    if isinstance(given, dict):
        return {str(key): _of_key(str(key), value, text) for key, value in given.items()}
    if isinstance(given, list | tuple):
        # In a command, a flag names the word after it.
        flags = [
            "",
            *(each if isinstance(each, str) and re.fullmatch(r"-[-\w]+", each) else "" for each in given),
        ]
        return [_of_key(flag, value, text) for flag, value in zip(flags, given, strict=False)]
    if isinstance(given, str | os.PathLike):
        return text(os.fspath(given))
    if isinstance(given, float) and not math.isfinite(given):
        return str(given)
    return given if isinstance(given, int | float | None) else class_name(given)


def for_command(word: str) -> str:
    """A word of a command that is run in the working folder. Results hold no absolute path."""
    if not Path(word).is_absolute():
        return without_passwords(word)
    path, here = Path(word).parent.resolve() / Path(word).name, Path.cwd()
    if path.parts[:2] == here.parts[:2]:
        return os.path.relpath(path, here)
    return f"YOUR-FOLDER/{path.name}"  # a path by way of the root would be absolute in all but name


def _without_folders(setting: str) -> str:
    if Path(setting).is_absolute():
        return re.split(r"[/\\]", setting)[-1]
    return _FOLDERS.sub("", without_passwords(setting))


def without_passwords(setting: str) -> str:
    """Those of addresses and of `name=value` pairs."""
    return _SECRET_VALUES.sub(lambda found: f"{found[1] or found[2]}{_HIDDEN}", setting)


def _of_key(key: str, value: Any, text: Callable[[str], str]) -> Any:
    if isinstance(value, str) and _SECRET.search(key):
        return _HIDDEN
    return shareable(value, str if key in _VERBATIM else text)


def class_name(given: Any) -> str:
    return getattr(given, "__name__", type(given).__name__)
