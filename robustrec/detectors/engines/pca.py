"""A published baseline that scores accounts by the principal components of the ratings."""

from typing import ClassVar

import numpy as np
from numpy.random import Generator
from pydantic import Field
from scipy.special import ndtri
from sklearn.decomposition import PCA

from robustrec.core.errors import InputError
from robustrec.core.requirements import RATINGS, Requirements
from robustrec.core.settings import TunedSettings
from robustrec.data.arrays import Floats, Indices, ratio
from robustrec.data.ratings import Ratings
from robustrec.detectors.base import Detector, Findings
from robustrec.detectors.explanations import feature_reasons
from robustrec.detectors.features.accounts import Ranking
from robustrec.detectors.features.scaling import standardised
from robustrec.detectors.features.stats import DatasetStats
from robustrec.detectors.groups.membership import shared_item_levels
from robustrec.detectors.groups.settings import GroupSettings
from robustrec.detectors.settings import ReportingSettings
from robustrec.detectors.targets import suspected_items


class PcaSettings(TunedSettings):
    # Unrated items count as this share of the scale below its lowest rating: one step, on five stars.
    unrated_gap: float = Field(default=0.25, ge=0)


class Pca(Detector):
    """Mehta and Nejdl 2009: accounts that load least on the leading components of the z-scored matrix."""

    requires: ClassVar[Requirements] = RATINGS

    components: int = Field(default=3, ge=1)
    baseline: PcaSettings = PcaSettings()

    def scan(
        self, ratings: Ratings, rng: Generator, labels: Indices | None = None, threads: int = 1
    ) -> Findings:
        if labels is not None:
            raise InputError(
                "The detector 'pca' cannot learn from labels. Leave them out, or use `ensemble`."
            )
        stats = DatasetStats(ratings)
        values = (ratings.values - ratings.scale.low) / (ratings.scale.span or 1) + self.baseline.unrated_gap
        share = ratings.user_counts / ratings.n_items
        spreads = np.sqrt(np.maximum(stats.means(values**2) * share - (stats.means(values) * share) ** 2, 0))
        scores: Floats = np.zeros(ratings.n_users)
        if min(ratings.n_users, ratings.n_items) > self.components and spreads.max() > 1e-3:
            matrix = ratings.matrix(ratio(values, spreads[ratings.users], 0)).T
            fit = PCA(self.components, svd_solver="arpack", random_state=int(rng.integers(2**31))).fit(matrix)
            scores = standardised(-np.log(np.square(fit.components_).sum(axis=0) + 1e-12))
        flagged = scores > -ndtri(self.false_alarms)
        ranking = Ranking(scores, "follows none of the main patterns of taste")
        reasons = feature_reasons(stats, [ranking], flagged, ReportingSettings())
        items = suspected_items(stats, shared_item_levels(stats, flagged, GroupSettings()), flagged)
        return Findings(scores, flagged, reasons, items)


ENGINE = Pca
