"""Against factor models: finds the users that one item vector can reach, so that the fakes can pass for them.

A target's vector is a regression on those who have it. Fakes that are alike give it a direction of its
own, which reaches nobody. Fakes that are a varied sample of an audience point it at that audience.
"""

from typing import cast

import numpy as np
from numpy.random import Generator

from robustrec.attacks.engines.greedy.panel import Panel
from robustrec.data.arrays import Floats, Indices
from robustrec.recommenders.factors.ials import ImplicitALS

_STARTS, _STEPS = 16, 12  # directions that are tried, and the steps that improve each
_USERS = 3_000
_SOFTNESS = 0.15  # of the smooth count of users, as a share of the usual score that enters a list
_LENGTH = 0.7  # of the vector at which the ridge on the targets and that on the fakes balance
_AUDIENCE = 0.02, 0.5  # the least and the most, as shares of the users


def audience_counts(panel: Panel, targets: Indices, accounts: int, rng: Generator) -> Floats:
    """For each item, how many users have it among those whom so many accounts should aim at."""
    known = panel.known
    if "factors" not in panel.memory:
        recommender = cast(ImplicitALS, panel.recommender)
        users, items = map(np.nan_to_num, recommender.trained(known, panel.context))
        gram = users.T @ users + recommender.weight_and_ridge(known)[1] * np.eye(users.shape[1])
        # In this basis, every direction costs the target's vector the same.
        whitened = (users @ np.linalg.inv(np.linalg.cholesky(gram)).T).astype(np.float32)
        panel.memory["factors"] = users, items, whitened, float(np.median(np.linalg.eigvalsh(gram)))
    users, items, whitened, usual_cost = panel.memory["factors"]

    bars = panel.bars(len(targets))[:_USERS]
    asked, bars = panel.users[:_USERS][bars > 0], bars[bars > 0]
    if not len(asked):
        return known.item_counts.astype(float)
    gaps = (bars - users[asked] @ items[targets].mean(axis=0))[:, None].astype(np.float32)
    length = np.sqrt(_LENGTH * usual_cost * np.sqrt(accounts / len(targets)))
    sample, softness = whitened[asked] * np.float32(length), np.float32(_SOFTNESS * np.median(bars))
    directions = _unit(sample[rng.integers(len(sample), size=_STARTS)].T)
    for _ in range(_STEPS):
        slopes = 1 - np.tanh((sample @ directions - gaps) / (2 * softness)) ** 2
        directions = _unit(directions + _unit(sample.T @ slopes))
    reaches = (1 + np.tanh((sample @ directions - gaps) / softness)).mean(axis=0) / 2
    lifts = whitened @ directions[:, reaches.argmax()]
    aimed_at = lifts >= np.quantile(lifts, 1 - np.clip(reaches.max(), *_AUDIENCE))
    return np.bincount(known.items[aimed_at[known.users]], minlength=known.n_items).astype(float)


def _unit(columns: Floats) -> Floats:
    return columns / np.maximum(np.linalg.norm(columns, axis=0), np.float32(1e-20))
