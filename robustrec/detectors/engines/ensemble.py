"""Both descriptions of the accounts in one search, under one limit on false alarms."""

from dataclasses import replace

from robustrec.detectors.engines.campaign import Campaigns
from robustrec.detectors.engines.cnn_lstm import FORGED, CnnLstm
from robustrec.detectors.features.stats import Survey
from robustrec.detectors.features.traits import Traits, View


class Ensemble(CnnLstm):
    def describe(self, survey: Survey, threads: int) -> Traits:
        traits = Campaigns().describe(survey, threads).after(self._network(survey))
        both = View(traits.columns["forged"] - traits.columns["related"], FORGED)
        return replace(traits, views=(*traits.views, both))


ENGINE = Ensemble
