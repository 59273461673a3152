"""Runs a plug-in in a process of its own, so that it can be stopped and cannot take the run down."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from robustrec.catalogue.errors import PluginError

_LAST_WORDS = 400  # bytes


def run(
    command: Sequence[str],
    name: str,
    folder: Path,
    timeout: float,
    variables: Mapping[str, str] | None = None,
) -> None:
    """Run to a clean end, or raise PluginError. Whatever the program started is stopped with it."""
    # A file and not a pipe: it takes any amount, and a child that is left behind cannot hold it open on us.
    with TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env={**os.environ, **(variables or {})},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
            )
        except OSError as error:
            raise PluginError(f"{name} could not be started: {error.strerror}.") from None
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise PluginError(
                f"{name} was stopped after {timeout:g} s. If it needs longer, raise its timeout."
            ) from None
        finally:
            _stop(process)
        if status:
            log.seek(max(log.seek(0, os.SEEK_END) - _LAST_WORDS, 0))
            words = " ".join(log.read().decode(errors="replace").split())
            ending = f"exit code {status}" if status > 0 else f"signal {-status}"
            raise PluginError(f"{name} ended with {ending}. {words}".strip())


def _stop(process: subprocess.Popen[bytes]) -> None:
    if hasattr(os, "killpg"):
        with suppress(
            ProcessLookupError, PermissionError
        ):  # macOS gives the latter for a group that has ended
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
