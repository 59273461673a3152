"""Describes each account by a few numbers, and says which ends of them are worth a look."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from robustrec.data.arrays import Flags, Floats
from robustrec.detectors.features.copies import copy_features
from robustrec.detectors.features.overlap import overlap_features
from robustrec.detectors.features.scaling import for_length, percentiles, standardised
from robustrec.detectors.features.stats import BOTTOM, TOP, DatasetStats

# What is true of accounts at the low and at the high end of each feature of a profile.
_CLAIMS = {
    "popularity": ("rates obscure items", "rates famous items"),
    "range": ("keeps to items of one popularity", "mixes obscure and famous items"),
    "user_bias": ("rates harshly", "rates generously"),
    "dissent": ("rates just as the crowd does", "rates erratically"),
    "spread": ("gives the same rating again and again", "gives extreme ratings"),
}
_UNRELATED = "rates items that other people do not rate together"


RestScores = Callable[[Flags, Flags], Floats]
"""From the items that a group shares and its members: how odd each account is in all but those items."""


class Ranking(NamedTuple):
    """One way to rank accounts, and what is true of those at the top."""

    scores: Floats
    claim: str
    detail: Callable[[int], str] | None = None  # the figures behind the claim, for one account


@dataclass(frozen=True)
class AccountFeatures:
    columns: Mapping[str, Floats]  # for telling a group's accounts from bystanders
    rankings: tuple[Ranking, ...]  # for finding groups
    suspicion: Floats  # ranks the accounts that are in no group
    generated: Floats | None = None  # above zero where an account looks generated whatever its targets
    rest_scores: tuple[RestScores, ...] = ()  # on events, for telling a campaign from a crowd

    def matrix(self, outlier_scale: float) -> Floats:
        """Accounts x columns, with far outliers drawn in."""
        return outlier_scale * np.arcsinh(np.stack(list(self.columns.values()), axis=1) / outlier_scale)

    def after(self, others: "AccountFeatures") -> "AccountFeatures":
        """Both sets of features, with the `suspicion` of these."""
        generated = others.generated if self.generated is None else self.generated
        return AccountFeatures(
            {**others.columns, **self.columns},
            others.rankings + self.rankings,
            self.suspicion,
            generated,
            self.rest_scores + others.rest_scores,
        )


def profile_features(stats: DatasetStats) -> AccountFeatures:
    """What can be read from one profile."""
    ratings = stats.ratings
    popularity, lengths = stats.popularity[ratings.items], ratings.user_counts.astype(float)
    measured = {
        "popularity": stats.means(popularity),
        "range": spread(stats, popularity),
        "user_bias": stats.user_bias,
        "dissent": spread(stats, stats.residuals),
        "spread": spread(stats, stats.z_scores),
        # These two move with the rating of the target itself, so they are no ground for suspicion.
        "quality": stats.means(stats.consensus),
        "conformity": stats.means(stats.consensus * stats.residuals),
    }
    columns = {name: for_length(values, lengths, stats.settings.scaling) for name, values in measured.items()}
    columns["length"] = standardised(np.log(lengths))

    def raters(account: int) -> str:
        counts = ratings.item_counts[ratings.items[ratings.by_user.row(account)]]
        return f"its median item has {np.median(counts):.0f} ratings"

    rankings = [
        Ranking(sign * columns[name], claim, raters if name == "popularity" else None)
        for name, claims in _CLAIMS.items()
        for sign, claim in zip((-1, 1), claims, strict=True)
    ]
    return AccountFeatures(columns, (*rankings, Ranking(-lengths, "has few ratings")), -columns["popularity"])


def relational_features(stats: DatasetStats, threads: int) -> AccountFeatures:
    """What takes a comparison with other profiles."""
    levels, lengths = stats.levels, stats.ratings.user_counts.astype(float)
    # A group's shared targets pass for overlap, so it is also measured without the extreme ratings.
    subsets = {
        "related": levels >= BOTTOM,
        "mild": (levels != TOP) & (levels != BOTTOM),
        "top": levels == TOP,
        "bottom": levels == BOTTOM,
    }
    found = {name: overlap_features(stats, entries, threads) for name, entries in subsets.items()}
    copy = copy_features(stats, threads, stats.settings.copies.steps)
    scaled = partial(for_length, settings=stats.settings.scaling)
    columns = {
        name: standardised(scaled(each.nearest, each.lengths) + scaled(each.overall, each.lengths))
        for name, each in found.items()
    } | {
        "taste": scaled(found["related"].taste, lengths),
        "copied items": scaled(copy.items / lengths, lengths),
        "copied ratings": scaled(copy.ratings / lengths, lengths),
    }

    def shared(account: int) -> str:
        return f"one other account rated {copy.shared[account]:.0f} of its {lengths[account]:.0f} items"

    rankings = (
        Ranking(-columns["related"], _UNRELATED),
        Ranking(-columns["mild"], _UNRELATED),
        Ranking(-columns["taste"], "shares its likes and dislikes with nobody"),
        Ranking(columns["related"], "rates the same items as a few other accounts"),
        Ranking(columns["top"] - columns["mild"], "gives its top ratings in step with other accounts"),
        Ranking(columns["bottom"] - columns["mild"], "gives its bottom ratings in step with other accounts"),
        Ranking(columns["copied items"], "takes its items from another profile", shared),
        Ranking(
            columns["copied items"] + columns["copied ratings"], "repeats another profile's ratings", shared
        ),
    )
    return AccountFeatures(
        columns, rankings, _by_association(stats, found["top"].nearest + found["bottom"].nearest)
    )


def _by_association(stats: DatasetStats, scores: Floats) -> Floats:
    """Ranks, averaged over co-reviewers: a group's quieter accounts review what its loud ones do."""
    ratings, ranks = stats.ratings, percentiles(scores, scores)
    for _ in range(stats.settings.overlap.smoothing_rounds):
        of_items = (np.bincount(ratings.items, ranks[ratings.users]) + ranks.mean()) / ratings.item_counts
        own_part = ranks * stats.means((1 / ratings.item_counts)[ratings.items])
        ranks = stats.means(of_items[ratings.items]) - own_part
    return ranks


def spread(stats: DatasetStats, values: Floats) -> Floats:
    """Each account's standard deviation, from one value an entry."""
    return np.sqrt(np.maximum(stats.means(values**2) - stats.means(values) ** 2, 0))
