"""Follows the strongest evidence to groups, and keeps those that stand out from the rest of the file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.detectors.features.accounts import RestScores
from robustrec.detectors.features.stats import DatasetStats
from robustrec.detectors.groups.events import EventGroupTest
from robustrec.detectors.groups.evidence import Evidence, ranking_evidence
from robustrec.detectors.groups.membership import SuspectGroup, Suspects, fit_group
from robustrec.detectors.groups.settings import GroupSettings
from robustrec.detectors.groups.significance import GroupCandidate, GroupTest


class EvidenceSource(Protocol):
    def evidence(self, active: Flags) -> Evidence: ...

    def suspects(self, evidence: Evidence, items: Indices) -> Suspects: ...


class RankingSource(NamedTuple):
    """A source of candidates whose suspects are the accounts with the highest scores."""

    stats: DatasetStats
    scores: Floats
    settings: GroupSettings

    def evidence(self, active: Flags) -> Evidence:
        return ranking_evidence(self.stats, self.scores, active, self.settings)

    def suspects(self, evidence: Evidence, items: Indices) -> Suspects:
        item_levels, accounts = evidence.item_levels(items), np.zeros(len(self.scores), bool)
        raters, which = self.stats.raters_of(item_levels)
        accounts[raters[self.scores[raters] >= evidence.cuts[items[which]]]] = True
        return Suspects(accounts, item_levels)


class SearchResult(NamedTuple):
    significant: list[SuspectGroup]
    doubtful: list[SuspectGroup]  # their items stand out, but the accounts could be honest


@dataclass(frozen=True)
class GroupSearch:
    stats: DatasetStats
    features: Floats
    sources: Sequence[EvidenceSource]
    false_alarms: float
    settings: GroupSettings

    def run(self, generated: Floats | None, rest_scores: Sequence[RestScores]) -> SearchResult:
        """Each group is set aside before the next is sought, or its decoy items would drag in their fans."""
        given = (
            self.stats,
            np.ones(len(self.features), bool),
            self.false_alarms,
            len(self.sources),
            self.settings,
        )
        test = GroupTest(*given) if self.stats.rated else EventGroupTest(*given, rest_scores)
        groups = []
        while (latest := self._next_group(test)).significant:
            (group,) = latest.significant
            groups.append(test.calibrated(group))
            test = replace(test, active=test.active & ~group.members)
        # Targets can be spread so thinly that none shows. The accounts may still look generated.
        if generated is not None and (sure := test.active & (generated > 0)).any():
            apart = self._fit(Suspects(generated >= np.median(generated[sure])), test.active)
            if apart and test.is_isolated(apart, sure):
                groups.append(apart)
        return SearchResult(groups, latest.doubtful)

    def _fit(self, suspects: Suspects, active: Flags) -> SuspectGroup | None:
        return fit_group(self.stats, self.features, suspects, active, self.settings)

    def _next_group(self, test: GroupTest) -> SearchResult:
        """The first significant group or, if there is none, the doubtful ones."""
        doubtful = []
        for candidate in self._candidates(test.active):
            group = self._fit(candidate.suspects, test.active)
            if group and test.is_significant(group, candidate):
                return SearchResult([group], [])
            if group and test.is_doubtful(candidate):
                doubtful.append(group)
        return SearchResult([], doubtful)

    def _candidates(self, active: Flags) -> Iterator[GroupCandidate]:
        settings, found = self.settings.search, [source.evidence(active) for source in self.sources]
        strengths = np.array([evidence.strengths for evidence in found])
        for _ in range(settings.max_failures):
            best = int(strengths.max(axis=1).argmax())
            source, evidence = self.sources[best], found[best]
            ranked = np.argsort(-strengths[best], kind="stable")
            if strengths[best, ranked[0]] < settings.min_evidence:
                return
            bar = max(evidence.strengths[ranked[0]] * settings.pool_share, settings.pool_evidence)
            pool = ranked[evidence.strengths[ranked] >= bar]
            for items in self._item_sets(ranked[:1], pool, source, evidence):
                yield GroupCandidate(evidence, items, source.suspects(evidence, items), source.evidence)
            strengths[best] *= settings.failure_discount
            strengths[:, ranked[0]] = 0

    def _item_sets(
        self, first: Indices, pool: Indices, source: EvidenceSource, evidence: Evidence
    ) -> list[Indices]:
        """The sets of items to follow up, in turn, when `first` has the most evidence."""
        if len(pool) < self.settings.search.pool_items:
            return [first]
        if self.stats.rated:
            return [pool, first]
        # On events an honest community can reach the pool, so items with suspects in common come first.
        raters, which = self.stats.raters_of(evidence.item_levels(pool))
        chosen = sparse.csr_array((source.suspects(evidence, pool).accounts[raters] * 1, (which, raters)))
        parts = connected_components(chosen @ chosen.T >= self.settings.events.link_accounts, directed=False)[
            1
        ]
        linked = pool[parts == parts[0]]
        return list({len(items): items for items in (linked, pool, first)}.values())
