"""Sorts shortlists, most of whose entries make the list. Buckets by score leave few to compare."""

import numpy as np

from robustrec.data.arrays import Floats, Indices, Keys
from robustrec.kernels.best import best_of
from robustrec.kernels.compiling import kernel, signed, unsigned

_OCTAVES = 8  # of the distance above the lowest score. Scores have long tails, so buckets widen with it
_RANGE = _OCTAVES << 23  # of the bits of a float32 over those octaves


@kernel
def sort_runs(
    starts: Indices,
    items: Indices,
    scores: Floats,
    hash_keys: Keys,
    item_keys: Keys,
    lists: Indices,
    list_scores: Floats,
) -> None:
    """Fill each row of the lists from its run, in the order of `best_of`. No score may be NaN."""
    longest, top = 0, lists.shape[1]
    for run in range(len(lists)):
        longest = max(longest, starts[run + 1] - starts[run])
    buckets, ends = np.empty(longest, np.uint32), np.empty(2 * longest + 2, np.uint32)
    dealt_items, dealt_scores = np.empty(longest, np.int32), np.empty(longest)
    for run in range(len(lists)):
        own_items, own = items[starts[run] : starts[run + 1]], scores[starts[run] : starts[run + 1]]
        low, high, last = np.inf, -np.inf, 2 * len(own)
        for score in own:
            low, high = min(low, score), max(high, score)
        scale, nearest = 2.0**_OCTAVES / (high - low), np.float32(2**_OCTAVES).view(np.int32)
        ends[: last + 2] = 0
        for at in range(len(own)):
            bits = np.float32(1 + (own[at] - low) * scale).view(np.int32)
            buckets[at] = max(signed(nearest - bits), 0) * last // _RANGE if 0 < scale < np.inf else 0
            ends[buckets[at] + 1] += 1
        for bucket in range(last):
            ends[bucket + 1] += ends[bucket]
        for at in range(len(own)):
            place = ends[buckets[at]]
            dealt_items[place], dealt_scores[place], ends[buckets[at]] = own_items[at], own[at], place + 1

        listed, first = lists[run], unsigned(0)
        for stop in ends[: last + 1]:
            if first >= top:
                break
            if stop == first + 1:
                listed[first], list_scores[run, first] = dealt_items[first], dealt_scores[first]
            elif stop > first:
                some, places = dealt_scores[first:stop], listed[first:stop]
                for rank in range(best_of(some, dealt_items[first:stop], hash_keys[run], item_keys, places)):
                    place = first + unsigned(places[rank])
                    places[rank], list_scores[run, first + unsigned(rank)] = (
                        dealt_items[place],
                        dealt_scores[place],
                    )
            first = unsigned(stop)
