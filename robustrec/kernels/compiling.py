"""How loops are compiled.

A new user waits for every kernel to compile, and a kernel that calls another compiles it again. So Python
calls kernels on blocks of users, and kernels call only small helpers.
"""

import hashlib
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.core import event
from numba.extending import register_jitable

from robustrec.data import hashing
from robustrec.kernels.caching import OptionalCache

F = TypeVar("F", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from robustrec\.([\w.]+) import (\w+)", re.MULTILINE)
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def _digest(source: Path) -> str:
    """Of a module and of all of ours that it imports, whose helpers and constants it may compile in."""
    content = source.read_bytes()
    digest = hashlib.sha256(content)
    for module, name in _IMPORT.findall(content.decode()):
        path = _PACKAGE / module.replace(".", "/")
        digest.update(_digest((path / name if path.is_dir() else path).with_suffix(".py")).encode())
    return digest.hexdigest()[:8]


def kernel(function: F, **options: Any) -> F:
    # Numba's cache is found by name. It outlives an upgrade, and misses changes in other files.
    function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename))}"
    compiled = njit(nogil=True, **_OPTIONS, **options)(function)
    with suppress(RuntimeError, OSError):  # no folder can be written, so each process compiles for itself
        compiled._cache = OptionalCache(function)
    return cast(F, compiled)


def helper(function: F) -> F:
    """Lets kernels call a function that makes no array, and so need not count references to any."""
    return cast(F, register_jitable(forceinline=True, _nrt=False, **_OPTIONS)(function))


class _Listener(event.Listener):
    def __init__(self, tell: Callable[[], None]) -> None:
        self.tell = tell

    def on_start(self, _: event.Event) -> None:
        self.tell()

    def on_end(self, _: event.Event) -> None:
        pass


def telling_of_compiles(tell: Callable[[], None]) -> AbstractContextManager[object]:
    """Calls `tell` whenever this process starts to compile a function, which a cached one never does."""
    return event.install_listener("numba:compile", _Listener(tell))


combine = helper(hashing.combine)

# An unsigned position spares Numba's check for a negative one. `signed` gives a kernel one integer type,
# so that it compiles once.
unsigned = cast(Callable[[Any], int], np.uint64)
signed = cast(Callable[[Any], int], np.int64)


@helper
def clipped(value: float, low: float, high: float) -> float:
    """NaN stays NaN."""
    value = low if value < low else value
    return high if value > high else value
