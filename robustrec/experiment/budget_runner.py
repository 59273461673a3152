"""Takes a plan through one budget search for each attack and target."""

from collections.abc import Iterator, Sequence

from robustrec.experiment.budget import Hunt, most_sizes, run_hunt
from robustrec.experiment.checkpoint import Checkpoint
from robustrec.experiment.learning import learning_rows
from robustrec.experiment.plan import Plan
from robustrec.experiment.reducer import joined
from robustrec.experiment.results import Budget, Measured, Place, Row
from robustrec.experiment.runner import Progress
from robustrec.experiment.workers import Workers
from robustrec.metrics.names import has_nothing_to_lose


def run_budget(
    mark: float, plan: Plan, workers: Workers, checkpoint: Checkpoint, progress: Progress
) -> Measured:
    hunts = [
        Hunt(n, int(item), mark) for n, cell in enumerate(plan.cells) for item in plan.targets[cell.aim, 0]
    ]
    kept = {hunt: checkpoint.load(_name(hunt), Measured) for hunt in hunts}
    done = {hunt: found for hunt, found in kept.items() if found and not found.failures}
    progress(len(done), len(hunts))
    waiting = [hunt for hunt in hunts if hunt not in done]
    for hunt, found in workers.run(run_hunt, plan, waiting, most_sizes(plan)):
        checkpoint.save(_name(hunt), found)
        done[hunt] = found
        progress(len(done), len(hunts))
    measured = joined(done[hunt] for hunt in hunts)
    targets = len(hunts) // len(plan.cells)
    rows = [*_fewest_over_targets(measured.budgets, targets), *learning_rows(plan, measured.failures)]
    return joined([measured, Measured(rows=rows)])


def _fewest_over_targets(budgets: Sequence[Budget], targets: int) -> Iterator[Row]:
    """`accounts-needed`. Where no target was reached it is one past the limit, and has no upper bound."""
    by_place: dict[Place, list[Budget]] = {}
    for budget in budgets:
        columns = budget.model_dump(include=Place.model_fields.keys() - {"accounts"})
        by_place.setdefault(Place(**columns), []).append(budget)
    for place, found in by_place.items():
        judged = [
            each
            for each in found
            if each.clean is not None and not has_nothing_to_lose(each.goal, each.clean)
        ]
        needed = [each.limit + 1 if each.accounts is None else each.accounts for each in judged]
        value = min(needed) if needed and len(found) == targets else None
        low = value if value and value > found[0].limit else None
        yield Row(**dict(place), metric="accounts-needed", value=value, low=low, n=len(judged))
        yield Row(**dict(place), metric="users-served", value=min(each.served or 0 for each in found))
        if place.detector:
            alarms = max(each.false_alarms or 0 for each in found)
            yield Row(**dict(place), metric="false-positive-rate", value=alarms)


def _name(hunt: Hunt) -> str:
    return "-".join(map(str, hunt))
