"""Plain sums of sparse rows, which count co-occurrences and add up an item-to-item model's scores.

The rows here are `Sparse`, with two differences. Their columns are in no order. A row that is as long as the
matrix is wide is *full*: it holds every column in order, zeros too, and its `columns` are never read.
"""

import numpy as np

from robustrec.data.arrays import Floats, Indices, Sparse, read_only
from robustrec.kernels.compiling import helper, kernel, unsigned
from robustrec.kernels.sums import prefetch_row

_FULL = 2  # a sum is kept full where it has a term for one column in this many


def full_rows(table: Floats) -> Sparse:
    return Sparse(np.arange(len(table) + 1) * table.shape[1], read_only(np.zeros(0, np.int32)), table.ravel())


def sum_lengths(chosen: Sparse, rows: Indices, matrix: Sparse, width: int) -> Indices:
    """The most entries that each row of `sum_rows` can have."""
    return _lengths(chosen, rows.astype(np.int32, copy=False), matrix.starts, width)


def sum_rows(chosen: Sparse, rows: Indices, matrix: Sparse, width: int) -> Sparse:
    """For each of `rows`, the sum of the rows of `matrix` that `chosen` lists for it. Values are positive."""
    lengths = sum_lengths(chosen, rows, matrix, width)
    room = int(lengths.sum()) + 1
    starts, columns, values = (
        np.zeros(len(rows) + 1, np.int64),
        np.empty(room, np.int32),
        np.empty(room, "f4"),
    )
    totals = np.zeros(width, np.float32)
    _sum(chosen, rows.astype(np.int32, copy=False), matrix, lengths, totals, starts, columns, values)
    return Sparse(starts, read_only(columns[: starts[-1]]), values[: starts[-1]])


def add_sums(table: Floats, chosen: Sparse, rows: Indices, matrix: Sparse) -> None:
    """Add to each row of `table` what `sum_rows` gives, a term at a time in the same order."""
    _add(table, chosen, rows.astype(np.int32, copy=False), matrix)


@kernel
def _add(table: Floats, chosen: Sparse, rows: Indices, matrix: Sparse) -> None:
    for place, row in enumerate(rows):
        _add_rows(table[place], chosen.columns[chosen.starts[row] : chosen.starts[row + 1]], matrix)


@kernel
def _lengths(chosen: Sparse, rows: Indices, starts: Indices, width: int) -> Indices:
    lengths = np.empty(len(rows), np.int64)
    for place, row in enumerate(rows):
        terms = 0
        for other in chosen.columns[chosen.starts[row] : chosen.starts[row + 1]]:
            terms += starts[unsigned(other + 1)] - starts[unsigned(other)]
        lengths[place] = width if _FULL * terms >= width else terms
    return lengths


@kernel
def _sum(
    chosen: Sparse,
    rows: Indices,
    matrix: Sparse,
    lengths: Indices,
    totals: Floats,
    starts: Indices,
    columns: Indices,
    values: Floats,
) -> None:
    width = len(totals)
    for place, row in enumerate(rows):
        others, first = chosen.columns[chosen.starts[row] : chosen.starts[row + 1]], starts[place]
        if lengths[place] == width:
            values[first : first + width] = 0
            _add_rows(values[first : first + width], others, matrix)
            starts[place + 1] = first + width
            continue
        stop = unsigned(first)
        for turn, other in enumerate(others):
            prefetch_row(matrix, others[min(turn + 2, len(others) - 1)])
            for at in range(unsigned(matrix.starts[other]), unsigned(matrix.starts[other + 1])):
                column = np.uint32(matrix.columns[at])
                before, columns[stop] = totals[column], column
                totals[column] = before + matrix.values[at]
                stop += unsigned(before == 0)
        for at in range(unsigned(first), stop):
            column = np.uint32(columns[at])
            values[at], totals[column] = totals[column], 0
        starts[place + 1] = stop


@helper
def _add_rows(totals: Floats, rows: Indices, matrix: Sparse) -> None:
    starts, columns, values = matrix
    for turn in range(len(rows)):
        prefetch_row(matrix, rows[min(turn + 2, len(rows) - 1)])
        first, stop = unsigned(starts[rows[turn]]), unsigned(starts[rows[turn] + 1])
        if stop - first == len(totals):
            for column in range(unsigned(len(totals))):
                totals[column] += values[first + column]
        else:
            for at in range(first, stop):
                totals[np.uint32(columns[at])] += values[at]
