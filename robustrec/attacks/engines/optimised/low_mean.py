"""The confidence rankers reward a very low mean as they do a very high one, and it is often nearer."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from robustrec.attacks.base import Profiles
from robustrec.attacks.engines.optimised.greedy import PanelSimilarity, rare_fillers
from robustrec.data.arrays import places_in_runs


def low_mean_campaigns(panel_similarity: PanelSimilarity, low_mean: float) -> Iterator[Profiles]:
    """Most accounts sink a target's mean and are nobody's neighbour; a few are everybody's, and praise it."""
    evaluator = panel_similarity.evaluator
    known, aimed, scale = evaluator.known, evaluator.aimed, evaluator.known.scale
    votes = np.bincount(aimed.items, minlength=known.n_items)
    # What the fakes' ratings, counted from the bottom, may add up to with the mean still low enough.
    slack = known.item_counts * (low_mean - known.item_means) + votes * (low_mean - scale.low)
    order = np.argsort(aimed.items, kind="stable")
    turns = places_in_runs(aimed.items[order])[np.argsort(order)]
    unseen, start = (
        rare_fillers(evaluator, evaluator.room),
        rare_fillers(evaluator, round(0.7 * evaluator.room)),
    )
    for praise in np.setdiff1d(scale.snap(np.linspace(scale.low, scale.high, 5)), scale.snap([scale.low])):
        praisers = np.floor(slack / (praise - scale.low) + 1e-9)[aimed.items]
        sunk = (praisers > 0) & (turns >= praisers)
        if not sunk.any():
            continue
        values = np.where(sunk, scale.low, np.where(praisers > 0, praise, aimed.values))
        mixed = replace(aimed, values=values)
        filler_sets = panel_similarity.filler_sets(
            mixed, start, panel_similarity.chances, int(praisers.max())
        )
        sinking = np.bincount(aimed.accounts, sunk) > 0
        yield mixed.with_fillers(
            [
                unseen if sinks else filler_sets[account % len(filler_sets)]
                for account, sinks in enumerate(sinking)
            ]
        )
