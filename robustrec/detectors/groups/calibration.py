"""Corrects a group's odds by a count of the honest accounts that are to be expected among its members.

On events every real customer of a target has the group's main sign. The mixture takes in those who also
resemble the group, fits itself to them, and so expects several times fewer mistakes than it makes.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from robustrec.data.arrays import Flags
from robustrec.detectors.features.stats import DatasetStats
from robustrec.detectors.groups.membership import SuspectGroup


def calibrated(stats: DatasetStats, group: SuspectGroup, active: Flags, quantile: float) -> SuspectGroup:
    """Accounts that lack the targets show how often an honest one reaches this `quantile` of the members."""
    members, eligible = group.members, np.isfinite(group.odds)
    others, lengths = active & ~eligible, stats.ratings.user_counts
    shared = (
        np.bincount(stats.raters_of(group.item_levels)[0], minlength=len(active)) + others
    )  # as if it had one
    similar = group.similarity >= np.quantile(group.similarity[members], quantile)
    similar &= shared >= np.quantile(shared[members], quantile, method="lower")
    # An honest account meets an item in proportion to its length.
    odds_of_similar = lengths[others & similar].sum() / (lengths[others & ~similar].sum() + 1)
    mistakes = min(odds_of_similar * np.sum(eligible & ~members & ~similar), members.sum() - 1)

    def excess(shift: float) -> float:
        return float(expit(shift - group.odds[members]).sum() - mistakes)

    if excess(0) >= 0:
        return group
    return replace(group, odds=group.odds - brentq(excess, 0, group.odds.max() + np.log(members.sum())))
