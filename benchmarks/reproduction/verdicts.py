"""Claims, the ways to a verdict, and the published figures that they are held against."""

import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

HOLDS, FAILS, UNTESTABLE = "holds", "does not hold", "not testable"
TOO_CLOSE = f"{UNTESTABLE}: too close"

_PUBLISHED = tomllib.loads(Path(__file__).with_name("published.toml").read_text())
MARGARIS, MORADI = _PUBLISHED["margaris"], _PUBLISHED["moradi"]

RANKERS = ("plain", "confstrict", "weighted")
METRICS = ("precision", "rating", "ndcg")


class Claim(NamedTuple):
    says: str
    ours: str
    rule: str  # what must be so for it to hold
    verdict: str


class Section(NamedTuple):
    claims: list[Claim]
    tables: dict[str, Sequence[dict[str, Any]]]  # by name; a row maps each heading to its cell


def every(met: Iterable[Any], *, testable: bool = True) -> str:
    """For a rule that each case must meet."""
    cases = np.array(list(met), bool)
    if not (testable and cases.size):
        return UNTESTABLE
    return HOLDS if cases.all() else FAILS


def trainer(won: Iterable[Any], clearly_lost: Iterable[Any]) -> str:
    """For a claim to win every comparison. A loss within the noise neither confirms nor refutes it."""
    return FAILS if any(clearly_lost) else HOLDS if every(won) == HOLDS else TOO_CLOSE


def same_editions(paper: dict[str, Any]) -> list[str]:
    return [name for name, edition in paper["datasets"].items() if edition["same"]]


def count(met: Iterable[Any]) -> str:
    cases = np.array(list(met), bool)
    return f"{cases.sum()} of {cases.size}"


def spelt(values: Iterable[float], metric: str = "") -> str:
    """Shares lose their leading zero, as the tables are wide."""
    return " ".join(f"{value:.{2 if metric == 'rating' else 3}f}".removeprefix("0") for value in values)


def percent(values: Iterable[float]) -> str:
    return " ".join(f"{round(100 * value, 2) + 0:.2f}" for value in values)
