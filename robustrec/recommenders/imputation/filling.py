"""Stages 2 and 3: bandwidths, and the class of every missing cell.

Most cells of an item get its *usual* class, the one imputed for a user who is a stranger to all its
raters. Only the others are stored, so a filled matrix never takes users x items.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Floats, Indices, Keys, Sparse, ratio, read_only, starts_of
from robustrec.kernels.compiling import kernel, unsigned
from robustrec.kernels.sums import aligned
from robustrec.kernels.threads import in_blocks
from robustrec.kernels.vectors import load, store, trailing_zeros, zeros
from robustrec.recommenders.imputation.classes import CLASSES, STATES, Classes
from robustrec.recommenders.imputation.distances import UserPanel

_WIDTH = 128  # users in a block
_ABREAST = 16  # of them side by side: their kernels at a position are one cache line


class Filled(NamedTuple):
    """The filled rows of some experts. A cell holds the code `usual class * STATES + state`."""

    observed: Sparse  # a row for every user
    imputed: Sparse  # a row for each expert: the missing cells whose class is not the usual one
    rows: Indices  # each expert's row in `imputed`, by user
    usual: Indices  # int8, one an item
    # So that one cell of `imputed` is found without a search:
    places: Indices  # each item's among those that are imputed for each user; else one past the last
    marks: Keys  # experts x words: a bit a place, set where the row has a cell
    firsts: Indices  # experts x words: where in `imputed` the first of a word's cells is


def bandwidths(distances: Floats, panel: UserPanel, h: float, beta: float) -> Floats:
    """Each class's bandwidth, from the distances within the panel."""
    rate = np.float32(-0.5 / h**2)
    parts = np.array_split(distances, len(distances) // 64 + 1)
    gammas = np.concatenate([np.exp(rate * part).mean(axis=1) for part in parts]).astype(np.float64) ** beta
    labels = np.repeat(np.arange(len(panel.starts) - 1) % CLASSES, np.diff(panel.starts))
    weights = gammas[panel.positions]
    return ratio(np.bincount(labels, weights, CLASSES), np.bincount(labels, minlength=CLASSES), gammas.mean())


class Donors(NamedTuple):
    """The samples of each item and class. Those without a position count as strangers, unless `sampled`."""

    starts: Indices  # as in UserPanel
    positions: Indices
    counts: Floats  # items x classes, everyone's
    shares: Floats
    rates: Floats  # float32: a class's kernel is exp(rate * distance)
    edge: np.float32  # any class's kernel at its radius
    sampled: bool = False  # whether those with a position stand for all the samples of their item and class

    @classmethod
    def of(cls, panel: UserPanel, classes: Classes, gammas: Floats, rho: float) -> Self:
        rates = np.maximum(-0.5 / gammas**2, -1e30).astype(np.float32)
        edge = np.float32(np.exp(-(rho**2) / 2))
        return cls(panel.starts, panel.positions, classes.by_item, classes.shares, rates, edge)

    def impute(self, distances: Floats, items: Indices) -> Indices:
        """Users x items: the classes for the users who are at these distances from the panel."""
        labels = np.empty((len(distances), len(items)), np.int8)
        by_position, kernels = (aligned(distances.shape[1], _ABREAST, np.float32) for _ in range(2))
        costs, least = (aligned(len(items), _ABREAST, np.float32) for _ in range(2))
        for first in range(0, len(distances), _ABREAST):
            some, winners = distances[first : first + _ABREAST], np.zeros(least.shape, np.int8)
            by_position[:, : len(some)], least[:] = some.T, np.inf
            for label, rate in enumerate(self.rates):
                np.exp(np.multiply(rate, by_position, out=kernels), out=kernels)
                _price(self, label, kernels, np.exp(rate), items, costs)
                _challenge(label, costs.ravel(), least.ravel(), winners.ravel())
            labels[first : first + _ABREAST] = winners.T[: len(some)]
        return labels

    def contested(self) -> Indices:
        """The items whose class can depend on the user. A class without samples never wins."""
        donated = np.diff(self.starts[::CLASSES]) > 0
        return np.flatnonzero(donated & (np.count_nonzero(self.counts, axis=1) > 1))


def fill(
    experts: Indices,
    impute: Callable[[Indices], Indices],
    items: Indices,
    usual: Indices,
    observed: Sparse,
    threads: int,
) -> Filled:
    """The rows of `experts`, for each of whom `impute` gives the classes of `items`."""
    rows, places = np.zeros(len(observed.starts) - 1, np.int32), np.full(len(usual), len(items), np.int32)
    rows[experts], places[items] = np.arange(len(experts)), np.arange(len(items))
    marks, expected = np.zeros((len(experts), len(items) // 64 + 1), np.uint64), usual[items]
    parts: dict[int, tuple[Any, Any]] = {-1: (np.zeros(0, np.int32), np.zeros(0, np.int8))}

    def work(start: int, stop: int) -> None:
        labels = impute(experts[start:stop])
        _mark_unusual(labels, expected, places, experts[start:stop], observed, marks[start:stop])
        size = int(np.bitwise_count(marks[start:stop]).sum())
        parts[start] = np.empty(size, np.int32), np.empty(size, np.int8)
        _list_marked(labels, expected, items, marks[start:stop], *parts[start])

    in_blocks(work, len(experts), threads, _WIDTH)
    columns, codes = (np.concatenate([parts[key][k] for key in sorted(parts)]) for k in range(2))
    firsts = starts_of(np.bitwise_count(marks).ravel().astype(np.int64))
    imputed = Sparse(firsts[:: marks.shape[1]].copy(), read_only(columns), codes)
    return Filled(observed, imputed, rows, usual, places, marks, firsts[:-1].reshape(marks.shape))


@kernel
def _price(
    donors: Donors, label: int, kernels: Floats, stranger: float, items: Indices, costs: Floats
) -> None:
    """What the class `label` would cost in each cell."""
    positions, edge, nothing = donors.positions, donors.edge, zeros(kernels, _ABREAST)
    for place in range(len(items)):
        item = unsigned(items[place])
        samples, cell, raters = donors.counts[item, label], items[place] * CLASSES + label, 0.0
        if not samples:
            store(costs, place, nothing + np.inf)
            continue
        for other in range(CLASSES):
            raters += donors.counts[item, other]
        start, stop = donors.starts[cell], donors.starts[cell + 1]
        outsiders = 0.0 if donors.sampled else samples - (stop - start)
        total, near = nothing + outsiders * stranger, nothing + outsiders * (stranger >= edge)
        fours = (stop - start) // 4  # or each sum would wait for the one before
        for four in range(fours):
            at = start + 4 * four
            w, x = (
                load(kernels, positions[unsigned(at)], _ABREAST),
                load(kernels, positions[unsigned(at + 1)], _ABREAST),
            )
            y, z = (
                load(kernels, positions[unsigned(at + 2)], _ABREAST),
                load(kernels, positions[unsigned(at + 3)], _ABREAST),
            )
            total = total + ((w + x) + (y + z))
            near = near + (((w >= edge) + (x >= edge)) + ((y >= edge) + (z >= edge)))
        for at in range(start + 4 * fours, stop):
            sample = load(kernels, positions[at], _ABREAST)
            total, near = total + sample, near + (sample >= edge)
        if donors.sampled:
            total, near = total * (samples / (stop - start)), near * (samples / (stop - start))
        share = (samples + donors.shares[label]) / (raters + 1)
        store(costs, place, (total / -samples + 1.0) / (near + share))


@kernel
def _challenge(label: int, costs: Floats, least: Floats, labels: Indices) -> None:
    """Give `label` the cells in which it costs less than any class before it."""
    for cell in range(len(costs)):
        labels[cell] = max(labels[cell], np.int8(label * (costs[cell] < least[cell])))
        least[cell] = min(costs[cell], least[cell])


@kernel
def _mark_unusual(
    labels: Indices, expected: Indices, places: Indices, users: Indices, observed: Sparse, marks: Keys
) -> None:
    for row in range(len(users)):
        for word in range(marks.shape[1]):
            first, bits = unsigned(64 * word), unsigned(0)
            for bit in range(unsigned(min(64, len(expected) - 64 * word))):
                bits |= unsigned(labels[row, first + bit] != expected[first + bit]) << bit
            marks[row, word] = bits
        for at in range(observed.starts[users[row]], observed.starts[users[row] + 1]):
            place = places[observed.columns[at]]
            marks[row, place >> 6] &= ~(unsigned(1) << unsigned(place & 63))


@kernel
def _list_marked(
    labels: Indices, expected: Indices, items: Indices, marks: Keys, columns: Indices, codes: Indices
) -> None:
    count = 0
    for row in range(len(marks)):
        for word in range(marks.shape[1]):
            bits = marks[row, word]
            while bits:
                place = unsigned(64 * word) + trailing_zeros(bits)
                bits &= bits - unsigned(1)
                columns[count], codes[count] = (
                    items[place],
                    expected[place] * STATES + CLASSES + labels[row, place],
                )
                count += 1
