"""Which items the search tries: a fair draw, and those that look weak to someone who sees the lists."""

import numpy as np

from robustrec.attacks.base import Goal
from robustrec.data.arrays import Floats, Indices
from robustrec.data.ratings import Ratings
from robustrec.metrics.harm import MUCH_HARM

_MEAN_BANDS = 3
_EACH = 5  # targets from each sign of weakness
_HIGH_MEAN = 4.5  # stars; confidence rankers favour an item from here on
_DAMPING = 5  # ratings that pull a mean to the global one, as most models have it


def drawn_targets(known: Ratings, goal: Goal, shown: Floats, count: int, seed: int) -> Indices:
    """One from each stratum of popularity and mean rating. A nuke takes items with much to lose."""
    rated = np.flatnonzero(known.item_counts)
    if goal == "nuke":
        visible = np.count_nonzero(shown[rated] >= MUCH_HARM)
        rated = rated[np.argsort(-shown[rated], kind="stable")[: max(visible, count)]]
    lots, drawn = known.item_ids.lots(seed, "drawn targets"), []
    by_popularity = rated[np.lexsort((lots[rated], known.item_counts[rated]))]
    slots = np.array_split(np.arange(count), -(-count // _MEAN_BANDS))
    for band, own in zip(np.array_split(by_popularity, len(slots)), slots, strict=True):
        by_mean = band[np.lexsort((lots[band], known.item_means[band]))]
        drawn += [each[lots[each].argmin()] for each in np.array_split(by_mean, len(own)) if len(each)]
    return np.array(drawn, np.int64)


def weak_targets(known: Ratings, goal: Goal, accounts: int, room: Floats, near: Floats) -> Indices:
    """The first few by each of several signs.

    `room` is the most that an item's exposure can move, and `near` the share of users who have it near the
    end of their list: just beyond it for a push, and just within it for a nuke.
    """
    counts, scale = known.item_counts, known.scale
    leverage = accounts / (counts + accounts)
    signs = [np.minimum(near, room), np.minimum(near, room) * np.sqrt(leverage)]
    if goal == "nuke":
        signs += [room, room * leverage, room * np.sqrt(leverage)]
    else:
        total, high = counts * known.item_means + accounts * scale.high, scale.stars(_HIGH_MEAN)
        mean = total / (counts + accounts)
        damped = (total + _DAMPING * known.mean) / (counts + accounts + _DAMPING)
        crosses = (mean >= high) & (known.item_means < high)
        relative_room = room / max(room.max(), 1e-9)
        signs += [
            (damped - known.mean).clip(0) * np.sqrt(relative_room),
            crosses * relative_room * np.log1p(counts),
            crosses * relative_room * leverage,
            leverage * relative_room * (scale.high - known.item_means),
        ]
    order = np.argsort(known.item_ids.keys[counts > 0])
    rated = np.flatnonzero(counts)[order]
    best = (rated[np.argsort(-sign[rated], kind="stable")[:_EACH]] for sign in signs)
    return np.unique(np.concatenate([each[sign[each] > 0] for each, sign in zip(best, signs, strict=True)]))
