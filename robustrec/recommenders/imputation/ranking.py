"""Stage 10: from masses to a predicted rating, and to a score in each of the three orders."""

from typing import Literal, NamedTuple, Self, get_args

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices, Keys, Sparse
from robustrec.kernels.best import best_of
from robustrec.kernels.compiling import clipped, helper, kernel, signed, unsigned
from robustrec.recommenders.base import Answer, Query
from robustrec.recommenders.imputation.beliefs import TemplateInputs
from robustrec.recommenders.imputation.classes import CLASSES
from robustrec.recommenders.imputation.filling import Filled
from robustrec.recommenders.imputation.fusion import ODDS, FusedOdds, fuse

Order = Literal["class", "rating", "like"]

ORDERS = get_args(Order)
_BY_CLASS, _BY_LIKE = ORDERS.index("class"), ORDERS.index("like")


class RankingParams(NamedTuple):
    orders: Indices  # of each ranker, in ORDERS
    values: Floats  # of each class
    low: float
    high: float
    known: Flags  # the items that have ratings
    tie_keys: Keys
    item_keys: Keys


class ItemBuffers(NamedTuple):
    """A thread's room for the items that one user may be offered."""

    evidence: FusedOdds
    open: Flags  # whether an item may still be added
    items: Indices
    scores: Floats
    places: Indices

    @classmethod
    def room_for(cls, known: Flags, top: int) -> Self:
        items, places = np.zeros(len(known) + 1, np.int32), np.zeros(top, np.int32)
        return cls(FusedOdds.blank(len(known)), known.copy(), items, np.zeros(len(items)), places)


@kernel
def answer_users(
    inputs: TemplateInputs,
    query: Query,
    rows: Indices,
    experts: Indices,
    params: RankingParams,
    buffers: ItemBuffers,
    answers: Answer,
) -> None:
    """Answer for `query.users[rows]`. Each array of `answers` has a leading axis of rankers."""
    filled, (evidence, still_open, items, scores, places) = inputs.filled, buffers
    usual, panel, untouched = filled.usual, experts.shape[1], np.empty(CLASSES)
    for place in range(len(rows)):
        row, user = rows[place], query.users[rows[place]]
        masses = fuse(inputs, user, experts[place], evidence)
        rated = _add_row(buffers, filled.observed, user, signed(0))
        touched = _add_touched(buffers, filled, experts[place], rated)
        for ranker in range(len(params.orders)):
            view = (
                masses,
                evidence.odds,
                evidence.support,
                params.values,
                params.low,
                params.high,
                panel,
                params.orders[ranker],
            )
            for pair in range(query.starts[row], query.starts[row + 1]):
                item = signed(query.items[pair])
                if params.known[item]:
                    answers.scores[ranker, pair], answers.predictions[ranker, pair] = _score(
                        item, usual[item], view
                    )
            for at in range(rated, touched if query.top else 0):
                item = signed(items[unsigned(at)])
                scores[unsigned(at)], _ = _score(item, usual[unsigned(item)], view)
            for kind in range(CLASSES):
                untouched[kind], _ = _score(len(usual), np.int8(kind), view)

            # Untouched items of one usual class all score alike, and are seldom good enough to be looked at.
            count, floor = touched, np.inf
            for again in range(2 if query.top else 0):
                for item in range(len(usual) if again else 0):
                    items[count], scores[count] = item, untouched[np.uint8(usual[item])]
                    count += still_open[item] & (scores[count] >= floor)
                found = best_of(
                    scores[rated:count], items[rated:], params.tie_keys[user], params.item_keys, places
                )
                floor = scores[rated + places[-1]] if found == query.top else -np.inf
                for rank in range(found):
                    answers.lists[ranker, row, rank] = item = signed(items[rated + places[rank]])
                    both = _score(item, usual[item], view)
                    answers.list_scores[ranker, row, rank], answers.list_predictions[ranker, row, rank] = both
                if max(untouched) < floor:
                    break

        for at in range(touched):
            cleared = np.uint32(items[at])
            still_open[cleared], evidence.support[cleared] = True, 0
            for lane in range(ODDS):
                evidence.odds[cleared, lane] = 1


@helper
def _score(item: int, kind: np.int8, view: tuple) -> tuple[float, float]:
    """The score and the prediction of an item whose usual class is `kind`."""
    masses, odds, support, values, low, high, panel, order = view
    at, usual = unsigned(item), np.uint8(kind)
    total = most = masses[usual, 0]
    rating, liked, winner = total * values[0], 0.0, 0
    for label in range(1, CLASSES):
        mass = masses[usual, label] * odds[at, label - 1]
        total += mass
        rating += mass * values[label]
        liked += mass if label >= 3 else 0.0
        winner = max(winner, label * (mass > most))  # as a branch, it would often be mispredicted
        most = mass if mass > most else most
    share = 1 / total
    rating *= share
    # Each tie-breaker is scaled to stay below one step of the key before it.
    score, height = rating, (rating - low) * (0.5 / (high - low))
    if order == _BY_CLASS:
        score = winner + 1 + (support[at] + height) * (1 / (panel + 1))
    elif order == _BY_LIKE:
        liked *= share * support[at] * (1 / max(panel, 1))
        score = liked if liked > 0 else height - 1
    return score, clipped(rating, low, high)


@helper
def _add_touched(buffers: ItemBuffers, filled: Filled, experts: Indices, count: int) -> int:
    """Add the items on which an expert is not as usual; or all, where that is quicker."""
    imputed, cells = filled.imputed, 0
    for rank in range(len(experts)):
        cells += imputed.starts[filled.rows[experts[rank]] + 1] - imputed.starts[filled.rows[experts[rank]]]
    if cells > len(buffers.open):
        for item in range(len(buffers.open)):
            count = _add(buffers, np.uint32(item), count)
        return count
    for rank in range(len(experts)):
        count = _add_row(buffers, filled.observed, experts[rank], count)
        count = _add_row(buffers, imputed, filled.rows[experts[rank]], count)
    return count


@helper
def _add_row(buffers: ItemBuffers, cells: Sparse, row: int, count: int) -> int:
    for at in range(unsigned(cells.starts[row]), unsigned(cells.starts[row + 1])):
        count = _add(buffers, np.uint32(cells.columns[at]), count)
    return count


@helper
def _add(buffers: ItemBuffers, item: np.uint32, count: int) -> int:
    buffers.items[unsigned(count)] = item
    count += buffers.open[item]
    buffers.open[item] = False
    return count
