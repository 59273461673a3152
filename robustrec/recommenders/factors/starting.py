"""The random factors from which training starts."""

import numpy as np

from robustrec.data.arrays import Floats, Keys
from robustrec.data.hashing import combine


def random_factors(hash_keys: Keys, factors: int, spread: float) -> Floats:
    """A row for each key, uniform within `spread` of zero."""
    drawn = combine(hash_keys[:, None], np.arange(factors, dtype=np.uint64))
    return (drawn.view(np.int64) * (spread / 2**63)).astype(np.float32)
