"""The detectors that look for campaigns. They differ in how they describe accounts, and share the search."""

from abc import abstractmethod
from dataclasses import replace
from itertools import chain

import numpy as np
from numpy.random import Generator

from robustrec.data.arrays import Indices
from robustrec.data.ratings import Ratings
from robustrec.detectors.base import FAKE, GENUINE, UNKNOWN, Detector, Findings
from robustrec.detectors.explanations import feature_reasons, group_findings
from robustrec.detectors.features.accounts import AccountFeatures
from robustrec.detectors.features.settings import FeatureSettings
from robustrec.detectors.features.stats import DatasetStats
from robustrec.detectors.groups.bursts import BurstSource
from robustrec.detectors.groups.membership import SuspectGroup, shared_item_levels
from robustrec.detectors.groups.search import EvidenceSource, GroupSearch, RankingSource, SearchResult
from robustrec.detectors.groups.settings import GroupSettings
from robustrec.detectors.settings import LearningSettings, ReportingSettings
from robustrec.detectors.targets import strongest_first, suspected_items


class GroupDetector(Detector):
    features: FeatureSettings = FeatureSettings()
    groups: GroupSettings = GroupSettings()
    learning: LearningSettings = LearningSettings()
    reporting: ReportingSettings = ReportingSettings()

    @abstractmethod
    def describe(self, stats: DatasetStats, threads: int) -> AccountFeatures: ...

    def scan(
        self, ratings: Ratings, rng: Generator, labels: Indices | None = None, threads: int = 1
    ) -> Findings:
        stats = DatasetStats(ratings, self.features)
        features = self.describe(stats, threads)
        groups, doubtful = (_uncleared(each, labels) for each in self._search(stats, features))
        for group in doubtful:
            raised = features.suspicion + group.members * np.ptp(features.suspicion)
            features = replace(features, suspicion=raised)
        allowance = self.false_alarms * ratings.n_users
        found = group_findings(stats, groups, features, allowance, self.reporting, self.groups.bursts)
        if labels is not None:
            found = self._learn(stats, features, found, labels, rng)
        named = (suspected_items(stats, group.item_levels, group.members) for group in doubtful)
        return replace(found, items=strongest_first(chain(found.items, *named)))

    def _search(self, stats: DatasetStats, features: AccountFeatures) -> SearchResult:
        sources: list[EvidenceSource] = [
            RankingSource(stats, ranking.scores, self.groups) for ranking in features.rankings
        ]
        # A burst of events has no rating to agree on, and is what any promotion looks like.
        if stats.rated and stats.ratings.times is not None:
            sources.append(BurstSource(stats, stats.ratings.times, self.groups))
        matrix = features.matrix(self.features.scaling.outlier_scale)
        settings = self.groups if stats.rated else self.groups.for_events()
        search = GroupSearch(stats, matrix, sources, self.false_alarms, settings)
        return search.run(features.generated, features.rest_scores)

    def _learn(
        self, stats: DatasetStats, features: AccountFeatures, found: Findings, labels: Indices, rng: Generator
    ) -> Findings:
        from robustrec.detectors import supervised  # scikit-learn is slow to import

        ratings, training = stats.ratings, supervised.with_presumed(labels, found.flagged, rng, self.learning)
        columns = [
            *features.matrix(self.features.scaling.outlier_scale).T,
            features.suspicion,
            *(stats.level_counts / ratings.user_counts[:, None]).T,
            *supervised.summary(stats, np.log(ratings.item_counts)[ratings.items]),
            *supervised.summary(stats, ratings.item_means[ratings.items]),
            *supervised.co_reviewers(stats, training, self.learning),
        ]
        odds = supervised.learnt_odds(columns, training, rng, self.learning)
        suspect = found.flagged | supervised.likely(odds, labels, self.limit)
        flagged = (labels == FAKE) | (labels == UNKNOWN) & suspect
        reasons = feature_reasons(stats, features.rankings, flagged, self.reporting)
        reasons |= {account: reason for account, reason in found.reasons.items() if flagged[account]}
        learnt = supervised.labelled_findings(stats, odds, flagged, labels, reasons)
        return replace(
            learnt, items=suspected_items(stats, shared_item_levels(stats, flagged, self.groups), flagged)
        )


def _uncleared(groups: list[SuspectGroup], labels: Indices | None) -> list[SuspectGroup]:
    """Less the groups whose labelled members are mostly genuine."""
    if labels is None:
        return groups
    return [
        each
        for each in groups
        if np.sum(labels[each.members] == GENUINE) <= np.sum(labels[each.members] == FAKE)
    ]
