"""Stops a run's plug-ins and removes its scratch folders when it is killed and cannot do so itself.

A small process waits for the end of a pipe from this one. It runs this file, so only the standard library
may be imported here.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from typing import BinaryIO

Leftover = int | str  # the leader of a process group, or a folder


def register(leftover: Leftover) -> None:
    _send(leftover, present=True)


def unregister(leftover: Leftover) -> None:
    _send(leftover, present=False)


def kill_group(leader: int) -> None:
    with suppress(OSError):  # it has ended already
        if hasattr(os, "killpg"):
            os.killpg(leader, signal.SIGKILL)
        else:
            os.kill(leader, signal.SIGTERM)


def _send(leftover: Leftover, *, present: bool) -> None:
    with suppress(OSError):  # without a cleaner, an orderly end still tidies up
        _pipe(os.getpid()).write(f"{json.dumps([leftover, present])}\n".encode())


@cache
def _pipe(owner: int) -> BinaryIO:
    """`owner` gives a forked process a cleaner of its own."""
    reading, writing = os.pipe()
    starter = subprocess.Popen(
        [sys.executable, "-I", "-S", __file__],
        stdin=reading,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    os.close(reading)
    if hasattr(os, "fork"):
        starter.wait()
    return os.fdopen(writing, "wb", buffering=0, closefd=False)


def _clean_up_at_the_end() -> None:
    # A service manager signals every process, and joblib kills a worker with all its descendants.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if hasattr(os, "fork") and os.fork():
        return
    left: set[Leftover] = set()
    for leftover, present in map(json.loads, sys.stdin):
        if present:
            left.add(leftover)
        else:
            left.discard(leftover)
    for leader in (each for each in left if isinstance(each, int)):
        kill_group(leader)
    for folder in (each for each in left if isinstance(each, str)):
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _clean_up_at_the_end()
