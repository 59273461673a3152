"""A published baseline that judges accounts one by one, by the attributes of their profiles."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.random import Generator
from pydantic import Field
from scipy import sparse

from robustrec.attacks.attack import load_attack
from robustrec.attacks.base import Campaign, median_length
from robustrec.data.arrays import Floats, Indices, ratio
from robustrec.data.ratings import Ratings
from robustrec.detectors import supervised
from robustrec.detectors.base import FAKE, GENUINE, UNKNOWN, Detector, Findings
from robustrec.detectors.explanations import affordable, suspected_items, trait_reasons
from robustrec.detectors.features.overlap import NEAREST
from robustrec.detectors.features.stats import Survey
from robustrec.detectors.features.traits import View
from robustrec.detectors.groups.membership import common_marks

_PANEL = 1_000  # accounts that DegSim looks for neighbours among
_DOUBTFUL = -2.0  # log-odds


class Features(Detector):
    """Burke et al. 2006: profile attributes into a classifier. Without labels it forges its own examples."""

    teachers: tuple[str, ...] = Field(default=("random", "average", "bandwagon"), min_length=1)

    def scan(
        self, ratings: Ratings, rng: Generator, labels: Indices | None = None, threads: int = 1
    ) -> Findings:
        survey, attributes = Survey(ratings), _attributes(ratings, ratings)
        views = [View(values, claim) for claim, values in attributes.items()]
        if labels is None:
            odds = self._against_forgeries(ratings, list(attributes.values()), rng)
            flagged = affordable(odds, self.false_alarms * ratings.n_users)
            found = Findings(odds, flagged, trait_reasons(survey, views, flagged))
        else:
            taught = supervised.with_presumed(labels, labels == FAKE, rng)
            odds = supervised.learnt_odds(list(attributes.values()), taught, rng)
            flagged = (labels == FAKE) | (labels == UNKNOWN) & supervised.likely(odds, labels, self.limit)
            found = supervised.labelled_findings(
                survey, odds, flagged, labels, trait_reasons(survey, views, flagged)
            )
        return replace(found, items=suspected_items(survey, common_marks(survey, flagged), flagged))

    def _against_forgeries(self, ratings: Ratings, columns: list[Floats], rng: Generator) -> Floats:
        forged = [_attributes(fakes, ratings).values() for fakes in self._forgeries(ratings, rng)]
        columns = [np.concatenate(parts) for parts in zip(columns, *forged, strict=True)]
        labels = np.where(np.arange(len(columns[0])) < ratings.n_users, GENUINE, FAKE)
        # The file's own fakes are among the genuine examples, so the doubtful ones sit out a second fit.
        doubtful = supervised.learnt_odds(columns, labels, rng) > _DOUBTFUL
        labels[doubtful & (labels == GENUINE)] = UNKNOWN
        return supervised.learnt_odds(columns, labels, rng)[: ratings.n_users]

    def _forgeries(self, ratings: Ratings, rng: Generator) -> Iterator[Ratings]:
        accounts = min(ratings.n_users // 40 + 1, 200)
        for attack in map(load_attack, self.teachers):
            # Lengths vary, or the classifier would learn the length alone.
            for goal, stretch in product(attack.keys.goals, 2 ** np.arange(-2.0, 2.0)):
                fillers = int(np.ceil(median_length(ratings) * stretch * rng.uniform(1, 2)))
                targets = rng.integers(ratings.n_items, size=1)
                campaign = Campaign(targets=targets, goal=goal, accounts=accounts, fillers=fillers)
                yield attack.forge(ratings, campaign, rng).ratings


def _attributes(profiles: Ratings, file: Ratings) -> dict[str, Floats]:
    """Each named for what a high value means, and measured against the statistics of `file`."""
    survey, raters = Survey(profiles), file.item_counts[profiles.items]
    deviations = np.abs(profiles.values - file.item_means[profiles.items])
    rdma, fame = survey.means(deviations / raters), survey.means(np.log(raters))
    return {
        "has a high RDMA": rdma,
        "has a high WDMA": survey.means(deviations / raters.astype(float) ** 2),
        "has a high WDA": rdma * profiles.user_counts,
        "has a length far from the mean": np.abs(profiles.user_counts - file.user_counts.mean()),
        "has a low DegSim": -_degree_of_similarity(profiles, file),
        "rates obscure items": -fame,
        "mixes obscure and famous items": survey.means(np.log(raters) ** 2) - fame**2,
    }


def _degree_of_similarity(profiles: Ratings, file: Ratings) -> Floats:
    """The mean correlation with the nearest accounts of a panel."""
    rows, panel, means = _unit_rows(profiles), _unit_rows(file)[:_PANEL].T.tocsr(), []
    for start in range(0, profiles.n_users, _PANEL):
        similar = (rows[start : start + _PANEL] @ panel).toarray()
        if profiles is file and not start:
            np.fill_diagonal(similar, 0)
        means.append(np.sort(similar, axis=1)[:, -NEAREST:].mean(axis=1))
    return np.concatenate(means)


def _unit_rows(ratings: Ratings) -> sparse.csr_array:
    centred = ratings.values - ratings.user_means[ratings.users]
    return ratings.matrix(ratio(centred, np.sqrt(np.bincount(ratings.users, centred**2))[ratings.users], 0))


ENGINE = Features
