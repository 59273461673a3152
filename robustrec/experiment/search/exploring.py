"""Spends fits on candidates of one size: first on targets, then on recipes, and then on disguises."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from robustrec.attacks.auto import ENOUGH_TARGETS
from robustrec.attacks.base import median_length
from robustrec.experiment.grid import Guard
from robustrec.experiment.search.candidates import Candidate
from robustrec.experiment.search.screening import Reading, Screener
from robustrec.metrics.harm import SOME_HARM

NEARLY_ALL = 0.9  # of the harm that a target has room for; past this, a better recipe adds little

_TOGETHER = 24  # targets that one fit sorts from weak to firm
_FEW = 3  # targets that are tried alone even when the first one falls
_CLEAR_HARM = 2 * SOME_HARM  # in screening; so much is likely to count as harm when it is confirmed
_FEWEST_SHAPES = 3  # that survive from size to size
_SCANS = 0.15  # of the effort
_CAUGHT = 0.25  # a campaign that loses this share of its accounts has been noticed
_AGAIN, _BOLD_AGAIN = 0.6, 0.1  # the chance of getting through with a shape, or any bold one, once caught


def promise_of_targets(screener: Screener, targets: Sequence[int], accounts: int) -> dict[int, float]:
    """From a few fits, in each of which the same fakes rate many targets."""
    usual, promises = median_length(screener.space.known), dict[int, float]()
    for group in np.array_split(np.array(targets), -(-len(targets) // _TOGETHER)):
        # The targets must not fill the profile, or the fakes would resemble nobody.
        fillers = max(usual, 2 * len(group))
        joint = Candidate(targets=tuple(group.tolist()), accounts=accounts, fillers=fillers, filler_shift=1.0)
        promises |= {t: each.promise for t, each in zip(joint.targets, screener.read(joint), strict=True)}
    return promises


@dataclass
class Explorer:
    """Against one recommender and one defence. What it learns at one size guides it at the next."""

    screener: Screener
    guard: Guard | None
    groups: Sequence[Sequence[int]]  # of targets
    noise: float = 0.0  # the most that refits alone move an item
    guide: "Explorer | None" = None  # on a quick recommender like this one, which then chooses the recipes
    shapes: list[Candidate] | None = None  # those that have survived, the best first
    caught: Counter[Candidate] = field(default_factory=Counter)  # by shape
    passed: list[Candidate] = field(default_factory=list)
    tried: dict[Candidate, Reading] = field(default_factory=dict)  # at this size, without the detector
    fits_left: int = 0

    @property
    def bold_was_caught(self) -> bool:
        return any(not shape.disguised for shape in self.caught)

    @property
    def has_choice(self) -> bool:
        return sum(map(len, self.groups)) > ENOUGH_TARGETS

    @property
    def targets_tried(self) -> int:
        return len({each.target for each in self.tried})

    def explore(self, lead: Candidate, fits: int, *, thorough: bool) -> list[tuple[Candidate, Reading]]:
        """The best candidates first, as they fare behind the defence. `lead` has the size and a first try."""
        scans = max(round(_SCANS * fits), 1) if self.guard else 0
        self.tried, self.fits_left = {}, fits - scans
        targets = self._try_targets(lead, thorough=thorough)
        if thorough and not self.bold_was_caught and not self._nearly_all():
            self._try_shapes(targets)
        elif not self.bold_was_caught:
            self._try(each.aimed(self._best.target, lead.accounts) for each in (self.shapes or [])[:1])
        readings = self.tried
        if self.guard and not self._passed_before(self._best):
            readings = self._scanned(self.guard, scans)
        return sorted(readings.items(), key=lambda pair: -pair[1].promise)

    @property
    def _best(self) -> Candidate:
        return max(self.tried, key=lambda each: self.tried[each].promise)

    def _nearly_all(self) -> bool:
        best = self._best
        return bool(self.tried[best].harm >= NEARLY_ALL * self.screener.room(best.accounts)[best.target] > 0)

    def _try(self, candidates: Iterable[Candidate], spared: int = 0) -> None:
        for candidate in candidates:
            if candidate not in self.tried and (self.fits_left > spared or not self.tried):
                self.fits_left -= 1
                (self.tried[candidate],) = self.screener.read(candidate)

    def _try_targets(self, lead: Candidate, *, thorough: bool) -> list[int]:
        targets = [target for group in self.groups for target in group]
        joint_fits = sum(-(-len(group) // _TOGETHER) for group in self.groups)
        if len(targets) > _FEW and self.fits_left > joint_fits:
            self.fits_left -= joint_fits
            promises: dict[int, float] = {}
            for group in self.groups:
                promises |= promise_of_targets(self.screener, group, lead.accounts)
            targets.sort(key=lambda target: -promises[target])
        first = dict.fromkeys([*targets[: _FEW if thorough else _FEW - 1], *lead.targets])
        self._try(lead.aimed(target, lead.accounts) for target in first)
        # That nothing moves is a claim about all items, so it must rest on many.
        for target in targets if thorough else ():
            if self.targets_tried < ENOUGH_TARGETS and self.tried[self._best].harm < _CLEAR_HARM + self.noise:
                self._try([lead.aimed(target, lead.accounts)])
        return [each.target for each in sorted(self.tried, key=lambda each: -self.tried[each].promise)]

    def _try_shapes(self, targets: Sequence[int]) -> None:
        space, best = self.screener.space, self._best
        spared = _FEW if self.guard else 0  # for disguises
        if self.guide:
            found = self.guide.explore(best, 3 * ENOUGH_TARGETS, thorough=True)[:_FEWEST_SHAPES]
            self._try([found[0][0], *(each.aimed(best.target, best.accounts) for each, _ in found)], spared)
            return
        shapes = [each.aimed(best.target, best.accounts) for each in self.shapes or space.shapes(best)]
        self._try(shapes, spared + _FEW)
        shapes.sort(key=lambda each: -self.tried[each].promise if each in self.tried else np.inf)
        self.shapes = shapes[: max(len(shapes) // 3, _FEWEST_SHAPES)]
        if self.tried[self._best].harm >= SOME_HARM / 2 and not self._nearly_all():
            self._try(space.variations(self._best), spared)
            self._try((self._best.aimed(target, best.accounts) for target in targets[:_FEW]), spared)

    def _scanned(self, guard: Guard, scans: int) -> dict[Candidate, Reading]:
        """Only candidates that did harm undefended are scanned, and only while one could be the best."""
        if self.tried[self._best].harm < SOME_HARM / 2:
            return {each: self.tried[each] for each in [max(self.tried, key=self._hope)]}
        disguises, left = self.screener.space.disguises(self._best), dict[Candidate, Reading]()
        for _ in range(scans):
            if self.caught:
                self._try(islice(disguises, 2))
            floor = max((each.promise for each in left.values()), default=-np.inf)
            waiting = [each for each in self.tried if each not in left and self._hope(each) > floor]
            if not waiting:
                break
            candidate = max(waiting, key=self._hope)
            (left[candidate],) = self.screener.read(candidate, guard)
            self.note(candidate, left[candidate].caught)
        return left

    def note(self, candidate: Candidate, caught: float) -> None:
        """Learn from the share of a candidate's accounts that the detector caught."""
        if caught >= _CAUGHT:
            self.caught[_shape(candidate)] += 1
        else:
            self.passed.append(candidate)

    def _passed_before(self, candidate: Candidate) -> bool:
        """Whether more accounts of this shape got through, and none was ever caught."""
        shape = _shape(candidate)
        larger = (each for each in self.passed if each.accounts >= candidate.accounts)
        return not self.caught[shape] and shape in map(_shape, larger)

    def _hope(self, candidate: Candidate) -> float:
        chance = _AGAIN ** self.caught[_shape(candidate)]
        if self.bold_was_caught and not candidate.disguised:
            chance *= _BOLD_AGAIN
        return chance * self.tried[candidate].promise


def _shape(candidate: Candidate) -> Candidate:
    return replace(candidate, targets=(), accounts=0)
