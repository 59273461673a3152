"""The built-in event log: a synthetic shop with views, carts and purchases, in visits with a theme."""

from dataclasses import replace
from functools import cache

import numpy as np

from robustrec.data.arrays import places_in_runs
from robustrec.data.events import Events
from robustrec.data.feedback import Implicit
from robustrec.data.ids import Ids
from robustrec.data.ratings import ItemInfo, Ratings

DEPARTMENTS = ("Books", "Clothes", "Games", "Garden", "Kitchen", "Music", "Sports", "Toys")
WEIGHTS = (("view", 1.0), ("cart", 3.0), ("purchase", 5.0))
_GOES_ON = (0.2, 0.5)  # the share of views that lead to a cart, and of carts that lead to a purchase
_VISIT, _THEME = 6, 25  # views in a visit, and items in a theme
_YEAR, _FIRST_DAY = 365 * 86_400, 1_577_836_800


@cache
def demo_events() -> Ratings:
    return synthesise_events(users=800, items=900, median_length=30, seed=0)


def synthesise_events(users: int, items: int, median_length: float, seed: int, tail: float = 1.0) -> Ratings:
    """`median_length` counts a user's views. A higher `tail` favours hits more."""
    rng = np.random.default_rng(seed)
    # Neighbouring positions are related items. Ids are shuffled, so that they do not show it.
    appeal = (rng.permutation(items) + 25.0) ** -tail * np.exp(-rng.exponential(0.6, items))
    cumulative = np.r_[0, np.cumsum(appeal)]
    lengths = np.maximum(rng.lognormal(np.log(median_length), 0.8, users), 2).astype(int)
    viewer = np.repeat(np.arange(users), lengths)
    visit_number, step = np.divmod(places_in_runs(viewer), _VISIT)
    visit, visitor = np.cumsum(step == 0) - 1, viewer[step == 0]

    interests = rng.uniform(0, items, (users, 2))
    theme = interests[visitor, visit_number[step == 0] % 2] + rng.normal(0, _THEME, len(visitor))
    theme = np.where(rng.random(len(visitor)) < 0.2, rng.uniform(0, items, len(visitor)), theme)
    # A visit drifts from one item to the next, which gives sequence models something to learn.
    first = ((theme[visit] + step * _THEME / 4) % items).astype(int)
    last = np.minimum(first + _THEME, items)
    anywhere = rng.random(len(viewer)) < 0.25
    low, high = np.where(anywhere, 0, cumulative[first]), cumulative[np.where(anywhere, items, last)]
    viewed = np.minimum(np.searchsorted(cumulative, rng.uniform(low, high), "right") - 1, items - 1)

    joined = _FIRST_DAY + rng.uniform(0, _YEAR, users)
    times = np.round(joined[visitor] + rng.exponential(_YEAR / 6, len(visitor)))[visit] + 120 * step
    depth = np.cumprod(rng.random((len(viewer), 2)) < _GOES_ON, axis=1).sum(axis=1)
    rows = np.repeat(np.arange(len(viewer)), 1 + depth)
    kinds = places_in_runs(rows).astype(np.int8)

    names = rng.permutation(items)
    seen, positions = np.unique(names[viewed], return_inverse=True)
    events = Events(
        user_ids=Ids.of(range(1, users + 1)),
        item_ids=Ids.of(seen + 1),
        users=viewer[rows].astype(np.int32),
        items=positions[rows].astype(np.int32),
        values=np.ones(len(rows), np.float32),
        times=times[rows] + 30 * kinds,
        kinds=kinds,
        kind_names=tuple(name for name, _ in WEIGHTS),
    )
    department = np.argsort(names)[seen] * len(DEPARTMENTS) // items
    titles = [f"{DEPARTMENTS[each]} no. {name + 1}" for each, name in zip(department, seen, strict=True)]
    info = ItemInfo(np.array(titles, object), department[:, None] == np.arange(len(DEPARTMENTS)))
    return replace(Ratings.of_events(events, Implicit(WEIGHTS)), item_info=info)
