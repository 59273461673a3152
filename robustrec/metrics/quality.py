"""Quality figures from the folds' tallies and the pooled shortlist."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from robustrec.data.arrays import Floats
from robustrec.data.scale import Scale
from robustrec.metrics.estimates import SHARE, UNBOUNDED, Bounds, Estimate
from robustrec.metrics.registry import metric_named
from robustrec.metrics.tallies import Tallies


def estimate_ranked(by_user: Mapping[str, Floats], scale: Scale) -> dict[str, Estimate]:
    return {
        name: _mean_of_known(
            [values], (scale.low, scale.high) if metric_named(name).unit == "rating" else SHARE
        )
        for name, values in by_user.items()
    }


def estimate_lists(folds: Sequence[Tallies]) -> dict[str, Estimate]:
    bounds = {name: SHARE if metric_named(name).unit == "share" else UNBOUNDED for name in folds[0]}
    return {name: _mean_of_known([fold[name] for fold in folds], bounds[name]) for name in folds[0]}


def _mean_of_known(folds: Sequence[Floats], bounds: Bounds) -> Estimate:
    return Estimate.of_ratio(np.nansum(folds, axis=0), np.sum(~np.isnan(folds), axis=0, dtype=float), bounds)


def estimate_errors(sums: Tallies) -> dict[str, Estimate]:
    return {
        "mae": Estimate.of_ratio(sums["absolute"], sums["predicted"], (0, np.inf)),
        "rmse": Estimate.of_ratio(sums["squared"], sums["predicted"], (0, np.inf)).root(),
    }


def estimate_predictions(folds: Sequence[Tallies], *, served: bool) -> dict[str, Estimate]:
    """`served` says that some user got a list."""
    sums = {name: np.sum([fold[name] for fold in folds], axis=0) for name in folds[0]}
    predicted, both = sums["predicted"], sums["both"]
    # A recommender that only ranks has no coverage, rather than one of 0.
    only_ranks = served and not predicted.any()
    return {
        "coverage": Estimate.of_ratio(predicted, np.where(only_ranks, 0, sums["held"]), SHARE),
        **estimate_errors(sums),
        "like-precision": Estimate.of_ratio(both, sums["expected"], SHARE),
        "like-recall": Estimate.of_ratio(both, sums["liked"], SHARE),
        "like-error": Estimate.of_ratio(sums["liked"] + sums["expected"] - 2 * both, predicted, SHARE),
        "auc": _auc(sums),
    }


def _auc(sums: Tallies) -> Estimate:
    liked, disliked = (
        Estimate.of_ratio(sums[f"{kind}-wins"], sums[f"{kind}-judged"], SHARE)
        for kind in ("liked", "disliked")
    )
    return replace(liked, pulls=liked.pulls + disliked.pulls, n=int(np.count_nonzero(sums["predicted"])))
