"""The candidates on events: which items fakes take, how many, how often and in which order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from robustrec.attacks.base import median_length
from robustrec.attacks.engines.greedy.engine import SURROGATES
from robustrec.data.arrays import Floats
from robustrec.experiment.searches.auto.candidates import BLEND, Candidate, Recipe
from robustrec.experiment.searches.auto.spaces.base import UNSEEN_GROUP, Space, keys_of

_MOST_REPEATS = 0.999  # the share of genuine pairs that no fake repeats an item more often than


class EventSpace(Space):
    stand_ins = ("covisit", "graph-filter", "ials", "popularity", "ease")
    light_effort = 8
    keeps_shapes = False  # a few accounts need short profiles, and many accounts long or varied ones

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
        shapes = self._pushes() if self.goal == "push" else self._nukes()
        return (replace(each, targets=like.targets, accounts=like.accounts) for each in shapes)

    def late_shapes(self, like: Candidate) -> Iterator[Candidate]:
        return self.shapes(like)

    def unguided_shapes(self, like: Candidate) -> Iterator[Candidate]:
        shapes = self._sequences() if "order" in self.known.provides else iter(())
        return (replace(each, targets=like.targets, accounts=like.accounts) for each in shapes)

    def variations(self, candidate: Candidate) -> Iterator[Candidate]:
        if self._most_repeats and self._weighs_repeats:
            yield replace(candidate, repeats=self._most_repeats, filler_repeats=self._most_repeats)
            yield replace(candidate, repeats=self._most_repeats)

    def disguises(self, candidate: Candidate) -> Iterator[Candidate]:
        plain = Candidate(targets=candidate.targets, accounts=candidate.accounts)
        yield replace(candidate, accounts=-(-candidate.accounts // 2))
        if self.goal == "push":
            yield replace(plain, recipe=BLEND)
            yield replace(plain, recipe=candidate.recipe.among_blends(UNSEEN_GROUP))

    def push_signs(self, accounts: int, relative_room: Floats) -> Iterator[Floats]:
        yield relative_room / (self.known.item_counts + 1)

    def caveat(self) -> str | None:
        if self.goal == "push":
            return None
        return (
            "On events a fake has no low rating to give, so every nuke is indirect: it promotes the target's "
            "rivals, or ties the target to unrelated items. "
            "Where a nuke did no harm, those means had nothing to offer."
        )

    def _pushes(self) -> Iterator[Candidate]:
        usual = median_length(self.known)
        if self._sequential:
            yield from self._sequences()
        elif self._surrogate:
            yield self._greedy()
            for fillers in (2, usual):
                yield self._greedy(fillers)
        for fillers in (3, 1, usual):
            yield self._shape("co-visitation", fillers)
        yield self._shape("co-visitation", 3, anchors="near-targets")

    def _nukes(self) -> Iterator[Candidate]:
        if self._sequential:
            yield from self._sequences()
        elif self._surrogate:
            yield self._greedy()
            yield self._greedy(self.longest)
        yield self._shape("rivals")
        yield self._shape("rivals", self.longest)
        yield self._shape("rivals", obscure=self.top)
        yield self._shape("unrelated")

    def _sequences(self) -> Iterator[Candidate]:
        yield self._shape("sequence")
        yield self._shape("sequence", context=3)

    def _greedy(self, fillers: int | None = None, **options: Any) -> Candidate:
        return self._shape("greedy", fillers, surrogate=self._surrogate, top=self.top, tries=1, **options)

    def _shape(self, kind: str, fillers: int | None = None, **options: Any) -> Candidate:
        fillers = None if "fillers" in self.fixed else fillers
        return Candidate(targets=(), accounts=0, recipe=Recipe.of(kind, **options), fillers=fillers)

    @property
    def _sequential(self) -> bool:
        return "order" in self.recommender.requires

    @cached_property
    def _surrogate(self) -> dict[str, Any] | None:
        """The recommender itself where `greedy` has a method for it. Other built-in ones learn vectors."""
        if not self.recommender.built_in:
            return None
        keys = keys_of(self.recommender)
        return keys if keys["kind"] in SURROGATES else {"kind": "ials"}

    @property
    def _weighs_repeats(self) -> bool:
        return self.recommender.weighs_repeats or not self.recommender.built_in

    @cached_property
    def _most_repeats(self) -> float | None:
        """None where the log shows no repeats, as the system that wrote it then counts none."""
        values = self.known.values
        most = float(np.quantile(values, _MOST_REPEATS, method="lower"))
        return most if most > values.min() else None
