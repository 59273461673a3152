"""A published baseline that judges accounts by the principal components of the ratings."""

import numpy as np
from numpy.random import Generator
from pydantic import Field
from scipy.special import ndtri
from sklearn.decomposition import PCA

from robustrec.core.errors import InputError
from robustrec.data.arrays import Floats, Indices, ratio
from robustrec.data.ratings import Ratings
from robustrec.detectors.base import Detector, Findings
from robustrec.detectors.explanations import suspected_items, trait_reasons
from robustrec.detectors.features.scaling import standardised
from robustrec.detectors.features.stats import Survey
from robustrec.detectors.features.traits import View
from robustrec.detectors.groups.membership import common_marks


class Pca(Detector):
    """Mehta and Nejdl 2009: accounts that load least on the leading components of the z-scored matrix."""

    components: int = Field(default=3, ge=1)

    def scan(
        self, ratings: Ratings, rng: Generator, labels: Indices | None = None, threads: int = 1
    ) -> Findings:
        if labels is not None:
            raise InputError(
                "The detector 'pca' cannot learn from labels. Leave them out, or use `ensemble`."
            )
        survey = Survey(ratings)
        # Unrated items count as zero, one step below the scale.
        values = (ratings.values - ratings.scale.low) / (ratings.scale.span or 1) + 0.25
        share = ratings.user_counts / ratings.n_items
        spreads = np.sqrt(
            np.maximum(survey.means(values**2) * share - (survey.means(values) * share) ** 2, 0)
        )
        scores: Floats = np.zeros(ratings.n_users)
        if min(ratings.n_users, ratings.n_items) > self.components and spreads.max() > 1e-3:
            matrix = ratings.matrix(ratio(values, spreads[ratings.users], 0)).T
            fit = PCA(self.components, svd_solver="arpack", random_state=int(rng.integers(2**31))).fit(matrix)
            scores = standardised(-np.log(np.square(fit.components_).sum(axis=0) + 1e-12))
        flagged = scores > -ndtri(self.false_alarms)
        reasons = trait_reasons(survey, [View(scores, "follows none of the main patterns of taste")], flagged)
        return Findings(
            scores, flagged, reasons, suspected_items(survey, common_marks(survey, flagged), flagged)
        )


ENGINE = Pca
