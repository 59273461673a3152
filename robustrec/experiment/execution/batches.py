"""Runs tasks of one kind, keeping each result so that an interrupted run does not repeat it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

from robustrec.experiment.config.plan import Plan
from robustrec.experiment.execution.checkpoint import Checkpoint
from robustrec.experiment.execution.workers import Workers
from robustrec.experiment.run.refits import Refit
from robustrec.results.schema import Measured

R = TypeVar("R", Measured, Refit)

Progress = Callable[[int, int], None]
"""Told how many steps are done, and of how many."""


class StepCounter:
    """The steps of a run, over all of its kinds of task."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._done, self._total = progress, 0, 0

    def add(self, done: int, total: int) -> None:
        self._done, self._total = self._done + done, self._total + total

    def show(self) -> None:
        self._progress(self._done, self._total)

    def step(self, steps: int = 1) -> None:
        self._done += steps
        self.show()


class Batch(Generic[R]):
    """What failed in an earlier run is tried again."""

    def __init__(
        self,
        name: str,
        count: int,
        kind: type[R],
        checkpoint: Checkpoint,
        counter: StepCounter,
        steps: int = 1,
    ) -> None:
        """Each task counts as so many `steps`, so that the time left is about right."""
        self._name, self._checkpoint, self._counter, self._steps = name, checkpoint, counter, steps
        kept = {number: checkpoint.load(f"{name}-{number}", kind) for number in range(count)}
        self._done: dict[int, R] = {
            number: each for number, each in kept.items() if each and not each.failures
        }
        counter.add(steps * len(self._done), steps * count)

    def run(
        self,
        work: Callable[[Plan, Any, int], R],
        plan: Plan,
        tasks: Sequence[Any],
        workers: Workers,
        fits: int,
    ) -> list[R]:
        """The results in the order of `tasks`, each of which takes up to so many `fits`."""
        waiting = [(number, task) for number, task in enumerate(tasks) if number not in self._done]
        for number, result in workers.run(partial(_numbered, work), plan, waiting, fits):
            self._checkpoint.save(f"{self._name}-{number}", result)
            self._done[number] = result
            self._counter.step(self._steps)
        return [self._done[number] for number in range(len(tasks))]


def _numbered(
    work: Callable[[Plan, Any, int], R], plan: Plan, task: tuple[int, Any], threads: int
) -> tuple[int, R]:
    return task[0], work(plan, task[1], threads)
