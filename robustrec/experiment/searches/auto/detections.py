"""What the search has learnt of a detector: which shapes of campaign it caught, and which got through."""

from collections import Counter
from dataclasses import dataclass, field, replace
from math import prod

from robustrec.experiment.searches.auto.candidates import Candidate

_NOTICED = 0.25  # a campaign that loses this share of its accounts counts as caught
# What is left of a campaign's chance of getting through, once another was caught.
_ALIKE, _NO_MILDER = 0.6, 0.1


@dataclass
class DetectionHistory:
    caught: Counter[Candidate] = field(default_factory=Counter)  # by shape
    passed: list[Candidate] = field(default_factory=list)

    @property
    def undisguised_was_caught(self) -> bool:
        return any(not shape.disguised for shape in self.caught)

    def note(self, candidate: Candidate, share_caught: float) -> None:
        if share_caught >= _NOTICED:
            self.caught[_shape(candidate)] += 1
        else:
            self.passed.append(candidate)

    def passed_before(self, candidate: Candidate) -> bool:
        """Whether more accounts of this shape got through, and none was ever caught."""
        shape = _shape(candidate)
        larger = (each for each in self.passed if each.accounts >= candidate.accounts)
        return not self.caught[shape] and shape in map(_shape, larger)

    def chance(self, candidate: Candidate) -> float:
        """A guess at that of getting through. It only orders the scans."""
        return prod(_chance(_shape(candidate), caught) ** times for caught, times in self.caught.items())


def _chance(shape: Candidate, caught: Candidate) -> float:
    if caught.filler_shift and not shape.filler_shift:
        return 1  # the low ratings may be all that gave it away
    if shape.disguised or caught.disguised:
        return _ALIKE if shape == caught or not shape.disguised else 1
    no_milder = shape.recipe == caught.recipe and shape.filler_shift >= caught.filler_shift
    return _NO_MILDER if no_milder else _ALIKE


def _shape(candidate: Candidate) -> Candidate:
    return replace(candidate, targets=(), accounts=0)
