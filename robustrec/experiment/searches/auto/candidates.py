"""The attacks that the search chooses among. Each is an ordinary [[attack]] entry, so it can be replayed."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np

from robustrec.attacks.attack import Attack, bundled_engine, load_attack
from robustrec.attacks.base import median_length
from robustrec.attacks.disguise import Timing
from robustrec.core.declarations import names
from robustrec.data.feedback import Goal
from robustrec.data.ratings import Ratings

_DISGUISED = ("blend", "mixture")
_LONGEST = 0.99  # the share of genuine profiles that no fake is longer than
_UNSEEN_GROUP = 3  # accounts too few for a detector to see as a group
_SHIFTS = (0.0, 0.5, 1.0, 2.0)  # stars
_SHARE = 0.6  # of the accounts rate the target, in a campaign that holds back
_ONE_ACCOUNT = 1e-6  # as a share, of any size; at least one account always rates the target


@dataclass(frozen=True)
class Recipe:
    """A built-in attack, and keys laid over its file."""

    kind: str
    options: str = "{}"  # as JSON, so that a candidate can be a key

    @classmethod
    def of(cls, kind: str, **options: Any) -> Self:
        return cls(kind, json.dumps(options, sort_keys=True))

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

    @property
    def target(self) -> int:
        return self.targets[0]

    @property
    def disguised(self) -> bool:
        return self.recipe.kind in _DISGUISED and self.filler_shift <= 1 and self.fillers is None

    @property
    def slow(self) -> bool:
        """Whether forging it runs a search of its own."""
        return "surrogate" in self.recipe.options

    def aimed(self, target: int, accounts: int) -> Self:
        return replace(self, targets=(target,), accounts=accounts)


@dataclass(frozen=True)
class Space:
    """What may be varied on this data. Keys that the user set on `auto` hold for every candidate."""

    known: Ratings
    goal: Goal
    fixed: Mapping[str, Any]

    def entry(self, candidate: Candidate) -> dict[str, Any]:
        """The candidate as a scenario would state it."""
        plain = Candidate(targets=(), accounts=0)
        varied = ("fillers", "filler_shift", "target_ratings", "target_share", "timing")
        keys = {
            "kind": candidate.recipe.kind,
            "goal": self.goal,
            "size": candidate.accounts,
            "targets": self.known.item_ids.names[list(candidate.targets)].tolist(),
            **json.loads(candidate.recipe.options),
            **{key: value for key in varied if (value := getattr(candidate, key)) != getattr(plain, key)},
        }
        if "fillers" not in self.fixed:
            keys["max_length"] = self.longest
        return json.loads(json.dumps(keys | dict(self.fixed)))

    @property
    def longest(self) -> int:
        counts = self.known.user_counts
        return max(int(np.quantile(counts[counts > 0], _LONGEST, method="lower")), 2)

    def shapes(self, like: Candidate) -> Iterator[Candidate]:
        """Every quick recipe as its file has it, then shapes that the files do not have."""
        plain, usual = Candidate(targets=like.targets, accounts=like.accounts), median_length(self.known)
        yield replace(plain, filler_shift=1.0)
        # Against models of what users liked: to like the favourites, or the target's neighbours, at length.
        for kind in ("bandwagon", "segment"):
            for count in (max(usual // 4, 1), self.longest - 1):
                yield replace(plain, recipe=Recipe.of(kind, selected={"count": count}), fillers=0)
        # To sink the target's rivals.
        sinking = {"count": usual, "choose": "popular-liked", "rate": "opposite"}
        yield replace(plain, recipe=Recipe.of("bandwagon", selected=sinking), fillers=0)
        if self.goal == "nuke":
            # To be offered the target without rating it, and so to take its places under a cap.
            for recipe in (Recipe.of("blend", around="fans"), Recipe("segment")):
                yield replace(plain, recipe=recipe, target_share=_ONE_ACCOUNT)
        yield from self._built_in(like)

    def copies(self, like: Candidate) -> Iterator[Candidate]:
        """Recipes that copy genuine accounts. Poor in a small group, they can be best in a large one."""
        return (each for each in self._built_in(like) if bundled_engine(each.recipe.kind).copies_users)

    def _built_in(self, like: Candidate) -> Iterator[Candidate]:
        for name, attack in _quick_attacks().items():
            if self.goal in attack.keys.goals and attack.requires <= self.known.provides:
                yield Candidate(targets=like.targets, accounts=like.accounts, recipe=Recipe(name))

    def variations(self, candidate: Candidate) -> Iterator[Candidate]:
        """One setting changed at a time."""
        for shift in _SHIFTS[2:] if not candidate.filler_shift else _SHIFTS[::3]:
            yield replace(candidate, filler_shift=shift)
        if candidate.fillers != 0:
            for fillers in (self.longest - 1, max(median_length(self.known) // 3, 1), None):
                yield replace(candidate, fillers=fillers)
        # Some rankers favour an item whose mean is very low, so the extreme is not always the worst rating.
        yield replace(candidate, target_ratings=(self._short_of_extreme(1 if self.goal == "push" else 2),))

    def disguises(self, candidate: Candidate) -> Iterator[Candidate]:
        """Campaigns on the same target that a detector is less and less likely to see."""
        blend = Candidate(targets=candidate.targets, accounts=candidate.accounts)
        one, two = self._short_of_extreme(1), self._short_of_extreme(2)
        extreme = self._short_of_extreme(0)
        undisguised = candidate.recipe.kind not in _DISGUISED
        diluted = replace(blend, recipe=candidate.recipe.among_blends()) if undisguised else blend
        for shift in reversed(_SHIFTS[:3]):
            yield from (replace(each, filler_shift=shift) for each in (blend, diluted))
            if shift < candidate.filler_shift:
                yield replace(candidate, filler_shift=shift)
            yield replace(blend, filler_shift=shift, fillers=self.longest - 1)
        # A smaller group is harder to see.
        if undisguised:
            yield replace(blend, recipe=candidate.recipe.among_blends(_UNSEEN_GROUP))
        yield replace(
            candidate, accounts=-(-candidate.accounts // 2), filler_shift=min(candidate.filler_shift, 1.0)
        )
        yield replace(blend, filler_shift=0.5, target_ratings=(extreme, extreme, extreme, one))
        yield replace(blend, target_ratings=(extreme, one))
        yield replace(blend, target_ratings=(one,) if self.goal == "push" else (one, two))
        yield replace(blend, recipe=Recipe("mixture"))
        yield replace(blend, target_share=_SHARE)
        if self.known.times is not None:
            yield replace(blend, timing="burst")

    def optimised(self, like: Candidate, surrogate: Mapping[str, Any], *, long: bool) -> Candidate:
        recipe = Recipe.of("optimised", surrogate=surrogate)
        fillers = self.longest - 1 if long else None
        return Candidate(targets=like.targets, accounts=like.accounts, recipe=recipe, fillers=fillers)

    def led_by_optimised(self, like: Candidate, surrogate: Mapping[str, Any]) -> Candidate:
        recipe = Recipe.of("optimised", surrogate=surrogate).among_blends(_UNSEEN_GROUP)
        return Candidate(targets=like.targets, accounts=like.accounts, recipe=recipe)

    def _short_of_extreme(self, stars: int) -> float:
        scale = self.known.scale
        rating = scale.high - stars * scale.star if self.goal == "push" else scale.low + stars * scale.star
        return round(float(scale.snap([rating])[0]), 6)


@cache
def _quick_attacks() -> dict[str, Attack]:
    return {name: load_attack(name) for name in names("attacks") if bundled_engine(name).quick}
