"""The detectors that look for campaigns. They differ in how they describe accounts, and share the search."""

from abc import abstractmethod
from typing import Literal

import numpy as np
from numpy.random import Generator
from pydantic import field_validator

from robustrec.data.arrays import Indices
from robustrec.data.ratings import Ratings
from robustrec.detectors.base import Detector, Findings
from robustrec.detectors.bursts import Bursts
from robustrec.detectors.search import Ranking, Search, Source
from robustrec.detectors.survey import Survey
from robustrec.detectors.traits import Traits, View, habits, relations, standardised
from robustrec.detectors.verdicts import verdicts

_SURE = 3.0  # the network's log-odds
_TELLING_LENGTH = 10  # a shorter profile can look forged by chance


class CrewDetector(Detector):
    @abstractmethod
    def describe(self, survey: Survey, threads: int) -> Traits: ...

    def scan(
        self, ratings: Ratings, rng: Generator, labels: Indices | None = None, threads: int = 1
    ) -> Findings:
        survey = Survey(ratings)
        traits = self.describe(survey, threads)
        sources: list[Source] = [Ranking(survey, view.scores) for view in traits.views]
        if ratings.times is not None:
            sources.append(Bursts(survey, ratings.times))
        allowance = self.false_alarms * ratings.n_users
        search = Search(survey, traits.matrix, sources, allowance)
        active = np.ones(ratings.n_users, bool)
        crews = list(search.crews(active))
        for crew in crews:
            active &= ~crew.members
        if traits.forged is not None and (island := search.island(traits.forged, active)):
            crews.append(island)
        return verdicts(survey, crews, traits.views, traits.unease, allowance)


class Campaigns(CrewDetector):
    def describe(self, survey: Survey, threads: int) -> Traits:
        alone, together = habits(survey), relations(survey, threads)
        return Traits(alone.columns + together.columns, alone.views + together.views, together.unease)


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
        from robustrec.detectors.neural.network import log_odds

        odds = log_odds(survey, self.device)
        view = View(odds, "looks to the network like a program's work")
        forged = (odds > _SURE) & (survey.ratings.user_counts >= _TELLING_LENGTH)
        return Traits((*habits(survey).columns, standardised(odds)), (view,), odds, forged)


class Ensemble(CnnLstm):
    def describe(self, survey: Survey, threads: int) -> Traits:
        network, rest = super().describe(survey, threads), Campaigns().describe(survey, threads)
        both = View(network.columns[-1] - rest.columns[8], network.views[0].claim)
        views = (*rest.views, *network.views, both)
        return Traits((*rest.columns, network.columns[-1]), views, rest.unease, network.forged)
