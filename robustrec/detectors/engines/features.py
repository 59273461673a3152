"""A published baseline that scores accounts one by one, by the attributes of their profiles."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from pydantic import Field, PositiveFloat
from scipy import sparse

from robustrec.attacks.attack import load_attack
from robustrec.attacks.base import Campaign, median_length
from robustrec.core.requirements import RATINGS, Requirements
from robustrec.core.settings import TunedSettings
from robustrec.data.arrays import Floats, Indices, ratio
from robustrec.data.ratings import Ratings
from robustrec.detectors import supervised
from robustrec.detectors.base import FAKE, GENUINE, UNKNOWN, Detector, Findings
from robustrec.detectors.explanations import feature_reasons, within_allowance
from robustrec.detectors.features.accounts import Ranking
from robustrec.detectors.features.stats import DatasetStats
from robustrec.detectors.groups.membership import shared_item_levels
from robustrec.detectors.groups.settings import GroupSettings
from robustrec.detectors.settings import LearningSettings, ReportingSettings
from robustrec.detectors.targets import suspected_items

_BLOCK = 1_000  # accounts that are compared at once


class AttributeSettings(TunedSettings):
    # DegSim is the mean over this many neighbours, sought in a panel so that time grows with the accounts.
    neighbours: int = Field(default=10, ge=1)
    panel: int = Field(default=1_000, ge=1)
    # The file's own fakes are among the genuine examples, so those above these log-odds sit out a second fit.
    doubtful: float = -2.0
    # Each batch of examples is this share of the accounts, up to a number that is quick to forge.
    example_share: float = Field(default=0.025, gt=0, le=1)
    max_examples: int = Field(default=200, ge=1)
    # Each batch is between one and two times one of these multiples of the median length. Lengths vary,
    # or the classifier would learn the length alone.
    example_lengths: tuple[PositiveFloat, ...] = Field(default=(0.25, 0.5, 1.0, 2.0), min_length=1)


class Features(Detector):
    """Burke et al. 2006: profile attributes into a classifier. Without labels it forges its own examples."""

    requires: ClassVar[Requirements] = RATINGS

    teachers: tuple[str, ...] = Field(default=("random", "average", "bandwagon"), min_length=1)
    baseline: AttributeSettings = AttributeSettings()
    learning: LearningSettings = LearningSettings()

    def scan(
        self, ratings: Ratings, rng: Generator, labels: Indices | None = None, threads: int = 1
    ) -> Findings:
        stats, attributes = DatasetStats(ratings), _attributes(ratings, ratings, self.baseline)
        rankings = [Ranking(values, claim) for claim, values in attributes.items()]
        if labels is None:
            odds = self._against_forgeries(ratings, list(attributes.values()), rng)
            flagged = within_allowance(odds, self.false_alarms * ratings.n_users)
            found = Findings(odds, flagged, feature_reasons(stats, rankings, flagged, ReportingSettings()))
        else:
            training = supervised.with_presumed(labels, labels == FAKE, rng, self.learning)
            odds = supervised.learnt_odds(list(attributes.values()), training, rng, self.learning)
            flagged = (labels == FAKE) | (labels == UNKNOWN) & supervised.likely(odds, labels, self.limit)
            found = supervised.labelled_findings(
                stats, odds, flagged, labels, feature_reasons(stats, rankings, flagged, ReportingSettings())
            )
        shared = shared_item_levels(stats, flagged, GroupSettings())
        return replace(found, items=suspected_items(stats, shared, flagged))

    def _against_forgeries(self, ratings: Ratings, columns: list[Floats], rng: Generator) -> Floats:
        forged = [
            _attributes(fakes, ratings, self.baseline).values() for fakes in self._forgeries(ratings, rng)
        ]
        columns = [np.concatenate(parts) for parts in zip(columns, *forged, strict=True)]
        labels = np.where(np.arange(len(columns[0])) < ratings.n_users, GENUINE, FAKE)
        doubtful = supervised.learnt_odds(columns, labels, rng, self.learning) > self.baseline.doubtful
        labels[doubtful & (labels == GENUINE)] = UNKNOWN
        return supervised.learnt_odds(columns, labels, rng, self.learning)[: ratings.n_users]

    def _forgeries(self, ratings: Ratings, rng: Generator) -> Iterator[Ratings]:
        accounts = min(int(ratings.n_users * self.baseline.example_share) + 1, self.baseline.max_examples)
        for attack in map(load_attack, self.teachers):
            for goal, stretch in product(attack.keys.goals, self.baseline.example_lengths):
                fillers = int(np.ceil(median_length(ratings) * stretch * rng.uniform(1, 2)))
                targets = rng.integers(ratings.n_items, size=1)
                campaign = Campaign(targets=targets, goal=goal, accounts=accounts, fillers=fillers)
                yield attack.forge(ratings, campaign, rng).ratings


def _attributes(profiles: Ratings, file: Ratings, settings: AttributeSettings) -> dict[str, Floats]:
    """Each named for what a high value means, and measured against the statistics of `file`."""
    stats, raters = DatasetStats(profiles), file.item_counts[profiles.items]
    deviations = np.abs(profiles.values - file.item_means[profiles.items])
    rdma, popularity = stats.means(deviations / raters), stats.means(np.log(raters))
    return {
        "has a high RDMA": rdma,
        "has a high WDMA": stats.means(deviations / raters.astype(float) ** 2),
        "has a high WDA": rdma * profiles.user_counts,
        "has a length far from the mean": np.abs(profiles.user_counts - file.user_counts.mean()),
        "has a low DegSim": -_degree_of_similarity(profiles, file, settings),
        "rates obscure items": -popularity,
        "mixes obscure and famous items": stats.means(np.log(raters) ** 2) - popularity**2,
    }


def _degree_of_similarity(profiles: Ratings, file: Ratings, settings: AttributeSettings) -> Floats:
    """The mean correlation with the nearest accounts of a panel."""
    rows, panel, means = _unit_rows(profiles), _unit_rows(file)[: settings.panel].T.tocsr(), []
    for start in range(0, profiles.n_users, _BLOCK):
        similar = (rows[start : start + _BLOCK] @ panel).toarray()
        if profiles is file:
            np.fill_diagonal(similar[:, start:], 0)
        means.append(np.sort(similar, axis=1)[:, -settings.neighbours :].mean(axis=1))
    return np.concatenate(means)


def _unit_rows(ratings: Ratings) -> sparse.csr_array:
    centred = ratings.values - ratings.user_means[ratings.users]
    return ratings.matrix(ratio(centred, np.sqrt(np.bincount(ratings.users, centred**2))[ratings.users], 0))


ENGINE = Features
