"""The quality of a stage, its loss against `clean`, and comparisons between recommenders."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Floats
from robustrec.data.ratings import Ratings
from robustrec.experiment.config.grid import RecommenderRun
from robustrec.experiment.config.scenario import Scenario
from robustrec.experiment.run.records import Scored
from robustrec.metrics import registry as names
from robustrec.metrics.estimates import SHARE, Estimate, Figure, anova, mean_of
from robustrec.metrics.quality import estimate_ranked, estimate_tallied
from robustrec.metrics.shortlists import Shortlist, pool, ranked_quality
from robustrec.results.schema import Comparison, Place

_SAME_COVERAGE = 0.05
_OVER_PREDICTIONS = set(names.PREDICTED) - {"coverage", "users-served"}


class Quality(NamedTuple):
    by_user: dict[str, Floats]
    estimates: dict[str, Estimate]
    catalogue: dict[str, Figure]

    @classmethod
    def pooled(cls, folds: Sequence[Scored], users: Ratings, scenario: Scenario) -> Self:
        """`users` supplies the ids and the scale."""
        shortlists = [Shortlist(*fold.shortlist) for fold in folds]
        best = pool(
            shortlists, users, scenario.tops[-1], scenario.seed, repeats=not scenario.splitter.disjoint
        )
        by_user: dict[str, Floats] = {}
        catalogue = {}
        for n in scenario.tops:
            by_user |= ranked_quality(best, n, users.scale)
            shown = [np.count_nonzero(np.bincount(fold.lists[:, :n].ravel() + 1)[1:]) for fold in folds]
            catalogue[f"catalogue-coverage@{n}"] = mean_of(np.array(shown) / users.n_items, SHARE)._replace(
                n=users.n_users
            )
        tallied = estimate_tallied([fold.tallies for fold in folds])
        return cls(by_user, estimate_ranked(by_user, users.scale) | tallied, catalogue)


def quality_figures(quality: Quality | None, tops: Sequence[int]) -> dict[str, Figure]:
    if quality is None:
        return dict.fromkeys(
            [*(f"{name}@{n}" for n in tops for name in names.RANKED), *names.PREDICTED], Figure()
        )
    return {name: estimate.figure() for name, estimate in quality.estimates.items()} | quality.catalogue


def deterioration_figures(quality: Quality | None, clean: Quality | None) -> dict[str, Figure]:
    return {
        names.DETERIORATION + name: Figure()
        if quality is None
        else quality.estimates[name]
        .loss_against(before, higher_is_better=names.higher_is_better(name))
        .figure()
        for name, before in (clean.estimates if clean else {}).items()
    }


def compare(
    recommenders: Sequence[RecommenderRun], qualities: Mapping[int, Quality | None]
) -> Iterator[Comparison]:
    """Each recommender against those listed before it, leaving out pairs whose kNN settings differ."""
    for earlier, later in combinations(range(len(recommenders)), 2):
        first, second = qualities[later], qualities[earlier]
        places = [Place(**recommenders[each].columns, stage="clean") for each in (later, earlier)]
        settings = {(each.similarity, each.neighbours, each.threshold) for each in places if each.similarity}
        if first is None or second is None or len(settings) > 1:
            continue
        # Errors on different ratings do not compare: who predicts only the easy ones would win.
        alike = abs(first.estimates["coverage"].value - second.estimates["coverage"].value) <= _SAME_COVERAGE
        for name, estimate in first.estimates.items():
            if name in _OVER_PREDICTIONS and not alike:
                continue
            groups = [each.by_user[name] for each in (first, second) if name in each.by_user]
            p_value = anova(*(group[~np.isnan(group)] for group in groups)) if groups else None
            difference = estimate.less(second.estimates[name]).figure()._asdict()
            yield Comparison(first=places[0], second=places[1], metric=name, anova_p=p_value, **difference)
