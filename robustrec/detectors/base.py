"""What a detector is given and what it gives back."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from numpy.random import Generator

from robustrec.catalogue.settings import Settings
from robustrec.data.arrays import Flags, Floats
from robustrec.data.ratings import Ratings


@dataclass(frozen=True)
class SuspectedItem:
    item: int
    goal: Literal["push", "nuke"]
    score: float
    accounts: int


@dataclass(frozen=True)
class Findings:
    scores: Floats  # one an account; higher is more suspect
    flagged: Flags
    reasons: Mapping[int, str] = field(default_factory=dict)  # for each flagged account
    items: tuple[SuspectedItem, ...] = ()  # strongest first


class Detector(Settings):
    @abstractmethod
    def scan(self, ratings: Ratings, rng: Generator) -> Findings:
        """Judge accounts that carry no ids and come in an order that tells nothing."""
