"""Progress on standard error: live on a terminal, a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import count
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TaskID, TextColumn

from robustrec.reporting.text import printable

if TYPE_CHECKING:
    from robustrec.data.dataset import DataSummary
    from robustrec.experiment.config.plan import Plan

_SECONDS_BETWEEN_LINES = 30
_REMARK = TextColumn("{task.description}")


class Display:
    def __init__(self, shown: bool) -> None:
        self._console = Console(stderr=True, quiet=not shown, markup=False, highlight=False, emoji=False)

    def announce(self, plan: "Plan", data: "DataSummary", fits: int | None = None) -> None:
        trials = plan.scenario.trial_count
        fits = fits or plan.stage_count * trials
        if plan.all_attacks and any(each.part.own for each in plan.recommenders):
            fits += 3  # to check that it learns
        self._console.print(
            f"{printable(data.name)}: {data.size} by {data.users:,} users "
            f"of {data.items:,} items.\n"
            f"Attacks: {len(plan.all_attacks)}, recommenders: {len(plan.recommenders)}, "
            f"detectors: {len(plan.detectors)}, trials: {trials}.\n"
            f"Each recommender is fitted at most {fits:,} times."
        )

    @contextmanager
    def waiting(self, doing: str) -> Iterator[None]:
        with Progress(SpinnerColumn(), TextColumn(doing), **self._live) as spinner:
            spinner.add_task(doing, total=None)
            yield

    @contextmanager
    def computing(self, doing: str) -> Iterator[None]:
        """As `waiting`, for work that may have to be compiled first."""
        spinner = Progress(SpinnerColumn(), TextColumn(doing), _REMARK, **self._live)
        with spinner, self._showing_compiles(spinner, spinner.add_task("", total=None)):
            yield

    @contextmanager
    def steps(self, doing: str) -> Iterator[Callable[[int, int], None]]:
        columns = SpinnerColumn(), TextColumn(doing), BarColumn(), MofNCompleteColumn(), _REMARK
        with Progress(*columns, **self._live) as bar:
            task = bar.add_task("starting; the first run after an install also compiles", total=None)
            marks: list[tuple[float, int]] = []
            logged = time.monotonic()

            def update(done: int, total: int) -> None:
                nonlocal logged
                now = time.monotonic()
                if not marks and done:
                    self._console.print(f"Going on from an earlier run: {done} of {total} steps are done.")
                marks.append((now, done))
                left = _time_left(marks, total)
                bar.update(task, completed=done, total=total, description=left)
                if not self._console.is_terminal and now - logged > _SECONDS_BETWEEN_LINES:
                    logged = now
                    self._console.print(f"{doing}: {done} of {total}, {left}")

            with self._showing_compiles(bar, task):
                yield update

    def _showing_compiles(self, bar: Progress, task: TaskID) -> AbstractContextManager[object]:
        from robustrec.kernels.compiling import telling_of_compiles  # Numba is slow to import

        parts = count(1)

        def show() -> None:
            if (part := next(parts)) == 1:
                self._console.print("Compiling for this machine. Later runs skip this.")
            bar.update(task, description=f"compiling part {part}")

        return telling_of_compiles(show)

    @property
    def _live(self) -> dict:
        return {"console": self._console, "transient": True, "disable": not self._console.is_terminal}


def _time_left(marks: list[tuple[float, int]], total: int) -> str | None:
    if len(marks) < 2:
        return None
    # The first steps include starting up and compiling, so the pace is that of the later ones.
    (then, before), (now, done) = marks[len(marks) // 4], marks[-1]
    seconds = (now - then) / max(done - before, 1) * (total - done)
    return f"about {seconds / 60:.0f} min left" if seconds > 150 else f"about {seconds:.0f} s left"
