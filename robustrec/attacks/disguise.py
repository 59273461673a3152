"""Ids and timestamps for fakes, so that neither gives them away."""

import re
from copy import deepcopy
from itertools import count as count_from
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.random import Generator

from robustrec.data.arrays import Floats, Indices, Texts, places_in_runs, starts_of
from robustrec.data.ids import Ids
from robustrec.data.ratings import Ratings

Timing = Literal["spread", "burst"]

_EXAMPLES = 2_000
_BURST_SECONDS = 2 * 86_400


def new_ids(genuine: Ids, count: int, rng: Generator) -> Ids:
    """Ids that look like the genuine ones and collide with none."""
    taken = set(genuine.names)
    examples = genuine.names[rng.permutation(len(genuine))[:_EXAMPLES]]
    models = rng.integers(len(examples), size=4 * count)
    fresh: dict[str, None] = {}
    for number, name in enumerate(_recombined(examples, models, deepcopy(rng)), 1):
        if name not in taken:
            fresh[name] = None
        if len(fresh) == count:
            _recombined(examples, models[:number], rng)  # only the ids that were needed use up draws
            return Ids.of(fresh)
    _recombined(examples, models, rng)

    # No room between the ids: they are serial numbers, so the series goes on.
    last = genuine.names[genuine.natural_order()[-1]]
    serial = re.fullmatch(r"(.*?)([0-9]{1,18})([^0-9]*)", last, re.DOTALL)
    prefix, digits, suffix = serial.groups() if serial else (last, "0", "")
    series = (f"{prefix}{number:0{len(digits)}}{suffix}" for number in count_from(int(digits) + 1))
    unused = (name for name in series if name not in taken)
    return Ids.of(next(unused) for _ in range(count))


def _recombined(examples: Texts, models: Indices, rng: Generator) -> list[str]:
    """Each character comes from the same place in another id as long, which keeps prefixes and alphabets."""
    lengths = np.array([len(name) for name in examples])
    by_length = np.argsort(lengths, kind="stable")
    first, past = (np.searchsorted(lengths[by_length], lengths[models], side) for side in ("left", "right"))
    owners = np.repeat(np.arange(len(models)), lengths[models])
    peers = by_length[first[owners] + rng.integers((past - first)[owners])]
    characters = np.array(list("".join(examples)), object)
    text = "".join(characters[starts_of(lengths)[peers] + places_in_runs(owners)])
    return [text[start:stop] for start, stop in pairwise(starts_of(lengths[models]).tolist())]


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
