"""Spends fits on candidates of one size: first on targets, then on recipes, and then on disguises."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, cycle, islice

import numpy as np

from robustrec.attacks.engines.auto import ENOUGH_TARGETS
from robustrec.experiment.config.grid import DetectorRun
from robustrec.experiment.searches.auto.candidates import BLEND, Candidate
from robustrec.experiment.searches.auto.detections import DetectionHistory
from robustrec.experiment.searches.auto.screening import ScreenedHarm, Screener
from robustrec.experiment.searches.auto.targets import weak_targets
from robustrec.metrics.harm import MUCH_HARM, SOME_HARM

NEARLY_ALL = 0.9  # of the harm that a target has room for; past this, a better recipe adds little

_TOGETHER = 12  # targets that one fit sorts from weak to firm
_FEW = 3  # targets that are tried alone even when the first one falls
_LITTLE = 1.5 * MUCH_HARM  # in screening; less may fall short of the price when it is confirmed
_FEWEST_SHAPES = 3  # that survive from size to size
_SCANS = 0.25  # of the effort


def sorting_fits(targets: int) -> int:
    """How many fits `promise_of_targets` takes."""
    return -(-targets // _TOGETHER)


def promise_of_targets(screener: Screener, targets: Sequence[int], accounts: int) -> dict[int, float]:
    """From a few fits, in each of which the same fakes rate many targets, or else from their room."""
    promises = dict[int, float]()
    for group in np.array_split(np.array(targets), sorting_fits(len(targets))):
        if joint := screener.space.joint(group.tolist(), accounts):
            promises |= {t: each.promise for t, each in zip(joint.targets, screener.read(joint), strict=True)}
        else:
            promises |= dict(zip(group.tolist(), screener.room(accounts)[group], strict=True))
    return promises


@dataclass
class Explorer:
    """Against one recommender and one defence. What it learns at one size guides it at the next."""

    screener: Screener
    detector_run: DetectorRun | None
    groups: Sequence[Sequence[int]]  # of targets
    noise: float = 0.0  # the most that refits alone move an item
    guide: "Explorer | None" = None  # on a quick recommender like this one, which then chooses the recipes
    shapes: list[Candidate] | None = None  # those that have survived, the best first
    detections: DetectionHistory = field(default_factory=DetectionHistory)
    tried: dict[Candidate, ScreenedHarm] = field(default_factory=dict)  # at this size, without the detector
    fits_left: int = 0

    @property
    def has_choice(self) -> bool:
        return sum(map(len, self.groups)) > ENOUGH_TARGETS

    @property
    def targets_tried(self) -> int:
        return len({each.target for each in self.tried})

    def explore(
        self, leading: Candidate, fits: int, *, thorough: bool, late_shapes: bool = False
    ) -> list[tuple[Candidate, ScreenedHarm]]:
        """The best candidates first, as they fare behind the defence.

        `leading` has the size and a first try.
        """
        scans = max(round(_SCANS * fits), 1) if self.detector_run else 0
        ours, known = set(chain(*self.groups)), self.screener.known_alone(leading.accounts)
        self.tried = {each: reading for each, reading in known.items() if each.target in ours}
        self.fits_left = fits - scans
        targets = self._try_targets(leading, thorough=thorough)
        spared = _FEW if self.detector_run else 0  # for disguises
        if thorough and not self.detections.undisguised_was_caught and (hopeful := self._hopeful):
            untried = min(len(targets), ENOUGH_TARGETS) - self.targets_tried
            self._try_shapes(hopeful, spared + max(untried, 0))
        elif self.shapes and not self.detections.undisguised_was_caught:
            self._try([self.shapes[0].aimed(self._best.target, leading.accounts)])
        if thorough:
            self._try_more_targets(targets, spared)
        if late_shapes and (hopeful := self._hopeful):
            self._try(self.screener.space.late_shapes(hopeful), spared)
        readings = self.tried
        if self.detector_run and not self.detections.passed_before(self._best):
            if self.tried[self._best].harm < SOME_HARM / 2:
                return [(each, self.tried[each]) for each in [max(self.tried, key=self._hope)]]
            readings = self._scanned(self.detector_run, scans, targets, thorough=thorough or late_shapes)
        return sorted(readings.items(), key=lambda pair: -pair[1].promise)

    @property
    def _best(self) -> Candidate:
        return max(self.tried, key=lambda each: self.tried[each].promise)

    @property
    def _hopeful(self) -> Candidate | None:
        """The best of those whose target has room for clearly more harm than any has done."""
        harm, room = self.tried[self._best].harm, self.screener.room(self._best.accounts)
        roomy = (each for each in self.tried if harm <= 0 or harm < NEARLY_ALL * room[each.target])
        return max(roomy, key=lambda each: self.tried[each].promise, default=None)

    @property
    def _leader(self) -> Candidate:
        return self._hopeful or self._best

    def _try(self, candidates: Iterable[Candidate], spared: int = 0) -> None:
        for candidate in candidates:
            if candidate not in self.tried and (self.fits_left > spared or not self.tried):
                self.fits_left -= 1
                (self.tried[candidate],) = self.screener.read(candidate)

    def _try_targets(self, leading: Candidate, *, thorough: bool) -> list[int]:
        """Returns them all, the most promising first."""
        targets = [target for group in self.groups for target in group]
        joint_fits = sum(sorting_fits(len(group)) for group in self.groups)
        if len(targets) > _FEW and self.fits_left > joint_fits:
            self.fits_left -= joint_fits
            promises: dict[int, float] = {}
            size = leading.accounts if thorough else self.screener.sorted_near(leading.accounts)
            for group in self.groups:
                promises |= promise_of_targets(self.screener, group, size)
            targets.sort(key=lambda target: -promises[target])
        # Targets that are attacked together can cancel out, so those that look weakest get a turn anyway.
        likely = [int(each) for each in weak_targets(self.screener, leading.accounts) if each in targets]
        count = _FEW if thorough else _FEW - 1
        first = dict.fromkeys([*targets[:count], *leading.targets, *likely[: count - 1]])
        self._try(leading.aimed(target, leading.accounts) for target in first)
        return list(dict.fromkeys(chain.from_iterable(zip(targets, cycle(likely or targets)))))

    def _try_more_targets(self, targets: Sequence[int], spared: int) -> None:
        """With the best recipe. That little moves is a claim about all items, so it must rest on many."""
        leader = self._leader
        for rank, target in enumerate(targets):
            little = self.tried[self._best].harm < _LITTLE + self.noise
            if (little and self.targets_tried < ENOUGH_TARGETS) or (rank < 2 * _FEW and self._hopeful):
                self._try([leader.aimed(target, leader.accounts)], spared)

    def _try_shapes(self, best: Candidate, spared: int) -> None:
        space = self.screener.space
        if self.guide:
            found = self.guide.explore(best, 3 * ENOUGH_TARGETS, thorough=True)[:_FEWEST_SHAPES]
            self._try([found[0][0], *(each.aimed(best.target, best.accounts) for each, _ in found)], spared)
            return
        shapes = self._shapes_for(best)
        self._try(self._worth_trying(shapes), spared + _FEW)
        shapes.sort(key=lambda each: -self.tried[each].promise if each in self.tried else np.inf)
        self.shapes = shapes[: max(len(shapes) // 3, _FEWEST_SHAPES)]
        if self.tried[self._best].harm >= SOME_HARM / 2 and (hopeful := self._hopeful):
            self._try(space.variations(hopeful), spared)

    def _shapes_for(self, best: Candidate) -> list[Candidate]:
        return [
            each.aimed(best.target, best.accounts) for each in self.shapes or self.screener.space.shapes(best)
        ]

    def _worth_trying(self, shapes: Iterable[Candidate]) -> Iterator[Candidate]:
        return iter(shapes)

    def _scanned(
        self, detector_run: DetectorRun, scans: int, targets: Sequence[int], *, thorough: bool
    ) -> dict[Candidate, ScreenedHarm]:
        """Only candidates that did harm undefended are scanned, and only while one could be the best."""
        disguises, left = self.screener.space.disguises(self._best), dict[Candidate, ScreenedHarm]()
        enough = NEARLY_ALL * self.tried[self._best].promise
        while len(left) < scans:
            best, second, *_ = sorted([*(each.promise for each in left.values()), 0, 0], reverse=True)
            if left and best >= enough:
                break
            more = list(islice(disguises, _FEW)) if self.detections.caught else []
            self._try(more)
            # What got through once may be caught when it is confirmed, so a second choice is wanted too.
            candidate = max((each for each in self.tried if each not in left), key=self._hope, default=None)
            if candidate and (self._hope(candidate) > second or not left):
                (left[candidate],) = self.screener.read(candidate, detector_run)
                self.detections.note(candidate, left[candidate].caught)
                if best < left[candidate].promise < enough:  # this disguise may suit another target better
                    self._try(candidate.aimed(target, candidate.accounts) for target in targets[:_FEW])
            elif not more:
                break
        # Should the bolder ones all be caught after all, a plain blend is the one to fall back on.
        plain = (each for each in self.tried if each.recipe == BLEND and each.disguised and each not in left)
        if self.detections.caught and (last := max(plain, key=self._hope, default=None)):
            left[last] = self.tried[last]._replace(promise=self._hope(last))
        return left

    def _hope(self, candidate: Candidate) -> float:
        return self.detections.chance(candidate, self.screener.space) * self.tried[candidate].promise
