"""What every command does with its arguments before any work."""

import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from robustrec.api.requests import Data, KnnOptions, ReadingOptions
from robustrec.core.declarations import import_object
from robustrec.core.errors import InputError, ReadingWarning
from robustrec.core.registry import RECOMMENDERS
from robustrec.core.settings import validate
from robustrec.data.dataset import Dataset, ReadOptions
from robustrec.data.loading import load
from robustrec.data.ratings import Ratings


def given(**keys: Any) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None}


def several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def read_options(request: ReadingOptions, under: Mapping[str, Any] | None = None) -> ReadOptions:
    """As the command line takes them, where `scale=(1, 5)` is "1:5". They are laid over those `under`."""
    if isinstance(data := getattr(request, "data", None), Dataset):
        if stated := _options(request, ReadingOptions):
            raise InputError(f"The data has been read already. Give {min(stated)} to robustrec.load instead.")
        return data.options
    return validate(
        ReadOptions, {**(under or {}), **_options(request, ReadingOptions)}, "The reading options"
    )


def knn_options(request: KnnOptions) -> dict[str, Any]:
    stated = {key: several(value) for key, value in _options(request, KnnOptions).items()}
    return {key: values[0] if len(values) == 1 else values for key, values in stated.items()}


def _options(request: object, group: type) -> dict[str, Any]:
    return given(**{field.name: getattr(request, field.name) for field in fields(group)})


def read_data(data: Data, options: ReadOptions, base: Path = Path()) -> Dataset:
    dataset = read_quietly(data, options, base)
    warn_of(dataset.summary.doubts)
    return dataset


def warn_of(doubts: Iterable[str]) -> None:
    for doubt in doubts:
        warnings.warn(doubt, ReadingWarning, stacklevel=5)


def read_quietly(data: Data, options: ReadOptions, base: Path = Path()) -> Dataset:
    """`base` is the folder that `data` is relative to; a path among the options is not."""
    items = options.items and str(Path(options.items).absolute())
    return load(data, options.model_copy(update={"items": items}), base)


def recommender_entries(models: Any, knn: Mapping[str, Any] | None = None) -> list[dict[str, Any]]:
    """Scenario entries from names, objects or ready entries. The `knn` options go to the user-kNN ones."""
    entries = [dict(model) if isinstance(model, Mapping) else {"kind": model} for model in several(models)]
    return with_options(entries, knn or {}, _knn_settings)


def with_options(
    entries: list[dict[str, Any]], options: Mapping[str, Any], takes: Callable[[object], Collection[str]]
) -> list[dict[str, Any]]:
    """Gives each option to the entries whose kind `takes` it."""
    for key, value in given(**options).items():
        # Where none takes it, it goes to all, so that a misplaced option is refused and not ignored.
        for entry in [each for each in entries if key in takes(each.get("kind"))] or entries:
            entry.setdefault(key, value)
    return entries


def _knn_settings(kind: object) -> Collection[str]:
    listing = RECOMMENDERS.get(str(kind).lower())
    recommender = import_object(listing.reference) if listing else None
    return recommender.model_fields if recommender and recommender.family == "user-knn" else ()


def spelt(data: Data, dataset: Dataset) -> list[str]:
    """How a shared command line names the data."""
    if isinstance(dataset.source, str):  # a name, or a URL without its password
        return [dataset.source]
    if data is dataset and dataset.source:
        return [str(each) for each in several(dataset.source)]
    return [str(each) if isinstance(each, str | Path) else dataset.summary.name for each in several(data)]


def usual_model(model: Any, ratings: Ratings) -> Any:
    """The one that was asked for, or else one that fits the data."""
    return {"ratings": "weighted", "events": "covisit"}[ratings.feedback.name] if model is None else model
