"""Typed settings, and validation errors that say what to change."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from fractions import Fraction
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from robustrec.core.errors import InputError, suggest


class Settings(BaseModel):
    """Immutable, hashable, and closed to unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class TunedSettings(Settings):
    """A table of tuned numbers that few people change. Results record only those that were changed."""

    def changed(self) -> dict[str, Any]:
        return {name: value for name, value in self if value != type(self).model_fields[name].default}


class Named(Settings):
    """A part of another part: its name, or a table of `kind` and its own settings."""

    model_config = ConfigDict(extra="allow")

    kind: str

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, given: Any) -> Any:
        return {"kind": given} if isinstance(given, str) else given


def parse_amount(given: object) -> int | str:
    text = re.sub(r"\s", "", str(given))
    if re.fullmatch(r"[0-9]{1,12}", text):
        return int(text)
    if re.fullmatch(r"([0-9]{1,9}(\.[0-9]{1,9})?|\.[0-9]{1,9})%", text):
        return text
    raise ValueError(f'{given!r} is neither a count, such as 47, nor a share, such as "5%"')


Amount = Annotated[int | str, BeforeValidator(parse_amount)]
"""A count, or a share written as "5%"."""


def parse_share(given: object) -> float:
    """A number, which may be written as "5%"."""
    text = str(given).strip()
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise ValueError(f'{given!r} is not a number, such as 0.05, or a share, such as "5%"') from None


def count_of(amount: int | str, whole: int) -> int:
    """`amount` as a count. A share of `whole` is rounded half up, and to at least one unless it is 0%."""
    if isinstance(amount, int):
        return amount
    share = Fraction(amount.removesuffix("%")) / 100
    return max(int(share * whole + Fraction(1, 2)), int(share > 0))


M = TypeVar("M", bound=BaseModel)


def validate(model: type[M], given: Mapping[str, Any], where: str) -> M:
    """Build `model` from what a user wrote in `where`, or raise an InputError that names the key."""
    try:
        return model.model_validate(given)
    except ValidationError as failure:
        # A misspelt key also shows as a missing one; the misspelling is the cause.
        error = min(failure.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise InputError(f"{where}: {_explain(model, error)}") from None


def _explain(model: type[BaseModel], error: ErrorDetails) -> str:
    path = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in error["loc"])[1:]
    match error["type"]:
        case "extra_forbidden":
            return f"unknown key {path!r}. {suggest(error['loc'][-1], _keys_at(model, error['loc'][:-1]))}"
        case "missing":
            written = map(str, error["input"]) if isinstance(error["input"], Mapping) else ()
            for key in get_close_matches(str(error["loc"][-1]), list(written), n=1, cutoff=0.7):
                return f"unknown key {key!r}. Did you mean {error['loc'][-1]!r}?"
            return f"the key {path!r} is missing. Add it."
        case "literal_error":
            valid = re.findall(r"'([^']*)'", error["ctx"]["expected"]) or [error["ctx"]["expected"]]
            return f"{path} cannot be {error['input']!r}. {suggest(error['input'], valid)}"
        case "value_error":
            return f"{path}: {error['ctx']['error']}.".removeprefix(": ")
    return f"{path} cannot be {error['input']!r:.80}. {error['msg']}."


def _keys_at(model: type[BaseModel], location: tuple[int | str, ...]) -> list[str]:
    for part in location:
        if isinstance(part, str) and part in model.model_fields:
            model = _model_within(model.model_fields[part].annotation) or model
    return list(model.model_fields)


def _model_within(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_within, get_args(annotation))), None)
