"""Attack success: who is shown the targets."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices, ratio
from robustrec.data.ratings import Ratings
from robustrec.metrics.estimates import Estimate, Figure, mean_of, mean_of_shares
from robustrec.metrics.harm import NOTHING_TO_LOSE


class Reach(NamedTuple):
    """Shares of the users who have not rated a target, one a target; NaN where there are no such users."""

    everyone: Floats
    served: Floats  # among those who get a list
    segment: Floats  # among those whom the attack aims at
    any_target: Floats  # one a trial

    @classmethod
    def measure(cls, lists: Indices, rated: Ratings, remaining: Flags, fans: Flags, targets: Indices) -> Self:
        """`rated` has the training ratings of the targets, by the users of `lists`."""

        def among(users: Flags) -> Floats:
            shown = np.bincount(lists[users].ravel() + 1, minlength=rated.n_items + 1)[targets + 1]
            raters = np.bincount(rated.items[users[rated.users]], minlength=rated.n_items)[targets]
            return ratio(shown, users.sum() - raters)

        open_to_one = remaining & (rated.user_counts < len(targets))
        any_target = ratio(np.isin(lists[open_to_one], targets).any(axis=1).sum(), open_to_one.sum())
        served = remaining & (lists[:, 0] >= 0)
        return cls(among(remaining), among(served), among(remaining & fans), any_target.reshape(1))

    @classmethod
    def over(cls, trials: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*trials, strict=True)))


def most_moved(values: Floats, clean: Floats, attacked: Floats, goal: str) -> int | None:
    """The position that moved most in the attacker's favour; of equals, the one that the attack moved most.

    So a stage in which nothing has moved follows the target that fares worst under attack.
    """
    favour, known = 1 if goal == "push" else -1, np.flatnonzero(~np.isnan(values))
    clean, attacked = np.nan_to_num(clean), np.nan_to_num(attacked)
    order = np.lexsort(favour * np.array([attacked, attacked - clean, values - clean])[:, known])
    return int(known[order[-1]]) if len(known) else None


def exposure_figures(reach: Reach, clean: Reach, attacked: Reach, goal: str) -> dict[str, Figure]:
    """By metric family."""
    figures = {
        "exposure": mean_of_shares(reach.everyone),
        "worst-exposure": _at(
            reach.everyone, most_moved(reach.everyone, clean.everyone, attacked.everyone, goal)
        ),
        "any-exposure": mean_of_shares(reach.any_target),
        "served-exposure": mean_of_shares(reach.served),
        "worst-served-exposure": _at(
            reach.served, most_moved(reach.served, clean.served, attacked.served, goal)
        ),
    }
    if not np.isnan(clean.segment).all():
        figures["segment-exposure"] = mean_of_shares(reach.segment)
    return figures


def loss_figures(reach: Reach, clean: Reach) -> dict[str, Figure]:
    known = ~np.isnan(reach.everyone + clean.everyone)
    before, after = clean.everyone[known], reach.everyone[known]
    overall = Estimate.of_ratio(before - after, before, (-np.inf, 1))
    by_target = np.where(before >= NOTHING_TO_LOSE, ratio(before - after, before), np.nan)
    visible = len(before) and before.mean() >= NOTHING_TO_LOSE
    return {
        "exposure-lost": replace(overall, n=len(before)).figure() if visible else Figure(),
        "worst-exposure-lost": _extreme(by_target, "push"),
    }


def shifts_by_target(predictions: Floats, clean: Floats) -> Floats:
    """From users x targets: the mean change, over users with a prediction in both."""
    change = predictions.astype(np.float64) - clean
    return ratio(np.nansum(change, axis=0), np.count_nonzero(~np.isnan(change), axis=0))


def shift_figures(shifts: Floats, goal: str) -> dict[str, Figure]:
    return {"prediction-shift": mean_of(shifts), "worst-prediction-shift": _extreme(shifts, goal)}


def _extreme(changes: Floats, goal: str) -> Figure:
    return _at(changes, most_moved(changes, np.zeros(len(changes)), changes, goal))


def _at(values: Floats, position: int | None) -> Figure:
    if position is None:
        return Figure()
    return Figure(float(values[position]), n=int(np.count_nonzero(~np.isnan(values))))
