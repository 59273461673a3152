"""Gathers one stage of one recommender from the records of all its trials."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from robustrec.data.arrays import Flags
from robustrec.experiment.config.stages import CLEAN, Stage
from robustrec.experiment.run.records import Record, ScoredLists
from robustrec.metrics.estimates import Figure
from robustrec.results.schema import Row


class Gathered(NamedTuple):
    """One entry a trial."""

    scored: list[ScoredLists]
    remaining: list[Flags]


def gather(
    records: Sequence[Record], clean: Sequence[Record], stage: Stage, recommender: int
) -> Gathered | None:
    """None if any trial failed: a figure from the others alone could hide the worst."""
    gathered = Gathered([], [])
    for record, untouched in zip(records, clean, strict=True):
        found = record.find(stage)
        if found and found.same_as:
            found = (untouched if found.same_as == CLEAN else record).find(found.same_as)
        if found is None or recommender not in found.scored:
            return None
        gathered.scored.append(found.scored[recommender])
        gathered.remaining.append(found.remaining)
    return gathered


def rows_of(columns: Mapping[str, Any], figures: Mapping[str, Figure]) -> list[Row]:
    return [
        Row(**columns, metric=metric, value=_tidy(value), low=_tidy(low), high=_tidy(high), n=n)
        for metric, (value, low, high, n) in figures.items()
    ]


def _tidy(number: float | None) -> float | None:
    # The last digits of a sum depend on the processor.
    return None if number is None else round(float(number), 10) + 0.0
