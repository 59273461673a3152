"""Runs trials in this process, in processes of this machine, or on a Dask cluster."""

import os
import signal
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from threading import Thread, current_thread, main_thread
from typing import TypeVar

import joblib

from robustrec.core.errors import InputError, RunError
from robustrec.core.streams import outlast_readers
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.execution import memory
from robustrec.experiment.execution.cluster import RESUME, run_on_cluster
from robustrec.experiment.failures import gathering, tell

T = TypeVar("T")
R = TypeVar("R")

_BRIEF_RATINGS = 3_000_000  # summed over all fits: about two seconds of work


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None  # None: every core that memory allows
    scheduler: str | None = None

    @property
    def cores(self) -> int:
        return self.jobs or joblib.cpu_count()

    def processes(self, plan: Plan) -> int:
        """How many fit in memory."""
        need, free = memory.needed(plan), memory.available()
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
        if self.scheduler:
            calls = [partial(_with_texts, work, task=task, threads=1) for task in tasks]
            finished = run_on_cluster(self.scheduler, plan, calls)
        else:
            brief = self.jobs is None and _is_brief(plan, fits_each * len(tasks))
            processes = 1 if brief else min(self.processes(plan), len(tasks))
            threads = self.cores // processes
            calls = [partial(_with_texts, work, task=task, threads=threads) for task in tasks]
            finished = _run_here(processes, plan, calls)
        told: set[str] = set()
        for result, texts in finished:
            for text in texts:
                if text not in told:
                    told.add(text)
                    tell(text)
            yield result


def _with_texts(work: Callable[[Plan, T, int], R], plan: Plan, task: T, threads: int) -> tuple[R, list[str]]:
    with gathering() as texts:
        return work(plan, task, threads), texts


def _run_here(processes: int, plan: Plan, calls: Sequence[Callable[[Plan], R]]) -> Iterator[R]:
    # joblib replaces a worker whose memory has grown, between two trials. Nothing is lost by it.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    options = {"n_jobs": processes, "initializer": _prepare_worker, "initargs": (os.getpid(),)}
    parallel = joblib.Parallel(return_as="generator_unordered", batch_size=1, **options)
    try:
        with _deaf_to_the_terminal():
            finished = parallel(joblib.delayed(call)(plan) for call in calls)
        yield from finished
    except BrokenExecutor:
        raise RunError(
            f"A worker died, most often for lack of memory; if so, lower --jobs. {RESUME}"
        ) from None


def _is_brief(plan: Plan, fits: int) -> bool:
    """Whether threads would be done before worker processes paid off. Only kNN's cost is known that well."""
    knn = all(recommender_run.recommender.can_update for recommender_run in plan.recommenders)
    classic = all(attack_run.attack.engine.quick for attack_run in plan.attacks)
    return knn and classic and not plan.detectors and fits * len(plan.ratings) < _BRIEF_RATINGS


@contextmanager
def _deaf_to_the_terminal() -> Iterator[None]:
    """Workers that start meanwhile stay deaf, so that they are stopped by us and print no traceback.

    So does the process with which joblib removes the ratings that they share.
    """
    numbers = [each for each in signal.Signals if each.name in ("SIGINT", "SIGHUP")]  # Windows has no SIGHUP
    before = {
        each: signal.signal(each, signal.SIG_IGN) for each in numbers if current_thread() is main_thread()
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            if handler is not None:
                signal.signal(number, handler)


def _prepare_worker(parent: int) -> None:
    outlast_readers()
    _end_with(parent)


def _end_with(parent: int) -> None:
    """Keeps a worker from outliving a run that was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":  # elsewhere a process keeps its parent's number
        Thread(target=watch, daemon=True).start()
