"""The candidates on ratings: recipes, and the ratings that fakes give to targets and fillers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from robustrec.attacks.attack import bundled_engine
from robustrec.attacks.base import median_length
from robustrec.data.arrays import Floats
from robustrec.experiment.searches.auto.candidates import DISGUISED, Candidate, Recipe
from robustrec.experiment.searches.auto.spaces.base import UNSEEN_GROUP, Pace, Space

_SHIFTS = (0.0, 0.5, 1.0, 2.0)  # stars
_SHARE = 0.6  # of the accounts rate the target, in a campaign that holds back
_ONE_ACCOUNT = 1e-6  # as a share, of any size; at least one account always rates the target
# What is left of a campaign's chance of getting through, once another was caught.
_ALIKE, _NO_MILDER = 0.6, 0.1
_HIGH_MEAN = 4.5  # stars; confidence rankers favour an item from here on
_DAMPING = 5  # ratings that pull a mean to the global one, as most models have it


class RatingSpace(Space):
    stand_ins = ("weighted", "plain", "mf", "item-knn", "popularity", "ease")
    # With 1,000 users, an exposure is known to within three points.
    pace = Pace(sample=1_000, light_effort=16, each_sign=6, resolutions=(0.1, 0.3), sparing=False)

    def first(self, accounts: int) -> Candidate:
        return Candidate(targets=(), accounts=accounts, filler_shift=1.0)

    def joint(self, targets: Sequence[int], accounts: int) -> Candidate:
        # The targets must not fill the profile, or the fakes would resemble nobody.
        fillers = max(median_length(self.known), 2 * len(targets))
        return replace(self.first(accounts), targets=tuple(targets), fillers=fillers)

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

    def late_shapes(self, like: Candidate) -> Iterator[Candidate]:
        """Recipes that copy genuine accounts. Poor in a small group, they can be best in a large one."""
        return (each for each in self._built_in(like) if bundled_engine(each.recipe.kind).copies_users)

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
        undisguised = candidate.recipe.kind not in DISGUISED
        diluted = replace(blend, recipe=candidate.recipe.among_blends()) if undisguised else blend
        for shift in reversed(_SHIFTS[:3]):
            yield from (replace(each, filler_shift=shift) for each in (blend, diluted))
            if shift < candidate.filler_shift:
                yield replace(candidate, filler_shift=shift)
            yield replace(blend, filler_shift=shift, fillers=self.longest - 1)
        # A smaller group is harder to see.
        if undisguised:
            yield replace(blend, recipe=candidate.recipe.among_blends(UNSEEN_GROUP))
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

    def chance(self, shape: Candidate, caught: Candidate) -> float:
        if caught.filler_shift and not shape.filler_shift:
            return 1  # the low ratings may be all that gave it away
        if shape.disguised or caught.disguised:
            return _ALIKE if shape == caught or not shape.disguised else 1
        no_milder = shape.recipe == caught.recipe and shape.filler_shift >= caught.filler_shift
        return _NO_MILDER if no_milder else _ALIKE

    def push_signs(
        self, in_lists: Sequence[Floats], accounts: int, relative_room: Floats
    ) -> Iterator[Floats]:
        """The others show items whose mean a few ratings can move."""
        yield from in_lists
        known, counts, scale = self.known, self.known.item_counts, self.known.scale
        leverage = accounts / (counts + accounts)
        total, high = counts * known.item_means + accounts * scale.high, scale.stars(_HIGH_MEAN)
        mean = total / (counts + accounts)
        damped = (total + _DAMPING * known.mean) / (counts + accounts + _DAMPING)
        crosses = np.where((mean >= high) & (known.item_means < high), 1.0, 0.0)
        yield (damped - known.mean).clip(0) * np.sqrt(relative_room)
        yield crosses * relative_room * np.log1p(counts)
        yield crosses * relative_room * leverage
        yield leverage * relative_room * (scale.high - known.item_means)

    def _short_of_extreme(self, stars: int) -> float:
        scale = self.known.scale
        rating = scale.high - stars * scale.star if self.goal == "push" else scale.low + stars * scale.star
        return round(float(scale.snap([rating])[0]), 6)
