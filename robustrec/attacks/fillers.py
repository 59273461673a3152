"""Which items a fake rates besides its targets."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from robustrec.attacks.base import Profiles
from robustrec.data.arrays import Flags, Floats, Indices, ratio, starts_of
from robustrec.data.ratings import Ratings

_WELL_KNOWN = 0.1  # a segment is made of items that many people rate


def most_popular(known: Ratings, share: float) -> Flags:
    """Marks that share of the rated items which have the most ratings."""
    counts = known.item_counts
    return counts >= np.quantile(counts[counts > 0], 1 - share, method="higher")


def popular_first(known: Ratings, *, liked: bool) -> Indices:
    """Rated items by falling popularity, with those of the wanted kind before all others."""
    wanted = known.well_liked if liked else known.poorly_rated
    return _rated(known, np.lexsort((-known.item_counts, ~wanted)))


def closest_first(known: Ratings, targets: Indices) -> Indices:
    """Well-known items by closeness to the targets: in genre where that is known, then in co-rating."""
    rated = known.matrix(np.ones(len(known)))
    norms = np.sqrt(known.item_counts)
    aim = np.zeros(known.n_items)
    aim[targets] = ratio(1, norms[targets], 0)
    cosine = ratio(rated.T @ (rated @ aim), norms, 0)
    kinship = np.zeros(known.n_items)
    if known.item_info is not None and known.item_info.genres[targets].any():
        genres = known.item_info.genres
        kinship = genres[:, genres[targets].sum(axis=0).argmax()].astype(float)
    return _rated(
        known, np.lexsort((-known.item_counts, -cosine, -kinship, ~most_popular(known, _WELL_KNOWN)))
    )


def draw_unrated(
    odds: Floats, profiles: Profiles, wanted: Indices, rng: Generator
) -> tuple[Indices, Indices]:
    """(accounts, items): for each account, up to `wanted` new items, drawn by `odds` without replacement."""
    pool = np.flatnonzero(odds)
    ladder = np.cumsum(odds[pool])
    held = np.split(profiles.items[np.argsort(profiles.accounts)], starts_of(profiles.lengths)[1:-1])
    drawn = []
    for own, count in zip(held, wanted, strict=True):
        length = len(own) + min(count, len(pool) - np.count_nonzero(odds[own]))
        items, tries = own, 2 * count
        while len(items) < length:
            more = pool[np.searchsorted(ladder, rng.random(tries) * ladder[-1])]
            items, tries = pd.unique(np.concatenate([items, more])), 2 * tries
        drawn.append(items[len(own) : length])
    return np.repeat(np.arange(profiles.count), [len(items) for items in drawn]), np.concatenate(drawn)


def _rated(known: Ratings, order: Indices) -> Indices:
    return order[known.item_counts[order] > 0]
