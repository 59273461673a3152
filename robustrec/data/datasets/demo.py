"""The built-in dataset: synthetic, with a long tail, taste groups and genres."""

from dataclasses import replace
from functools import cache

import numpy as np

from robustrec.data.feedback import Explicit
from robustrec.data.ids import Ids
from robustrec.data.ratings import ItemInfo, Ratings
from robustrec.data.scale import Scale

GENRES = ("Action", "Comedy", "Crime", "Documentary", "Drama", "Fantasy", "Horror", "Romance")
_TASTES = 6
_YEAR = 365 * 86_400
_FIRST_DAY = 1_577_836_800


@cache
def demo() -> Ratings:
    return synthesise(users=600, items=900, median_length=55, seed=0)


def synthesise(users: int, items: int, median_length: float, seed: int, tail: float = 1.0) -> Ratings:
    """Five-star ratings, in time that grows with their number. A higher `tail` favours hits more."""
    rng = np.random.default_rng(seed)
    genre = rng.integers(len(GENRES), size=items)
    group = rng.integers(len(GENRES), size=users)
    appeal = (rng.permutation(items) + 25.0) ** -tail * np.exp(-rng.exponential(0.6, items))

    lengths = np.clip(rng.lognormal(np.log(median_length * 1.15), 0.8, users), median_length / 3, items)
    rater = np.repeat(np.arange(users), lengths.astype(int))
    rated = np.empty(len(rater), np.int64)
    for favourite in range(len(GENRES)):
        odds = appeal * np.where(genre == favourite, 4, 1)
        fans = group[rater] == favourite
        rated[fans] = rng.choice(items, fans.sum(), p=odds / odds.sum())
    rater, rated = np.divmod(np.unique(rater * items + rated), items)

    centres = rng.normal(0, 0.38, (len(GENRES), _TASTES))
    tastes = centres[group] + rng.normal(0, 0.3, (users, _TASTES))
    traits = centres[genre] + rng.normal(0, 0.3, (items, _TASTES))
    popularity = np.log(appeal)
    quality = rng.normal(0, 0.45, items) + 0.25 * (popularity - popularity.mean()) / popularity.std()
    opinion = 3.2 + quality[rated] + rng.normal(0, 0.4, users)[rater] + rng.normal(0, 0.7, len(rater))
    for taste in range(_TASTES):
        opinion += tastes[rater, taste] * traits[rated, taste]

    joined = _FIRST_DAY + rng.uniform(0, 2 * _YEAR, users)
    stays = rng.exponential(_YEAR / 4, users)
    times = np.round(joined[rater] + stays[rater] * rng.random(len(rater)) ** 3)

    seen, rated = np.unique(rated, return_inverse=True)
    scale = Scale(1, 5)
    user_ids, item_ids = Ids.of(range(1, users + 1)), Ids.of(seen + 1)
    titles = np.array([f"{GENRES[genre[item]]} no. {item + 1}" for item in seen], dtype=object)
    info = ItemInfo(titles, genre[seen, None] == np.arange(len(GENRES)))
    return replace(
        Ratings.of(user_ids, item_ids, rater, rated, scale.snap(opinion), Explicit(scale), times),
        item_info=info,
    )
