"""Follows the strongest leads to their crews, and keeps those that stand out from the rest of the file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.detectors.features.stats import Survey
from robustrec.detectors.groups.evidence import Evidence, weigh
from robustrec.detectors.groups.membership import Crew, Suspects, gather
from robustrec.detectors.groups.significance import Judge, Lead

_LEADS = 8  # that come to nothing in a row, before the search ends
_WORTH_FOLLOWING = 10.0  # nats
_WORTH_POOLING = 15.0  # nats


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
class GroupSearch:
    survey: Survey
    traits: Floats
    sources: Sequence[Source]
    false_alarms: float

    def crews(self, forged: Floats | None) -> Iterator[Crew]:
        """Each crew is set aside before the next is sought, or its decoy items would drag in their fans."""
        judge = Judge(self.survey, np.ones(len(self.traits), bool), self.false_alarms, len(self.sources))
        while crew := self._next_crew(judge):
            yield crew
            judge = replace(judge, active=judge.active & ~crew.members)
        # Targets can be spread so thinly that none shows. The accounts may still look forged.
        if forged is not None and (sure := judge.active & (forged > 0)).any():
            crew = gather(self.survey, self.traits, Suspects(forged >= np.median(forged[sure])), judge.active)
            if crew and judge.is_island(crew, sure):
                yield crew

    def _next_crew(self, judge: Judge) -> Crew | None:
        for lead in self._leads(judge.active):
            crew = gather(self.survey, self.traits, lead.suspects, judge.active)
            if crew and judge.convicts(crew, lead):
                return crew
        return None

    def _leads(self, active: Flags) -> Iterator[Lead]:
        weighed = [source.weigh(active) for source in self.sources]
        nats = np.array([evidence.nats for evidence in weighed])
        for _ in range(_LEADS):
            best = int(nats.max(axis=1).argmax())
            source, evidence, ranked = (
                self.sources[best],
                weighed[best],
                np.argsort(-nats[best], kind="stable"),
            )
            if nats[best, ranked[0]] < _WORTH_FOLLOWING:
                return
            # With many targets, each would make the others look normal, so they are first taken together.
            peers = ranked[evidence.nats[ranked] >= max(evidence.nats[ranked[0]] / 2, _WORTH_POOLING)]
            for items in (peers, ranked[:1]) if len(peers) > 2 else (ranked[:1],):
                yield Lead(evidence, items, source.suspects(evidence, items), source.weigh)
            nats[best] *= 0.8  # one source with a heavy tail must not use up all the tries
            nats[:, ranked[0]] = 0
