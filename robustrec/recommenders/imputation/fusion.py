"""Stage 9: Dempster's product of the experts' beliefs, for every item."""

from typing import NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Floats, Indices, Sparse
from robustrec.kernels.compiling import helper, kernel
from robustrec.kernels.sums import aligned
from robustrec.kernels.vectors import load, store
from robustrec.recommenders.imputation.beliefs import TemplateInputs, believe, learn_templates
from robustrec.recommenders.imputation.classes import CLASSES, STATES

ODDS = CLASSES - 1  # of each later class against the first: four numbers, which is one machine vector
_PLAIN_PRODUCT = 40  # any number of experts together weigh as much as this many


class FusedOdds(NamedTuple):
    """What one user's experts say of each item, beyond what they would of a cell with its usual class."""

    odds: Floats  # items x ODDS, and one more row that stays blank
    support: Indices  # how many of them rated it
    own: Indices  # room for `learn_templates`

    @classmethod
    def blank(cls, items: int) -> Self:
        odds = aligned(items + 1, ODDS)
        odds += 1
        return cls(odds, np.zeros(items + 1, np.int32), np.zeros(items, np.int8))


@kernel
def fuse(inputs: TemplateInputs, user: int, experts: Indices, evidence: FusedOdds) -> Floats:
    """Fill in blank `evidence`, and return usual classes x classes: the masses that its odds multiply."""
    templates, counts = learn_templates(inputs, user, experts, evidence.own)
    beliefs = believe(templates, inputs.outputs, inputs.shares)

    # The product starts from the prior as if every cell were usual; each other cell swaps one factor.
    # Beliefs differ by a small factor at most, so the product of 40 is far from overflow and needs no logs.
    filled, observed, support = inputs.filled, inputs.filled.observed, evidence.support
    masses = np.empty((CLASSES, CLASSES))
    for kind in range(CLASSES):
        for label in range(CLASSES):
            masses[kind, label] = counts[label] + inputs.alpha * inputs.shares[label]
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


@helper
def _swap(odds: Floats, swaps: Floats, cells: Sparse, row: int) -> None:
    items, codes = cells.columns, cells.values
    for at in range(np.uint64(cells.starts[row]), np.uint64(cells.starts[row + 1])):
        item = items[at]
        store(odds, item, load(odds, item, ODDS) * load(swaps, codes[at], ODDS))
