"""The detectors that look for campaigns. They differ in how they describe accounts, and share the search."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from robustrec.data.arrays import Indices
from robustrec.data.ratings import Ratings
from robustrec.detectors.base import FAKE, GENUINE, UNKNOWN, Detector, Findings
from robustrec.detectors.explanations import suspected_items, trait_reasons, verdicts
from robustrec.detectors.features.stats import Survey
from robustrec.detectors.features.traits import Traits
from robustrec.detectors.groups.bursts import Bursts
from robustrec.detectors.groups.membership import Crew, common_marks
from robustrec.detectors.groups.search import GroupSearch, Ranking, Source


class GroupDetector(Detector):
    @abstractmethod
    def describe(self, survey: Survey, threads: int) -> Traits: ...

    def scan(
        self, ratings: Ratings, rng: Generator, labels: Indices | None = None, threads: int = 1
    ) -> Findings:
        survey = Survey(ratings)
        traits = self.describe(survey, threads)
        crews = self._crews(survey, traits)
        if labels is not None:
            crews = [crew for crew in crews if not _cleared(crew, labels)]
        found = verdicts(survey, crews, traits, self.false_alarms * ratings.n_users)
        return found if labels is None else self._learn(survey, traits, found, labels, rng)

    def _crews(self, survey: Survey, traits: Traits) -> list[Crew]:
        sources: list[Source] = [Ranking(survey, view.scores) for view in traits.views]
        if survey.ratings.times is not None:
            sources.append(Bursts(survey, survey.ratings.times))
        return list(GroupSearch(survey, traits.matrix, sources, self.false_alarms).crews(traits.forged))

    def _learn(
        self, survey: Survey, traits: Traits, found: Findings, labels: Indices, rng: Generator
    ) -> Findings:
        from robustrec.detectors import supervised  # scikit-learn is slow to import

        ratings, taught = survey.ratings, supervised.with_presumed(labels, found.flagged, rng)
        columns = [
            *traits.matrix.T,
            traits.unease,
            *(survey.level_counts / ratings.user_counts[:, None]).T,
            *supervised.summary(survey, np.log(ratings.item_counts)[ratings.items]),
            *supervised.summary(survey, ratings.item_means[ratings.items]),
            *supervised.co_reviewers(survey, taught),
        ]
        odds = supervised.learnt_odds(columns, taught, rng)
        suspect = found.flagged | supervised.likely(odds, labels, self.limit)
        flagged = (labels == FAKE) | (labels == UNKNOWN) & suspect
        reasons = trait_reasons(survey, traits.views, flagged)
        reasons |= {account: reason for account, reason in found.reasons.items() if flagged[account]}
        learnt = supervised.labelled_findings(survey, odds, flagged, labels, reasons)
        return replace(learnt, items=suspected_items(survey, common_marks(survey, flagged), flagged))


def _cleared(crew: Crew, labels: Indices) -> bool:
    return bool(np.sum(labels[crew.members] == GENUINE) > np.sum(labels[crew.members] == FAKE))
