"""Stages 6 to 8: learn how to read each of a user's experts, and turn their outputs into beliefs.

Experts are the last axis throughout, so that the innermost loops run as vectors.
"""

from typing import NamedTuple

import numpy as np

from robustrec.data.arrays import Floats, Indices, Keys, Sparse
from robustrec.kernels.compiling import helper, kernel, unsigned
from robustrec.kernels.vectors import count_bits
from robustrec.recommenders.imputation.classes import CLASSES, STATES
from robustrec.recommenders.imputation.filling import Filled


class TemplateInputs(NamedTuple):
    filled: Filled
    outputs: Floats  # states x classes
    common: Floats  # from `common_templates`
    shares: Floats
    kappa: float
    alpha: float


@kernel
def common_templates(filled: Filled, experts: Indices, counts: Floats) -> Floats:
    """Experts x classes x states: the share of all the ratings of a class that meets each state."""
    background, totals = np.zeros((CLASSES, STATES)), np.zeros(CLASSES)
    for item in range(len(counts)):
        for label in range(CLASSES):
            background[label, CLASSES + filled.usual[item]] += counts[item, label]
            totals[label] += counts[item, label]
    common = np.zeros((len(experts), CLASSES, STATES))
    for row, expert in enumerate(experts):
        moved = common[row]
        _weigh(moved, counts, filled.observed, expert)
        _weigh(moved, counts, filled.imputed, filled.rows[expert])
        for label in range(CLASSES):
            for state in range(STATES):
                moved[label, state] = (moved[label, state] + background[label, state]) / max(totals[label], 1)
    return common


@helper
def _weigh(moved: Floats, counts: Floats, cells: Sparse, row: int) -> None:
    for at in range(cells.starts[row], cells.starts[row + 1]):
        item, (kind, state) = cells.columns[at], divmod(cells.values[at], STATES)
        for label in range(CLASSES):
            moved[label, state] += counts[item, label]
            moved[label, CLASSES + kind] -= counts[item, label]


@kernel
def learn_templates(
    inputs: TemplateInputs, user: int, experts: Indices, own: Indices
) -> tuple[Floats, Floats]:
    """Classes x outputs x experts: the mean output over the items that the user put in each class.

    Also the number of those items. `own` has a zero for each item, and is left so.
    """
    filled = inputs.filled
    observed = filled.observed
    background, counts = np.zeros((CLASSES, STATES)), np.zeros(CLASSES)
    for at in range(observed.starts[user], observed.starts[user + 1]):
        item, (kind, label) = observed.columns[at], divmod(observed.values[at], STATES)
        own[item] = label + 1
        background[label, CLASSES + kind] += 1
        counts[label] += 1

    cells = np.empty((CLASSES, STATES, len(experts)))
    shared = np.empty(observed.starts[user + 1] - observed.starts[user] + 1, np.uint64)
    for rank, expert in enumerate(experts):
        row = filled.rows[expert]
        for label in range(CLASSES):
            for state in range(STATES):
                shrinkage = inputs.kappa * inputs.common[row, label, state]
                cells[label, state, rank] = background[label, state] + shrinkage
        _tally(cells, rank, own, shared, _find_observed(observed, expert, own, shared), observed)
        _tally(cells, rank, own, shared, _find_imputed(filled, row, user, shared), filled.imputed)
    for at in range(observed.starts[user], observed.starts[user + 1]):
        own[observed.columns[at]] = 0

    templates = np.zeros((CLASSES, CLASSES, len(experts)))
    for label in range(CLASSES):
        for state in range(STATES):
            for part in range(CLASSES):
                weight = inputs.outputs[state, part] / (counts[label] + inputs.kappa)
                for rank in range(len(experts)):
                    templates[label, part, rank] += weight * cells[label, state, rank]
    return templates, counts


@helper
def _find_observed(observed: Sparse, expert: int, own: Indices, shared: Keys) -> int:
    """Fill `shared` with the positions of the expert's cells on the user's items; return how many."""
    count = unsigned(0)
    for at in range(unsigned(observed.starts[expert]), unsigned(observed.starts[expert + 1])):
        shared[count] = at
        count += unsigned(own[np.uint32(observed.columns[at])] > 0)
    return count


@helper
def _find_imputed(filled: Filled, row: int, user: int, shared: Keys) -> int:
    """The same for imputed cells. These are many more than the user's, so each of those is looked up."""
    count, observed, one = unsigned(0), filled.observed, unsigned(1)
    for at in range(unsigned(observed.starts[user]), unsigned(observed.starts[user + 1])):
        place = unsigned(filled.places[np.uint32(observed.columns[at])])
        word, bit = place >> unsigned(6), place & unsigned(63)
        marks = filled.marks[unsigned(row), word]
        shared[count] = unsigned(filled.firsts[unsigned(row), word]) + count_bits(
            marks & ((one << bit) - one)
        )
        count += marks >> bit & one
    return count


@helper
def _tally(cells: Floats, rank: int, own: Indices, shared: Keys, count: int, source: Sparse) -> None:
    """Move the user's items among these cells from their usual state to the one that they have there."""
    for place in range(count):
        at = shared[place]
        label, code = np.uint8(own[np.uint32(source.columns[at])] - 1), np.uint8(source.values[at])
        cells[label, code % STATES, rank] += 1
        cells[label, CLASSES + code // STATES, rank] -= 1


@kernel
def believe(templates: Floats, outputs: Floats, shares: Floats) -> Floats:
    """Outputs x classes x experts: the belief in each class, or 1 for a class that has no ratings."""
    experts = templates.shape[2]
    beliefs, near = np.ones((len(outputs), CLASSES, experts)), np.empty((CLASSES, experts))
    for state in range(len(outputs)):
        for label in range(CLASSES):
            present = np.float64(shares[label] > 0)
            for rank in range(experts):
                distance = 0.0
                for part in range(CLASSES):
                    gap = templates[label, part, rank] - outputs[state, part]
                    distance += gap * gap
                near[label, rank] = present / (1 + distance)
        for rank in range(experts):
            total = 0.0
            for label in range(CLASSES):
                total += near[label, rank]
            for label in range(CLASSES):
                near[label, rank] *= 1 / total
        for label in range(CLASSES):
            for rank in range(experts if shares[label] else 0):
                phi, others = near[label, rank], 1.0
                for other in range(CLASSES):
                    others *= 1 - near[other, rank] * (other != label)
                beliefs[state, label, rank] = phi * others / (1 - phi * (1 - others))
    return beliefs
