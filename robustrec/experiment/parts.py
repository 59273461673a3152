"""Describes what was run, in a form that can be shared."""

import math
import os
import re
from typing import Any, Literal

from pydantic import BaseModel

from robustrec.catalogue.declarations import is_code, is_file
from robustrec.catalogue.guarding import is_own
from robustrec.catalogue.registry import RECOMMENDERS
from robustrec.data.ratings import Ratings
from robustrec.experiment.results import Part

_FOLDERS = re.compile(r"""(?<![\w.:/\\])(?:[A-Za-z]:)?[/\\](?:[^\s/\\'"]+[/\\])+""")
_SECRET = re.compile(
    r"pass(word|wd|phrase)|secret|token|credential|(api|access|private)[-_]?key", re.IGNORECASE
)
_SECRET_VALUES = re.compile(rf"(://)[^/\s@]+(?=@)|((?:{_SECRET.pattern})\w*=)[^\s&;]+", re.IGNORECASE)
_HIDDEN = "***"
_WORDS = re.compile(r"""(['"]?)([^\s'",:;()\[\]]*[^\s'",:;()\[\].])""")


def describe(
    role: Literal["attack", "recommender", "detector"], name: str | None, kind: Any, *built: Any
) -> Part:
    """`built` are the objects that hold its settings."""
    label = shareable(kind) if isinstance(kind, str) else _class_name(kind)
    if isinstance(kind, str) and not (is_code(kind) or is_file(kind)):
        label = label.lower()
    settings = {
        key: value for each in built if isinstance(each, BaseModel) for key, value in shareable(each).items()
    }
    listing = RECOMMENDERS.get(label) if role == "recommender" else None
    ours = {listing.reference for listing in RECOMMENDERS.values()}
    engine = f"{type(built[-1]).__module__}:{type(built[-1]).__name__}"
    settings.pop("timeout", None)  # it changes no figure
    return Part(
        role=role,
        name=name or label,
        kind=label,
        own=engine not in ours if role == "recommender" else is_own(built[-1]),
        summary=settings.pop("summary", listing.summary if listing else ""),
        source=settings.pop("source", ""),
        settings=settings,
    )


def shareable(given: Any) -> Any:
    """As JSON values, with only the class of an object, the last part of an absolute path, and no secret."""
    if isinstance(given, BaseModel):
        return shareable(dict(given))
    if isinstance(given, dict):
        return {str(key): _unless_secret(str(key), value) for key, value in given.items()}
    if isinstance(given, list | tuple):
        # In a command, a flag names the word after it.
        flags = [
            "",
            *(each if isinstance(each, str) and re.fullmatch(r"-[-\w]+", each) else "" for each in given),
        ]
        return [_unless_secret(flag, value) for flag, value in zip(flags, given, strict=False)]
    if isinstance(given, str | os.PathLike):
        text = os.fspath(given)
        return re.split(r"[/\\]", text)[-1] if os.path.isabs(text) else discreet(text)  # noqa: PTH117
    if isinstance(given, float) and not math.isfinite(given):
        return str(given)
    return given if isinstance(given, int | float | None) else _class_name(given)


def discreet(text: str) -> str:
    """Without folders, and without the passwords of addresses and of `name=value` pairs."""
    return _FOLDERS.sub("", _SECRET_VALUES.sub(lambda found: f"{found[1] or found[2]}{_HIDDEN}", text))


def without_users(message: str, ratings: Ratings) -> str:
    """A plug-in's error may quote a user's id. Bare numbers and the ids of items are left alone."""

    def hidden(found: re.Match[str]) -> str:
        quote, word = found.groups()
        is_user = ratings.user_ids.find([word])[0] >= 0 > ratings.item_ids.find([word])[0]
        return quote + _HIDDEN if is_user and (quote or not word.isdigit()) else found[0]

    return _WORDS.sub(hidden, message)


def _unless_secret(name: str, value: Any) -> Any:
    return _HIDDEN if isinstance(value, str) and _SECRET.search(name) else shareable(value)


def _class_name(given: Any) -> str:
    return getattr(given, "__name__", type(given).__name__)
