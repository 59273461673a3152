"""Brings what an earlier release stored up to today's format. `tests/stored/` has a file of each format."""

from typing import Any

from robustrec.metrics.registry import METRICS, split_name


def upgraded(keys: Any) -> Any:
    """Whatever is not shaped as results are is passed on as it is, for the schema to refuse."""
    try:
        return _from_format_1(keys) if keys["format"] == 1 else keys
    except (KeyError, TypeError, AttributeError):
        return keys


def _from_format_1(keys: dict[str, Any]) -> dict[str, Any]:
    """Format 1 told by their wording which notes were doubts, and which metric a check was on."""
    doubts = [note for note in keys["data"].get("notes", ()) if note.startswith("Check:")]
    keys = keys | {"format": 2, "data": keys["data"] | {"doubts": doubts}}
    if judgement := keys.get("judgement"):
        keys["judgement"] = judgement | {"checks": [*map(_with_metric, judgement["checks"])]}
    return keys


def _with_metric(check: dict[str, Any]) -> dict[str, Any]:
    first_word = check["name"].partition(" ")[0]
    return check | {"metric": first_word} if split_name(first_word)[0] in METRICS else check
