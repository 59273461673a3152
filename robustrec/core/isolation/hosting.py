"""Calls a function in another Python process, since a thread that hangs cannot be stopped.

Starting a process takes about a second, so one that has answered is kept for the next call.
"""

import atexit
import os
import pickle
import subprocess
import sys
from collections.abc import Hashable
from contextlib import suppress
from threading import Event, Lock, Timer
from typing import IO, Any, cast

from robustrec.core.isolation import cleaner, processes
from robustrec.core.streams import outlast_readers

_MOST_IDLE = 3  # enough for a scenario's own attack and detectors to take turns
_START_SECONDS = 600.0  # for imports, which do not count against a call's own time

# Until the first call has set `sys.path`, robustrec itself may not be importable.
_SERVE = "import sys; sys.path[:] = sys.argv[1:]; from robustrec.core.isolation.hosting import serve; serve()"

_idle: list[tuple[Hashable, subprocess.Popen[bytes]]] = []
_lock = Lock()


class NoAnswerError(Exception):
    """Its argument is the exit status of the process, or None if that was stopped for taking too long."""


def call_hosted(pickled_call: bytes, timeout: float, code: Hashable) -> Any:
    """The call's result, or its exception. Only calls with equal `code` share a process, and its imports."""
    host = _take(code)
    try:
        with suppress(OSError):  # if it has died, reading tells how
            _write(cast(IO[bytes], host.stdin), (dict(os.environ), os.getcwd(), sys.path, pickled_call))  # noqa: PTH109
        failure = _read(host, _START_SECONDS)
        result, failure = (None, failure) if failure else _read(host, timeout)
    except BaseException:
        _end(host)
        raise
    _keep(code, host)
    if failure:
        raise failure
    return result


def _take(code: Hashable) -> subprocess.Popen[bytes]:
    with _lock:
        for place, (its_code, host) in enumerate(_idle):
            if its_code == code and host.poll() is None:
                return _idle.pop(place)[1]
    command = [sys.executable, "-c", _SERVE, *map(str, sys.path)]
    variables = os.environ | {"PYTHONHASHSEED": "0"}  # or a set of ids has another order in each process
    return processes.start(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=variables)


def _keep(code: Hashable, host: subprocess.Popen[bytes]) -> None:
    with _lock:
        _idle.append((code, host))
        if len(_idle) > _MOST_IDLE:
            _end(_idle.pop(0)[1])


@atexit.register
def _end_idle() -> None:
    while _idle:
        _end(_idle.pop()[1])


def _end(host: subprocess.Popen[bytes]) -> None:
    processes.stop(host)
    with suppress(OSError), host:  # closes its pipes
        pass


def _read(host: subprocess.Popen[bytes], timeout: float) -> Any:
    late = Event()

    def expire() -> None:
        late.set()
        cleaner.kill_group(host.pid)

    timer = Timer(timeout, expire)
    timer.start()
    try:
        return pickle.load(cast(IO[bytes], host.stdout))
    except (EOFError, pickle.UnpicklingError):
        status = host.wait()
        raise NoAnswerError(None if late.is_set() else status) from None
    finally:
        timer.cancel()


def _write(pipe: IO[bytes], message: object) -> None:
    import cloudpickle

    pipe.write(cloudpickle.dumps(message))
    pipe.flush()


def serve() -> None:
    """Answers each call twice: when it is loaded, and when it has run."""
    from threadpoolctl import threadpool_limits

    # The pipes move aside, so that the function can neither read from nor print into them.
    calls, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    outlast_readers()

    def answer(variables: dict[str, str], folder: str, path: list[str], pickled_call: bytes) -> None:
        os.environ.clear()
        os.environ.update(variables)
        os.chdir(folder)
        sys.path[:] = path
        try:
            call = pickle.loads(pickled_call)
        except Exception as error:
            _write(replies, error)
            return
        _write(replies, None)
        try:
            with threadpool_limits(1):  # threaded linear algebra sums in another order
                _write(replies, (call(), None))
        except BaseException as error:
            _write(replies, (None, error))

    while calls.peek(1):
        answer(*pickle.load(calls))
