"""Stage 3 for the targets of attacks, on data that is too large to be imputed exactly throughout.

Were their raters taken for strangers, a target's class would follow its most common rating, and a few fakes
would seem to change it for everyone.
"""

from typing import NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Indices, places_in_runs, starts_of
from robustrec.data.ratings import Ratings
from robustrec.recommenders.imputation.classes import CLASSES
from robustrec.recommenders.imputation.filling import Donors
from robustrec.recommenders.imputation.likeness import Crowd, Ruler

_FEWEST_DRAWN = 100  # of an item and class, however many targets share the seats


class Targets(NamedTuple):
    items: Indices  # ascending
    raters: Crowd
    donors: Donors

    @classmethod
    def of(
        cls, ratings: Ratings, labels: Indices, items: Indices, like: Donors, seats: int, seed: int
    ) -> Self:
        """If there are more ratings than `seats`, the largest classes are stood for by a seeded sample."""
        entries = np.flatnonzero(np.isin(ratings.items, items))
        users, cells = (
            ratings.users[entries],
            ratings.items[entries].astype(np.int64) * CLASSES + labels[entries],
        )
        order = np.lexsort((ratings.user_ids.lots(seed, "raters of targets")[users], cells))
        users, cells = users[order], cells[order]
        places = places_in_runs(cells)
        most = max(int(np.searchsorted(np.bincount(places).cumsum(), seats, side="right")), _FEWEST_DRAWN)
        members, taken = np.unique(users[places < most], return_inverse=True)
        starts = starts_of(np.bincount(cells[places < most], minlength=ratings.n_items * CLASSES))
        donors = like._replace(starts=starts, seats=taken.astype(np.int32), sampled=True)
        return cls(items, Crowd.of(ratings, labels, members), donors)

    def impute(self, ruler: Ruler, users: Indices) -> Indices:
        return self.donors.impute(ruler.compare(users, self.raters, distances=True, experts=0)[0], self.items)
