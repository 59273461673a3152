"""Alternating least squares in which every pair counts: an interaction is a 1, and any other pair a 0."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from robustrec.data.arrays import Floats, Sparse
from robustrec.kernels.blas import one_blas_thread
from robustrec.kernels.compiling import kernel, unsigned
from robustrec.kernels.sums import aligned
from robustrec.kernels.threads import in_blocks
from robustrec.kernels.vectors import load, prefetch, store, total

_LINE = 16  # factors in a cache line
_AHEAD = 8  # entries between asking for a row of factors and using it
_SOLVED = 1e-10  # the squared slope at which float32 has nothing left to gain


class Schedule(NamedTuple):
    ridge: float
    passes: int
    steps: int
    relaxation: float


def alternate(
    by_user: Sparse, by_item: Sparse, start: Floats, schedule: Schedule, threads: int
) -> tuple[Floats, Floats]:
    """The users' factors and the items', from the items' at `start`. Values are confidences less one."""
    factors = start.shape[1]
    width = max(1 << (factors - 1).bit_length(), _LINE)  # the factors that are added stay zero
    users, items = _Side(by_user, width), _Side(by_item, width)
    items.factors[:, :factors] = start
    with one_blas_thread():
        for done in range(schedule.passes):
            # The first pass has no course to go further along, and the last must not overshoot.
            now = schedule if 0 < done < schedule.passes - 1 else schedule._replace(relaxation=1.0)
            _improve(users, items, now, threads)
            _improve(items, users, now, threads)
        users.transform(items.basis.T)
        items.transform(np.linalg.inv(items.basis))
    return users.factors[:, :factors], items.factors[:, :factors]


class _Side:
    """The users or the items. `factors` holds the true ones times `basis`.

    One side's basis is the inverse transpose of the other's, so that scores are the same in any.
    """

    def __init__(self, rows: Sparse, width: int) -> None:
        self.rows, self.basis = rows, np.eye(width)
        self.factors, self._spare = (aligned(len(rows.starts) - 1, width, np.float32) for _ in range(2))

    def transform(self, change: Floats) -> None:
        changed = np.matmul(self.factors, change.astype(np.float32), out=self._spare)
        self.factors, self._spare, self.basis = changed, self.factors, self.basis @ change


def _improve(free: _Side, fixed: _Side, now: Schedule, threads: int) -> None:
    """Move `free` towards its best by conjugate gradients (Takacs, Pilaszy and Tikk 2011)."""
    # Every pair pulls its score towards zero. In the basis where that pull and the ridge are the identity,
    # a step costs only the row's own entries, and few steps are needed.
    root = np.linalg.cholesky(fixed.factors.T @ fixed.factors + now.ridge * fixed.basis.T @ fixed.basis)
    free.transform(root)
    fixed.transform(lapack.dtrtri(root, lower=1)[0].T)
    count, width = free.factors.shape
    solve = partial(_solver(width), free.rows, free.factors, fixed.factors, now.steps, now.relaxation)
    in_blocks(solve, count, threads, max(count // (8 * threads), 256))


@cache
def _solver(width: int) -> Callable[..., None]:
    """Compiled for each width, so that a row's vectors stay in registers."""

    def solve(
        rows: Sparse, free: Floats, fixed: Floats, steps: int, relaxation: float, start: int, stop: int
    ) -> None:
        starts, columns, weights = rows
        flat, end, one = fixed.reshape(-1), unsigned(len(columns) - 1), np.float32(1)
        for row in range(start, stop):
            first, last, own = unsigned(starts[row]), unsigned(starts[row + 1]), load(free, row, width)
            slope = own * -one
            for at in range(first, last):
                coming = columns[min(at + unsigned(_AHEAD), end)] * width
                for line in range(0, width, _LINE):
                    prefetch(flat, coming + line)
                other = load(fixed, columns[at], width)
                slope = slope + other * (one + weights[at] * (one - total(other * own)))
            direction, before = slope, total(slope * slope)
            for _ in range(steps):
                if before < _SOLVED:
                    break
                change = direction
                for at in range(first, last):
                    other = load(fixed, columns[at], width)
                    change = change + other * (weights[at] * total(other * direction))
                length = before / total(direction * change)
                own, slope = own + direction * length, slope + change * -length
                after = total(slope * slope)
                direction, before = slope + direction * (after / before), after
            store(free, row, own * relaxation + load(free, row, width) * (1 - relaxation))

    return kernel(solve)
