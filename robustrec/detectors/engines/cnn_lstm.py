"""Finds groups among the accounts that the CNN-LSTM takes for generated."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import field_validator

from robustrec.detectors.features.scaling import standardised
from robustrec.detectors.features.stats import Survey
from robustrec.detectors.features.traits import Traits, View, habits
from robustrec.detectors.groups.detector import GroupDetector

_SURE = 3.0  # the network's log-odds
_TELLING_LENGTH = 10  # a shorter profile can look forged by chance
FORGED = "looks to the network like a program's work"


class CnnLstm(GroupDetector):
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
        return Traits({"forged": standardised(odds)}, (View(odds, FORGED),), odds, forged)


ENGINE = CnnLstm
