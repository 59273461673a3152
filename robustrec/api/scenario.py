"""`scenario` and `evaluate`."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from robustrec.api.command import command, command_line
from robustrec.api.gate import Baseline
from robustrec.api.inputs import (
    given,
    knn_options,
    read_data,
    read_options,
    recommender_entries,
    spelt,
    warn_of,
)
from robustrec.api.publish import run_output
from robustrec.api.requests import EvaluateRequest, ScenarioRequest
from robustrec.api.running import Job
from robustrec.core.declarations import is_file
from robustrec.core.errors import InputError
from robustrec.core.sharing import without_passwords
from robustrec.data.dataset import Dataset
from robustrec.data.loading import read_test
from robustrec.data.ratings import Ratings
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.config.scenario import DataEntry, Scenario, read_scenario, scenario_of
from robustrec.experiment.execution.workers import Workers
from robustrec.experiment.runner import run_plan
from robustrec.experiment.searches.auto.task import most_search_fits
from robustrec.reporting.progress import Display
from robustrec.results.files import results_file
from robustrec.results.schema import Results

_EVALUATED = {
    "ratings": ("plain", "confstrict", "weighted", "imputation-ds", "popularity", "bias"),
    "events": ("covisit", "ials", "graph-filter", "popularity"),
}


@command(ScenarioRequest)
def scenario(request: ScenarioRequest) -> Results:
    """`model` replaces the scenario's recommenders, and `cap` goes on every one of them. Files are written
    only if `out` is given.

    Returns
    -------
    Results
        Every figure. A failed gate raises nothing: see `passed` and `judgement`.
    """
    source, model = request.scenario, request.model
    _refuse_data(source)
    workers, display = Workers(request.jobs, request.scheduler), Display(request.progress)
    changes = given(seed=request.seed, recommender=None if model is None else recommender_entries(model))
    changes |= _held_out(request)
    spec, name, base = read_scenario(source, changes)
    if model is not None and spec.folders:  # the caller's model is looked for in the working folder
        spec = spec.model_copy(update={"folders": spec.folders.model_copy(update={"recommender": "."})})
    # As a file and not a folder, so that the check on `out` protects it.
    baseline = (
        results_file(request.baseline) if isinstance(request.baseline, str | Path) else request.baseline
    )
    earlier = None if baseline is None else Baseline.read(baseline)
    with display.waiting("Reading the data"):
        dataset = _scenario_data(request, spec.data, base)
        reuse = earlier.targets_in(dataset) if earlier else ()
        has_choice, spec = spec.events is not None, spec.for_data(dataset.ratings).capped(request.cap)
        spec = spec.model_copy(update={"test": spec.test and str((base / spec.test).absolute())})
        dataset, test = _with_test(dataset, spec)
        plan = Plan.build(spec, dataset.ratings, base, reuse, base if model is None else Path(), test)
    if has_choice and dataset.ratings.feedback.name == "events":
        plan.choices.append(
            "The data holds events, so the scenario ran its attacks and recommenders for events."
        )
    output = run_output("scenario", request.out, source, baseline, *dataset.paths)
    display.announce(
        plan, dataset.summary, plan.stage_count * plan.scenario.trial_count + most_search_fits(plan)
    )
    rerun = command_line(
        "scenario",
        request,
        scenario="YOUR-SCENARIO.toml" if isinstance(source, Mapping) else source,
        data=None if request.data is None else spelt(request.data, dataset),
    )
    return Job("scenario", name, rerun, dataset, plan, base, earlier).run(run_plan, output, workers, display)


@command(EvaluateRequest)
def evaluate(request: EvaluateRequest) -> Results:
    """It is a scenario without attacks.

    Returns
    -------
    Results
        The quality of each recommender, and the differences between them.
    """
    workers, display = Workers(request.jobs), Display(request.progress)
    stated = {key: getattr(request, key) for key in ("top", "folds", "trials", "sample", "seed")}
    with display.waiting("Reading the data"):
        dataset = read_data(request.data, read_options(request))
        models = _EVALUATED[dataset.ratings.feedback.name] if request.model is None else request.model
        keys = given(**stated) | _held_out(request)
        spec = scenario_of(keys | {"recommender": recommender_entries(models, knn_options(request))})
        dataset, test = _with_test(dataset, spec)
        plan = Plan.build(spec.capped(request.cap), dataset.ratings, test=test)
    output = run_output("evaluate", request.out, *dataset.paths)
    display.announce(plan, dataset.summary)
    rerun = command_line("evaluate", request, data=spelt(request.data, dataset))
    return Job("evaluate", "evaluate", rerun, dataset, plan).run(run_plan, output, workers, display)


def _held_out(request: ScenarioRequest | EvaluateRequest) -> dict[str, Any]:
    if request.split and request.test:
        raise InputError("A test file takes the place of a split. Give --test or --split, not both.")
    return given(split=request.split, test=request.test and str(Path(request.test).absolute()))


def _refuse_data(scenario: object) -> None:
    """Other commands take the data first."""
    if not isinstance(scenario, str | Path | Mapping):
        raise InputError(f"A {type(scenario).__name__} is not a scenario. Pass ratings as data=.")
    name = "" if isinstance(scenario, Mapping) else str(scenario)
    if not is_file(name) and re.search(r"(?i)[./\\]|^(demo(-events)?$|ml-|-$)", name):
        name = without_passwords(name)
        raise InputError(
            f"{name!r} is neither a built-in scenario nor a .toml file. "
            f"If it holds ratings, use: robustrec scenario --data {shlex.quote(name)}"
        )


def _scenario_data(request: ScenarioRequest, entry: DataEntry, base: Path) -> Dataset:
    """The caller's paths are relative to the working folder, and the scenario's to its own."""
    stated = given(**entry.model_dump(exclude={"path", "items"}), items=entry.items and base / entry.items)
    if request.data is not None:
        return read_data(request.data, read_options(request, stated))
    return read_data(entry.path or "demo", read_options(request, stated), base)


def _with_test(dataset: Dataset, spec: Scenario) -> tuple[Dataset, Ratings | None]:
    if spec.test is None:
        return dataset, None
    test, summary = read_test(spec.test, dataset)
    warn_of(summary.doubts[len(dataset.summary.doubts) :])
    return replace(dataset, summary=summary, paths=(*dataset.paths, Path(spec.test))), test
