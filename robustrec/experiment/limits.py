"""What a `[[gate]]` and `tolerance` may say."""

from typing import Annotated

from pydantic import Field

from robustrec.catalogue.settings import Settings

Tolerance = Annotated[float, Field(ge=0)]


class Gate(Settings):
    metric: str
    min: float | None = None
    max: float | None = None
    stage: str | None = None
    goal: str | None = None
