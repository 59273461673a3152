"""What a trial returns: enough for every figure, and small enough to send and to keep."""

import base64
import io
from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator

from robustrec.defences.cap.limits import Shortfall
from robustrec.experiment.config.stages import Stage
from robustrec.metrics.detection import Detection
from robustrec.results.schema import Audit, Failure


def _to_text(array: np.ndarray) -> str:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return base64.b64encode(buffer.getbuffer()).decode()


def _to_array(given: Any) -> np.ndarray:
    if isinstance(given, np.ndarray):
        return given
    return np.load(io.BytesIO(base64.b64decode(given)), allow_pickle=False)


Array = Annotated[np.ndarray, PlainValidator(_to_array), PlainSerializer(_to_text, when_used="json")]


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Predicted(Stored):
    """How the held-out ratings were predicted and ordered."""

    shortlist: tuple[Array, Array, Array]
    tallies: dict[str, Array]
    roc: Array


class ScoredLists(Stored):
    """One recommender in one stage. Arrays run over the plan's scored users."""

    lists: Array
    tallies: dict[str, Array]  # of the lists
    predicted: Predicted | None  # events have no ratings to predict
    probed: Array  # users x probes: predicted ratings
    bounds: Array | None = None  # under a cap, the most exposure that it allows each item
    shortfall: Shortfall | None = None  # under a cap, on the clean ratings


class StageRecord(Stored):
    stage: Stage
    remaining: Array
    same_as: Stage | None = None  # the earlier stage that had exactly these accounts; then nothing is scored
    scored: dict[int, ScoredLists] = Field(default_factory=dict)  # by recommender; one that failed is missing
    detection: Detection | None = None


class Record(Stored):
    stages: list[StageRecord] = Field(default_factory=list)  # one that could not be set up is missing
    segment: list[int] = Field(default_factory=list)
    audits: list[Audit] = Field(default_factory=list)
    failures: list[Failure] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)

    @classmethod
    def joined(cls, parts: Sequence["Record"]) -> Self:
        return cls(
            **{name: [each for part in parts for each in getattr(part, name)] for name in cls.model_fields}
        )

    def find(self, stage: Stage) -> StageRecord | None:
        return next((each for each in self.stages if each.stage == stage), None)
