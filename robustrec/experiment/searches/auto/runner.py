"""Takes a plan through its refits, and through every search of `auto`."""

from robustrec.core.errors import InputError, PluginError
from robustrec.data.arrays import Indices
from robustrec.data.ratings import Ratings
from robustrec.experiment.aggregate.reducer import joined
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.execution.batches import Batch, StepCounter
from robustrec.experiment.execution.checkpoint import Checkpoint
from robustrec.experiment.execution.workers import Workers
from robustrec.experiment.run.campaigns import launch
from robustrec.experiment.run.refits import Noise, Refit, refit_tasks, run_refit
from robustrec.experiment.searches.auto.outcome import detection_rows, run_search
from robustrec.experiment.searches.auto.task import Task, TaskRun, most_fits, search_tasks
from robustrec.results.schema import Measured

_STEPS_A_SEARCH = 10  # it takes about as long as so many trials


class Searches:
    """`mark` is that of `budget`; a scenario has none."""

    def __init__(
        self, plan: Plan, checkpoint: Checkpoint, counter: StepCounter, mark: float | None = None
    ) -> None:
        self._plan, self._mark, self._tasks = plan, mark, search_tasks(plan, mark)
        self._refitted = refit_tasks(plan) if mark is None or self._tasks else []
        self._refits = Batch("refit", len(self._refitted), Refit, checkpoint, counter)
        self._searches = Batch("search", len(self._tasks), Measured, checkpoint, counter, _STEPS_A_SEARCH)

    def run(self, workers: Workers) -> tuple[Measured, Noise]:
        plan = self._plan
        refits = self._refits.run(run_refit, plan, self._refitted, workers, 1)
        noise = Noise(plan, refits)
        tasks: list[Task] = [task._replace(noise=noise.by_item.get(task.recommender)) for task in self._tasks]
        fits = max((most_fits(plan, task) for task in tasks), default=0)
        found = joined(self._searches.run(run_search, plan, tasks, workers, fits))
        failures = [failure for refit in refits for failure in refit.failures]
        return joined(
            [found, Measured(rows=list(detection_rows(found.screenings)), failures=failures)]
        ), noise


def worst_fakes(plan: Plan, threads: int) -> tuple[Indices, Ratings]:
    """The target and the very fakes of the winner, for a plan of one size, recommender and defence."""
    if len(plan.recommenders) > 1:
        raise InputError("`attack` takes one model. To attack several, use `scenario`.")
    run = TaskRun(plan, Task(search=0, recommender=0), threads)
    run.run(narrow=False)
    for failure in run.failures:
        raise PluginError(failure.message)
    found = run.weakest[plan.detectors[0].part.name if plan.detectors else None].best(run.sizes[-1])
    assert found is not None  # the one size was searched
    targets = run.confirmer.space.attacked(found.candidate)
    return targets, launch(found.plan.attacks[0], plan.ratings, targets, plan.trial_seed(0)).ratings
