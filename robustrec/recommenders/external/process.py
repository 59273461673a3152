"""Runs a plug-in in a process of its own, so that it can be stopped and cannot take the run down."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile

from robustrec.core.errors import PluginError
from robustrec.core.isolation.processes import ending, start, stop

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
            process = start(
                command,
                cwd=folder if folder.is_dir() else None,  # a cluster's worker need not have it
                env={**os.environ, **(variables or {})},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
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
            stop(process)
        if status:
            log.seek(max(log.seek(0, os.SEEK_END) - _LAST_WORDS, 0))
            words = " ".join(log.read().decode(errors="replace").split())
            raise PluginError(f"{name} ended with {ending(status)}.", words)
