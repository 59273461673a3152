"""Splits rows of unequal length into runs of about equal work."""

from collections.abc import Callable

import numpy as np

from robustrec.data.arrays import Indices, starts_of
from robustrec.kernels.threads import in_blocks

_ENTRIES = 2**19  # in a run, so that what is made from it stays in the cache


def run_ends(lengths: Indices, entries: int) -> list[int]:
    """0, then where each run stops. A run passes `entries` by less than its last row."""
    return [*np.flatnonzero(np.diff(starts_of(lengths)[:-1] // entries, prepend=-1)).tolist(), len(lengths)]


def in_runs(work: Callable[[int, int], object], lengths: Indices, threads: int) -> None:
    """Call `work(start, stop)` over all of the rows."""
    ends = run_ends(lengths, _ENTRIES)
    in_blocks(lambda run, _: work(ends[run], ends[run + 1]), len(ends) - 1, threads, size=1)
