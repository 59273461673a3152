"""Describes each account of an event log. With no opinions to read, all rests on which items it chose."""

from functools import partial

import numpy as np

from robustrec.data.arrays import Flags, Floats
from robustrec.detectors.features.accounts import AccountFeatures, Ranking, spread
from robustrec.detectors.features.copies import copy_features
from robustrec.detectors.features.scaling import for_length, standardised
from robustrec.detectors.features.stats import DatasetStats


def incoherence(stats: DatasetStats, shared: Flags, members: Flags) -> Floats:
    """How little each account's items go together, besides the `shared` ones, for all but the `members`."""
    return -stats.coherence.of_accounts(stats.coherence.fits(shared, members), stats.settings.scaling)


def event_profile_features(stats: DatasetStats) -> AccountFeatures:
    """How popular an account's items are, and how well they go together."""
    ratings, scaling = stats.ratings, stats.settings.scaling
    popularity, lengths = stats.popularity[ratings.items], ratings.user_counts.astype(float)
    columns = {
        "coherence": stats.coherence.of_accounts(stats.fits, scaling),
        "popularity": for_length(stats.means(popularity), lengths, scaling),
        "range": for_length(spread(stats, popularity), lengths, scaling),
        "length": standardised(np.log(lengths)),
    }

    def audience(account: int) -> str:
        counts = ratings.item_counts[ratings.items[ratings.by_user.row(account)]]
        return f"its median item has {np.median(counts):.0f} users"

    def popular(shared: Flags, members: Flags) -> Floats:
        rest = ~shared[ratings.items]
        kept = np.bincount(ratings.users, rest).astype(float)
        return for_length(np.bincount(ratings.users, popularity * rest) / kept.clip(1), kept, scaling)

    # A short profile is no ground for suspicion: every new customer has one.
    rankings = (
        Ranking(-columns["coherence"], "chooses items that have no audience in common"),
        Ranking(-columns["popularity"], "chooses obscure items", audience),
        Ranking(columns["popularity"], "chooses popular items", audience),
        Ranking(columns["range"], "mixes obscure and popular items"),
    )
    return AccountFeatures(
        columns, rankings, -columns["coherence"], rest_scores=(partial(incoherence, stats), popular)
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

    ranking = Ranking(copied, "takes its items from another profile", overlap)
    return own.after(
        AccountFeatures({"copied items": copied}, (ranking,), copied, None, (copied_from_outside,))
    )
