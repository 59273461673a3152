"""Follows the strongest leads to their crews, and keeps those that stand out from the rest of the file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.detectors.crews import Crew, Suspects, gather
from robustrec.detectors.evidence import Evidence, surprise, weigh
from robustrec.detectors.survey import Survey

_LEADS = 8  # that come to nothing in a row, before the search ends
_WORTH_FOLLOWING = 10.0  # nats
_WORTH_POOLING = 15.0
_ISLAND_MARGIN = 12.0  # nats, for having drawn the island round the accounts that it is tested on
_LEAST_COST = (
    0.006  # even a small false campaign counts as this share of accounts, so honest files stay quiet
)
_TAIL = 30  # the items with the most evidence, which show what the file produces by itself
_LIGHTEST_TAIL = 2.0  # nats; a perfectly modelled file would have 1


class Source(Protocol):
    def weigh(self, active: Flags) -> Evidence: ...

    def suspects(self, evidence: Evidence, items: Indices) -> Suspects: ...


class Ranking(NamedTuple):
    """A source whose suspects are the accounts with the highest scores."""

    survey: Survey
    scores: Floats

    def weigh(self, active: Flags) -> Evidence:
        return weigh(self.survey, self.scores, active)

    def suspects(self, evidence: Evidence, items: Indices) -> Suspects:
        marks, accounts = evidence.marks(items), np.zeros(len(self.scores), bool)
        bearers, borne = self.survey.bearers(marks)
        accounts[bearers[self.scores[bearers] >= evidence.cuts[items[borne]]]] = True
        return Suspects(accounts, marks)


@dataclass(frozen=True)
class Search:
    survey: Survey
    traits: Floats
    sources: Sequence[Source]
    false_alarms: float
    tried: set[int] = field(default_factory=set)

    def crews(self, forged: Floats | None) -> Iterator[Crew]:
        """Each crew is set aside before the next is sought, or its decoy items would drag in their fans."""
        active = np.ones(len(self.traits), bool)
        while crew := next(filter(None, self._outcomes(active)), None):
            yield crew
            active = active & ~crew.members
        if forged is not None and (crew := self._island(forged, active)):
            yield crew

    def _island(self, forged: Floats, active: Flags) -> Crew | None:
        """A crew without common targets: accounts that look forged, with few between them and the rest."""
        sure = active & (forged > 0)
        if not sure.any():
            return None
        crew = gather(self.survey, self.traits, Suspects(forged >= np.median(forged[sure])), active)
        if crew is None or sure[crew.members].mean() < 0.75:
            return None
        low, *highs = np.quantile(crew.likeness[crew.members], [0.15, 0.5, 0.7, 0.9])
        heights, nats = crew.likeness[active] - low, 0.0
        for high in highs:
            # In the tail of one population, the stretch below any stretch holds at least as many accounts.
            near = heights[np.abs(heights) <= high - low]
            nats = max(nats, surprise(float(np.sum(near >= 0)), float(len(near)), 0.5, 1e-3))
        nats += self._equal_lengths(crew, sure, active)
        return crew if self._affords(crew, np.exp(_ISLAND_MARGIN - nats)) else None

    def _outcomes(self, active: Flags) -> Iterator[Crew | None]:
        leads = [(source, source.weigh(active)) for source in self.sources]
        nats = np.array([evidence.nats for _, evidence in leads])
        nats[:, list(self.tried)] = 0
        for _ in range(_LEADS):
            source, item = map(int, np.unravel_index(nats.argmax(), nats.shape))
            if nats[source, item] < _WORTH_FOLLOWING:
                return
            # With many targets, each would make the others look normal, so they are first taken together.
            ranked = np.argsort(-nats[source], kind="stable")
            peers = ranked[
                leads[source][1].nats[ranked] >= max(leads[source][1].nats[item] / 2, _WORTH_POOLING)
            ]
            crew = self._follow(*leads[source], peers, active) if len(peers) > 2 else None
            crew = crew or self._follow(*leads[source], ranked[:1], active)
            if crew is None:
                self.tried.add(item)
            yield crew
            # One source with a heavy tail must not use up all the tries.
            nats[source] *= 0.8
            nats[:, item] = 0

    def _follow(self, source: Source, evidence: Evidence, items: Indices, active: Flags) -> Crew | None:
        suspects = source.suspects(evidence, items)
        crew = gather(self.survey, self.traits, suspects, active)
        if crew is None:
            return None
        # The case must hold a second time, with accounts ranked by how much they resemble the crew.
        first, again = (
            np.median(each.nats[items]) for each in (evidence, weigh(self.survey, crew.likeness, active))
        )
        if suspects.present is not None:
            again = min(again, first)  # resemblance includes the burst itself
        bearers = self.survey.bearing(evidence.marks(items))
        # A lead that swells into a crowd was the edge of a community.
        foreseen = np.sum(crew.members & suspects.accounts) / max(np.sum(crew.members & bearers), 1)
        strength = np.sqrt(first * again) * (0.3 + crew.purity(active)) * min(foreseen / 0.6, 1)
        strength += self._equal_lengths(crew, self.survey.bearing(evidence.marks(items[:1])), active)
        by_chance = len(self.sources) * as_strong(source.weigh(active & ~crew.members).nats, strength)
        return crew if self._affords(crew, by_chance) else None

    def _affords(self, crew: Crew, by_chance: float) -> bool:
        """Whether crews like this one, arising `by_chance` times in an honest file, fit the allowance."""
        return bool(by_chance * max(crew.members.mean(), _LEAST_COST) < self.false_alarms / 3)

    def _equal_lengths(self, crew: Crew, group: Flags, active: Flags) -> float:
        """The surprise that so many of a group have just as many ratings as most of the crew."""
        lengths, group = self.survey.ratings.user_counts, group & active
        same = lengths == np.bincount(lengths[crew.members]).argmax()
        common = (same[active & ~crew.members].sum() + 1) / (active.sum() + 2)
        return surprise(same[group].sum() - 1.0, group.sum() - 1.0, common, 1.0)


def as_strong(nats: Floats, strength: float) -> float:
    """How many honest items would reach `strength`, by an exponential tail fitted to these items."""
    top = np.sort(np.append(nats, np.zeros(_TAIL)))[-_TAIL:]
    # The median, so that a few more campaigns among them do not pass for the file's nature.
    scale = max(np.median(top - top[0]) / np.log(2), _LIGHTEST_TAIL)
    return float(_TAIL * np.exp(min((max(top[0], 5) - strength) / scale, 0)))
