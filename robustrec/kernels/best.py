"""The best few of many."""

import numpy as np

from robustrec.data.arrays import Floats, Indices, Keys
from robustrec.kernels.compiling import combine, helper, kernel, signed, unsigned
from robustrec.kernels.vectors import trailing_zeros

_MOST_INSERTED = 128  # a longer list is quicker to keep as a heap


@helper
def bits_at_least(scores: Floats, start: int, stop: int, floor: float) -> int:
    """A bit for each of up to 64 scores from `start`, set where it reaches `floor`. Bits run as vectors."""
    bits = unsigned(0)
    for at in range(unsigned(min(64, stop - start))):
        bits |= unsigned(scores[unsigned(start) + at] >= floor) << at
    return bits


@helper
def best_of(scores: Floats, items: Indices, tie_key: np.uint64, item_keys: Keys, places: Indices) -> int:
    """Fill `places` with the positions of the best scores, best first, and return how many there are.

    NaN is never chosen. `items` names each position, for ties; `tie_key` is the user's from `tie_keys`.
    """
    if len(places) > _MOST_INSERTED:
        return _best_by_heap(scores, items, tie_key, item_keys, places)
    room, count, floor, floor_tie = len(places), 0, -np.inf, unsigned(0)
    for start in range(0, len(scores) if room else 0, 64):
        hopefuls = bits_at_least(scores, start, len(scores), floor)
        while hopefuls:
            position = unsigned(start) + trailing_zeros(hopefuls)
            hopefuls &= hopefuls - unsigned(1)
            score, tie = scores[position], combine(tie_key, item_keys[unsigned(items[position])])
            if (count == room) & ((score < floor) | ((score == floor) & (tie <= floor_tie))):
                continue
            slot = min(count, room - 1)
            count = slot + 1
            while slot:
                rival = unsigned(places[unsigned(slot - 1)])
                if scores[rival] > score or (
                    scores[rival] == score and combine(tie_key, item_keys[unsigned(items[rival])]) >= tie
                ):
                    break
                places[unsigned(slot)] = rival
                slot -= 1
            places[unsigned(slot)] = position
            if count == room:
                last = unsigned(places[unsigned(room - 1)])
                floor, floor_tie = scores[last], combine(tie_key, item_keys[unsigned(items[last])])
    return count


@helper
def _best_by_heap(
    scores: Floats, items: Indices, tie_key: np.uint64, item_keys: Keys, places: Indices
) -> int:
    """`places` is a heap with the worst at its root, until it is sorted at the end."""
    count = position = 0
    while count < len(places) and position < len(scores):
        if not np.isnan(scores[position]):
            places[count] = position
            count += 1
        position += 1
    # One loop builds the heap, offers it the other scores and sorts it, so that sinking is compiled once.
    size, unbuilt = count, count // 2
    while size > 1:
        slot = 0
        if unbuilt:
            slot = unbuilt = unbuilt - 1
            sinking = signed(places[slot])
        elif position < len(scores):
            sinking, position = position, position + 1
            if not _is_better(sinking, places[0], scores, items, tie_key, item_keys):
                continue
        else:
            size -= 1
            sinking, places[size] = signed(places[size]), places[0]
        while 2 * slot + 1 < size:
            child = 2 * slot + 1
            left, right = places[unsigned(child)], places[unsigned(min(child + 1, size - 1))]
            child += _is_better(left, right, scores, items, tie_key, item_keys)
            if not _is_better(sinking, places[unsigned(child)], scores, items, tie_key, item_keys):
                break
            places[unsigned(slot)], slot = places[unsigned(child)], child
        places[unsigned(slot)] = sinking
    return count


@helper
def _is_better(
    one: int, other: int, scores: Floats, items: Indices, tie_key: np.uint64, item_keys: Keys
) -> bool:
    score, rival = scores[unsigned(one)], scores[unsigned(other)]
    if score == rival:
        return combine(tie_key, item_keys[items[one]]) > combine(tie_key, item_keys[items[other]])
    return score > rival


def best_of_each(
    starts: Indices, scores: Floats, items: Indices, hash_keys: Keys, item_keys: Keys, n: int
) -> Indices:
    """`best_of` for each run of `scores`: runs x n positions, then -1 where a run has fewer."""
    places = np.full((len(hash_keys), n), -1, np.int32)
    _best_of_each(starts, scores, items, hash_keys, item_keys, places)
    return places


@kernel
def _best_of_each(
    starts: Indices, scores: Floats, items: Indices, hash_keys: Keys, item_keys: Keys, places: Indices
) -> None:
    for run in range(len(hash_keys)):
        start, stop = starts[run], starts[run + 1]
        for rank in range(
            best_of(scores[start:stop], items[start:stop], hash_keys[run], item_keys, places[run])
        ):
            places[run, rank] += start
