"""Chance that depends on ids and a seed, never on position."""

import hashlib
import json
from typing import Any

import numpy as np


def derive_seed(*parts: object) -> int:
    """A 63-bit seed from JSON-like parts: the same on every machine and in every process."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 1


def combine(first: Any, second: Any) -> Any:
    """Hash two uint64 keys, or arrays of them, into one. Kernels compile this same function."""
    # The finaliser of SplitMix64 (Steele, Lea and Flood 2014).
    mixed = first * np.uint64(0x9E3779B97F4A7C15) + second
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))
