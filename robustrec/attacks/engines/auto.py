"""The keys of `auto`. It needs a recommender to attack, so the search itself is in `experiment/`."""

from typing import ClassVar

from numpy.random import Generator
from pydantic import Field

from robustrec.attacks.base import Campaign, Engine, Profiles
from robustrec.core.errors import InputError
from robustrec.data.ratings import Ratings

ENOUGH_TARGETS = 12  # success is all or nothing by target, so fewer cannot show that a recommender holds
SLOW_EFFORT = 20  # by default, where a fit takes seconds: about the least that tries so many targets


class AutoEngine(Engine):
    mixable: ClassVar[bool] = False
    stands_alone: ClassVar[bool] = False

    effort: int = Field(default=50, ge=8, le=10_000)  # the most fits for one goal, size and defence

    @property
    def search_effort(self) -> int:
        return self.effort

    @property
    def nukes_events(self) -> bool:
        return True

    def forge(self, known: Ratings, campaign: Campaign, rng: Generator) -> Profiles:
        raise InputError("`auto` needs a recommender to attack. Run it through scenario, budget or attack.")


ENGINE = AutoEngine
