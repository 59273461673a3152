"""Against factor models: finds the users that one item vector can reach, so that the fakes can pass for them.

A target's vector is a regression on those who have it. Fakes that are alike give it a direction of its
own, which reaches nobody. Fakes that are a varied sample of an audience point it at that audience.
"""

from collections.abc import Iterator
from typing import cast

import numpy as np

from robustrec.attacks.engines.greedy.panel import UserSample
from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.recommenders.factors.ials import ImplicitALS

_STARTS, _STEPS = 32, 12  # directions that are tried, and the steps that improve each
_SOFTNESS = 0.15  # of the smooth count of users, as a share of the usual score that enters a list
# The square of a target's vector, as a share of that at which the ridges on targets and on fakes balance.
# Genuine users give way, which the balance leaves out.
_LENGTH = 0.5
_WIDER = 1.4  # fakes pass for somewhat more users than they can reach
_DISTINCT = 0.6  # two directions with a higher cosine than this aim at one audience
_AUDIENCE = 0.02, 0.5  # the least and the most, as shares of the users


def audiences(panel: UserSample, targets: Indices, accounts: int) -> Iterator[Flags]:
    """The distinct groups of users that so many accounts could aim at, the most promising first."""
    known = panel.known
    if "factors" not in panel.memory:
        recommender = cast(ImplicitALS, panel.recommender)
        users, items = map(np.nan_to_num, recommender.trained(known, panel.context))
        gram = users.T @ users + recommender.weight_and_ridge(known)[1] * np.eye(users.shape[1])
        # In this basis, every direction costs the target's vector the same.
        whitened = (users @ np.linalg.inv(np.linalg.cholesky(gram)).T).astype(np.float32)
        panel.memory["factors"] = users, items, whitened, float(np.median(np.linalg.eigvalsh(gram)))
    users, items, whitened, usual_cost = panel.memory["factors"]

    bars = panel.bars(len(targets))
    asked, bars = panel.users[bars > 0], bars[bars > 0]
    if not len(asked):
        yield known.user_counts > 0
        return
    gaps = (bars - users[asked] @ items[targets].mean(axis=0))[:, None].astype(np.float32)
    length = np.sqrt(_LENGTH * usual_cost * np.sqrt(accounts / len(targets)))
    sample, softness = whitened[asked] * np.float32(length), np.float32(_SOFTNESS * np.median(bars))
    directions = _unit(sample[:_STARTS].T)
    for _ in range(_STEPS):
        slopes = 1 - np.tanh((sample @ directions - gaps) / (2 * softness)) ** 2
        directions = _unit(directions + _unit(sample.T @ slopes))
    reaches = (1 + np.tanh((sample @ directions - gaps) / softness)).mean(axis=0) / 2
    taken: list[int] = []
    for best in np.argsort(-reaches, kind="stable"):
        if not (directions[:, best] @ directions[:, taken] > _DISTINCT).any():
            taken.append(int(best))
            lifts = whitened @ directions[:, best]
            yield lifts >= np.quantile(lifts, 1 - np.clip(_WIDER * reaches[best], *_AUDIENCE))


def _unit(columns: Floats) -> Floats:
    return columns / np.maximum(np.linalg.norm(columns, axis=0), np.float32(1e-20))
