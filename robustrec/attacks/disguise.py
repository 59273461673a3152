"""Ids and timestamps for fakes, so that neither gives them away."""

import re
from itertools import count as count_from
from typing import Literal

import numpy as np
from numpy.random import Generator

from robustrec.data.arrays import Floats, Indices
from robustrec.data.ids import Ids
from robustrec.data.ratings import Ratings

Timing = Literal["spread", "burst"]

_EXAMPLES = 2_000
_BURST_SECONDS = 2 * 86_400


def new_ids(genuine: Ids, count: int, rng: Generator) -> Ids:
    """Ids that look like the genuine ones and collide with none."""
    taken = set(genuine.names)
    examples = genuine.names[rng.permutation(len(genuine))[:_EXAMPLES]]
    by_length: dict[int, list[str]] = {}
    for name in examples:
        by_length.setdefault(len(name), []).append(name)

    # Each character comes from the same place in another id, which keeps prefixes, dashes and alphabets.
    fresh: dict[str, None] = {}
    for model in rng.choice(examples, 4 * count):
        peers = by_length[len(model)]
        name = "".join(peers[peer][at] for at, peer in enumerate(rng.integers(len(peers), size=len(model))))
        if name not in taken:
            fresh[name] = None
        if len(fresh) == count:
            return Ids.of(fresh)

    # No room between the ids: they are serial numbers, so the series goes on.
    last = genuine.names[genuine.natural_order()[-1]]
    serial = re.fullmatch(r"(.*?)([0-9]{1,18})([^0-9]*)", last, re.DOTALL)
    prefix, digits, suffix = serial.groups() if serial else (last, "0", "")
    series = (f"{prefix}{number:0{len(digits)}}{suffix}" for number in count_from(int(digits) + 1))
    unused = (name for name in series if name not in taken)
    return Ids.of(next(unused) for _ in range(count))


def new_times(genuine: Ratings, accounts: Indices, timing: Timing, rng: Generator) -> Floats | None:
    """A time for each fake rating: all within two days, or each account on a genuine user's schedule."""
    if genuine.times is None:
        return None
    models = rng.choice(np.flatnonzero(genuine.user_counts), accounts.max() + 1)[accounts]
    times = genuine.times[genuine.by_user.starts[models] + rng.integers(genuine.user_counts[models])]
    if timing == "spread":
        return times
    start = rng.choice(times[np.isfinite(times)]) if np.isfinite(times).any() else np.nan
    # A file dated by the day must not gain ratings dated by the second.
    tick = 86_400 if not np.any(times % 86_400 > 0) else 1
    return start + rng.integers(_BURST_SECONDS // tick, size=len(accounts)) * tick
