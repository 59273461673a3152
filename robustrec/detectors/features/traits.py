"""Describes each account by a few numbers, and says which ends of them are worth a look."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robustrec.data.arrays import Floats
from robustrec.detectors.features.copies import copies
from robustrec.detectors.features.overlap import company
from robustrec.detectors.features.scaling import for_length, places, standardised
from robustrec.detectors.features.stats import BOTTOM, TOP, Survey

# What is true of accounts at the low and at the high end of each habit.
_CLAIMS = {
    "fame": ("rates obscure items", "rates famous items"),
    "range": ("keeps to items of one popularity", "mixes obscure and famous items"),
    "generosity": ("rates harshly", "rates generously"),
    "dissent": ("rates just as the crowd does", "rates erratically"),
    "spread": ("gives the same rating again and again", "gives extreme ratings"),
}
_UNRELATED = "rates items that other people do not rate together"


class View(NamedTuple):
    """One way to rank accounts, and what is true of those at the top."""

    scores: Floats
    claim: str
    detail: Callable[[int], str] | None = None  # the figures behind the claim, for one account


@dataclass(frozen=True)
class Traits:
    columns: Mapping[str, Floats]  # for telling a crew's accounts from bystanders
    views: tuple[View, ...]  # for finding crews
    unease: Floats  # ranks the accounts that are in no crew
    forged: Floats | None = None  # above zero where an account looks forged whatever its targets

    @property
    def matrix(self) -> Floats:
        """Accounts x columns, with far outliers drawn in."""
        return 3 * np.arcsinh(np.stack(list(self.columns.values()), axis=1) / 3)

    def after(self, others: "Traits") -> "Traits":
        """Both sets of traits, with the `unease` of these."""
        forged = others.forged if self.forged is None else self.forged
        return Traits({**others.columns, **self.columns}, others.views + self.views, self.unease, forged)


def habits(survey: Survey) -> Traits:
    """What can be read from one profile."""
    ratings = survey.ratings
    fame, lengths = survey.fame[ratings.items], ratings.user_counts.astype(float)
    measured = {
        "fame": survey.means(fame),
        "range": _spread(survey, fame),
        "generosity": survey.generosity,
        "dissent": _spread(survey, survey.opinions),
        "spread": _spread(survey, survey.standard),
        # These two move with the rating of the target itself, so they are no ground for suspicion.
        "quality": survey.means(survey.consensus),
        "conformity": survey.means(survey.consensus * survey.opinions),
    }
    columns = {name: for_length(values, lengths) for name, values in measured.items()}
    columns["length"] = standardised(np.log(lengths))

    def raters(account: int) -> str:
        counts = ratings.item_counts[ratings.items[ratings.by_user.row(account)]]
        return f"its median item has {np.median(counts):.0f} ratings"

    views = [
        View(sign * columns[name], claim, raters if name == "fame" else None)
        for name, claims in _CLAIMS.items()
        for sign, claim in zip((-1, 1), claims, strict=True)
    ]
    return Traits(columns, (*views, View(-lengths, "has few ratings")), -columns["fame"])


def relations(survey: Survey, threads: int) -> Traits:
    """What takes a comparison with other profiles."""
    levels, lengths = survey.levels, survey.ratings.user_counts.astype(float)
    # A crew's shared targets pass for company, so it is also measured without the extreme ratings.
    subsets = {
        "related": levels >= BOTTOM,
        "mild": (levels != TOP) & (levels != BOTTOM),
        "top": levels == TOP,
        "bottom": levels == BOTTOM,
    }
    found = {name: company(survey, entries, threads) for name, entries in subsets.items()}
    copy = copies(survey, threads)
    columns = {
        name: standardised(for_length(each.nearest, each.lengths) + for_length(each.overall, each.lengths))
        for name, each in found.items()
    } | {
        "taste": for_length(found["related"].taste, lengths),
        "copied items": for_length(copy.items / lengths, lengths),
        "copied ratings": for_length(copy.ratings / lengths, lengths),
    }

    def shared(account: int) -> str:
        return f"one other account rated {copy.shared[account]:.0f} of its {lengths[account]:.0f} items"

    views = (
        View(-columns["related"], _UNRELATED),
        View(-columns["mild"], _UNRELATED),
        View(-columns["taste"], "shares its likes and dislikes with nobody"),
        View(columns["related"], "rates the same items as a few other accounts"),
        View(columns["top"] - columns["mild"], "gives its top ratings in step with other accounts"),
        View(columns["bottom"] - columns["mild"], "gives its bottom ratings in step with other accounts"),
        View(columns["copied items"], "takes its items from another profile", shared),
        View(
            columns["copied items"] + columns["copied ratings"], "repeats another profile's ratings", shared
        ),
    )
    return Traits(columns, views, _by_association(survey, found["top"].nearest + found["bottom"].nearest))


def _by_association(survey: Survey, scores: Floats) -> Floats:
    """Ranks, averaged twice over co-reviewers: a crew's quieter accounts review what its loud ones do."""
    ratings, ranks = survey.ratings, places(scores, scores)
    for _ in range(2):
        of_items = (np.bincount(ratings.items, ranks[ratings.users]) + ranks.mean()) / ratings.item_counts
        own_part = ranks * survey.means((1 / ratings.item_counts)[ratings.items])
        ranks = survey.means(of_items[ratings.items]) - own_part
    return ranks


def _spread(survey: Survey, values: Floats) -> Floats:
    return np.sqrt(np.maximum(survey.means(values**2) - survey.means(values) ** 2, 0))
