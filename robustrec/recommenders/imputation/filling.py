"""Stages 2 and 3: bandwidths, and the class of every missing cell.

Most cells of an item get its *usual* class, the one imputed for a user who is a stranger to all its
raters. Only the others are stored, so a filled matrix never takes users x items.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Floats, Indices, Sparse, ratio, starts_of
from robustrec.data.ratings import Ratings
from robustrec.recommenders.imputation.classes import CLASSES, STATES, Classes
from robustrec.recommenders.imputation.likeness import Crowd
from robustrec.recommenders.kernels import in_blocks, kernel

_WIDTH = 128  # users imputed side by side


class Filled(NamedTuple):
    """The filled rows of some experts. A cell holds the code `usual class * STATES + state`."""

    observed: Sparse  # a row for every user
    imputed: Sparse  # a row for each expert, from `unusual_cells`
    rows: Indices  # each expert's row in `imputed`, by user
    usual: Indices  # int8, one an item


def bandwidths(distances: Floats, panel: Crowd, h: float, beta: float) -> Floats:
    """Each class's bandwidth, from the distances within the panel."""
    rate = np.float32(-0.5 / h**2)
    parts = np.array_split(distances, len(distances) // 64 + 1)
    gammas = np.concatenate([np.exp(rate * part).mean(axis=1) for part in parts]).astype(np.float64) ** beta
    labels = np.repeat(np.arange(len(panel.starts) - 1) % CLASSES, np.diff(panel.starts))
    weights = gammas[panel.seats]
    return ratio(np.bincount(labels, weights, CLASSES), np.bincount(labels, minlength=CLASSES), gammas.mean())


class Donors(NamedTuple):
    """The samples of each item and class. Those outside the panel count as strangers."""

    starts: Indices  # as in Crowd
    seats: Indices
    counts: Floats  # items x classes, everyone's
    shares: Floats
    rates: Floats  # float32: a class's kernel is exp(rate * distance)
    edge: np.float32  # any class's kernel at its radius

    @classmethod
    def of(cls, panel: Crowd, classes: Classes, gammas: Floats, rho: float) -> Self:
        rates = np.maximum(-0.5 / gammas**2, -1e30).astype(np.float32)
        edge = np.float32(np.exp(-(rho**2) / 2))
        return cls(panel.starts, panel.seats, classes.by_item, classes.shares, rates, edge)

    def impute(self, distances: Floats, items: Indices) -> Indices:
        """Items x users: the classes for the users who are at these distances from the panel."""
        by_seat = np.ascontiguousarray(distances.T)
        kernels = np.empty_like(by_seat)
        least = np.full((len(items), len(distances)), np.inf, np.float32)
        labels = np.zeros(least.shape, np.int8)
        for label, rate in enumerate(self.rates):
            np.exp(np.multiply(rate, by_seat, out=kernels), out=kernels)
            _challenge(self, label, kernels, np.exp(rate), items, least, labels)
        return labels

    def contested(self) -> Indices:
        """The items whose class can depend on the user. A class without samples never wins."""
        donated = np.diff(self.starts[::CLASSES]) > 0
        return np.flatnonzero(donated & (np.count_nonzero(self.counts, axis=1) > 1))


def unusual_cells(
    users: Indices,
    distances_of: Callable[[Indices], Floats],
    donors: Donors,
    items: Indices,
    usual: Indices,
    ratings: Ratings,
    threads: int,
) -> Sparse:
    """A row for each of `users`: the missing cells among `items` whose class is not the usual one."""
    places = np.full(ratings.n_items, -1)
    places[items] = np.arange(len(items))
    rated, expected = ratings.by_user, usual[items]
    nobody = np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.int8)
    parts: dict[int, tuple[Any, Any, Any]] = {-1: nobody}

    def work(start: int, stop: int) -> None:
        for first in range(start, stop, _WIDTH):
            block = users[first : min(first + _WIDTH, stop)]
            labels = donors.impute(distances_of(block), items)
            parts[first] = _unusual(labels, expected, items, places, block, rated)

    in_blocks(work, len(users), threads)
    counts, columns, codes = (np.concatenate([parts[key][k] for key in sorted(parts)]) for k in range(3))
    columns.flags.writeable = False  # as in Ratings, so that kernels compile once for both
    return Sparse(starts_of(counts), columns, codes)


@kernel
def _challenge(
    donors: Donors,
    label: int,
    kernels: Floats,
    stranger: float,
    items: Indices,
    least: Floats,
    labels: Indices,
) -> None:
    """Give `label` the cells in which it costs less than any class before it."""
    width, edge = labels.shape[1], donors.edge
    total, near = np.empty(width, np.float32), np.empty(width, np.float32)
    for place, item in enumerate(items):
        samples, cell, raters = donors.counts[item, label], item * CLASSES + label, 0.0
        if not samples:
            continue
        for other in range(CLASSES):
            raters += donors.counts[item, other]
        seats = donors.seats[donors.starts[cell] : donors.starts[cell + 1]]
        outsiders = samples - len(seats)
        for user in range(width):
            total[user], near[user] = outsiders * stranger, outsiders * (stranger >= edge)
        _add_samples(kernels, seats, edge, total, near)
        share, size = np.float32((samples + donors.shares[label]) / (raters + 1)), np.float32(samples)
        for user in range(width):
            cost, lowest = (np.float32(1) - total[user] / size) / (near[user] + share), least[place, user]
            labels[place, user] = max(labels[place, user], np.int8(label * (cost < lowest)))
            least[place, user] = min(cost, lowest)


@kernel
def _add_samples(kernels: Floats, seats: Indices, edge: np.float32, total: Floats, near: Floats) -> None:
    """Four samples a pass, as the sums cost more to load and store than to add."""
    fours = len(seats) // 4 * 4
    for at in range(0, fours, 4):
        a, b, c, d = seats[at], seats[at + 1], seats[at + 2], seats[at + 3]
        for user in range(len(total)):
            w, x, y, z = kernels[a, user], kernels[b, user], kernels[c, user], kernels[d, user]
            total[user] += (w + x) + (y + z)
            near[user] += np.float32(np.int32((w >= edge) + (x >= edge) + (y >= edge) + (z >= edge)))
    for seat in seats[fours:]:
        for user in range(len(total)):
            total[user] += kernels[seat, user]
            near[user] += np.float32(kernels[seat, user] >= edge)


@kernel
def _unusual(
    labels: Indices, expected: Indices, items: Indices, places: Indices, users: Indices, rated: Sparse
) -> tuple[Indices, Indices, Indices]:
    for lane, user in enumerate(users):
        for item in rated.columns[rated.starts[user] : rated.starts[user + 1]]:
            if places[item] >= 0:
                labels[places[item], lane] = expected[places[item]]
    counts, busy = np.zeros(len(users), np.int32), np.zeros(len(items), np.int32)
    for place in range(len(items)):
        usual, found = expected[place], 0
        for lane in range(len(users)):
            differs = labels[place, lane] != usual
            counts[lane] += differs
            found |= differs
        busy[place] = found
    ends, total = np.empty(len(users), np.int64), 0
    for lane in range(len(users)):
        ends[lane], total = total, total + counts[lane]
    columns, codes = np.empty(total, np.int32), np.empty(total, np.int8)
    for place in range(len(items)):
        usual = expected[place]
        for lane in range(len(users) if busy[place] else 0):
            if labels[place, lane] != usual:
                columns[ends[lane]] = items[place]
                codes[ends[lane]] = usual * STATES + CLASSES + labels[place, lane]
                ends[lane] += 1
    return counts, columns, codes
