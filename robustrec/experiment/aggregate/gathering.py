"""Gathers one stage of one recommender from the records of all its trials."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from robustrec.data.arrays import Flags
from robustrec.experiment.run.records import Record, Scored
from robustrec.metrics.estimates import Figure
from robustrec.results.schema import Row, Stage


class Step(NamedTuple):
    stage: Stage
    detector: str | None = None


class Gathered(NamedTuple):
    """One entry a trial."""

    scored: list[Scored]
    remaining: list[Flags]


def gather(
    records: Sequence[Record], clean: Sequence[Record], step: Step, recommender_run: int
) -> Gathered | None:
    """None if any trial failed: a figure from the others alone could hide the worst."""
    gathered = Gathered([], [])
    for record, untouched in zip(records, clean, strict=True):
        stage = record.find(*step)
        if stage and stage.same_as:
            stage = (untouched if stage.same_as == "clean" else record).find(stage.same_as)
        if stage is None or recommender_run not in stage.scored:
            return None
        gathered.scored.append(stage.scored[recommender_run])
        gathered.remaining.append(stage.remaining)
    return gathered


def rows_of(columns: Mapping[str, Any], figures: Mapping[str, Figure]) -> list[Row]:
    return [
        Row(**columns, metric=metric, value=_tidy(value), low=_tidy(low), high=_tidy(high), n=n)
        for metric, (value, low, high, n) in figures.items()
    ]


def _tidy(number: float | None) -> float | None:
    # The last digits of a sum depend on the processor.
    return None if number is None else round(float(number), 10) + 0.0
