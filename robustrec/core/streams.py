"""Standard output and error that cannot fail a run."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO, cast

_CLOSED_PIPE = 141  # as a shell reports SIGPIPE


class _Stream:
    """Drops what is written once the reader has gone, as `head` does, so that the files still get written."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream, self.cut_off = stream or io.StringIO(), False
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # an id may lie outside the stream's encoding

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except BrokenPipeError:
            self.cut_off = True
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())


def outlast_readers() -> None:
    """For a process that shares our streams, so that a plug-in does not fail for what it prints."""
    sys.stdout, sys.stderr = (cast(TextIO, _Stream(each)) for each in (sys.stdout, sys.stderr))


@contextmanager
def standard_streams() -> Iterator[None]:
    """Exits with 141 at the end if either was closed by its reader."""
    output, errors = _Stream(sys.stdout), _Stream(sys.stderr)
    try:
        with redirect_stdout(cast(TextIO, output)), redirect_stderr(cast(TextIO, errors)):
            yield
    finally:
        with suppress(OSError):  # Python reports a full disk when it flushes again, and exits with 120
            output.flush()
        if output.cut_off or errors.cut_off:
            sys.exit(_CLOSED_PIPE)
