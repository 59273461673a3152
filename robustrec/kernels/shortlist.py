"""The best few of each row of scores. A quick floor under the last of them spares sorting the rest."""

from typing import Any, NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices, Keys, Sparse
from robustrec.kernels.best import bits_at_least
from robustrec.kernels.buckets import sort_runs
from robustrec.kernels.compiling import helper, kernel, unsigned
from robustrec.kernels.vectors import trailing_zeros

_GROUPS = 6  # for each place in a list; more give a higher floor, which takes longer to find
_HALVINGS = 24


class Columns(NamedTuple):
    """The items that a full row of scores stands for."""

    items: Indices
    places: Indices  # of every item of the catalogue among them; one past the last where it is not
    blanks: Floats  # NaN for one that is never offered, else 0

    @classmethod
    def of(cls, items: Indices, offered: Flags) -> Self:
        places = np.full(len(offered), len(items), np.int32)
        places[items] = np.arange(len(items))
        return cls(items.astype(np.int32), places, np.where(offered[items], 0, np.nan).astype(np.float32))


class Scored(NamedTuple):
    """Rows of scores, each full or sparse as in `row_sums`."""

    rows: Sparse
    columns: Columns
    absent: float = np.nan  # besides NaN, the score of an item that is not offered


class Pairs(NamedTuple):
    """The scores of `items[starts[k]:stops[k]]` in row k are to be copied to the same places in `scores`."""

    starts: Indices
    stops: Indices
    items: Indices
    scores: Floats


def best_in_rows(
    scored: Scored,
    top: int,
    owners: Indices,
    excluded: Sparse,
    hash_keys: Keys,
    item_keys: Keys,
    pairs: Pairs | None = None,
) -> tuple[Indices, Floats]:
    """Each row's best items and their scores, best first, then -1 and NaN.

    Row k leaves out the items in row `owners[k]` of `excluded`, and breaks ties by `hash_keys[owners[k]]`.
    """
    starts, room = np.zeros(len(owners) + 1, np.int64), len(scored.rows.values) + 1
    items, scores = np.empty(room, np.int32), np.empty(room)
    pairs = pairs or Pairs(starts.copy(), starts.copy(), items[:0], scores[:0])
    # Numba takes plain arrays many times faster than it does tuples of them.
    given = *scored.rows, *scored.columns, scored.absent, excluded.starts, excluded.columns, *pairs
    _shortlist(*given, top, owners.astype(np.int32, copy=False), starts, items, scores)
    lists, list_scores = np.full((len(owners), top), -1, np.int32), np.full((len(owners), top), np.nan)
    sort_runs(starts, items, scores, hash_keys[owners], item_keys, lists, list_scores)
    return lists, list_scores


@kernel
def _shortlist(
    starts: Indices,
    columns: Indices,
    values: Floats,
    full_items: Indices,
    full_places: Indices,
    blanks: Floats,
    absent: float,
    excluded_starts: Indices,
    excluded_items: Indices,
    pair_starts: Indices,
    pair_stops: Indices,
    pair_items: Indices,
    pair_scores: Floats,
    top: int,
    owners: Indices,
    kept_starts: Indices,
    kept_items: Indices,
    kept_scores: Floats,
) -> None:
    width, kept = len(full_items), unsigned(0)
    offered, sparse_places = np.empty(width + 1, values.dtype), np.zeros(len(full_places), np.int32)
    maxima = np.empty((_GROUPS * top + 63) // 64 * 64, values.dtype)
    offered[width], nan = np.nan, values.dtype.type(np.nan)
    missing = values.dtype.type(absent)
    for row, owner in enumerate(owners):
        own, items = values[starts[row] : starts[row + 1]], columns[starts[row] : starts[row + 1]]
        full = len(own) == width
        if full:
            for at in range(width):
                offered[at] = nan if own[at] == missing else own[at] + blanks[at]
        else:
            for at in range(len(own)):
                offered[at], sparse_places[np.uint32(items[at])] = own[at], at
        for pair in range(pair_starts[row], pair_stops[row]):
            item = pair_items[pair]
            pair_scores[pair] = offered[
                full_places[item] if full else _find(item, items, sparse_places, width)
            ]
        for item in excluded_items[excluded_starts[owner] : excluded_starts[owner + 1]]:
            offered[full_places[item] if full else _find(item, items, sparse_places, width)] = np.nan

        floor = _floor(offered[: len(own)], top, maxima)
        for start in range(0, len(own) if top else 0, 64):
            hopefuls = bits_at_least(offered, start, len(own), floor)
            while hopefuls:
                place = unsigned(start) + trailing_zeros(hopefuls)
                hopefuls &= hopefuls - unsigned(1)
                kept_items[kept], kept_scores[kept] = (
                    full_items[place] if full else items[place],
                    offered[place],
                )
                kept += unsigned(1)
        kept_starts[row + 1] = kept


@helper
def _find(item: int, items: Indices, places: Indices, otherwise: int) -> int:
    """Where `item` is among `items`. `places` may be left over from other rows."""
    place = places[item]
    return place if place < len(items) and items[place] == item else otherwise


@helper
def _floor(scores: Floats, top: int, maxima: Floats) -> Any:
    """A number that `top` scores reach, or -inf. So many of the maxima of interleaved groups reach it."""
    kind, groups = scores.dtype.type, unsigned(min(len(maxima), len(scores)))
    floor, high, low = kind(-np.inf), kind(-np.inf), kind(np.inf)
    if not 0 < top < groups:
        return floor
    for group in range(groups):
        maxima[group] = floor
    for start in range(0, len(scores), len(maxima)):
        for group in range(unsigned(min(len(maxima), len(scores) - start))):
            score, most = scores[unsigned(start) + group], maxima[group]
            maxima[group] = score if score > most else most
    for group in range(groups):
        most = maxima[group]
        high, low = max(high, most), min(low, most if most > floor else low)
    for _ in range(_HALVINGS):
        middle, reached = kind((low + high) / 2), np.int32(0)
        for group in range(groups):
            reached = np.int32(reached + (maxima[group] >= middle))
        if reached == top:
            return middle
        if reached > top:
            floor = low = middle
        else:
            high = middle
    return floor
