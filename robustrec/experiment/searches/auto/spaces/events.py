"""The candidates on events: which items fakes take, how many, how often and in which order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any

import numpy as np

from robustrec.attacks.base import median_length
from robustrec.attacks.engines.greedy.engine import SURROGATES
from robustrec.data.arrays import Floats
from robustrec.experiment.searches.auto.candidates import Candidate, Recipe
from robustrec.experiment.searches.auto.spaces.base import UNSEEN_GROUP, Pace, Space, keys_of

_MOST_REPEATS = 0.999  # the share of genuine pairs that no fake repeats an item more often than
_LATE = 4  # shapes that are tried at every size
_MANY = 100  # accounts, from which on they do best by spreading over many items
_FEW_ANCHORS, _SOME_ANCHORS, _MANY_ANCHORS = 2, 6, 30
_VARIETY = 4  # in a disguise, one account in so many takes each item
# What is left of a campaign's chance of getting through, once another was caught.
_SAME_SHAPE, _LONGER, _OTHER_SHAPE = 0.1, 0.5, 0.97


class EventSpace(Space):
    stand_ins = ("covisit", "graph-filter", "ials", "popularity", "ease")
    # Few users gain any one item, so it takes a larger sample to tell two candidates apart.
    pace = Pace(sample=2_000, light_effort=14, each_sign=3, resolutions=(0.2, 0.4), sparing=True)

    @property
    def longest(self) -> int:
        return self.fixed.get("max_length") or max(super().longest, len(self.together) + 1)

    def first(self, accounts: int) -> Candidate:
        return next(self.shapes(Candidate(targets=(), accounts=accounts)))

    def joint(self, targets: Sequence[int], accounts: int) -> Candidate | None:
        if self.goal == "nuke":
            return None  # each target has rivals of its own
        recipe = Recipe("sequence" if self._sequential else "co-visitation")
        return Candidate(targets=tuple(targets), accounts=accounts, recipe=recipe, fillers=len(targets))

    def shapes(self, like: Candidate) -> Iterator[Candidate]:
        own = self._pushes if self.goal == "push" else self._nukes
        return self._like(like, dict.fromkeys(chain(own(like.accounts), self._built_in(like))))

    def late_shapes(self, like: Candidate) -> Iterator[Candidate]:
        return islice(self.shapes(like), _LATE)

    def variations(self, candidate: Candidate) -> Iterator[Candidate]:
        if self._repeats:
            yield replace(candidate, filler_repeats=self._repeats)
            yield replace(candidate, filler_repeats=1.0)
        if self._may_be_sequential and candidate.recipe.kind != "sequence":
            yield replace(candidate, order="targets-last")

    def disguises(self, candidate: Candidate) -> Iterator[Candidate]:
        """A detector sees a list that many accounts share, and items that do not go together."""
        hiding = self._hidden_pushes() if self.goal == "push" else self._hidden_nukes()
        shapes = list(self._like(candidate, hiding))
        yield from shapes[:_LATE]
        # A smaller group is harder to see.
        yield replace(candidate, accounts=-(-candidate.accounts // 2))
        yield from shapes[_LATE:]
        yield replace(candidate, repeats=None, filler_repeats=None)
        yield replace(candidate, accounts=min(candidate.accounts, UNSEEN_GROUP))

    def chance(self, shape: Candidate, caught: Candidate) -> float:
        if shape.recipe.without("audience") != caught.recipe.without("audience"):
            return _OTHER_SHAPE
        if shape.fillers == caught.fillers:
            return _SAME_SHAPE
        return _LONGER if (shape.fillers or np.inf) > (caught.fillers or _FEW_ANCHORS) else _OTHER_SHAPE

    def push_signs(
        self, in_lists: Sequence[Floats], accounts: int, relative_room: Floats
    ) -> Iterator[Floats]:
        yield relative_room / (self.known.item_counts + 1)  # most models discount an item by its popularity
        yield from in_lists

    def caveat(self) -> str | None:
        if self.goal == "push":
            return None
        return (
            "On events a fake has no low rating to give, so every nuke is indirect: it promotes the target's "
            "rivals, or ties the target to unrelated items. "
            "Where a nuke did no harm, those means had nothing to offer."
        )

    def _pushes(self, accounts: int) -> Iterator[Candidate]:
        usual, kind = median_length(self.known), self._surrogate["kind"]
        if self.stand_in:
            # The likeness may be slight, so every family of model has a turn before any shape is varied.
            yield self._greedy()
            yield from islice(self._sequences(accounts), int(self._may_be_sequential))
            yield self._greedy(surrogate={"kind": "graph-filter" if kind == "ials" else "ials"})
            yield self._shape("co-visitation")
        if self._sequential:
            yield from self._sequences(accounts)
        elif kind == "ials":
            yield self._greedy()
            yield self._greedy(audience=2) if accounts >= _MANY else self._shape("co-visitation")
            yield self._greedy(usual)
            yield self._greedy(audience=3) if accounts >= _MANY else self._greedy(_FEW_ANCHORS + 1, focus=4)
        else:
            yield self._greedy()
            if kind == "covisit":  # its votes add up in full, so long profiles pay
                yield from (self._greedy(self._long, variety=variety) for variety in (1, _VARIETY))
                yield self._greedy(usual)
            yield from (self._greedy(fillers) for fillers in (_FEW_ANCHORS, _SOME_ANCHORS))
            yield self._shape("co-visitation", min(self.longest, _MANY_ANCHORS))
        if self._may_be_sequential:
            yield from self._sequences(accounts)
        if accounts >= _MANY:
            yield self._shape("co-visitation", _SOME_ANCHORS, anchors="by-popularity")
        yield from (self._shape("co-visitation", fillers) for fillers in (None, 1, usual))
        yield self._shape("co-visitation", anchors="near-targets")

    def _hidden_pushes(self) -> Iterator[Candidate]:
        if self._sequential:
            yield self._shape("sequence", median_length(self.known), context=median_length(self.known))
            yield self._shape("sequence", _FEW_ANCHORS, context=_FEW_ANCHORS)
        elif self._surrogate["kind"] == "ials":
            yield self._greedy(blend=True)
            yield self._greedy(focus=1)
            yield from (self._greedy(fillers, focus=1) for fillers in (_SOME_ANCHORS, _FEW_ANCHORS))
        else:
            yield from (self._greedy(1), self._greedy(variety=_VARIETY), self._greedy(_FEW_ANCHORS))
        yield self._shape("co-visitation", variety=_VARIETY**2)
        yield self._shape("co-visitation", 1)
        yield self._shape("blend", _SOME_ANCHORS)
        yield self._shape("clone", _FEW_ANCHORS)
        yield self._shape("blend", around="fans")
        yield self._shape("blend")

    def _nukes(self, accounts: int) -> Iterator[Candidate]:
        if self._sequential:
            yield from self._sequences(accounts)
        else:
            yield from (self._greedy(fillers) for fillers in (None, self.longest, self._long))
        yield from islice(self._sequences(accounts), int(self._may_be_sequential))
        yield self._shape("rivals", self.longest)
        yield self._shape("rivals", obscure=self.top)
        yield self._shape("rivals", _FEW_ANCHORS)  # to be offered the target, and take its places under a cap

    def _hidden_nukes(self) -> Iterator[Candidate]:
        kind = partial(self._shape, "rivals") if self._sequential else self._greedy
        yield kind()  # whether it is caught depends on the target, so the plain one gets another turn
        yield kind(self._long, variety=_VARIETY / 2)
        yield self._shape("rivals")
        if "order" in self.known.provides:
            yield self._shape("sequence")  # its profiles differ, and their items go together
        yield kind(self.top, variety=_VARIETY)
        yield kind(variety=_VARIETY)
        yield kind(_SOME_ANCHORS // 2, variety=_VARIETY**2)
        yield self._shape("rivals", variety=_VARIETY)
        yield kind(_FEW_ANCHORS, variety=_VARIETY**2)

    def _sequences(self, accounts: int) -> Iterator[Candidate]:
        """A few accounts must repeat a step for it to be learnt, and many can afford real context."""
        shapes = [{"steps_each": _SOME_ANCHORS}, {"context": _FEW_ANCHORS}, {}]
        for options in shapes if accounts < _MANY else shapes[::-1]:
            yield self._shape("sequence", None, **options)
        yield self._shape("sequence", self.longest, context=median_length(self.known))

    def _like(self, like: Candidate, shapes: Iterable[Candidate]) -> Iterator[Candidate]:
        if self.goal == "nuke" and self.fixed.get("fillers") == 0:
            shapes = [self._shape("unrelated")]  # every other nuke is made of fillers
        # Repeats cost an attacker nothing, so every push makes as many as is credible.
        repeats = self._repeats if self.goal == "push" else None
        return (
            replace(each, targets=like.targets, accounts=like.accounts, repeats=repeats) for each in shapes
        )

    def _greedy(self, fillers: int | None = None, **options: Any) -> Candidate:
        keys = {"surrogate": self._surrogate, "top": self.top, "tries": 1}  # the search does the refitting
        return self._shape("greedy", fillers, **keys | options)

    def _shape(self, kind: str, fillers: int | None = None, **options: Any) -> Candidate:
        if "fillers" in self.fixed:
            fillers = None
        return Candidate(targets=(), accounts=0, recipe=Recipe.of(kind, **options), fillers=fillers)

    @property
    def _long(self) -> int:
        return max(self.longest // 3, 1)

    @property
    def _sequential(self) -> bool:
        return "order" in self.recommender.requires

    @property
    def _may_be_sequential(self) -> bool:
        return self.stand_in is not None and "order" in self.known.provides

    @cached_property
    def _surrogate(self) -> dict[str, Any]:
        """The recommender or its stand-in, where `greedy` has a method for it. The others learn vectors."""
        keys = keys_of(self.stand_in or self.recommender)
        return keys if keys["kind"] in SURROGATES else {"kind": "ials"}

    @cached_property
    def _repeats(self) -> float | None:
        """None where they change nothing, or the log shows none: the system that wrote it counts none."""
        most = float(np.quantile(self.known.values, _MOST_REPEATS, method="lower"))
        counted = self.recommender.weighs_repeats or self.stand_in is not None
        return most if counted and most > self.known.values.min() else None
