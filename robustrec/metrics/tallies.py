"""Boils one fold's predictions and lists down to sums by user, which add up over folds."""

from collections.abc import Sequence

import numpy as np

from robustrec.data.arrays import Flags, Floats
from robustrec.data.ratings import Ratings
from robustrec.metrics.lists import RankedLists
from robustrec.metrics.registry import Metric

Tallies = dict[str, Floats]

ROC_GRID = np.linspace(0, 1, 51)


def tally_predictions(held: Ratings, predictions: Floats) -> tuple[Tallies, Floats]:
    """The sums, and the true-positive rate at each false-positive rate of ROC_GRID."""
    made = ~np.isnan(predictions)
    users, values, predictions = held.users[made], held.values[made], predictions[made]
    liked, expected = values >= held.scale.liked, predictions >= held.scale.liked
    errors = predictions.astype(np.float64) - values
    wins, curve = _placements(predictions, liked)
    weights = {
        "predicted": None,
        "absolute": np.abs(errors),
        "squared": errors**2,
        "liked": liked,
        "expected": expected,
        "both": liked & expected,
        "liked-wins": wins * liked,
        "disliked-wins": wins * ~liked,
    }
    sums = {name: np.bincount(users, each, held.n_users).astype(float) for name, each in weights.items()}
    # A fold with only one kind of rating says nothing of the AUC.
    judged = 0 < liked.sum() < len(liked)
    sums |= {
        "liked-judged": sums["liked"] * judged,
        "disliked-judged": (sums["predicted"] - sums["liked"]) * judged,
    }
    return sums | {"held": held.user_counts.astype(float)}, curve


def tally_lists(lists: RankedLists, tops: Sequence[int], metrics: Sequence[Metric]) -> Tallies:
    """Each list metric by its full name. A user who does not count has NaN."""
    measured = {
        metric.at(n): metric.per_user(lists.first(n)) for n in tops for metric in metrics if metric.per_user
    }
    return {"users-served": (lists.items[:, 0] >= 0).astype(float), **measured}


def _placements(predictions: Floats, liked: Flags) -> tuple[Floats, Floats]:
    """DeLong's placements: for each rating, the share of the other kind against which it is in order."""
    levels, level_of = np.unique(predictions, return_inverse=True)
    likes, dislikes = (np.bincount(level_of, kind, len(levels)) for kind in (liked, ~liked))
    if not (likes.any() and dislikes.any()):
        return np.zeros(len(liked)), np.full(len(ROC_GRID), np.nan)
    likes, dislikes = likes / likes.sum(), dislikes / dislikes.sum()
    true_rate, false_rate = (np.cumsum(shares[::-1])[::-1] for shares in (likes, dislikes))
    wins = np.where(liked, (1 - false_rate + dislikes / 2)[level_of], (true_rate - likes / 2)[level_of])
    return wins, np.interp(ROC_GRID, np.append(false_rate, 0)[::-1], np.append(true_rate, 0)[::-1])
