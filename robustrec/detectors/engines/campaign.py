"""Finds groups among accounts that are described by their habits and their overlap with others."""

from robustrec.detectors.features.stats import Survey
from robustrec.detectors.features.traits import Traits, habits, relations
from robustrec.detectors.groups.detector import GroupDetector


class Campaigns(GroupDetector):
    def describe(self, survey: Survey, threads: int) -> Traits:
        return relations(survey, threads).after(habits(survey))


ENGINE = Campaigns
