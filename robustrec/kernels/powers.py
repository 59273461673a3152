"""A power in plain arithmetic, so that a loop over it runs as vectors. The C library's does not."""

import math
from typing import Any

import numpy as np

from robustrec.kernels.compiling import helper

_ROOT_HALF = np.float32(0.5**0.5).view(np.int32)
_ONE = np.float32(1)
# Taylor series, highest term first: log2((1 + r) / (1 - r)) / r in r squared, and 2 ** r in r.
_LOG = tuple(np.float32(2 / (k * math.log(2))) for k in (7, 5, 3, 1))
_EXP = tuple(np.float32(math.log(2) ** k / math.factorial(k)) for k in range(6, -1, -1))


@helper
def power(base: Any, exponent: Any) -> Any:
    """Of float32 numbers, to about six digits. `base` is 0, or it and the result are normal and positive."""
    bits = np.float32(base).view(np.int32)
    octave = np.int32(np.int32(bits - _ROOT_HALF) >> 23)
    near_one = np.int32(bits - (octave << 23)).view(np.float32)
    ratio = (near_one - _ONE) / (near_one + _ONE)
    square = ratio * ratio
    logarithm = np.float32(octave) + ratio * (
        ((_LOG[0] * square + _LOG[1]) * square + _LOG[2]) * square + _LOG[3]
    )
    whole = np.rint(logarithm * exponent)
    rest, result = logarithm * exponent - whole, _EXP[0]
    for term in _EXP[1:]:
        result = result * rest + term
    scaled = np.int32(np.float32(result).view(np.int32) + (np.int32(whole) << 23)).view(np.float32)
    return scaled if base > 0 else np.float32(0)
