"""Turns whatever names a recommender into one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from robustrec.catalogue.declarations import import_object
from robustrec.catalogue.errors import InputError, suggest
from robustrec.catalogue.loading import construct
from robustrec.catalogue.registry import RECOMMENDERS
from robustrec.recommenders.base import Recommender


def load_recommender(
    kind: str | object, options: Mapping[str, Any] | None = None, base: Path = Path()
) -> Recommender:
    """A built-in name, with `options` as its settings."""
    name = str(kind).lower()
    if name not in RECOMMENDERS:
        raise InputError(f"There is no recommender named {kind!r}. {suggest(kind, RECOMMENDERS)}")
    return construct(import_object(RECOMMENDERS[name].reference), options or {}, f"recommender {kind!r}", [])
