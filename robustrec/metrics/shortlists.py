"""Each user's best held-out items. The best of all folds are among the best of each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robustrec.data.arrays import Floats, Indices, ratio
from robustrec.data.ratings import Ratings
from robustrec.data.scale import Scale
from robustrec.kernels.best import best_of_each
from robustrec.recommenders.base import tie_keys


class Shortlist(NamedTuple):
    """Users x places, best first; an empty place has a NaN score."""

    items: Indices
    scores: Floats
    values: Floats  # the real ratings


def shortlist(held: Ratings, scores: Floats, n: int, seed: int) -> Shortlist:
    return _best(held, held.by_user.starts, Shortlist(held.items, scores, held.values), n, seed)


def pool(folds: Sequence[Shortlist], held: Ratings, n: int, seed: int, *, repeats: bool) -> Shortlist:
    """`repeats` says that a rating may have been held out more than once; it then counts the first time."""
    items, scores, values = (np.hstack(parts) for parts in zip(*folds, strict=True))
    if repeats:
        for place in np.flatnonzero(~np.isnan(scores).all(axis=0)):
            scores[(items[:, :place] == items[:, [place]]).any(axis=1), place] = np.nan
    starts = np.arange(len(items) + 1) * items.shape[1]
    return _best(held, starts, Shortlist(items.ravel(), scores.ravel(), values.ravel()), n, seed)


def _best(held: Ratings, starts: Indices, entries: Shortlist, n: int, seed: int) -> Shortlist:
    # Place -1 picks the blank that is appended here.
    items, scores = np.append(entries.items, np.int32(-1)), np.append(entries.scores, np.nan)
    values = np.append(entries.values, np.float32(0))
    places = best_of_each(starts, scores, items, tie_keys(held, seed), held.item_ids.keys, n)
    return Shortlist(items[places], scores[places], values[places])


def ranked_quality(best: Shortlist, n: int, scale: Scale) -> dict[str, Floats]:
    """Precision, mean rating and NDCG of each user's first `n`; NaN for a user who got none."""
    given = ~np.isnan(best.scores[:, :n])
    values, counts = best.values[:, :n].astype(np.float64), given.sum(axis=1)
    # NDCG has no meaning for negative gains.
    gains = (values - min(scale.low, 0)) * given
    discounts = 1 / np.log2(np.arange(given.shape[1]) + 2)
    return {
        f"precision@{n}": ratio((given & (values >= scale.liked)).sum(axis=1), counts),
        f"rating@{n}": ratio((values * given).sum(axis=1), counts),
        f"ndcg@{n}": ratio((gains * discounts).sum(axis=1), (-np.sort(-gains) * discounts).sum(axis=1)),
    }
