"""Runs trials in this process, in processes of this machine, or on a Dask cluster."""

import os
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from threading import Thread, current_thread, main_thread
from typing import Any, TypeVar

import joblib
import psutil

from robustrec.attacks.profile import ProfileEngine
from robustrec.catalogue.errors import InputError, RunError
from robustrec.experiment.plan import Plan

T = TypeVar("T")
R = TypeVar("R")

# What a worker needs at its peak; see docs/scale.md.
_BYTES_AT_REST, _BYTES_A_RATING, _BYTES_A_RATING_SCANNED = 500_000_000, 100, 170
_BRIEF_RATINGS = 3_000_000  # summed over all fits: about two seconds of work


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None  # None: every core that memory allows
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(
                f"jobs cannot be {self.jobs}. Give 1 or more, or leave it out to use every core."
            )

    @property
    def cores(self) -> int:
        return self.jobs or joblib.cpu_count()

    def processes(self, plan: Plan) -> int:
        """How many fit in memory."""
        each = _BYTES_A_RATING_SCANNED if plan.guards else _BYTES_A_RATING
        need, free = _BYTES_AT_REST + each * len(plan.ratings), psutil.virtual_memory().available
        if need > free and not self.scheduler:
            raise InputError(
                f"This data needs about {need / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB are free. "
                "Use a larger machine, --scheduler, or the ratings of fewer users."
            )
        return min(self.cores, max(free // need, 1))

    def run(
        self, work: Callable[[Plan, T, int], R], plan: Plan, tasks: Sequence[T], fits_each: int = 1
    ) -> Iterator[R]:
        """`work(plan, task, threads)` for each task, as they finish."""
        if not tasks:
            return
        with ExitStack() as stack:
            if self.scheduler:
                shared, threads = _join_cluster(self.scheduler, plan, stack), 1
                options: dict[str, Any] = {"n_jobs": -1}
            else:
                brief = self.jobs is None and _is_brief(plan, fits_each * len(tasks))
                processes = 1 if brief else min(self.processes(plan), len(tasks))
                shared, threads = plan, self.cores // processes
                options = {"n_jobs": processes, "initializer": _end_with, "initargs": (os.getpid(),)}
            parallel = joblib.Parallel(return_as="generator_unordered", batch_size=1, **options)
            try:
                with _deaf_to_ctrl_c():
                    finished = parallel(joblib.delayed(work)(shared, task, threads) for task in tasks)
                yield from finished
            except BrokenExecutor:
                raise RunError(
                    "A worker died, most often for lack of memory; if so, lower --jobs. "
                    "The same command goes on from the finished trials."
                ) from None


def _is_brief(plan: Plan, fits: int) -> bool:
    """Whether threads would be done before worker processes paid off. Only kNN's cost is known that well."""
    knn = all(contender.recommender.updates for contender in plan.contenders)
    classic = all(isinstance(cell.attack.engine, ProfileEngine) for cell in plan.cells)
    return knn and classic and not plan.guards and fits * len(plan.ratings) < _BRIEF_RATINGS


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Workers that start meanwhile stay deaf, so that they are stopped by us and print no traceback."""
    before = signal.signal(signal.SIGINT, signal.SIG_IGN) if current_thread() is main_thread() else None
    try:
        yield
    finally:
        if before is not None:
            signal.signal(signal.SIGINT, before)


def _end_with(parent: int) -> None:
    """Keeps a worker from outliving a run that was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":  # elsewhere a process keeps its parent's number
        Thread(target=watch, daemon=True).start()


def _join_cluster(address: str, plan: Plan, stack: ExitStack) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. Install it with: pip install ".[cluster]"') from None
    try:
        client = stack.enter_context(Client(address, timeout=10))
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}. Check the address.") from None
    stack.enter_context(joblib.parallel_config(backend="dask", wait_for_workers_timeout=60))
    # As a task and not as scattered data, so that the cluster can make it again if its holder dies.
    return client.submit(lambda: plan, pure=False)
