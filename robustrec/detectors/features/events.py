"""Describes each account of an event log. With no opinions to read, all rests on which items it chose."""

from functools import partial

import numpy as np

from robustrec.data.arrays import Flags, Floats
from robustrec.detectors.features.accounts import AccountFeatures, Ranking, spread
from robustrec.detectors.features.copies import copy_features
from robustrec.detectors.features.scaling import for_length, standardised
from robustrec.detectors.features.stats import DatasetStats


def incoherence(stats: DatasetStats, shared: Flags, members: Flags | None = None) -> Floats:
    """How little each account's items go together, besides the `shared` ones, for all but the `members`."""
    return -stats.coherence.of_accounts(stats.coherence.fits(shared, members), stats.settings.scaling)


def event_profile_features(stats: DatasetStats) -> AccountFeatures:
    """How popular an account's items are, and how well they go together."""
    ratings, scaling = stats.ratings, stats.settings.scaling
    popularity, lengths = stats.popularity[ratings.items], ratings.user_counts.astype(float)
    columns = {
        "coherence": stats.coherence.of_accounts(stats.fits, scaling),
        "popularity": for_length(stats.means(popularity), lengths, scaling),
        "hits": _hit_scores(stats, np.zeros(ratings.n_items, bool)),
        "range": for_length(spread(stats, popularity), lengths, scaling),
        "length": standardised(np.log(lengths)),
    }

    def audience(account: int) -> str:
        counts = ratings.item_counts[ratings.items[ratings.by_user.row(account)]]
        return f"its median item has {np.median(counts):.0f} users"

    # A short profile is no ground for suspicion: every new customer has one.
    rankings = (
        Ranking(-columns["coherence"], "chooses items that have no audience in common"),
        Ranking(-columns["popularity"], "chooses obscure items", audience),
        Ranking(columns["popularity"], "chooses popular items", audience),
        Ranking(columns["hits"], "chooses the very most popular items"),
        Ranking(columns["range"], "mixes obscure and popular items"),
    )
    return AccountFeatures(
        columns,
        rankings,
        -columns["coherence"],
        rest_scores=(partial(incoherence, stats), lambda shared, _: _hit_scores(stats, shared)),
    )


def event_features(stats: DatasetStats, threads: int) -> AccountFeatures:
    """The same, and whether the profile repeats another."""
    lengths, own = stats.ratings.user_counts.astype(float), event_profile_features(stats)
    copy = copy_features(stats, threads, stats.settings.copies.event_steps)
    copied = for_length(copy.items / lengths, lengths, stats.settings.scaling)

    def copied_from_outside(shared: Flags, members: Flags) -> Floats:
        # A shared item makes members resemble each other, but not anyone else.
        return np.where(members & members[copy.sources], 0, copied)

    def overlap(account: int) -> str:
        return f"one other account has {copy.shared[account]:.0f} of its {lengths[account]:.0f} items"

    # Where no source was found, the score reflects only the length.
    found = np.where((copy.items > 0) & (lengths > 1), copied, copied.min())
    # Not adjusted for length: identical accounts can be nearly all that there are of their length.
    jaccard = np.where(lengths > 1, copy.shared / (lengths + lengths[copy.sources] - copy.shared), 0)
    rankings = (
        Ranking(found, "takes its items from another profile", overlap),
        Ranking(jaccard, "has much the same items as another account", overlap),
    )
    return own.after(
        AccountFeatures({"copied items": copied}, rankings, copied, None, (copied_from_outside,))
    )


def _hit_scores(stats: DatasetStats, ignored: Flags) -> Floats:
    """The mean audience of each account's items, which tells the greatest hits from the merely well known."""
    ratings, starts = stats.ratings, stats.ratings.by_user.starts[:-1]
    audiences = (ratings.item_counts * ~ignored / ratings.item_counts.max())[ratings.items]
    # Less the greatest, or an item would be suspect for its own popularity.
    total = np.add.reduceat(audiences, starts) - np.maximum.reduceat(audiences, starts)
    counted = np.add.reduceat(audiences > 0, starts, dtype=float) - 1
    return for_length(total / counted.clip(1), counted, stats.settings.scaling)
