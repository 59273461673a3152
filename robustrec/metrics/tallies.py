"""Boils one fold's predictions and lists down to sums by user, which add up over folds."""

from collections.abc import Sequence

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices, ratio
from robustrec.data.ratings import Ratings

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


def tally_lists(held: Ratings, lists: Indices, tops: Sequence[int], *, singles: bool) -> Tallies:
    """`singles` says that one rating a user is held out, which gives the hit rates their meaning."""
    liked = held.relevant
    ranks = np.full(len(held), np.inf)
    for place in range(lists.shape[1]):
        ranks[lists[:, place][held.users] == held.items] = place + 1

    def by_user(weights: Floats | Flags) -> Floats:
        return np.bincount(held.users, weights, held.n_users).astype(float)

    likes = by_user(liked)
    sums = {"served": (lists[:, 0] >= 0).astype(float), "likes-any": (likes > 0).astype(float)}
    for n in tops:
        found = by_user(liked & (ranks <= n))
        gained = by_user((liked & (ranks <= n)) / np.log2(ranks + 1))
        ideal = np.append(0, np.cumsum(1 / np.log2(np.arange(n) + 2)))[np.minimum(likes, n).astype(int)]
        sums |= {
            f"list-recall@{n}": ratio(found, likes, 0),
            f"list-precision@{n}": found / n,
            f"list-ndcg@{n}": ratio(gained, ideal, 0),
        }
        if singles:
            sums |= {f"hr@{n}": by_user(ranks <= n), f"arhr@{n}": by_user((ranks <= n) / ranks)}
    return sums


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
