"""Processes and scratch folders for plug-ins. Neither outlasts this process, however it ends."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from robustrec.core.isolation import cleaner


def start(command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """In a group of its own, so that whatever it starts can be stopped with it."""
    process = subprocess.Popen(command, start_new_session=True, **options)
    cleaner.register(process.pid)
    return process


def stop(process: subprocess.Popen[bytes]) -> None:
    cleaner.kill_group(process.pid)
    process.wait()
    cleaner.unregister(process.pid)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    folder = TemporaryDirectory(prefix="robustrec-")
    cleaner.register(folder.name)
    try:
        yield Path(folder.name)
    finally:
        folder.cleanup()
        cleaner.unregister(folder.name)


def ending(status: int) -> str:
    return f"exit code {status}" if status >= 0 else f"signal {-status}"
