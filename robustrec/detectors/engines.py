"""The detectors that look for campaigns. They differ in how they describe accounts, and share the search."""

from abc import abstractmethod
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.random import Generator
from pydantic import field_validator

from robustrec.data.arrays import Indices
from robustrec.data.ratings import Ratings
from robustrec.detectors.base import FAKE, GENUINE, UNKNOWN, Detector, Findings
from robustrec.detectors.bursts import Bursts
from robustrec.detectors.crews import Crew, common_marks
from robustrec.detectors.search import Ranking, Search, Source
from robustrec.detectors.standards import standardised
from robustrec.detectors.survey import Survey
from robustrec.detectors.traits import Traits, View, habits, relations
from robustrec.detectors.verdicts import suspected_items, trait_reasons, verdicts

_SURE = 3.0  # the network's log-odds
_TELLING_LENGTH = 10  # a shorter profile can look forged by chance
_FORGED = "looks to the network like a program's work"


class CrewDetector(Detector):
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
        return list(Search(survey, traits.matrix, sources, self.false_alarms).crews(traits.forged))

    def _learn(
        self, survey: Survey, traits: Traits, found: Findings, labels: Indices, rng: Generator
    ) -> Findings:
        from robustrec.detectors import learning  # scikit-learn is slow to import

        ratings, taught = survey.ratings, learning.with_presumed(labels, found.flagged, rng)
        columns = [
            *traits.matrix.T,
            traits.unease,
            *(survey.level_counts / ratings.user_counts[:, None]).T,
            *learning.summary(survey, np.log(ratings.item_counts)[ratings.items]),
            *learning.summary(survey, ratings.item_means[ratings.items]),
            *learning.co_reviewers(survey, taught),
        ]
        odds = learning.learnt_odds(columns, taught, rng)
        suspect = found.flagged | learning.likely(odds, labels, self.limit)
        flagged = (labels == FAKE) | (labels == UNKNOWN) & suspect
        reasons = trait_reasons(survey, traits.views, flagged)
        reasons |= {account: reason for account, reason in found.reasons.items() if flagged[account]}
        learnt = learning.labelled_findings(survey, odds, flagged, labels, reasons)
        return replace(learnt, items=suspected_items(survey, common_marks(survey, flagged), flagged))


def _cleared(crew: Crew, labels: Indices) -> bool:
    return bool(np.sum(labels[crew.members] == GENUINE) > np.sum(labels[crew.members] == FAKE))


class Campaigns(CrewDetector):
    def describe(self, survey: Survey, threads: int) -> Traits:
        return relations(survey, threads).after(habits(survey))


class CnnLstm(CrewDetector):
    device: Literal["cpu", "cuda"] = "cpu"

    @field_validator("device")
    @classmethod
    def _is_present(cls, device: str) -> str:
        if device == "cuda":
            import torch

            if not torch.cuda.is_available():
                raise ValueError('torch finds no CUDA device here. Use "cpu"')
        return device

    def describe(self, survey: Survey, threads: int) -> Traits:
        # Only the network raises suspicion; habits help to tell who else belongs to a crew.
        return self._network(survey).after(replace(habits(survey), views=()))

    def _network(self, survey: Survey) -> Traits:
        from robustrec.detectors.neural.network import log_odds  # torch is slow to import

        odds, lengths = log_odds(survey, self.device), survey.ratings.user_counts
        odds[lengths == 1] = np.median(odds)  # a lone rating describes only its item
        forged = np.where(lengths >= _TELLING_LENGTH, odds - _SURE, -np.inf)
        return Traits({"forged": standardised(odds)}, (View(odds, _FORGED),), odds, forged)


class Ensemble(CnnLstm):
    def describe(self, survey: Survey, threads: int) -> Traits:
        traits = Campaigns().describe(survey, threads).after(self._network(survey))
        both = View(traits.columns["forged"] - traits.columns["related"], _FORGED)
        return replace(traits, views=(*traits.views, both))
