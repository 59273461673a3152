"""Stage 10: from masses to a predicted rating, and to a score in each of the three orders."""

from typing import Literal, get_args

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.recommenders.imputation.beliefs import Reading
from robustrec.recommenders.imputation.classes import CLASSES
from robustrec.recommenders.imputation.filling import Filled
from robustrec.recommenders.imputation.fusion import ODDS, Evidence, fuse
from robustrec.recommenders.kernels import kernel

Order = Literal["class", "rating", "like"]

ORDERS = get_args(Order)  # the `rating` order's score is the predicted rating


@kernel
def score_users(
    reading: Reading,
    users: Indices,
    experts: Indices,
    evidence: Evidence,
    values: Floats,
    low: float,
    span: float,
) -> Floats:
    """Orders x users x items. The evidence comes blank, and is left so."""
    usual, crowd = reading.filled.usual, experts.shape[1]
    scores = np.empty((3, len(users), len(usual)))
    odds, support = evidence
    per_span, per_expert, per_step = 0.5 / span, 1 / max(crowd, 1), 1 / (crowd + 1)
    for place, user in enumerate(users):
        masses = fuse(reading, user, experts[place], evidence)
        touched = _touched(reading.filled, experts[place])
        by_class, by_rating, by_like = scores[0, place], scores[1, place], scores[2, place]
        # Untouched items of one usual class all score alike, so only the first of them is worked out.
        alike = np.full(CLASSES, -1, np.int64)
        for item in range(len(usual)):
            kind = np.uint8(usual[item])
            if not touched[item]:
                if alike[kind] >= 0:
                    twin = np.uint64(alike[kind])
                    by_class[item], by_rating[item], by_like[item] = (
                        by_class[twin],
                        by_rating[twin],
                        by_like[twin],
                    )
                    continue
                alike[kind] = item
            total = most = masses[kind, 0]
            rating, liked, winner = total * values[0], 0.0, 0
            for label in range(1, CLASSES):
                mass = masses[kind, label] * odds[item, label - 1]
                total += mass
                rating += mass * values[label]
                liked += mass if label >= 3 else 0.0
                winner = label if mass > most else winner
                most = max(mass, most)
            share = 1 / total
            rating *= share
            liked *= share * support[item] * per_expert
            # Each tie-breaker is scaled to stay below one step of the key before it.
            height = (rating - low) * per_span
            by_class[item] = winner + 1 + (support[item] + height) * per_step
            by_rating[item], by_like[item] = rating, liked if liked > 0 else height - 1
            support[item] = 0
            for lane in range(ODDS):
                odds[item, lane] = 1
    return scores


@kernel
def _touched(filled: Filled, experts: Indices) -> Flags:
    """Marks the items on which an expert is not as usual; or all, where that is quicker."""
    observed, imputed, cells = filled.observed, filled.imputed, 0
    for expert in experts:
        cells += imputed.starts[filled.rows[expert] + 1] - imputed.starts[filled.rows[expert]]
    if cells > len(filled.usual):
        return np.ones(len(filled.usual), np.bool_)
    touched = np.zeros(len(filled.usual), np.bool_)
    for expert in experts:
        for at in range(observed.starts[expert], observed.starts[expert + 1]):
            touched[observed.columns[at]] = True
        for at in range(imputed.starts[filled.rows[expert]], imputed.starts[filled.rows[expert] + 1]):
            touched[imputed.columns[at]] = True
    return touched
