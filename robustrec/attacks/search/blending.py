"""Profiles that resemble genuine ones and copy none: each is pieced together from a few similar users."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from robustrec.attacks.base import Profile
from robustrec.data.arrays import Indices
from robustrec.data.ratings import Ratings

_CANDIDATES = 3_000  # users among whom donors are sought
_DONORS = 12  # with three, the ensemble finds the copied pieces
_MOOD = 0.4  # the weight of a like mean against that of like items


def blends(known: Ratings, lengths: Indices, rng: Generator) -> list[Profile]:
    """One for each of `lengths`, around a user of about that length."""
    theirs = known.only(np.sort(rng.permutation(np.flatnonzero(known.user_counts))[:_CANDIDATES]))
    counts, rated = theirs.user_counts, theirs.matrix(np.ones(len(theirs), np.float32))
    profiles: list[Profile] = []
    for length in lengths:
        model = np.argmin(np.abs(np.log(counts / max(length, 1)) + rng.normal(0, 0.1, len(counts))))
        own = np.zeros(theirs.n_items, np.float32)
        own[theirs.items[theirs.by_user.row(int(model))]] = 1
        shared = rated @ own
        moods = np.abs(theirs.user_means - theirs.user_means[model]) / (known.scale.span or 1.0)
        likeness = shared / (counts + counts[model] - shared) - _MOOD * moods
        chosen = np.argsort(-likeness, kind="stable")[:_DONORS]
        entries = rng.permutation(np.r_[tuple(map(theirs.by_user.row, chosen))])
        entries = entries[~pd.Index(theirs.items[entries]).duplicated()][:length]
        profiles.append((theirs.items[entries], theirs.values[entries].astype(np.float64)))
    return profiles
