"""Runs tasks on a Dask cluster.

Everything crosses as bytes, which we unpickle ourselves. So the scheduler needs none of our code, and a
module that a worker lacks gives an ordinary error.
"""

import pickle
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import partial
from importlib.metadata import version
from typing import Any, TypeVar

import cloudpickle

from robustrec.core.errors import InputError, RunError, traced
from robustrec.experiment.execution.checkpoint import release

R = TypeVar("R")

CONNECT_SECONDS, WORKER_SECONDS = 10, 60  # how long to wait for a scheduler, and while it has no worker
RESUME = "The same command goes on from the finished trials."
_POLL_SECONDS = 0.1
_SAME_INSTALL = "Install the same robustrec on every worker, with any module that the scenario names."


def run_on_cluster(address: str, shared: object, calls: Sequence[Callable[[Any], R]]) -> Iterator[R]:
    """`call(shared)` for each of `calls`, as they finish."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError('--scheduler needs Dask. Install it with: pip install ".[cluster]"') from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}. Check the address.") from None
    try:
        finished = as_completed(_submitted(client, shared, calls), loop=client.loop)
        while not finished.is_empty():
            _wait_for_one(finished, client)
            yield _result(next(finished))
    except (CancelledError, ConnectionError, TimeoutError):
        raise RunError(f"The Dask scheduler at {address} was lost, or cancelled the run. {RESUME}") from None
    finally:
        client.close()


def _submitted(client: Any, shared: object, calls: Sequence[Callable[[Any], object]]) -> Iterator[Any]:
    def enter(job: bytes, data: bytes) -> bytes:  # nested, so that it is sent as code and not by name
        return pickle.loads(job)(data)

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # As a task and not as scattered data, so that the cluster can make it again if its holder dies.
        held = client.submit(bytes, cloudpickle.dumps(shared), pure=False)
    for place, call in enumerate(calls):
        job = pickle.dumps(partial(_run_on_worker, release(), cloudpickle.dumps(call)))
        yield client.submit(enter, job, held, pure=False, priority=-place)


def _run_on_worker(expected: str, call: bytes, shared: bytes) -> bytes:
    # With every task, since a worker may join at any time.
    if release() != expected:
        raise RunError(
            f"A Dask worker has other robustrec code than this machine (it says {version('robustrec')}), "
            f"which could change the figures. {_SAME_INSTALL} Then restart the workers."
        )
    return cloudpickle.dumps(pickle.loads(call)(pickle.loads(shared)))


def _wait_for_one(finished: Any, client: Any) -> None:
    staffed = time.monotonic()
    while not finished.has_ready():
        time.sleep(_POLL_SECONDS)
        try:
            workers = client.nthreads()
        except Exception as error:  # which one depends on how far the client has got in closing
            raise ConnectionError from error
        if workers:
            staffed = time.monotonic()
        elif time.monotonic() - staffed > WORKER_SECONDS:
            raise RunError(
                f"The Dask scheduler has had no worker for {WORKER_SECONDS} s. Start one. {RESUME}"
            )


def _result(future: Any) -> Any:
    from distributed import KilledWorker

    try:
        return pickle.loads(future.result())
    except (RunError, CancelledError, ConnectionError, TimeoutError):
        raise
    except KilledWorker:
        raise RunError(
            f"Each Dask worker that tried a trial died, most often for lack of memory. {RESUME}"
        ) from None
    except ImportError as error:
        raise RunError(f"A Dask worker lacks a module: {error}. {_SAME_INSTALL}") from None
    except Exception as error:
        raise RunError(f"A task failed on a Dask worker with {traced(error)}. {_SAME_INSTALL}") from None
