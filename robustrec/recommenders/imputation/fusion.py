"""Stage 9: Dempster's product of the experts' beliefs, for every item."""

from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from robustrec.data.arrays import Floats, Indices, Sparse
from robustrec.recommenders.imputation.beliefs import Reading, believe, learn_templates
from robustrec.recommenders.imputation.classes import CLASSES, STATES
from robustrec.recommenders.kernels import kernel, new_sums

ODDS = CLASSES - 1  # of each later class against the first: four numbers, which is one machine vector
_PLAIN_PRODUCT = 40  # any number of experts together weigh as much as this many


class Evidence(NamedTuple):
    """What one user's experts say of each item, beyond what they would of a cell with its usual class."""

    odds: Floats  # items x ODDS
    support: Indices  # how many of them rated it

    @classmethod
    def blank(cls, items: int) -> Self:
        odds = new_sums(items)
        odds += 1
        return cls(odds, np.zeros(items, np.int32))


@kernel
def fuse(reading: Reading, user: int, experts: Indices, evidence: Evidence) -> Floats:
    """Fill in blank `evidence`, and return usual classes x classes: the masses that its odds multiply."""
    templates, counts = learn_templates(reading, user, experts)
    beliefs = believe(templates, reading.outputs, reading.shares)

    # The product starts from the prior as if every cell were usual; each other cell swaps one factor.
    # Beliefs differ by a small factor at most, so the product of 40 is far from overflow and needs no logs.
    filled, observed, support = reading.filled, reading.filled.observed, evidence.support
    masses = np.empty((CLASSES, CLASSES))
    for kind in range(CLASSES):
        for label in range(CLASSES):
            masses[kind, label] = counts[label] + reading.alpha * reading.shares[label]
    factors, swaps = np.empty((STATES, ODDS)), np.empty((CLASSES * STATES, ODDS))
    for rank, expert in enumerate(experts):
        for state in range(STATES):
            for lane in range(ODDS):
                factors[state, lane] = beliefs[state, lane + 1, rank] / beliefs[state, 0, rank]
                if len(experts) != _PLAIN_PRODUCT:
                    factors[state, lane] **= _PLAIN_PRODUCT / len(experts)
        for kind in range(CLASSES):
            for lane in range(ODDS):
                masses[kind, lane + 1] *= factors[CLASSES + kind, lane]
                undo = 1 / factors[CLASSES + kind, lane]
                for state in range(STATES):
                    swaps[kind * STATES + state, lane] = factors[state, lane] * undo
        _swap(evidence.odds, swaps, observed, expert)
        _swap(evidence.odds, swaps, filled.imputed, filled.rows[expert])
        for item in observed.columns[observed.starts[expert] : observed.starts[expert + 1]]:
            support[np.uint32(item)] += 1
    return masses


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
