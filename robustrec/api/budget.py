"""`budget`."""

from functools import partial
from typing import Any

from robustrec.api.command import command, command_line
from robustrec.api.inputs import (
    given,
    knn_options,
    read_data,
    read_options,
    recommender_entries,
    several,
    spelt,
    with_options,
)
from robustrec.api.publish import run_output
from robustrec.api.requests import BudgetRequest
from robustrec.api.running import Job
from robustrec.core.errors import InputError
from robustrec.data.feedback import FeedbackName
from robustrec.experiment.aggregate.caps import measure_caps
from robustrec.experiment.aggregate.reducer import joined
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.config.scenario import Scenario, scenario_of
from robustrec.experiment.execution.batches import Progress
from robustrec.experiment.execution.checkpoint import Checkpoint
from robustrec.experiment.execution.workers import Workers
from robustrec.experiment.searches.auto.task import most_search_fits
from robustrec.experiment.searches.budget.runner import run_budget
from robustrec.experiment.searches.budget.task import most_sizes
from robustrec.metrics.harm import ENOUGH_SERVED, MOST_FALSE_ALARMS
from robustrec.reporting.progress import Display
from robustrec.results.schema import Measured, Results

_MODELS = {"ratings": ("plain", "confstrict", "weighted"), "events": ("covisit", "ials", "graph-filter")}
_USUAL_MARKS = {"push": 0.1, "nuke": 0.5}


@command(BudgetRequest)
def budget(request: BudgetRequest) -> Results:
    """Without a `target`, `auto` prices the weakest target and a typical one, and a push must add `exposure`
    to what the item has. Other attacks take four targets.

    Returns
    -------
    Results
        The counts are in `budgets`.
    """
    workers, display = Workers(request.jobs, request.scheduler), Display(request.progress)
    if request.exposure is not None and not 0 < request.exposure <= 1:
        raise InputError(
            f"The exposure cannot be {request.exposure}. Give a share above 0 and up to 1, such as 0.1."
        )
    with display.waiting("Reading the data"):
        dataset = read_data(request.data, read_options(request))
        plan = Plan.build(_scenario(request, dataset.ratings.feedback.name), dataset.ratings)
    mark = request.exposure or _USUAL_MARKS[plan.scenario.attack[0].goal[0]]
    output = run_output("budget", request.out, *dataset.paths)
    tasks = sum(len(plan.targets[each.aim, 0]) for each in plan.attacks)
    fits = tasks * most_sizes(plan) * (1 + len(plan.detectors)) + most_search_fits(plan, mark)
    display.announce(plan, dataset.summary, fits)
    rerun = command_line("budget", request, data=spelt(request.data, dataset))
    return Job("budget", "budget", rerun, dataset, plan).run(
        partial(_measure, mark), output, workers, display
    )


def _scenario(request: BudgetRequest, feedback: FeedbackName) -> Scenario:
    targets = None if request.target is None else several(request.target)
    aim = given(goal=request.goal, size=request.max_accounts, targets=targets)
    attacks = [aim | {"kind": each} for each in several(request.kind or "auto")]
    models = _MODELS[feedback] if request.model is None else request.model
    fewest, detector = request.min_accounts, request.detector
    keys = {
        "attack": with_options(attacks, {"effort": request.effort}, _search_settings),
        "recommender": recommender_entries(models, knn_options(request)),
        "detector": {"kind": detector} if detector else (),
        "gate": () if fewest is None else _gates(fewest, defended=bool(detector)),
    }
    return scenario_of(keys | {"seed": request.seed, "top": request.top, "trials": 1}).capped(request.cap)


def _search_settings(kind: object) -> tuple[str, ...]:
    return ("effort",) if str(kind).lower() == "auto" else ()


def _measure(
    mark: float, plan: Plan, workers: Workers, checkpoint: Checkpoint, progress: Progress
) -> Measured:
    return joined([run_budget(mark, plan, workers, checkpoint, progress), measure_caps(plan, workers.cores)])


def _gates(min_accounts: int, *, defended: bool) -> list[dict[str, Any]]:
    """Neither recommending nothing nor removing genuine users is a way through."""
    stage = "sanitised" if defended else "attacked"
    return [
        {"metric": "accounts-needed", "stage": stage, "min": min_accounts},
        {"metric": "users-served", "stage": stage, "min": ENOUGH_SERVED},
        *([{"metric": "false-positive-rate", "max": MOST_FALSE_ALARMS}] if defended else []),
    ]
