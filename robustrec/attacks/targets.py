"""Which items an attack goes for."""

from collections.abc import Sequence

import numpy as np

from robustrec.core.errors import InputError
from robustrec.data.arrays import Indices
from robustrec.data.feedback import Goal
from robustrec.data.io.table import Cells, text_column
from robustrec.data.ratings import Ratings

_HANDFUL = 3
_NUKE_CHOICE = 3  # nuke targets come from this many times as many favourites, so that trials differ


def named_targets(ratings: Ratings, names: Sequence[str]) -> Indices:
    found = ratings.item_ids.find(names)
    # Reading composes accents and trims spaces, so an id that is copied from the file needs the same.
    missed = [name for name, position in zip(names, found, strict=True) if position < 0]
    if missed:
        found[found < 0] = ratings.item_ids.find(Cells.of(text_column(missed)).as_ids().strings())
    if found.min() < 0:
        examples = ", ".join(map(repr, ratings.item_ids.names[:3]))
        raise InputError(
            f"The target {names[int(found.argmin())]!r} is not an item in the data. "
            f"Give the id as the file spells it; its ids look like {examples}."
        )
    return np.array(list(dict.fromkeys(found)))


def default_targets(known: Ratings, goal: Goal, count: int, seed: int) -> Indices:
    """To push, poorly rated items from a handful of ratings up to the median; to nuke, favourites."""
    rated = np.flatnonzero(known.item_counts)
    if count >= len(rated):
        raise InputError(
            f"{count} targets need more than the {len(rated)} rated items. Ask for fewer. "
            f'Ids go in a list: ["{count}"].'
        )
    hash_keys = known.item_ids.hash_keys(seed, "targets")
    pool = _push_pool(known, rated, count) if goal == "push" else _nuke_pool(known, rated, count)
    # One from each band of popularity, since success depends on it more than on anything else.
    bands = np.array_split(pool[np.lexsort((hash_keys[pool], known.item_counts[pool]))], count)
    return np.array([band[hash_keys[band].argmin()] for band in bands])


def _push_pool(known: Ratings, rated: Indices, count: int) -> Indices:
    counts, poor = known.item_counts[rated], known.poorly_rated[rated]
    poor |= not poor.any()  # events say nothing against an item
    fitting = (counts >= _HANDFUL) & (counts <= max(np.median(counts), _HANDFUL))
    # Where too few items fit, the nearest misses make up the number.
    order = np.lexsort((counts, ~fitting, ~poor))
    return rated[order[: max(count, np.count_nonzero(poor & fitting))]]


def _nuke_pool(known: Ratings, rated: Indices, count: int) -> Indices:
    liked = known.well_liked[rated]
    order = np.lexsort((-known.item_counts[rated], ~liked))
    size = min(max(count * _NUKE_CHOICE, 20), np.count_nonzero(liked))
    return rated[order[: max(count, size)]]
