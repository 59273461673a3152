"""Stage 3 for the targets of attacks, on data that is too large to be imputed exactly throughout.

Were their raters taken for strangers, a target's class would follow its most common rating, and a few fakes
would seem to change it for everyone.
"""

from typing import NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Indices, places_in_runs, starts_of
from robustrec.data.ratings import Ratings
from robustrec.recommenders.imputation.classes import CLASSES
from robustrec.recommenders.imputation.distances import DistanceModel, UserPanel
from robustrec.recommenders.imputation.filling import Donors

_FEWEST_DRAWN = 100  # of an item and class, however many targets share the panel


class Targets(NamedTuple):
    items: Indices  # ascending
    raters: UserPanel
    donors: Donors

    @classmethod
    def of(
        cls, ratings: Ratings, labels: Indices, items: Indices, like: Donors, room: int, seed: int
    ) -> Self:
        """If there are more ratings than `room`, a seeded sample stands for the largest classes."""
        entries = np.flatnonzero(np.isin(ratings.items, items))
        users, cells = (
            ratings.users[entries],
            ratings.items[entries].astype(np.int64) * CLASSES + labels[entries],
        )
        order = np.lexsort((ratings.user_ids.hash_keys(seed, "raters of targets")[users], cells))
        users, cells = users[order], cells[order]
        places = places_in_runs(cells)
        most = max(int(np.searchsorted(np.bincount(places).cumsum(), room, side="right")), _FEWEST_DRAWN)
        members, taken = np.unique(users[places < most], return_inverse=True)
        starts = starts_of(np.bincount(cells[places < most], minlength=ratings.n_items * CLASSES))
        donors = like._replace(starts=starts, positions=taken.astype(np.int32), sampled=True)
        return cls(items, UserPanel.of(ratings, labels, members), donors)

    def impute(self, distance_model: DistanceModel, users: Indices) -> Indices:
        return self.donors.impute(
            distance_model.compare(users, self.raters, distances=True, experts=0)[0], self.items
        )
