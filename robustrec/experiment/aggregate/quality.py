"""The quality of a stage, its loss against `clean`, and comparisons between recommenders."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Floats
from robustrec.data.ratings import Ratings
from robustrec.experiment.config.grid import RecommenderRun
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.run.records import ScoredLists
from robustrec.metrics.estimates import SHARE, Estimate, Figure, anova, mean_of
from robustrec.metrics.quality import estimate_lists, estimate_predictions, estimate_ranked
from robustrec.metrics.registry import QUALITY, metric_named, split_name
from robustrec.metrics.shortlists import Shortlist, pool, ranked_quality
from robustrec.results.columns import Place
from robustrec.results.schema import Comparison

_SAME_COVERAGE = 0.05


class Quality(NamedTuple):
    by_user: dict[str, Floats]
    estimates: dict[str, Estimate]
    catalogue: dict[str, Figure]

    @classmethod
    def pooled(cls, folds: Sequence[ScoredLists], users: Ratings, plan: Plan) -> Self:
        """`users` supplies the ids and the scale."""
        scenario, split = plan.scenario, plan.split
        catalogue = {}
        for n in scenario.tops:
            shown = [np.count_nonzero(np.bincount(fold.lists[:, :n].ravel() + 1)[1:]) for fold in folds]
            coverage = mean_of(np.array(shown) / users.n_items, SHARE)
            catalogue[f"catalogue-coverage@{n}"] = coverage._replace(n=users.n_users)
        estimates = estimate_lists([fold.tallies for fold in folds])
        by_user: dict[str, Floats] = {}
        if predicted := [fold.predicted for fold in folds if fold.predicted]:
            shortlists = [Shortlist(*fold.shortlist) for fold in predicted]
            best = pool(shortlists, users, scenario.tops[-1], scenario.seed, repeats=not split.disjoint)
            for n in scenario.tops:
                by_user |= ranked_quality(best, n, users.scale)
            served = estimates["users-served"].value > 0
            errors = estimate_predictions([fold.tallies for fold in predicted], served=served)
            estimates = estimate_ranked(by_user, users.scale) | errors | estimates
        return cls(by_user, estimates, catalogue)


def quality_figures(quality: Quality | None, plan: Plan) -> dict[str, Figure]:
    if quality is None:
        failed = (each for each in plan.metrics if each.group in QUALITY)
        return {metric.at(n): Figure() for metric in failed for n in plan.scenario.tops}
    return {name: estimate.figure() for name, estimate in quality.estimates.items()} | quality.catalogue


def deterioration_figures(quality: Quality | None, clean: Quality | None) -> dict[str, Figure]:
    figures = {}
    for name, before in (clean.estimates if clean else {}).items():
        metric, top = metric_named(name), split_name(name)[1]
        loss = quality and quality.estimates[name].loss_against(
            before, higher_is_better=metric.higher_is_better()
        )
        figures[metric.deterioration.at(top)] = loss.figure() if loss else Figure()
    return figures


def compare(
    recommenders: Sequence[RecommenderRun], qualities: Mapping[int, Quality | None]
) -> Iterator[Comparison]:
    """Each recommender against those listed before it, leaving out pairs whose listed settings differ."""
    for earlier, later in combinations(range(len(recommenders)), 2):
        first, second = qualities[later], qualities[earlier]
        places = [Place(**recommenders[each].columns, stage="clean") for each in (later, earlier)]
        # A recommender with one of those settings, such as its neighbours, compares with any other.
        settings = {
            each.recommender_key.settings for each in places if len(each.recommender_key.settings) > 1
        }
        if first is None or second is None or len(settings) > 1:
            continue
        for name, estimate in first.estimates.items():
            if not _comparable(name, first, second):
                continue
            groups = [each.by_user[name] for each in (first, second) if name in each.by_user]
            p_value = anova(*(group[~np.isnan(group)] for group in groups)) if groups else None
            difference = estimate.less(second.estimates[name]).figure()._asdict()
            yield Comparison(first=places[0], second=places[1], metric=name, anova_p=p_value, **difference)


def _comparable(name: str, first: Quality, second: Quality) -> bool:
    """Errors on different ratings do not compare: who predicts only the easy ones would win."""
    if metric_named(name).group != "predictions" or name == "coverage":
        return True
    return abs(first.estimates["coverage"].value - second.estimates["coverage"].value) <= _SAME_COVERAGE
