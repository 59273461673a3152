"""Quality figures from the folds' tallies and the pooled shortlist."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from robustrec.data.arrays import Floats
from robustrec.data.scale import Scale
from robustrec.metrics.estimates import SHARE, Estimate
from robustrec.metrics.tallies import Tallies


def estimate_ranked(by_user: Mapping[str, Floats], scale: Scale) -> dict[str, Estimate]:
    return {
        name: Estimate.of_ratio(
            np.nan_to_num(values),
            1.0 - np.isnan(values),
            (scale.low, scale.high) if "rating" in name else SHARE,
        )
        for name, values in by_user.items()
    }


def estimate_errors(sums: Tallies) -> dict[str, Estimate]:
    return {
        "mae": Estimate.of_ratio(sums["absolute"], sums["predicted"], (0, np.inf)),
        "rmse": Estimate.of_ratio(sums["squared"], sums["predicted"], (0, np.inf)).root(),
    }


def estimate_tallied(folds: Sequence[Tallies]) -> dict[str, Estimate]:
    sums = {name: np.sum([fold[name] for fold in folds], axis=0) for name in folds[0]}
    predicted, both = sums["predicted"], sums["both"]
    # A recommender that only ranks has no coverage, rather than one of 0.
    only_ranks = sums["served"].any() and not predicted.any()
    estimates = {
        "coverage": Estimate.of_ratio(predicted, sums["held"] * (not only_ranks), SHARE),
        "users-served": Estimate.of_ratio(sums["served"], np.full(len(both), len(folds)), SHARE),
        **estimate_errors(sums),
        "like-precision": Estimate.of_ratio(both, sums["expected"], SHARE),
        "like-recall": Estimate.of_ratio(both, sums["liked"], SHARE),
        "like-error": Estimate.of_ratio(sums["liked"] + sums["expected"] - 2 * both, predicted, SHARE),
        "auc": _auc(sums),
    }
    for name in sums:
        if "@" in name:
            estimates[name] = Estimate.of_ratio(
                sums[name], sums["likes-any" if "list-" in name else "held"], SHARE
            )
    return estimates


def _auc(sums: Tallies) -> Estimate:
    liked, disliked = (
        Estimate.of_ratio(sums[f"{kind}-wins"], sums[f"{kind}-judged"], SHARE)
        for kind in ("liked", "disliked")
    )
    return replace(liked, pulls=liked.pulls + disliked.pulls, n=int(np.count_nonzero(sums["predicted"])))
