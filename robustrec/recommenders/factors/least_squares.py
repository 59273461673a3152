"""Half a pass of weighted ALS: the best factors for one side, while the other side's are fixed."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from scipy.linalg import lapack

from robustrec.data.arrays import Floats, Sparse
from robustrec.kernels.compiling import kernel, unsigned
from robustrec.kernels.threads import in_blocks
from robustrec.kernels.vectors import load, prefetch, store, total

_AHEAD = 8  # entries between asking for a row of factors and using it
_SOLVED = 1e-10  # the squared slope at which float32 has nothing left to gain


def improve(
    rows: Sparse, free: Floats, fixed: Floats, ridge: float, steps: int, threads: int, room: Floats
) -> None:
    """Move `free` towards the solution by conjugate gradients (Takacs, Pilaszy and Tikk 2011).

    The values of `rows` are confidences less one. `room` has space for both sides' factors.
    """
    # Every pair pulls its score towards zero. In the basis where that pull and the ridge are the identity,
    # a step costs only the row's own entries, and few steps are needed.
    root = np.linalg.cholesky((fixed.T @ fixed).astype(np.float64) + ridge * np.eye(fixed.shape[1]))
    inverse = lapack.dtrtri(root, lower=1)[0].astype(np.float32)
    own = np.matmul(free, root.astype(np.float32), out=room[: len(free)])
    others = np.matmul(fixed, inverse.T, out=room[len(free) :])
    in_blocks(partial(_solver(free.shape[1]), rows, own, others, steps), len(free), threads, 4096)
    np.matmul(own, inverse, out=free)


@cache
def _solver(width: int) -> Callable[..., None]:
    """Compiled for each width, so that a row's vectors stay in registers."""

    def solve(rows: Sparse, free: Floats, fixed: Floats, steps: int, start: int, stop: int) -> None:
        starts, columns, weights = rows
        flat, end, one = fixed.reshape(-1), unsigned(len(columns) - 1), np.float32(1)
        for row in range(start, stop):
            first, last, own = unsigned(starts[row]), unsigned(starts[row + 1]), load(free, row, width)
            slope = own * -one
            for at in range(first, last):
                coming = columns[min(at + unsigned(_AHEAD), end)] * width
                for line in range(0, width, 16):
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
            store(free, row, own)

    return kernel(solve)
