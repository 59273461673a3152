"""Describes what was run, in a form that can be shared."""

from typing import Any

from pydantic import BaseModel

from robustrec.core.declarations import is_code, is_file
from robustrec.core.registry import RECOMMENDERS
from robustrec.core.sharing import class_name, shareable
from robustrec.results.schema import Part, Role


def describe(role: Role, name: str | None, kind: Any, *built: Any, own: bool) -> Part:
    """`built` are the objects that hold its settings."""
    label = shareable(kind) if isinstance(kind, str) else class_name(kind)
    if isinstance(kind, str) and not (is_code(kind) or is_file(kind)):
        label = label.lower()
    settings = {
        key: value for each in built if isinstance(each, BaseModel) for key, value in shareable(each).items()
    }
    listing = RECOMMENDERS.get(label) if role == "recommender" else None
    for key in ("timeout", "requires"):  # they change no figure
        settings.pop(key, None)
    declared = None if role == "recommender" else settings.pop("name", None)
    return Part(
        role=role,
        name=name or declared or label,
        kind=label,
        own=own,
        summary=settings.pop("summary", listing.summary if listing else ""),
        source=settings.pop("source", ""),
        settings=settings,
    )
