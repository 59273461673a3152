"""Follows the strongest leads to their crews, and keeps those that stand out from the rest of the file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from robustrec.data.arrays import Flags, Floats
from robustrec.detectors.crews import Crew, Suspects, gather
from robustrec.detectors.evidence import Evidence, surprise, weigh
from robustrec.detectors.survey import LEVELS, Survey

_LEADS = 8  # that come to nothing in a row, before the search ends
_WORTH_FOLLOWING = 10.0  # nats
_TAIL = 30  # the items with the most evidence, which show what the file produces by itself
_LIGHTEST_TAIL = 1.5  # nats; a perfectly modelled file would have 1


class Source(Protocol):
    def weigh(self, active: Flags) -> Evidence: ...

    def suspects(self, evidence: Evidence, item: int) -> Suspects: ...


class Ranking(NamedTuple):
    """A source whose suspects are the accounts with the highest scores."""

    survey: Survey
    scores: Floats

    def weigh(self, active: Flags) -> Evidence:
        return weigh(self.survey, self.scores, active)

    def suspects(self, evidence: Evidence, item: int) -> Suspects:
        mark, bears = item * LEVELS + int(evidence.levels[item]), np.zeros(len(self.scores), bool)
        bears[self.survey.bearers(np.array([mark]))[0]] = True
        return Suspects(bears & (self.scores >= evidence.cuts[item]), mark)


@dataclass(frozen=True)
class Search:
    survey: Survey
    traits: Floats
    sources: Sequence[Source]
    allowance: float  # how many genuine accounts may be flagged
    tried: set[int] = field(default_factory=set)

    def crews(self, active: Flags) -> Iterator[Crew]:
        """Each crew is set aside before the next is sought, or its decoy items would drag in their fans."""
        while crew := next(filter(None, self._outcomes(active)), None):
            yield crew
            active = active & ~crew.members

    def island(self, sure: Flags, active: Flags) -> Crew | None:
        """A crew without common targets: accounts that look forged, with few between them and the rest."""
        crew = gather(self.survey, self.traits, Suspects(sure), active)
        if crew is None or sure[crew.members].mean() < 0.75:
            return None
        low, high = np.quantile(crew.likeness[crew.members], [0.1, 0.9])
        likeness = crew.likeness[active]
        on, below = np.sum(likeness >= low), np.sum((likeness < low) & (likeness >= 2 * low - high))
        # In the tail of one population, the stretch below any stretch holds at least as many accounts.
        nats = surprise(float(on), float(on + below), 0.5, 1e-3)
        return crew if on * np.exp(-nats / (2 * _LIGHTEST_TAIL)) < self.allowance / 10 else None

    def _outcomes(self, active: Flags) -> Iterator[Crew | None]:
        leads = [(source, source.weigh(active)) for source in self.sources]
        nats = np.array([evidence.nats for _, evidence in leads])
        nats[:, list(self.tried)] = 0
        for _ in range(_LEADS):
            source, item = map(int, np.unravel_index(nats.argmax(), nats.shape))
            if nats[source, item] < _WORTH_FOLLOWING:
                return
            crew = self._follow(*leads[source], item, active)
            if crew is None:
                self.tried.add(item)
            yield crew
            # One source with a heavy tail must not use up all the tries.
            nats[source] *= 0.8
            nats[:, item] = 0

    def _follow(self, source: Source, evidence: Evidence, item: int, active: Flags) -> Crew | None:
        crew = gather(self.survey, self.traits, source.suspects(evidence, item), active)
        if crew is None:
            return None
        # The case must hold a second time, with accounts ranked by how much they resemble the crew.
        again = weigh(self.survey, crew.likeness, active).nats[item]
        strength = np.sqrt(evidence.nats[item] * again) * (0.6 + 0.7 * crew.purity(active))
        by_chance = len(self.sources) * as_strong(source.weigh(active & ~crew.members).nats, strength)
        return crew if by_chance * crew.members.sum() < self.allowance else None


def as_strong(nats: Floats, strength: float) -> float:
    """How many honest items would reach `strength`, by an exponential tail fitted to these items."""
    top = np.sort(np.append(nats, np.zeros(_TAIL)))[-_TAIL:]
    # The median, so that a few more campaigns among them do not pass for the file's nature.
    scale = max(np.median(top - top[0]) / np.log(2), _LIGHTEST_TAIL)
    return float(_TAIL * np.exp(min((max(top[0], 5) - strength) / scale, 0)))
