"""What a part needs of the data. Parts declare it, and it is checked once, before any work."""

from collections.abc import Set
from typing import Literal

from robustrec.core.errors import InputError

Requirement = Literal["ratings", "events", "times", "order"]
Requirements = frozenset[Requirement]

NOTHING: Requirements = frozenset()
RATINGS: Requirements = frozenset({"ratings"})
EVENTS: Requirements = frozenset({"events"})

_UNMET: dict[Requirement, str] = {
    "ratings": "ratings on a scale, and this data holds events such as clicks or purchases",
    "events": "events such as clicks or purchases, and this data holds ratings",
    "times": "the time of each row, and this data has none",
    "order": "the order in which each user met the items, and this data has neither times nor ordered lists",
}


def unmet(requires: Set[Requirement], provides: Set[Requirement]) -> str | None:
    """The first thing that the data lacks, as words that follow "needs"."""
    return next((words for need, words in _UNMET.items() if need in requires - provides), None)


def check_requirements(part: str, requires: Set[Requirement], provides: Set[Requirement]) -> None:
    """`part` begins the message, as in "The attack 'average'"."""
    if lack := unmet(requires, provides):
        raise InputError(f"{part} needs {lack}. Choose one that fits the data.")
