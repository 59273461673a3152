"""Takes a plan through one budget search for each attack and target."""

from collections.abc import Iterator

from robustrec.experiment.aggregate.reducer import joined
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.execution.batches import Batch, Progress, StepCounter
from robustrec.experiment.execution.checkpoint import Checkpoint
from robustrec.experiment.execution.workers import Workers
from robustrec.experiment.run.learning import learning_rows
from robustrec.experiment.searches.auto.runner import Searches
from robustrec.experiment.searches.budget.task import BudgetTask, most_sizes, run_budget_task
from robustrec.metrics.harm import has_nothing_to_lose
from robustrec.results.columns import Place
from robustrec.results.schema import Budget, Measured, Row


def run_budget(
    mark: float, plan: Plan, workers: Workers, checkpoint: Checkpoint, progress: Progress
) -> Measured:
    tasks = [
        BudgetTask(n, int(item), mark)
        for n, attack_run in enumerate(plan.attacks)
        for item in plan.targets[attack_run.aim, 0]
    ]
    counter = StepCounter(progress)
    batch = Batch("budget", len(tasks), Measured, checkpoint, counter)
    searches = Searches(plan.unsplit(), checkpoint, counter, mark)
    counter.show()
    listed = batch.run(run_budget_task, plan, tasks, workers, most_sizes(plan))
    measured = joined([*listed, searches.run(workers)[0]])
    rows = [*_fewest_over_targets(measured), *learning_rows(plan, measured.failures)]
    return joined([measured, Measured(rows=rows)])


def _fewest_over_targets(measured: Measured) -> Iterator[Row]:
    """`accounts-needed`. Where no target was reached it is one past the limit, and has no upper bound."""
    by_place: dict[Place, list[Budget]] = {}
    for budget in measured.budgets:
        columns = budget.model_dump(include=Place.model_fields.keys() - {"accounts"})
        by_place.setdefault(Place(**columns), []).append(budget)
    for place, found in by_place.items():
        judged = [
            each
            for each in found
            if each.clean is not None and not has_nothing_to_lose(each.goal, each.clean)
        ]
        needed = [each.limit + 1 if each.accounts is None else each.accounts for each in judged]
        needed += [each.unclear for each in judged if each.unclear]  # noise must not pass a gate
        # A figure from the other targets alone could hide the cheapest.
        failed = any(
            each.attack == place.attack
            and each.recommender in (None, place.recommender)
            and each.detector in (None, place.detector)
            for each in measured.failures
        )
        value = min(needed) if needed and not failed else None
        low = value if value and value > found[0].limit else None
        yield Row(**dict(place), metric="accounts-needed", value=value, low=low, n=len(judged))
        yield Row(**dict(place), metric="users-served", value=min(each.served or 0 for each in found))
        if place.detector:
            alarms = max(each.false_alarms or 0 for each in found)
            yield Row(**dict(place), metric="false-positive-rate", value=alarms)
