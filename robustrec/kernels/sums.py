"""Weighted sums of sparse rows: the loop under every similarity and every vote."""

from typing import Any, NamedTuple, Self

import numpy as np
from numba import types
from numba.extending import intrinsic

from robustrec.data.arrays import Floats, Indices, Sparse
from robustrec.kernels.compiling import helper, signed, unsigned
from robustrec.kernels.vectors import load, prefetch, store, vector, zeros

Lanes = tuple[float, float, float]

LANES, COUNT = 4, 3  # three sums that the caller chooses, and the number of their terms
NOTHING = (0.0, 0.0, 0.0)


def aligned(rows: int, width: int = LANES, dtype: type = np.float64) -> Floats:
    """A zeroed table that begins on a cache line, so that no vector straddles two."""
    room: Floats = np.zeros(rows * width + 16, dtype)
    skip = -room.ctypes.data % 64 // room.itemsize
    return room[skip : skip + rows * width].reshape(rows, width)


class Sums(NamedTuple):
    """One thread's room. `add_row` fills `table`, and `take` moves it into the other two."""

    table: Floats  # a row for each column of the matrix
    taken: Floats
    columns: Indices

    @classmethod
    def room_for(cls, columns: int) -> Self:
        return cls(aligned(columns), aligned(columns + 1), np.zeros(columns + 1, np.int32))


@helper
def add_row(table: Floats, matrix: Sparse, row: int, constant: Lanes, linear: Lanes, square: Lanes) -> None:
    """For each (column, x) in the row: `table[column] += constant + x * linear + x * x * square`."""
    starts, columns, values = matrix
    first = vector((constant[0], constant[1], constant[2], 1.0))
    second = vector((linear[0], linear[1], linear[2], 0.0))
    third = vector((square[0], square[1], square[2], 0.0))
    for at in range(unsigned(starts[row]), unsigned(starts[row + 1])):
        column, x = columns[at], values[at]
        store(table, column, load(table, column, LANES) + ((third * x + second) * x + first))


@helper
def prefetch_row(matrix: Sparse, row: int) -> None:
    """Start to load a row that will be added soon. Short rows are over before the processor would."""
    start = matrix.starts[unsigned(row)]
    for ahead in range(0, 32, 8):
        prefetch(matrix.columns, start + ahead)
        prefetch(matrix.values, start + ahead)


@helper
def take(
    sums: Sums,
    matrix: Sparse,
    rows: Indices,
    span: tuple[int, int],
    key: int,
    least: float = 0.0,
    line: float = 0.0,
) -> int:
    """Clear what `rows` added, all within `span` of the columns. Returns how many columns were kept.

    A column is kept where its sum `key` is above `least` plus `line` times its sum 1.
    """
    (table, taken, found), (starts, columns, _), (first, stop) = sums, matrix, span
    work, count, nothing = 0, unsigned(0), zeros(table, LANES)
    for place in range(len(rows)):
        work += starts[rows[place] + 1] - starts[rows[place]]
    # Sparse data must not pay for the whole width, nor dense data for walking the rows twice.
    walk = 2 * work < stop - first
    for place in range(len(rows) if walk else 1):
        if walk:
            first, stop = starts[rows[place]], starts[rows[place] + 1]
        for at in range(unsigned(first), unsigned(stop)):
            column = np.uint32(columns[at]) if walk else np.uint32(at)
            wanted = lane(table, column, key) > least + line * lane(table, column, 1)
            found[count] = column
            store(taken, count, load(table, column, LANES))
            store(table, column, nothing)
            count += unsigned(wanted)
    return signed(count)


@intrinsic
def lane(_: Any, table: Any, row: Any, which: Any) -> Any:
    """`table[row, which]`. Told the width, the compiler can read a loop's rows as vectors."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, place, offset = arguments
        at = builder.add(builder.mul(place, place.type(LANES), flags=["nsw"]), offset, flags=["nsw"])
        return builder.load(builder.gep(context.make_array(table)(context, builder, array).data, [at], True))

    return table.dtype(table, types.int64, types.int64), generate
