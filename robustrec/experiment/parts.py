"""Describes what was run, in a form that can be shared."""

import math
import os
import re
from typing import Any, Literal

from pydantic import BaseModel

from robustrec.catalogue.declarations import is_code, is_file
from robustrec.catalogue.registry import RECOMMENDERS
from robustrec.experiment.results import Part

_FOLDERS = re.compile(r"""(?<![\w.:/\\])(?:[A-Za-z]:)?[/\\](?:[^\s/\\'"]+[/\\])+""")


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
    return Part(
        role=role,
        name=name or label,
        kind=label,
        own=engine not in ours if role == "recommender" else not engine.startswith("robustrec."),
        summary=settings.pop("summary", listing.summary if listing else ""),
        source=settings.pop("source", ""),
        settings=settings,
    )


def shareable(given: Any) -> Any:
    """As JSON values, with objects reduced to their class's name and absolute paths to their last part."""
    if isinstance(given, BaseModel):
        return {key: shareable(value) for key, value in given}
    if isinstance(given, dict):
        return {str(key): shareable(value) for key, value in given.items()}
    if isinstance(given, list | tuple):
        return [shareable(value) for value in given]
    if isinstance(given, str | os.PathLike):
        text = os.fspath(given)
        return re.split(r"[/\\]", text)[-1] if os.path.isabs(text) else without_folders(text)  # noqa: PTH117
    if isinstance(given, float) and not math.isfinite(given):
        return str(given)
    return given if isinstance(given, int | float | None) else _class_name(given)


def without_folders(text: str) -> str:
    return _FOLDERS.sub("", text)


def _class_name(given: Any) -> str:
    return getattr(given, "__name__", type(given).__name__)
