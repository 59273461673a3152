"""How well each item of a profile goes with the others, by the tastes of the people who choose them.

Direct co-occurrence is mostly zero in a sparse log, so tastes come from a few rounds of subspace iteration,
which also relates items that have no user in common.
"""

from functools import partial

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.data.ratings import Ratings
from robustrec.detectors.features.scaling import for_length
from robustrec.detectors.features.settings import CoherenceSettings, ScalingSettings
from robustrec.kernels.compiling import kernel

_TINY = 1e-4  # far above the rounding error of a sum of unit vectors, and far below any real length


class Coherence:
    def __init__(self, ratings: Ratings, settings: CoherenceSettings) -> None:
        self._ratings, self._tastes = ratings, account_tastes(ratings, settings)

    def fits(self, items: Flags | None = None, accounts: Flags | None = None) -> Floats:
        """For each entry, the mean cosine between its item's audience and those of the profile's other items.

        The account itself is left out of every audience, or it would vouch for its own choices, and so are
        the marked `accounts`. NaN stands for the marked `items`, and where there is nothing to compare.
        """
        ratings, fits = self._ratings, np.zeros(len(self._ratings), np.float32)
        tastes = self._tastes if accounts is None else self._tastes * ~accounts[:, None]
        audiences = ratings.matrix(np.ones(len(ratings), np.float32)).T @ tastes
        compared = np.ones(ratings.n_items, bool) if items is None else ~items
        _fits(ratings.by_user.starts, ratings.items, compared, tastes, audiences, fits)
        return fits

    def of_accounts(self, fits: Floats, scaling: ScalingSettings) -> Floats:
        """Each account's mean fit, as a standard score among profiles with as many items to compare."""
        known, starts = np.isfinite(fits), self._ratings.by_user.starts[:-1]
        sums, counts = (
            np.add.reduceat(each, starts, dtype=float) for each in (np.where(known, fits, 0), known)
        )
        return for_length(sums / counts.clip(1), counts, scaling)


def account_tastes(ratings: Ratings, settings: CoherenceSettings) -> Floats:
    """A direction for each account, less what all accounts have in common."""
    users, items = ((n + settings.degree_prior) ** -0.5 for n in (ratings.user_counts, ratings.item_counts))
    graph = ratings.matrix((users[ratings.users] * items[ratings.items]).astype(np.float32))
    # Any start will do, so a fixed one keeps the features the same in every scan.
    basis = np.random.default_rng(0).standard_normal((ratings.n_items, settings.factors), np.float32)
    for _ in range(settings.rounds):
        basis = graph.T @ (graph @ basis)
        sizes, axes = np.linalg.eigh((basis.T @ basis).astype(np.float64))
        basis = basis @ (axes / np.sqrt(sizes.clip(_TINY * sizes[-1]))).astype(np.float32)
    tastes = graph @ basis
    tastes /= np.linalg.norm(tastes, axis=1, keepdims=True) + np.float32(1e-12)
    return tastes - (ratings.user_counts / len(ratings)).astype(np.float32) @ tastes


@partial(kernel, fastmath={"reassoc"})  # so that the sums run as vectors
def _fits(
    starts: Indices, items: Indices, compared: Flags, tastes: Floats, audiences: Floats, fits: Floats
) -> None:
    factors = tastes.shape[1]
    total = np.empty(factors, np.float32)
    for account in range(len(tastes)):
        first, last, own = starts[account], starts[account + 1], tastes[account]
        total[:] = 0
        known = 0
        for at in range(first, last):
            audience, square = audiences[items[at]], np.float32(0)
            for k in range(factors):
                square += (audience[k] - own[k]) ** 2
            if compared[items[at]] and square > _TINY:
                known, fits[at] = known + 1, 1 / np.sqrt(square)
                for k in range(factors):
                    total[k] += (audience[k] - own[k]) * fits[at]
        for at in range(first, last):
            audience, along = audiences[items[at]], np.float32(0)
            for k in range(factors):
                along += (audience[k] - own[k]) * total[k]
            fits[at] = (along * fits[at] - 1) / (known - 1) if fits[at] and known > 1 else np.nan
