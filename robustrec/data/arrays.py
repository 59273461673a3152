"""Array types, and the few operations on sorted runs that every layer needs."""

from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.signedinteger[Any]]
Flags = NDArray[np.bool_]
Keys = NDArray[np.uint64]
Texts = NDArray[np.object_]
A = TypeVar("A", bound=NDArray[Any])


class Sparse(NamedTuple):
    """Compressed rows. Unlike a SciPy matrix it never drops a stored zero, and kernels take it as it is."""

    starts: Indices  # int64, one more than there are rows
    columns: Indices  # int32, ascending within a row; always read-only, or kernels would compile twice
    values: Floats

    def row(self, index: int) -> slice:
        return slice(self.starts[index], self.starts[index + 1])


def read_only(array: A) -> A:
    array.flags.writeable = False
    return array


def starts_of(counts: Indices) -> Indices:
    """Where each run begins when runs of these lengths lie end to end, then their total."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def places_in_runs(groups: Indices) -> Indices:
    """0, 1, 2... within each run of the ascending `groups`."""
    return np.arange(len(groups)) - starts_of(np.bincount(groups))[groups]


def pair_order(rows: Any, columns: Any, width: int) -> Indices:
    """The order that sorts pairs by row and then by column, which is below `width`. It is stable."""
    keys = np.asarray(rows, np.int64) * width + columns
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    # Sorting keys that carry their position in the low bits is several times faster than argsort.
    keys <<= bits
    keys |= np.arange(len(keys))
    keys.sort()
    keys &= (1 << bits) - 1
    return keys


def ratio(top: Any, bottom: Any, otherwise: float = np.nan) -> Floats:
    """`top / bottom`, and `otherwise` where `bottom` is zero."""
    quotient = np.full(np.broadcast(top, bottom).shape, otherwise, np.float64)
    return np.divide(top, bottom, out=quotient, where=bottom != 0)
