"""What the search has learnt of a detector: which shapes of campaign it caught, and which got through."""

from collections import Counter
from dataclasses import dataclass, field, replace
from math import prod

from robustrec.experiment.searches.auto.candidates import Candidate
from robustrec.experiment.searches.auto.spaces.base import Space

_NOTICED = 0.25  # a campaign that loses this share of its accounts counts as caught


@dataclass
class DetectionHistory:
    caught: Counter[Candidate] = field(default_factory=Counter)  # by shape
    passed: list[Candidate] = field(default_factory=list)

    @property
    def undisguised_was_caught(self) -> bool:
        return any(not shape.disguised for shape in self.caught)

    @property
    def never_caught(self) -> list[Candidate]:
        """The shapes that always got through, the latest last."""
        return [shape for shape in dict.fromkeys(map(_shape, self.passed[::-1])) if not self.caught[shape]][
            ::-1
        ]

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

    def chance(self, candidate: Candidate, space: Space) -> float:
        """A guess at that of getting through. It only orders the scans."""
        if space.pace.sparing and self.passed_before(candidate):
            return 1
        return prod(space.chance(_shape(candidate), caught) ** times for caught, times in self.caught.items())


def _shape(candidate: Candidate) -> Candidate:
    return replace(candidate, targets=(), accounts=0)
