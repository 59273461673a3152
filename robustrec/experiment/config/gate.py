"""What a `[[gate]]` and `tolerance` may say."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from robustrec.core.errors import suggest
from robustrec.core.settings import Amount, Settings, parse_share
from robustrec.data.feedback import Goal
from robustrec.metrics import registry as names
from robustrec.results.schema import Place, Stage

DEFAULT_TOLERANCE = 0.02

IN_RATING_UNITS = ("rating", "mae", "rmse", *names.SHIFTS)
_QUALITY = (*names.RANKED, *names.LISTED, *names.PREDICTED)
_SHARES = {*names.AT_N, *names.WITHOUT_N} - {*IN_RATING_UNITS, *names.BUDGET}
# An error can more than double, but no more than all of a share can be lost.
_SHARES |= {names.DETERIORATION + each for each in _SHARES if names.higher_is_better(each)}


def _known_metric(metric: str) -> str:
    name = metric.removeprefix(names.DETERIORATION)
    family, at, length = name.partition("@")
    valid = _QUALITY if name != metric else (*names.AT_N, *names.WITHOUT_N)
    if family not in valid:
        spelt = [f"{each}@{length or 'N'}" if each in names.AT_N else each for each in valid]
        raise ValueError(f"there is no metric {metric!r}. {suggest(name, spelt).removesuffix('.')}")
    if family in names.AT_N and not length.isdecimal():
        raise ValueError(f"{metric!r} needs the length of the list, as in '{family}@10'")
    if at and family not in names.AT_N:
        raise ValueError(f"{family!r} does not depend on the length of a list. Leave out '@{length}'")
    return metric


Limit = Annotated[float, BeforeValidator(parse_share)]
Tolerance = Annotated[Limit, Field(ge=0, le=1)]


class Gate(Settings):
    """A limit on one metric, in every row that has these columns of metrics.csv."""

    metric: Annotated[str, AfterValidator(_known_metric)]
    min: Limit | None = None
    max: Limit | None = None
    less_clean: bool = False  # judge the worst target's exposure less what it had without the attack
    attack: str | None = None
    goal: Goal | None = None
    size: Amount | None = None
    accounts: int | None = None
    fillers: Amount | None = None
    recommender: str | None = None
    similarity: str | None = None
    neighbours: int | None = None
    threshold: float | None = None
    detector: str | None = None
    stage: Stage | None = None

    @model_validator(mode="after")
    def _is_a_limit(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError(f"the gate on {self.metric} sets no limit. Add min or max")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"the gate on {self.metric} has min above max. Swap them")
        for key, limit in (("min", self.min), ("max", self.max)):
            if limit is not None and abs(limit) > 1 and self.metric.partition("@")[0] in _SHARES:
                raise ValueError(
                    f"{self.metric} is a share, so it can never reach {key} = {limit:g}. "
                    f"For {limit:g}%, write {limit / 100:g}"
                )
        if self.less_clean and not self.metric.startswith("worst-exposure@"):
            raise ValueError(f"less_clean applies to worst-exposure, not to {self.metric}. Leave it out")
        return self

    @property
    def figure(self) -> str:
        return f"{self.metric} less clean" if self.less_clean else self.metric

    @property
    def top(self) -> int | None:
        length = self.metric.partition("@")[2]
        return int(length) if length else None

    @property
    def columns(self) -> dict[str, Any]:
        """Those that narrow it, with values as a row holds them."""
        given = self.model_dump(include=set(Place.model_fields), exclude_none=True)
        return {key: str(value) if key in ("size", "fillers") else value for key, value in given.items()}
