"""Users' similarity to everyone who shares an item with them, through an inverted index."""

from typing import Literal, NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Floats, Indices, Sparse, ratio
from robustrec.data.ratings import Ratings
from robustrec.kernels.compiling import helper, kernel, signed, unsigned
from robustrec.kernels.sums import COUNT, NOTHING, Sums, add_row, lane, take
from robustrec.recommenders.user_knn.neighbour_lists import NeighbourLists

Similarity = Literal["pearson", "cosine", "pearson-classic", "centred-cosine"]

_NOISE = 1e-18  # a squared similarity below this is a zero that rounding has blurred
_DOT, _OWN, _OTHER = 0, 1, 2


class Measure(NamedTuple):
    """A similarity, ready for the kernels."""

    profiles: Sparse  # by user
    whole: bool  # each profile has length 1; otherwise lengths are taken over co-rated items
    recentred: bool  # on the means of the co-rated items
    floor: np.float32

    @classmethod
    def of(cls, ratings: Ratings, deviations: Floats, similarity: Similarity, threshold: float) -> Self:
        centred = similarity in ("pearson", "centred-cosine")
        values = deviations if centred else ratings.values.astype(np.float64)
        if whole := similarity == "centred-cosine":
            lengths = np.sqrt(np.bincount(ratings.users, values**2, ratings.n_users))
            values = values * np.repeat(ratio(1, lengths, 0), ratings.user_counts)
        floor = np.float32(max(threshold**2, _NOISE))
        return cls(ratings.rows(values), whole, similarity == "pearson-classic", floor)


class Raters(NamedTuple):
    """The profiles of the users from `first` to before `stop`, by item."""

    by_item: Sparse
    first: int
    stop: int

    @classmethod
    def since(cls, first: int, ratings: Ratings, measure: Measure) -> Self:
        entries = slice(measure.profiles.starts[first], None)
        theirs = ratings.keeping(ratings.users >= first) if first else ratings
        return cls(theirs.columns(measure.profiles.values[entries]), first, ratings.n_users)


@kernel
def append_similar(
    lists: NeighbourLists,
    rows: Indices,
    measure: Measure,
    raters: Raters,
    products: Sums,
    totals: Sums | None,
) -> None:
    """Add to these rows the `raters` who are similar enough. `totals` is for a recentred measure alone."""
    (starts, items, values), (by_item, first, stop), sums = measure.profiles, raters, products.taken
    key = signed(_DOT if totals is None else COUNT)
    for index in range(len(rows)):
        row = unsigned(rows[index])
        user, count = lists.owners[row], unsigned(lists.counts[row])
        for at in range(unsigned(starts[user]), unsigned(starts[user + 1])):
            own = values[at]
            add_row(
                products.table, by_item, items[at], (0.0, own * own, 0.0), (own, 0.0, 0.0), (0.0, 0.0, 1.0)
            )
            if totals is not None:
                add_row(totals.table, by_item, items[at], (0.0, own, 0.0), (0.0, 0.0, 1.0), NOTHING)
        rated = items[starts[user] : starts[user + 1]]
        met = take(products, by_item, rated, (first, stop), key)
        if totals is not None:
            _recentre(sums, totals.taken, take(totals, by_item, rated, (first, stop), key))

        users, strengths = lists.users[row], lists.strengths[row]
        fresh = strengths[count:]
        for at in range(met):
            dot, own_norm, other_norm = lane(sums, at, _DOT), lane(sums, at, _OWN), lane(sums, at, _OTHER)
            fresh[at] = dot * abs(dot) / (1.0 if measure.whole else own_norm * other_norm)
        # 0/0 is NaN, which fails the test; a branch here would be mispredicted half the time.
        for at in range(met):
            other, strength = products.columns[at], fresh[at]
            users[count], strengths[count] = other, strength
            count += unsigned((strength > measure.floor) & (other != user))
        lists.counts[row] = count


@helper
def _recentre(products: Floats, totals: Floats, count: int) -> None:
    for at in range(count):
        shared = products[at, COUNT]
        products[at, _DOT] = shared * products[at, _DOT] - totals[at, _OWN] * totals[at, _OTHER]
        for side in range(_OWN, _OTHER + 1):
            squares = shared * products[at, side]
            spread = squares - totals[at, side] * totals[at, side]
            products[at, side] = spread if spread > 1e-12 * squares else np.nan
