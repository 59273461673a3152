"""What a detector is given and what it gives back."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal

from numpy.random import Generator
from pydantic import BeforeValidator

from robustrec.core.requirements import NOTHING, Requirements
from robustrec.core.settings import Settings, parse_share
from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.data.ratings import Ratings

FAKE, GENUINE, UNKNOWN = 1, 0, -1


@dataclass(frozen=True)
class SuspectedItem:
    """The position of an item that seems to be under attack, and how many accounts take part."""

    item: int
    goal: Literal["push", "nuke"]
    score: float
    accounts: int


@dataclass(frozen=True)
class Findings:
    """What a detector returns. Accounts are given by their positions in the ratings that it scanned."""

    scores: Floats  # one an account; higher is more suspect
    flagged: Flags
    reasons: Mapping[int, str] = field(default_factory=dict)  # for each flagged account
    items: tuple[SuspectedItem, ...] = ()  # strongest first


def _under_a_half(given: Any) -> float:
    share = parse_share(given)
    if not 0 < share < 0.5:
        raise ValueError(f'{given!r} is not a share above 0 and below a half. Write it as 0.002 or "0.2%"')
    return share


class Detector(Settings):
    """The base of the built-in engines. A user's class needs only `scan(ratings, rng)`."""

    requires: ClassVar[Requirements] = NOTHING

    false_alarms: Annotated[float, BeforeValidator(_under_a_half)] = 0.002

    @property
    def limit(self) -> float | None:
        """`false_alarms` if it was given. Labels show how common fakes are, so they need no default."""
        return self.false_alarms if "false_alarms" in self.model_fields_set else None

    @abstractmethod
    def scan(
        self, ratings: Ratings, rng: Generator, labels: Indices | None = None, threads: int = 1
    ) -> Findings:
        """Score accounts that carry no ids and come in an order that tells nothing."""
