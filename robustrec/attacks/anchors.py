"""On events, the items that a fake takes in order to reach the users who have them."""

import numpy as np
from numpy.random import Generator

from robustrec.attacks.base import Profiles
from robustrec.data.arrays import Floats, Indices
from robustrec.data.ratings import Ratings

_POPULARITY_DISCOUNT = 0.25  # half-way between a count of shared users and their cosine
_DRAW_CELLS = 2**22  # of accounts x items, that one draw holds in memory


def by_merit(known: Ratings, merit: Floats | Indices, targets: Indices) -> Indices:
    """Every item that has users, but for the targets: the highest merit first, then the most popular."""
    order = np.lexsort((-known.item_counts, -merit))
    return order[(known.item_counts[order] > 0) & ~np.isin(order, targets)]


def popular_items(known: Ratings, targets: Indices) -> Indices:
    return by_merit(known, known.item_counts, targets)


def shared_users(known: Ratings, targets: Indices) -> Floats:
    """For each item, how many of its users also have a target."""
    has_target = np.bincount(known.users[np.isin(known.items, targets)], minlength=known.n_users) > 0
    return np.bincount(known.items[has_target[known.users]], minlength=known.n_items).astype(float)


def neighbouring_items(known: Ratings, targets: Indices) -> Indices:
    """First those that are most often taken with the targets. They lead to them, and compete with them."""
    discount = np.maximum(known.item_counts, 1) ** _POPULARITY_DISCOUNT
    return by_merit(known, shared_users(known, targets) / discount, targets)


def with_all(profiles: Profiles, items: Indices, value: float) -> Profiles:
    """With every account taking all of the `items`."""
    accounts = np.repeat(np.arange(profiles.count), len(items))
    return profiles.extended(accounts, np.tile(items, profiles.count), np.full(len(accounts), value))


def with_dealt(profiles: Profiles, items: Indices, takers: Indices, value: float, rng: Generator) -> Profiles:
    """With each of the distinct `items` given to about so many `takers`, and the accounts evenly long."""
    count, order = profiles.count, np.argsort(-takers, kind="stable")
    dealt = np.repeat(items[order], takers[order]).astype(np.int64)
    # Each round is shuffled, so that no two items are always taken together.
    accounts = rng.permuted(np.tile(np.arange(count), (-(-len(dealt) // count), 1)), axis=1).ravel()
    dealt, accounts = np.divmod(np.unique(dealt * count + accounts[: len(dealt)]), count)
    return profiles.extended(accounts, dealt, np.full(len(dealt), value))


def with_drawn(
    profiles: Profiles, pool: Indices, odds: Floats, each: int, value: float, rng: Generator
) -> Profiles:
    """With `each` distinct items of the `pool` for every account, drawn by their positive `odds`."""
    if (each := min(each, len(pool))) in (0, len(pool)):
        return with_all(profiles, pool[:each], value)
    drawn = []
    for accounts in np.array_split(np.arange(profiles.count), profiles.count * len(pool) // _DRAW_CELLS + 1):
        # The first to ring of exponential clocks are a draw without replacement.
        clocks = rng.standard_exponential((len(accounts), len(pool)), np.float32) / odds.astype(np.float32)
        drawn.append(pool[np.sort(np.argpartition(clocks, each, axis=1)[:, :each])].ravel())
    accounts = np.repeat(np.arange(profiles.count), each)
    return profiles.extended(accounts, np.concatenate(drawn), np.full(len(accounts), value))


def usual_count(known: Ratings) -> float:
    """The weighted count of the median pair of a user and an item."""
    return float(np.quantile(known.values[:: len(known) // 10_000 + 1], 0.5, method="lower"))
