"""Stage 9: Dempster's product of the experts' beliefs, for every item."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from robustrec.data.arrays import Floats, Indices, Sparse
from robustrec.recommenders.imputation.beliefs import Reading, believe, learn_templates
from robustrec.recommenders.imputation.classes import CLASSES, STATES
from robustrec.recommenders.kernels import kernel

ODDS = CLASSES - 1  # of each later class against the first: four numbers, which is one machine vector
_PLAIN_PRODUCT = 40  # any number of experts together weigh as much as this many


@kernel
def fuse(
    reading: Reading, user: int, experts: Indices, prior: Floats, odds: Floats, support: Indices
) -> None:
    """Fill in the user's prior, and for each item the experts' odds and how many of them rated it."""
    filled = reading.filled
    observed, usual = filled.observed, filled.usual
    beliefs = believe(learn_templates(reading, user, experts, prior), reading.outputs, reading.shares)
    for label in range(CLASSES):
        prior[label] += reading.alpha * reading.shares[label]

    # The product starts as if every cell were usual, and each other cell then swaps one factor.
    # No belief is under 0.02, so the product of 40 is far from overflow and needs no logs.
    factors, start = np.empty((len(experts), STATES, ODDS)), np.ones((CLASSES, ODDS))
    for rank in range(len(experts)):
        for state in range(STATES):
            for lane in range(ODDS):
                factor = beliefs[state, lane + 1, rank] / beliefs[state, 0, rank]
                if len(experts) != _PLAIN_PRODUCT:
                    factor **= _PLAIN_PRODUCT / len(experts)
                factors[rank, state, lane] = factor
        for kind in range(CLASSES):
            _multiply(start, kind, factors[rank], CLASSES + kind)
    for item in range(len(usual)):
        support[item], kind = 0, np.uint8(usual[item])
        for lane in range(ODDS):
            odds[item, lane] = start[kind, lane]

    swaps = np.empty((CLASSES * STATES, ODDS))
    for rank, expert in enumerate(experts):
        for kind in range(CLASSES):
            for lane in range(ODDS):
                undo = 1 / factors[rank, CLASSES + kind, lane]
                for state in range(STATES):
                    swaps[kind * STATES + state, lane] = factors[rank, state, lane] * undo
        _swap(odds, swaps, observed, np.int64(expert))
        _swap(odds, swaps, filled.imputed, filled.rows[expert])
        for item in observed.columns[observed.starts[expert] : observed.starts[expert + 1]]:
            support[np.uint32(item)] += 1


@kernel
def _swap(odds: Floats, swaps: Floats, cells: Sparse, row: int) -> None:
    items, codes = cells.columns, cells.values
    for at in range(np.uint64(cells.starts[row]), np.uint64(cells.starts[row + 1])):
        _multiply(odds, items[at], swaps, codes[at])


@intrinsic
def _multiply(_: Any, odds: Any, row: Any, factors: Any, other: Any) -> Any:
    """`odds[row] *= factors[other]` as one vector; Numba would do it by lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(kind: Any, array: Any, index: Any) -> Any:
            data = context.make_array(kind)(context, builder, array).data
            return builder.gep(
                builder.bitcast(data, ir.VectorType(ir.DoubleType(), ODDS).as_pointer()), [index]
            )

        target, source = address(odds, *arguments[:2]), address(factors, *arguments[2:])
        product = builder.fmul(builder.load(target, align=8), builder.load(source, align=8))
        builder.store(product, target, align=8)

    return types.void(odds, types.int64, factors, types.int64), generate
