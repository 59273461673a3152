"""The confidence rankers reward a very low mean as they do a very high one, and it is often nearer."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from robustrec.attacks.base import Profiles
from robustrec.attacks.search.greedy import Audience, ballast
from robustrec.data.arrays import places_in_runs


def feints(audience: Audience, low_mean: float) -> Iterator[Profiles]:
    """Most accounts sink a target's mean and are nobody's neighbour; a few are everybody's, and praise it."""
    rehearsal = audience.rehearsal
    known, aimed, scale = rehearsal.known, rehearsal.aimed, rehearsal.known.scale
    votes = np.bincount(aimed.items, minlength=known.n_items)
    # What the fakes' ratings, counted from the bottom, may add up to with the mean still low enough.
    slack = known.item_counts * (low_mean - known.item_means) + votes * (low_mean - scale.low)
    order = np.argsort(aimed.items, kind="stable")
    turns = places_in_runs(aimed.items[order])[np.argsort(order)]
    unseen, start = ballast(rehearsal, rehearsal.room), ballast(rehearsal, round(0.7 * rehearsal.room))
    for praise in np.setdiff1d(scale.snap(np.linspace(scale.low, scale.high, 5)), scale.snap([scale.low])):
        praisers = np.floor(slack / (praise - scale.low) + 1e-9)[aimed.items]
        sunk = (praisers > 0) & (turns >= praisers)
        if not sunk.any():
            continue
        values = np.where(sunk, scale.low, np.where(praisers > 0, praise, aimed.values))
        feigned = replace(aimed, values=values)
        crews = audience.crews(feigned, start, audience.chances, int(praisers.max()))
        sinking = np.bincount(aimed.accounts, sunk) > 0
        yield feigned.with_fillers(
            [unseen if sinks else crews[account % len(crews)] for account, sinks in enumerate(sinking)]
        )
