"""One user's similarity to everyone who shares an item with them, through an inverted index."""

from typing import Literal, NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Floats, Indices, Sparse
from robustrec.data.ratings import Ratings
from robustrec.recommenders.kernels import NOTHING, add_row, kernel, new_sums, touched_columns, unsigned

Similarity = Literal["pearson", "cosine", "pearson-classic", "centred-cosine"]

_NOISE = 1e-18  # a squared similarity below this is a zero that rounding has blurred


class Measure(NamedTuple):
    """A similarity, ready for the kernels."""

    profiles: Sparse  # by user
    squared_norms: Floats  # of whole profiles; empty where norms are over co-rated items
    recentred: bool  # on the means of the co-rated items
    floor: float

    @classmethod
    def of(cls, ratings: Ratings, deviations: Floats, similarity: Similarity, threshold: float) -> Self:
        centred = similarity in ("pearson", "centred-cosine")
        values = deviations if centred else ratings.values.astype(np.float64)
        whole = similarity == "centred-cosine"
        norms = np.bincount(ratings.users, values**2, ratings.n_users).astype(float) if whole else np.zeros(0)
        floor = float(np.float32(max(threshold**2, _NOISE)))
        return cls(ratings.rows(values), norms, similarity == "pearson-classic", floor)


class Candidates(NamedTuple):
    """A thread's list of possible neighbours, and the room in which it is made."""

    users: Indices
    # Squared similarities: they order alike and spare a root a pair. As float32, so that rounding
    # noise cannot break a tie.
    strengths: Floats
    products: Floats
    totals: Floats
    seen: Indices
    touched: Indices

    @classmethod
    def room_for(cls, users: int) -> Self:
        listed, seen, touched = (np.zeros(size, np.int32) for size in (users + 1, users, users + 1))
        return cls(listed, np.zeros(users + 1, np.float32), new_sums(users), new_sums(users), seen, touched)


@kernel
def append_similar(user: int, measure: Measure, raters: Sparse, candidates: Candidates, count: int) -> int:
    """Add those in the index `raters` who are similar enough to `user`; return the list's new length."""
    profiles, norms, products, totals = (
        measure.profiles,
        measure.squared_norms,
        candidates.products,
        candidates.totals,
    )
    start, stop = profiles.starts[user], profiles.starts[user + 1]
    for at in range(start, stop):
        item, own = profiles.columns[at], profiles.values[at]
        # The lanes are the sums of own x other, own squared and other squared.
        add_row(
            products, raters, item, (0.0, own * own, 0.0, 0.0), (own, 0.0, 0.0, 0.0), (0.0, 0.0, 1.0, 0.0)
        )
        if measure.recentred:
            add_row(totals, raters, item, (1.0, own, 0.0, 0.0), (0.0, 0.0, 1.0, 0.0), NOTHING)

    users, strengths, touched = candidates.users, candidates.strengths, candidates.touched
    for at in range(touched_columns(raters, profiles.columns[start:stop], candidates.seen, touched)):
        other = np.uint32(touched[at])
        dot, own_norm, other_norm = products[other, 0], products[other, 1], products[other, 2]
        products[other, 0] = products[other, 1] = products[other, 2] = 0.0
        if measure.recentred:
            shared, own_total, other_total = totals[other, 0], totals[other, 1], totals[other, 2]
            totals[other, 0] = totals[other, 1] = totals[other, 2] = 0.0
            dot = shared * dot - own_total * other_total
            own_norm = _spread(shared * own_norm, own_total)
            other_norm = _spread(shared * other_norm, other_total)
        elif len(norms):
            own_norm, other_norm = norms[user], norms[other]
        # 0/0 is NaN, which fails the test below; a branch here would be mispredicted half the time.
        strength = np.float32(dot * abs(dot) / (own_norm * other_norm))
        users[unsigned(count)], strengths[unsigned(count)] = other, strength
        count += (strength > measure.floor) & (other != user)
    return count


@kernel
def _spread(squares: float, total: float) -> float:
    spread = squares - total * total
    return spread if spread > 1e-12 * squares else np.nan
