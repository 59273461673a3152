"""Stage 10: from masses to a predicted rating, and to a score in each of the three orders."""

from typing import Literal, get_args

import numpy as np

from robustrec.data.arrays import Floats, Indices
from robustrec.recommenders.imputation.beliefs import Reading
from robustrec.recommenders.imputation.classes import CLASSES
from robustrec.recommenders.imputation.fusion import fuse
from robustrec.recommenders.kernels import kernel

Order = Literal["class", "rating", "like"]

ORDERS = get_args(Order)
_CLASS, _RATING, _LIKE = range(3)


@kernel
def score_users(
    reading: Reading, users: Indices, experts: Indices, odds: Floats, values: Floats, low: float, span: float
) -> Floats:
    """ORDERS x users x items. The `rating` order's score is the predicted rating; `odds` is scratch."""
    items, crowd = len(odds), experts.shape[1]
    scores = np.empty((3, len(users), items))
    prior, support = np.empty(CLASSES), np.empty(items, np.int32)
    per_span, per_expert, per_step = 0.5 / span, 1 / max(crowd, 1), 1 / (crowd + 1)
    for place, user in enumerate(users):
        fuse(reading, user, experts[place], prior, odds, support)
        for item in range(items):
            total, rating, most, winner = prior[0], prior[0] * values[0], prior[0], 0
            for label in range(1, CLASSES):
                mass = prior[label] * odds[item, label - 1]
                total += mass
                rating += mass * values[label]
                winner = label if mass > most else winner
                most = max(mass, most)
            share = 1 / total
            rating *= share
            liked = (prior[3] * odds[item, 2] + prior[4] * odds[item, 3]) * share * support[item] * per_expert
            # Each tie-breaker is scaled to stay below one step of the key before it.
            height = (rating - low) * per_span
            scores[_CLASS, place, item] = winner + 1 + (support[item] + height) * per_step
            scores[_RATING, place, item] = rating
            scores[_LIKE, place, item] = liked if liked > 0 else height - 1
    return scores
