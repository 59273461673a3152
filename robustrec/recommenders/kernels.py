"""Compiled building blocks: sums over sparse rows, and the best few of many."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from robustrec.data import hashing
from robustrec.data.arrays import Floats, Indices, Keys, Sparse

F = TypeVar("F", bound=Callable[..., Any])
Lanes = tuple[float, float, float, float]

LANES = 4
NOTHING = (0.0, 0.0, 0.0, 0.0)


def kernel(function: F) -> F:
    return cast(F, njit(cache=True, nogil=True, error_model="numpy")(function))


combine = kernel(hashing.combine)

# An unsigned position spares Numba's check for a negative one. `signed` gives a kernel one integer type,
# so that it compiles once.
unsigned = cast(Callable[[Any], int], np.uint64)
signed = cast(Callable[[Any], int], np.int64)


def in_blocks(work: Callable[[int, int], object], count: int, threads: int) -> None:
    """Call `work(start, stop)` over `range(count)`. Blocks are small enough to balance and to interrupt."""
    size = min(max(count // (8 * threads), 64), 1024)
    pool = ThreadPoolExecutor(threads)
    try:
        list(pool.map(lambda start: work(start, min(start + size, count)), range(0, count, size)))
    finally:
        pool.shutdown(cancel_futures=True)


def new_sums(rows: int) -> Floats:
    """Zeroed rows x LANES, aligned so that no row straddles two cache lines."""
    room = np.zeros((rows + 1) * LANES)
    skip = -room.ctypes.data % (8 * LANES) // 8
    return room[skip : skip + rows * LANES].reshape(rows, LANES)


@intrinsic
def _add_quadratic(_: Any, sums: Any, row: Any, x: Any, constant: Any, linear: Any, square: Any) -> Any:
    """`sums[row] += constant + x * linear + x * x * square` as one vector; Numba would do it by lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), LANES)

        def packed(lanes: list[Any]) -> Any:
            result = ir.Constant(vector, None)
            for place, lane in enumerate(lanes):
                result = builder.insert_element(result, lane, ir.IntType(32)(place))
            return result

        data = context.make_array(sums)(context, builder, arguments[0]).data
        address = builder.gep(builder.bitcast(data, vector.as_pointer()), [arguments[1]])
        spread = packed([arguments[2]] * LANES)
        c0, c1, c2 = (packed([builder.extract_value(c, k) for k in range(LANES)]) for c in arguments[3:])
        fused = ("contract",)
        term = builder.fadd(builder.fmul(spread, c2, flags=fused), c1, flags=fused)
        term = builder.fadd(builder.fmul(spread, term, flags=fused), c0, flags=fused)
        builder.store(builder.fadd(builder.load(address, align=8), term), address, align=8)

    return types.void(sums, types.int64, types.float64, constant, linear, square), generate


@kernel
def add_row(sums: Floats, matrix: Sparse, row: int, constant: Lanes, linear: Lanes, square: Lanes) -> None:
    """For each (column, x) in the row: `sums[column] += constant + x * linear + x * x * square`."""
    columns, values = matrix.columns, matrix.values
    for at in range(unsigned(matrix.starts[row]), unsigned(matrix.starts[row + 1])):
        _add_quadratic(sums, columns[at], values[at], constant, linear, square)


@kernel
def touched_columns(matrix: Sparse, rows: Indices, seen: Indices, found: Indices) -> int:
    """Put into `found` every column that `rows` may hold, once, and return how many. `seen` stays zero.

    Sparse data must not pay for the whole width, nor dense data for walking the rows twice.
    """
    work = 0
    for row in rows:
        work += matrix.starts[row + 1] - matrix.starts[row]
    if work >= len(seen):
        for column in range(len(seen)):
            found[column] = column
        return len(seen)
    count = 0
    for row in rows:
        for column in matrix.columns[matrix.starts[row] : matrix.starts[row + 1]]:
            found[count] = column
            count += 1 - seen[column]
            seen[column] = 1
    for column in found[:count]:
        seen[column] = 0
    return count


@kernel
def best_of(scores: Floats, items: Indices, lot: np.uint64, item_keys: Keys, places: Indices) -> int:
    """Fill `places` with the positions of the best scores, best first, and return how many there are.

    NaN is never chosen. `items` names each position, for ties; `lot` is the user's from `tie_lots`.
    """
    room, count, floor = len(places), 0, -np.inf
    ties = np.empty(room, np.uint64)
    for position in range(len(scores) if room else 0):
        score = scores[position]
        if not score >= floor:
            continue
        tie = combine(lot, item_keys[items[position]])
        if count == room and score == floor and tie <= ties[room - 1]:
            continue
        slot = min(count, room - 1)
        count = slot + 1
        while slot and (
            scores[places[slot - 1]] < score or (scores[places[slot - 1]] == score and ties[slot - 1] < tie)
        ):
            places[slot], ties[slot] = places[slot - 1], ties[slot - 1]
            slot -= 1
        places[slot], ties[slot] = position, tie
        if count == room:
            floor = scores[places[room - 1]]
    return count


@kernel
def best_of_each(
    starts: Indices, scores: Floats, items: Indices, lots: Keys, item_keys: Keys, n: int
) -> Indices:
    """`best_of` for each run of `scores`: runs x n positions, then -1 where a run has fewer."""
    places = np.full((len(lots), n), -1, np.int32)
    for run in range(len(lots)):
        start, stop = starts[run], starts[run + 1]
        for rank in range(best_of(scores[start:stop], items[start:stop], lots[run], item_keys, places[run])):
            places[run, rank] += start
    return places
