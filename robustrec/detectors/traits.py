"""Describes each account by a few numbers, and says which ends of them are worth a look."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robustrec.data.arrays import Flags, Floats
from robustrec.detectors.company import company
from robustrec.detectors.copies import copies
from robustrec.detectors.survey import BOTTOM, TOP, Survey


class View(NamedTuple):
    """One way to rank accounts, and what is true of those at the top."""

    scores: Floats
    claim: str
    detail: Callable[[int], str] = lambda _: ""  # the figures behind the claim, for one account


@dataclass(frozen=True)
class Traits:
    columns: tuple[Floats, ...]  # for telling a campaign's accounts from bystanders
    views: tuple[View, ...]  # for finding campaigns
    unease: Floats  # ranks the accounts that are in no campaign
    forged: Flags | None = None  # accounts that look forged whatever their targets

    @property
    def matrix(self) -> Floats:
        """Accounts x columns, with far outliers drawn in."""
        return 3 * np.arcsinh(np.stack(self.columns, axis=1) / 3)


def habits(survey: Survey) -> Traits:
    """What can be read from one profile."""
    ratings = survey.ratings
    lengths = ratings.user_counts.astype(float)
    fame = survey.fame[ratings.items]
    mean_fame, consensus = survey.means(fame), survey.means(survey.consensus)
    follows = survey.means(survey.opinions * survey.consensus)
    measured = {
        ("rates obscure items", "rates famous items"): mean_fame,
        ("keeps to items of one popularity", "mixes obscure and famous items"): _spread(survey, fame),
        ("picks poorly rated items", "picks well-rated items"): consensus,
        ("rates harshly", "rates generously"): survey.generosity,
        ("rates just as the crowd does", "rates erratically"): _spread(survey, survey.opinions),
        ("ignores what others think of an item", "exaggerates the crowd's verdict"): follows,
        ("gives the same rating again and again", "gives extreme ratings"): _spread(survey, survey.standard),
    }
    columns = [for_length(values, lengths) for values in measured.values()]
    views = [
        View(sign * column, claim)
        for claims, column in zip(measured, columns, strict=True)
        for sign, claim in zip((-1, 1), claims, strict=True)
    ]
    size = np.log(lengths)
    return Traits((standardised(size), *columns), (*views, View(-size, "has few ratings")), size)


def relations(survey: Survey, threads: int) -> Traits:
    """What takes a comparison with other profiles."""
    levels, lengths = survey.levels, survey.ratings.user_counts.astype(float)
    # A campaign's shared targets pass for company, so it is also measured without the extreme ratings.
    every, mild, top, bottom = (
        company(survey, entries, threads)
        for entries in (levels >= 0, (levels != TOP) & (levels != BOTTOM), levels == TOP, levels == BOTTOM)
    )
    related, mildly_related, pushes, nukes = (
        standardised(for_length(each.nearest, each.lengths) + for_length(each.overall, each.lengths))
        for each in (every, mild, top, bottom)
    )
    taste = for_length(every.taste, lengths)
    copy = copies(survey, threads)
    copied_items, copied_ratings = (
        for_length(each / lengths, lengths) for each in (copy.items, copy.ratings)
    )
    unrelated = "rates items that other people do not rate together"
    return Traits(
        (related, mildly_related, pushes, nukes, taste, copied_items, copied_ratings),
        (
            View(-related, unrelated),
            View(-mildly_related, unrelated),
            View(-taste, "shares its likes and dislikes with nobody"),
            View(related, "rates the same items as a few other accounts"),
            View(pushes - mildly_related, "gives its top ratings in step with other accounts"),
            View(nukes - mildly_related, "gives its bottom ratings in step with other accounts"),
            View(copied_items, "rates almost only items of one other profile"),
            View(copied_items + copied_ratings, "repeats the ratings of one other profile"),
        ),
        related,
    )


def for_length(values: Floats, lengths: Floats) -> Floats:
    """Standard scores among profiles of like length, by a fit that a tenth of fakes hardly moves."""
    size = standardised(np.log1p(lengths))
    terms = np.stack([np.ones(len(size)), size, size**2], axis=1)

    def fitted(targets: Floats) -> Floats:
        weights = np.ones(len(targets))
        for _ in range(5):
            fit = terms @ np.linalg.lstsq(terms.T * weights @ terms, terms.T @ (weights * targets))[0]
            weights = 1 / (np.abs(targets - fit) + 0.2 * targets.std() + 1e-9)
        return fit

    gaps = values - fitted(values)
    return gaps / (1.4 * np.maximum(fitted(np.abs(gaps)), 0.5 * np.abs(gaps).mean()) + 1e-6)


def standardised(values: Floats) -> Floats:
    gaps = values - np.median(values)
    return gaps / (1.25 * np.abs(gaps).mean() + 1e-6)


def _spread(survey: Survey, values: Floats) -> Floats:
    return np.sqrt(np.maximum(survey.means(values**2) - survey.means(values) ** 2, 0))
