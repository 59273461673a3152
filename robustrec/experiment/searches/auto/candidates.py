"""The attacks that the search chooses among. Each is an ordinary [[attack]] entry, so it can be replayed."""

import json
from dataclasses import dataclass, replace
from typing import Any, Self

from robustrec.attacks.disguise import Timing

DISGUISED = ("blend", "mixture")
# The fields of a candidate that are keys of its entry.
VARIED = (
    "fillers",
    "filler_shift",
    "target_ratings",
    "target_share",
    "timing",
    "repeats",
    "filler_repeats",
    "order",
)


@dataclass(frozen=True)
class Recipe:
    """A built-in attack, and keys laid over its file."""

    kind: str
    options: str = "{}"  # as JSON, so that a candidate can be a key

    @classmethod
    def of(cls, kind: str, **options: Any) -> Self:
        return cls(kind, json.dumps(options, sort_keys=True))

    def without(self, key: str) -> Self:
        return self.of(
            self.kind, **{name: each for name, each in json.loads(self.options).items() if name != key}
        )

    def among_blends(self, accounts: int | None = None) -> "Recipe":
        """A mixture in which so many accounts follow this recipe, or else half of them."""
        own = {"kind": self.kind, **json.loads(self.options)} | ({"accounts": accounts} if accounts else {})
        return Recipe.of("mixture", recipes=[own, "blend"])


BLEND = Recipe("blend")


@dataclass(frozen=True, kw_only=True)
class Candidate:
    targets: tuple[int, ...]  # several only while looking for weak targets
    accounts: int
    recipe: Recipe = BLEND
    fillers: int | None = None
    filler_shift: float = 0.0
    target_ratings: tuple[float, ...] = ()
    target_share: float = 1.0
    timing: Timing = "spread"
    repeats: float | None = None
    filler_repeats: float | None = None
    order: str | None = None

    @property
    def target(self) -> int:
        return self.targets[0]

    @property
    def disguised(self) -> bool:
        return self.recipe.kind in DISGUISED and self.filler_shift <= 1 and self.fillers is None

    @property
    def slow(self) -> bool:
        """Whether forging it runs a search of its own."""
        return "optimised" in self.recipe.kind + self.recipe.options

    def aimed(self, target: int, accounts: int) -> Self:
        return replace(self, targets=(target,), accounts=accounts)
