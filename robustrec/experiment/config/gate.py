"""What a `[[gate]]` and `tolerance` may say."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from robustrec.core.errors import suggest
from robustrec.core.settings import parse_amount, parse_share
from robustrec.metrics.registry import METRICS, Metric, metric_named, split_name
from robustrec.results.columns import RowColumns

DEFAULT_TOLERANCE = 0.02


def _known_metric(full_name: str) -> str:
    name, top = split_name(full_name)
    metric = METRICS.get(name)
    if metric is None or metric.group == "learning":  # every judgement checks that one
        is_loss = name.startswith("deterioration:")
        valid = [m for m in METRICS.values() if m.group != "learning" and is_loss == bool(m.loss_of)]
        advice = suggest(full_name, [each.at(top or "N") for each in valid])
        raise ValueError(f"there is no metric {full_name!r}. {advice.removesuffix('.')}")
    if metric.has_top and top is None:
        raise ValueError(f"{full_name!r} needs the length of the list, as in '{name}@10'")
    if top is not None and not metric.has_top:
        raise ValueError(f"{name!r} does not depend on the length of a list. Leave out '@{top}'")
    return full_name


AmountText = Annotated[str, BeforeValidator(lambda given: str(parse_amount(given)))]
Limit = Annotated[float, BeforeValidator(parse_share)]
Tolerance = Annotated[Limit, Field(ge=0, le=1)]


class Gate(RowColumns):
    """A limit on one metric, in every row that has these columns of metrics.csv."""

    metric: Annotated[str, AfterValidator(_known_metric)]
    min: Limit | None = None
    max: Limit | None = None
    less_clean: bool = False  # judge the worst target's exposure less what it had without the attack
    size: AmountText | None = None
    fillers: AmountText | None = None

    @model_validator(mode="after")
    def _is_a_limit(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError(f"the gate on {self.metric} sets no limit. Add min or max")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"the gate on {self.metric} has min above max. Swap them")
        for key, limit in (("min", self.min), ("max", self.max)):
            if limit is not None and abs(limit) > 1 and self.definition.unit == "share":
                raise ValueError(
                    f"{self.metric} is a share, so it can never reach {key} = {limit:g}. "
                    f"For {limit:g}%, write {limit / 100:g}"
                )
        if self.less_clean and self.definition.name != "worst-exposure":
            raise ValueError(f"less_clean applies to worst-exposure, not to {self.metric}. Leave it out")
        return self

    @property
    def figure(self) -> str:
        return f"{self.metric} less clean" if self.less_clean else self.metric

    @property
    def top(self) -> int | None:
        return split_name(self.metric)[1]

    @property
    def definition(self) -> Metric:
        return metric_named(self.metric)

    @property
    def columns(self) -> dict[str, Any]:
        """Those that narrow it."""
        return self.model_dump(include=set(RowColumns.model_fields), exclude_none=True)
