"""Which of the items that suspects share are their targets, and which only decoys."""

from collections.abc import Iterable

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices, ratio
from robustrec.detectors.base import SuspectedItem
from robustrec.detectors.features.stats import LEVELS, MIDDLE, DatasetStats, entries_of


def suspected_items(stats: DatasetStats, item_levels: Indices, suspects: Flags) -> tuple[SuspectedItem, ...]:
    """These items, by how hard the suspects move them."""
    given = stats.item_level_counts(suspects).ravel()[item_levels]
    scores = (
        _pull_on_means(stats, item_levels, given, suspects)
        if stats.rated
        else _growth(stats, item_levels, given)
    )
    return strongest_first(
        SuspectedItem(int(item), "push" if level > MIDDLE else "nuke", float(score), int(count))
        for item, level, score, count in zip(*np.divmod(item_levels, LEVELS), scores, given, strict=True)
        if score
    )


def strongest_first(items: Iterable[SuspectedItem]) -> tuple[SuspectedItem, ...]:
    """With each item once."""
    found: dict[int, SuspectedItem] = {}
    for each in sorted(items, key=lambda each: -each.score):
        found.setdefault(each.item, each)
    return tuple(found.values())


def _growth(stats: DatasetStats, item_levels: Indices, given: Indices) -> Floats:
    """A decoy has an audience of its own, whereas a target's is multiplied."""
    audience = stats.ratings.item_counts[item_levels // LEVELS] + 1.0
    return given * np.log(audience / (audience - given))


def _pull_on_means(stats: DatasetStats, item_levels: Indices, given: Indices, suspects: Flags) -> Floats:
    """Decoys are rated as they deserve, so the suspects hardly move their means."""
    ratings, items = stats.ratings, item_levels // LEVELS
    own = entries_of(ratings, np.flatnonzero(suspects))
    totals = np.bincount(stats.item_levels[own], ratings.values[own], ratings.n_items * LEVELS)
    gaps = ratio(totals[item_levels], given, 0) - _honest_means(stats, own)[items]
    gaps *= np.where(item_levels % LEVELS > MIDDLE, 1, -1)
    return given * (gaps.clip(0) / (ratings.scale.span or 1)) ** 2 / np.sqrt(ratings.item_counts[items])


def _honest_means(stats: DatasetStats, suspect_entries: Indices) -> Floats:
    """Item means without these entries, with one more rating at the middle of the scale."""
    ratings, items = stats.ratings, stats.ratings.items[suspect_entries]
    totals = ratings.item_means * ratings.item_counts + ratings.scale.stars(3)
    totals -= np.bincount(items, ratings.values[suspect_entries], ratings.n_items)
    return totals / (ratings.item_counts - np.bincount(items, minlength=ratings.n_items) + 1)
