"""Finds groups among accounts that are described by their own profiles and their overlap with others."""

from robustrec.detectors.features.accounts import AccountFeatures, profile_features, relational_features
from robustrec.detectors.features.events import event_features
from robustrec.detectors.features.stats import DatasetStats
from robustrec.detectors.groups.detector import GroupDetector


class Campaigns(GroupDetector):
    def describe(self, stats: DatasetStats, threads: int) -> AccountFeatures:
        if not stats.rated:
            return event_features(stats, threads)
        return relational_features(stats, threads).after(profile_features(stats))


ENGINE = Campaigns
