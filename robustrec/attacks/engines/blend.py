"""The engine of profiles that resemble genuine ones and copy none: each is pieced from similar users."""

from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from numpy.random import Generator

from robustrec.attacks.base import Campaign, Engine, Profile, Profiles
from robustrec.data.arrays import Indices, ratio
from robustrec.data.ratings import Ratings

_CANDIDATES = 3_000  # users among whom donors are sought
_DONORS = 12  # with three, the ensemble finds the copied pieces
_MOOD = 0.4  # the weight of a like mean against that of like items
_SHORTER = 0.6  # lengths come from this share of genuine users: short profiles are the better neighbours
_SHORTEST = 0.6  # of `fillers`, since profiles of one length would stand out


class BlendEngine(Engine):
    quick: ClassVar[bool] = True

    around: Literal["anyone", "fans"] = "anyone"  # "fans" resembles those who like a target

    def forge(self, known: Ratings, campaign: Campaign, rng: Generator) -> Profiles:
        aimed, is_target = campaign.deal_targets(known), np.isin(known.items, campaign.targets)
        usable = known.keeping(~is_target)
        if not len(usable) or campaign.fillers == 0:
            return aimed
        if campaign.fillers is None:
            lengths = short_lengths(usable, aimed.count, rng)
        else:
            lengths = np.ceil(campaign.fillers * rng.uniform(_SHORTEST, 1, aimed.count)).astype(np.int64)
        fans = known.users[is_target & known.relevant]
        return aimed.with_fillers(blends(usable, lengths, rng, fans if self.around == "fans" else None))


def short_lengths(known: Ratings, count: int, rng: Generator) -> Indices:
    counts = known.user_counts[known.user_counts > 0]
    return np.quantile(counts, rng.uniform(0, _SHORTER, count)).astype(np.int64)


def blends(known: Ratings, lengths: Indices, rng: Generator, around: Indices | None = None) -> list[Profile]:
    """One for each of `lengths`, around a user of about that length: one of `around`, if that has any."""
    users = rng.permutation(np.flatnonzero(known.user_counts))
    preferred = np.isin(users, [] if around is None else around)
    users = np.sort(users[np.argsort(~preferred, kind="stable")[:_CANDIDATES]])
    theirs = known.only(users)
    barred = ~np.isin(users, around) if around is not None and preferred.any() else np.zeros(len(users), bool)
    counts, rated = theirs.user_counts, theirs.matrix(np.ones(len(theirs), np.float32))
    profiles: list[Profile] = []
    for length in lengths:
        misfit = np.abs(np.log(counts / max(length, 1)) + rng.normal(0, 0.1, len(counts)))
        model = np.argmin(np.where(barred, np.inf, misfit))
        own = np.zeros(theirs.n_items, np.float32)
        own[theirs.items[theirs.by_user.row(int(model))]] = 1
        shared = rated @ own
        moods = ratio(np.abs(theirs.user_means - theirs.user_means[model]), 4 * known.feedback.star, 0)
        likeness = shared / (counts + counts[model] - shared) - _MOOD * moods
        chosen = np.argsort(-likeness, kind="stable")[:_DONORS]
        entries = rng.permutation(np.r_[tuple(map(theirs.by_user.row, chosen))])
        entries = entries[~pd.Index(theirs.items[entries]).duplicated()][:length]
        profiles.append((theirs.items[entries], theirs.values[entries].astype(np.float64)))
    return profiles


ENGINE = BlendEngine
