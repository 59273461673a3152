"""Numba's cache of compiled code, made optional: when it is damaged or full, the code is compiled again."""

import pickle
import zlib
from contextlib import suppress
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.serialize import dumps


class _Checksummed(CompileResultCacheImpl):
    """Damage within the machine code would otherwise be found only by running it."""

    def reduce(self, compiled: Any) -> tuple[int, bytes]:
        content = dumps(super().reduce(compiled))
        return zlib.crc32(content), content

    def rebuild(self, context: Any, payload: tuple[int, bytes]) -> Any:
        checksum, content = payload
        return super().rebuild(context, pickle.loads(content)) if zlib.crc32(content) == checksum else None


class OptionalCache(FunctionCache):
    _impl_class = _Checksummed

    def load_overload(self, types: Any, context: Any) -> Any:
        try:
            compiled = super().load_overload(types, context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()  # or saving would read the same index
            return None
        # The index is saved first, so after a failed save it may name the code for other types.
        return compiled if compiled and compiled.signature.args == tuple(types) else None

    def save_overload(self, types: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(types, compiled)
