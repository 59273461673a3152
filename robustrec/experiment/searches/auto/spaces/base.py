"""What the search asks of a kind of feedback, and what is the same for all kinds."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, NamedTuple

import numpy as np

from robustrec.attacks.attack import Attack, bundled_engine, load_attack
from robustrec.attacks.base import longest_length
from robustrec.core.declarations import names
from robustrec.core.registry import registered_name
from robustrec.data.arrays import Floats, Indices
from robustrec.data.feedback import Goal
from robustrec.data.ratings import Ratings
from robustrec.experiment.searches.auto.candidates import VARIED, Candidate, Recipe
from robustrec.recommenders.base import Recommender

UNSEEN_GROUP = 3  # accounts too few for a detector to see as a group


class Pace(NamedTuple):
    """How freely the search spends its fits."""

    sample: int  # the users on whom candidates are tried
    light_effort: int  # the most fits for a size that only narrows the price
    each_sign: int  # targets that are taken from each sign of weakness
    resolutions: tuple[float, float]  # of the weakest and the typical price; any finer, the draw decides
    # Where the likeliest shapes are known, and harm grows smoothly with the accounts, the search starts each
    # size from those shapes, stops when they gain nothing, scans as little as it can and interpolates prices.
    # Those shapes are so few that all are tried on a user's own recommender, and none on its stand-in.
    sparing: bool


@dataclass(frozen=True)
class Space(ABC):
    """What may be varied on this data. Keys that the user set on `auto` hold for every candidate."""

    stand_ins: ClassVar[tuple[str, ...]]  # the quick built-in recommenders that may stand in for a user's
    pace: ClassVar[Pace]

    known: Ratings
    goal: Goal
    fixed: Mapping[str, Any]
    recommender: Recommender
    top: int
    together: tuple[int, ...] = ()  # targets that are attacked as one. The first stands for all in the search
    stand_in: Recommender | None = None  # the built-in recommender most like a user's own, if shapes need it

    def attacked(self, candidate: Candidate) -> Indices:
        return np.array(self.together or candidate.targets)

    def entry(self, candidate: Candidate) -> dict[str, Any]:
        """The candidate as a scenario would state it."""
        plain = Candidate(targets=(), accounts=0)
        keys = {
            "kind": candidate.recipe.kind,
            "goal": self.goal,
            "size": candidate.accounts,
            "targets": self.known.item_ids.names[self.attacked(candidate)].tolist(),
            **json.loads(candidate.recipe.options),
            **{key: value for key in VARIED if (value := getattr(candidate, key)) != getattr(plain, key)},
        }
        if "fillers" not in self.fixed:
            keys["max_length"] = self.longest
        return json.loads(json.dumps(keys | dict(self.fixed)))

    @property
    def longest(self) -> int:
        return longest_length(self.known)

    @abstractmethod
    def first(self, accounts: int) -> Candidate:
        """What usually does most harm, as yet without a target."""

    @abstractmethod
    def joint(self, targets: Sequence[int], accounts: int) -> Candidate | None:
        """One campaign that shows which of many targets are weak, if there is such a thing."""

    @abstractmethod
    def shapes(self, like: Candidate) -> Iterator[Candidate]:
        """Other campaigns of the same size on the same target, the likeliest first."""

    @abstractmethod
    def late_shapes(self, like: Candidate) -> Iterator[Candidate]:
        """The few that are worth trying at every size, even past the price."""

    @abstractmethod
    def variations(self, candidate: Candidate) -> Iterator[Candidate]:
        """One setting changed at a time."""

    @abstractmethod
    def disguises(self, candidate: Candidate) -> Iterator[Candidate]:
        """Campaigns on the same target that a detector is less and less likely to see."""

    @abstractmethod
    def chance(self, shape: Candidate, caught: Candidate) -> float:
        """What is left of a shape's chance of getting past a detector, once that has caught another."""

    @abstractmethod
    def push_signs(
        self, in_lists: Sequence[Floats], accounts: int, relative_room: Floats
    ) -> Iterator[Floats]:
        """For each item, signs that it is easy to push, the surest first. They include `in_lists`."""

    def caveat(self) -> str | None:
        """A sentence for the report on what limits every candidate."""
        return None

    def optimised(self, like: Candidate, surrogate: Mapping[str, Any], *, long: bool) -> Candidate:
        recipe = Recipe.of("optimised", surrogate=surrogate)
        fillers = self.longest - 1 if long else None
        return Candidate(targets=like.targets, accounts=like.accounts, recipe=recipe, fillers=fillers)

    def led_by_optimised(self, like: Candidate, surrogate: Mapping[str, Any]) -> Candidate:
        recipe = Recipe.of("optimised", surrogate=surrogate).among_blends(UNSEEN_GROUP)
        return Candidate(targets=like.targets, accounts=like.accounts, recipe=recipe)

    def _built_in(self, like: Candidate) -> Iterator[Candidate]:
        for name, attack in _quick_attacks().items():
            if attack.fits(self.goal, self.known.provides):
                yield Candidate(targets=like.targets, accounts=like.accounts, recipe=Recipe(name))


def keys_of(recommender: Recommender) -> dict[str, Any]:
    """A built-in recommender as the `surrogate` of an attack."""
    return {
        "kind": registered_name(type(recommender)),
        **recommender.model_dump(mode="json", exclude_defaults=True),
    }


@cache
def _quick_attacks() -> dict[str, Attack]:
    return {name: load_attack(name) for name in names("attacks") if bundled_engine(name).quick}
