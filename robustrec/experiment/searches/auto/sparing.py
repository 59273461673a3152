"""Explores with few fits and fewer scans, for a space that knows which of its shapes usually win."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from robustrec.experiment.config.grid import DetectorRun
from robustrec.experiment.searches.auto.candidates import Candidate
from robustrec.experiment.searches.auto.exploring import NEARLY_ALL, Explorer
from robustrec.experiment.searches.auto.screening import ScreenedHarm

SLACK = 0.01  # a difference in harm that the sample of users can explain
_PATIENCE = 3  # shapes in a row
_COSTLY = 0.5  # a disguise that keeps less than this share of the harm is worth more scans to avoid
_ELSEWHERE = 3  # the most of those scans
_FEW = 3  # disguises that are fitted before each scan


class SparingExplorer(Explorer):
    @property
    def _leader(self) -> Candidate:
        """A shape that leads by little may only suit its target, whereas the first adapts to any."""
        leader = super()._leader
        usual = self.screener.space.first(leader.accounts).aimed(leader.target, leader.accounts)
        close = usual in self.tried and self.tried[usual].harm > self.tried[leader].harm - SLACK
        return usual if close else leader

    def _shapes_for(self, best: Candidate) -> list[Candidate]:
        """All of them at every size: a few accounts need short profiles, and many need varied ones."""
        return list(self.screener.space.shapes(best))

    def _worth_trying(self, shapes: Iterable[Candidate]) -> Iterator[Candidate]:
        """Until the harm fills all room, or several shapes in a row have fallen well short of the best."""
        short, best = 0, 0.0
        for shape in shapes:
            if short == _PATIENCE or not self._hopeful:
                return
            yield shape
            if shape in self.tried:
                promise = self.tried[shape].promise
                short, best = short + 1 if promise < NEARLY_ALL * best else 0, max(best, promise)

    def _scanned(
        self, detector_run: DetectorRun, scans: int, targets: Sequence[int], *, thorough: bool
    ) -> dict[Candidate, ScreenedHarm]:
        """A scan costs many fits, so disguises are fitted first, and scanned only until one gets through."""
        best, history, left = self._best, self.detections, dict[Candidate, ScreenedHarm]()
        disguises = self.screener.space.disguises(best)
        if history.caught:
            self._try(shape.aimed(best.target, best.accounts) for shape in history.never_caught[-_FEW:])
        while scans and (waiting := [each for each in self.tried if each not in left]):
            sure = history.passed_before(max(waiting, key=self._hope))
            if history.caught and (thorough or left or not sure):
                self._try(islice(disguises, _FEW))
            candidate = max((each for each in self.tried if each not in left), key=self._hope)
            if history.passed_before(candidate):
                left[candidate] = self.tried[candidate]
            else:
                (left[candidate],) = self.screener.read(candidate, detector_run)
                history.note(candidate, left[candidate].caught)
                scans -= 1
            hopes = [self._hope(each) for each in self.tried if each not in left]
            if max(each.promise for each in left.values()) > NEARLY_ALL * max(hopes, default=0):
                break
        if thorough:
            self._scan_elsewhere(detector_run, best, left, scans)
        # What got through may be caught when it is confirmed, so those of other shapes stand by.
        for candidate in sorted(self.tried, key=self._hope, reverse=True):
            if candidate.aimed(0, 0) not in (each.aimed(0, 0) for each in left):
                left[candidate] = self.tried[candidate]._replace(promise=NEARLY_ALL * self._hope(candidate))
        return left

    def _scan_elsewhere(
        self, detector_run: DetectorRun, best: Candidate, left: dict[Candidate, ScreenedHarm], scans: int
    ) -> None:
        """What a detector catches on one target, it may miss on another."""
        others = (each for each in self.tried if each.target != best.target and each not in left)
        for candidate in sorted(others, key=lambda each: -self.tried[each].promise)[: min(scans, _ELSEWHERE)]:
            if max(each.promise for each in left.values()) < _COSTLY * self.tried[candidate].promise:
                left[candidate] = self.screener.read(candidate, detector_run)[0]
                self.detections.note(candidate, left[candidate].caught)
