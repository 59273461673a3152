"""Runs tasks of one kind, keeping each result so that an interrupted run does not repeat it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

from robustrec.experiment.checkpoint import Checkpoint
from robustrec.experiment.plan import Plan
from robustrec.experiment.refits import Refit
from robustrec.experiment.results import Measured
from robustrec.experiment.workers import Workers

R = TypeVar("R", Measured, Refit)

Progress = Callable[[int, int], None]
"""Told how many steps are done, and of how many."""


class Tally:
    """The steps of a run, over all of its kinds of task."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._done, self._total = progress, 0, 0

    def add(self, done: int, total: int) -> None:
        self._done, self._total = self._done + done, self._total + total

    def show(self) -> None:
        self._progress(self._done, self._total)

    def step(self) -> None:
        self._done += 1
        self.show()


class Batch(Generic[R]):
    """What failed in an earlier run is tried again."""

    def __init__(self, name: str, count: int, kind: type[R], checkpoint: Checkpoint, tally: Tally) -> None:
        self._name, self._checkpoint, self._tally = name, checkpoint, tally
        kept = {number: checkpoint.load(f"{name}-{number}", kind) for number in range(count)}
        self._done: dict[int, R] = {
            number: each for number, each in kept.items() if each and not each.failures
        }
        tally.add(len(self._done), count)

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
            self._tally.step()
        return [self._done[number] for number in range(len(tasks))]


def _numbered(
    work: Callable[[Plan, Any, int], R], plan: Plan, task: tuple[int, Any], threads: int
) -> tuple[int, R]:
    return task[0], work(plan, task[1], threads)
