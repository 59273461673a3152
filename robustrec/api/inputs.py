"""What every command does with its arguments before any work."""

import shlex
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

from robustrec.core.declarations import import_object
from robustrec.core.errors import ReadingWarning
from robustrec.core.registry import RECOMMENDERS
from robustrec.core.settings import validate
from robustrec.core.sharing import for_command, shareable
from robustrec.data.dataset import Dataset, ReadOptions
from robustrec.data.loading import load

if TYPE_CHECKING:
    import pandas as pd
    from scipy import sparse

Data: TypeAlias = "str | Path | pd.DataFrame | sparse.sparray | sparse.spmatrix | Dataset"


class Reading(TypedDict, total=False):
    """The reading options; see docs/data.md."""

    columns: str | Sequence[str | int] | None
    scale: str | Sequence[float] | None
    missing: str | float | None
    items: str | Path | None


def given(**keys: Any) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None}


def several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def read_data(data: Data, reading: Mapping[str, Any], base: Path = Path()) -> Dataset:
    dataset = read_quietly(data, reading, base)
    for doubt in dataset.summary.doubts:
        warnings.warn(doubt, ReadingWarning, stacklevel=3)
    return dataset


def read_quietly(data: Data, reading: Mapping[str, Any], base: Path = Path()) -> Dataset:
    """`base` is the folder that `data` is relative to; a path among the options is not."""
    items = reading.get("items")
    return load(data, _as_text({**reading, "items": items and Path(items).absolute()}), base)


def _as_text(reading: Mapping[str, Any]) -> ReadOptions:
    """As the command line takes them: `scale=(1, 5)` is "1:5"."""
    return validate(ReadOptions, reading, "The reading options")


def recommender_entries(models: Any, **knn: Any) -> list[dict[str, Any]]:
    """Scenario entries from names, objects or ready entries. The kNN options go to the user-kNN ones."""
    entries = [dict(model) if isinstance(model, Mapping) else {"kind": model} for model in several(models)]
    return with_options(entries, knn, _knn_settings)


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


def spelt(data: Data, dataset: Dataset) -> str:
    """How a shared command line names the data."""
    return str(data) if isinstance(data, str | Path) else dataset.summary.name


def command_line(*words: object, reading: Mapping[str, Any] | None = None, **options: Any) -> str:
    """The command that does the same, for a report."""
    parts = ["robustrec", *(for_command(str(word)) for word in words)]
    for name, values in shareable(given(**options, **dict(_as_text(reading or {}))), for_command).items():
        for value in several(values):
            parts += [f"--{name.replace('_', '-')}", value]
    return shlex.join(map(str, parts))
