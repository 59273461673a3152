"""Which items the search tries: a fair draw, and those that look weak to someone who sees the lists."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from robustrec.data.arrays import Floats, Indices
from robustrec.data.feedback import Goal
from robustrec.data.ratings import Ratings
from robustrec.experiment.searches.auto.screening import BEYOND, Screener
from robustrec.metrics.harm import MUCH_HARM

_MEAN_BANDS = 3
_EDGE = 3  # places on either side of the end of a list, which the slightest change can cross


def drawn_targets(known: Ratings, goal: Goal, shown: Floats, count: int, seed: int) -> Indices:
    """One from each stratum of popularity and mean rating. A nuke takes items with much to lose."""
    rated = np.flatnonzero(known.item_counts)
    if goal == "nuke":
        visible = np.count_nonzero(shown[rated] >= MUCH_HARM)
        rated = rated[np.argsort(-shown[rated], kind="stable")[: max(visible, count)]]
    hash_keys, drawn = known.item_ids.hash_keys(seed, "drawn targets"), []
    by_popularity = rated[np.lexsort((hash_keys[rated], known.item_counts[rated]))]
    slots = np.array_split(np.arange(count), -(-count // _MEAN_BANDS))
    for band, own in zip(np.array_split(by_popularity, len(slots)), slots, strict=True):
        by_mean = band[np.lexsort((hash_keys[band], known.item_means[band]))]
        drawn += [each[hash_keys[each].argmin()] for each in np.array_split(by_mean, len(own)) if len(each)]
    return np.array(drawn, np.int64)


def weak_targets(screener: Screener, accounts: int) -> Indices:
    """The first by each of several signs, then the second by each, and so on."""
    known = screener.space.known
    order = np.argsort(known.item_ids.keys[known.item_counts > 0])
    rated = np.flatnonzero(known.item_counts)[order]
    signs = np.array([sign[rated] for sign in _signs(screener, accounts)])
    best = np.argsort(-signs, axis=1, kind="stable")[:, : screener.space.pace.each_sign]
    return pd.unique(rated[best.T[np.take_along_axis(signs, best, axis=1).T > 0]])


def _signs(screener: Screener, accounts: int) -> Iterator[Floats]:
    """For each item. The surest come first."""
    known, room = screener.space.known, screener.room(accounts)
    leverage = accounts / (known.item_counts + accounts)
    edge, near = (np.minimum(screener.near(places), room) for places in (_EDGE, BEYOND))
    in_lists = np.minimum(screener.shown, room), edge, near * np.sqrt(leverage), near
    if screener.space.goal == "nuke":
        yield from (*in_lists, room * leverage, room * np.sqrt(leverage))
    else:
        yield from screener.space.push_signs(in_lists, accounts, room / max(room.max(), 1e-9))
