"""Both descriptions of the accounts in one search, under one limit on false alarms."""

from dataclasses import replace

from robustrec.detectors.engines.campaign import Campaigns
from robustrec.detectors.engines.cnn_lstm import GENERATED, CnnLstm
from robustrec.detectors.features.accounts import AccountFeatures, Ranking
from robustrec.detectors.features.stats import DatasetStats


class Ensemble(CnnLstm):
    def describe(self, stats: DatasetStats, threads: int) -> AccountFeatures:
        features = Campaigns().describe(stats, threads).after(self._network_features(stats))
        if not stats.rated:
            return features  # on events the network reads coherence itself
        both = Ranking(features.columns["generated"] - features.columns["related"], GENERATED)
        return replace(features, rankings=(*features.rankings, both))


ENGINE = Ensemble
