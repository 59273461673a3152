"""`budget`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from robustrec.api.inputs import (
    Data,
    Reading,
    command_line,
    given,
    read_data,
    recommender_entries,
    several,
    spelt,
    with_options,
)
from robustrec.api.publish import run_output
from robustrec.api.running import Job
from robustrec.core.errors import InputError
from robustrec.experiment.aggregate.caps import measure_caps
from robustrec.experiment.aggregate.reducer import joined
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.config.scenario import scenario_of
from robustrec.experiment.execution.batches import Progress
from robustrec.experiment.execution.checkpoint import Checkpoint
from robustrec.experiment.execution.workers import Workers
from robustrec.experiment.searches.auto.task import most_search_fits
from robustrec.experiment.searches.budget.runner import run_budget
from robustrec.experiment.searches.budget.task import most_sizes
from robustrec.metrics.registry import ENOUGH_SERVED, MOST_FALSE_ALARMS
from robustrec.reporting.progress import Display
from robustrec.results.schema import Measured, Results

_MODELS = ("plain", "confstrict", "weighted")


def budget(
    data: Data,
    *,
    target: str | int | Sequence[str | int] | None = None,
    model: Any = None,
    cap: float | str | None = None,
    kind: str | Sequence[str] | None = None,
    detector: str | Sequence[str] | None = None,
    goal: str = "push",
    exposure: float | None = None,
    top: int = 10,
    max_accounts: int | str = "25%",
    min_accounts: int | None = None,
    effort: int | None = None,
    similarity: str | None = None,
    neighbours: int | None = None,
    threshold: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: str | Path | None = None,
    progress: bool = False,
    **reading: Unpack[Reading],
) -> Results:
    """The fewest accounts with which each target reaches `exposure`; see `Results.budgets`.

    For a nuke, `exposure` is the share to lose. The defaults are 0.1 and 0.5. Without `target`, `auto`
    prices the weakest target and a typical one, and a push must add `exposure` to what the item has; other
    attacks take four targets. `effort` is that of `auto`. `min_accounts` adds a gate, which is
    judged with the detector where there is one.
    """
    workers, display = Workers(jobs, scheduler), Display(progress)
    knn = given(similarity=similarity, neighbours=neighbours, threshold=threshold)
    aim = given(goal=goal, size=max_accounts, targets=None if target is None else several(target))
    attacks = [aim | {"kind": each} for each in several(kind or "auto")]
    keys = {
        "attack": with_options(attacks, {"effort": effort}, _search_settings),
        "recommender": recommender_entries(_MODELS if model is None else model, **knn),
        "detector": {"kind": detector} if detector else (),
        "gate": () if min_accounts is None else _gates(min_accounts, defended=bool(detector)),
    }
    spec = scenario_of(keys | {"seed": seed, "top": top, "trials": 1}).capped(cap)
    mark = exposure if exposure is not None else 0.1 if spec.attack[0].goal == ("push",) else 0.5
    if not 0 < mark <= 1:
        raise InputError(f"The exposure cannot be {mark}. Give a share above 0 and up to 1, such as 0.1.")
    with display.waiting("Reading the data"):
        dataset = read_data(data, reading)
        plan = Plan.build(spec, dataset.ratings)
    output = run_output("budget", out, *dataset.paths)
    tasks = sum(len(plan.targets[attack_run.aim, 0]) for attack_run in plan.attacks)
    display.announce(
        plan,
        dataset.summary,
        tasks * most_sizes(plan) * (1 + len(plan.detectors)) + most_search_fits(plan, mark),
    )

    options = given(
        target=target, model=model, kind=kind, detector=detector, goal=goal, exposure=exposure, top=top
    )
    options |= given(
        cap=cap, effort=effort, max_accounts=max_accounts, min_accounts=min_accounts, seed=seed, **knn
    )
    rerun = command_line("budget", spelt(data, dataset), reading=reading, **options, out="out")
    return Job("budget", "budget", rerun, dataset, plan).run(
        partial(_measure, mark), output, workers, display
    )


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
        *[{"metric": "false-positive-rate", "max": MOST_FALSE_ALARMS}] * defended,
    ]
