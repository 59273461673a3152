"""`scenario` and `evaluate`."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from robustrec.api.gate import Baseline
from robustrec.api.inputs import Data, Reading, command_line, given, read_data, recommender_entries, spelt
from robustrec.api.publish import run_output
from robustrec.api.running import Job
from robustrec.core.declarations import is_file
from robustrec.core.errors import InputError
from robustrec.data.dataset import Dataset
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.config.scenario import DataEntry, read_scenario, scenario_of
from robustrec.experiment.execution.workers import Workers
from robustrec.experiment.runner import run_plan
from robustrec.experiment.searches.auto.task import most_search_fits
from robustrec.reporting.progress import Display
from robustrec.results.schema import Results, results_file

EVALUATED = ("plain", "confstrict", "weighted", "imputation-ds", "popularity", "bias")


def scenario(
    scenario: str | Path | Mapping[str, Any] = "standard",
    *,
    data: "Data | None" = None,
    out: str | Path | None = None,
    baseline: str | Path | Results | None = None,
    model: Any = None,
    cap: float | str | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **reading: Unpack[Reading],
) -> Results:
    """Attack, detect and score, as a scenario says: a built-in name, a TOML file, or a dict of its keys.

    `data` replaces the scenario's own, and `model` its recommenders: a name, an object with `fit` and
    `score`, a dict like a `[[recommender]]` entry, or a list of those. `cap` puts an exposure cap on
    every recommender. Files are written only if `out` is given. A failed gate raises nothing: see
    `Results.passed` and `Results.judgement`.
    """
    _refuse_data(scenario)
    workers, display = Workers(jobs, scheduler), Display(progress)
    changes = given(seed=seed, recommender=None if model is None else recommender_entries(model))
    spec, name, base = read_scenario(scenario, changes)
    spec = spec.capped(cap)
    if model is not None and spec.folders:  # the caller's model is looked for in the working folder
        spec = spec.model_copy(update={"folders": spec.folders.model_copy(update={"recommender": "."})})
    if isinstance(baseline, str | Path):
        baseline = results_file(baseline)  # so that the check on `out` protects it
    earlier = None if baseline is None else Baseline.read(baseline)
    with display.waiting("Reading the data"):
        dataset = _scenario_data(spec.data, base, data, given(**reading))
        reuse = earlier.targets_in(dataset) if earlier else ()
        plan = Plan.build(spec, dataset.ratings, base, reuse, base if model is None else Path())
    output = run_output("scenario", out, scenario, baseline, *dataset.paths)
    display.announce(plan, dataset.summary, plan.stages * spec.trial_count + most_search_fits(plan))

    source = "YOUR-SCENARIO.toml" if isinstance(scenario, Mapping) else scenario
    named = None if data is None else spelt(data, dataset)
    rerun = command_line("scenario", source, reading=reading, data=named, model=model, cap=cap, seed=seed)
    return Job("scenario", name, rerun, dataset, plan, base, earlier).run(run_plan, output, workers, display)


def evaluate(
    data: Data,
    model: Any = None,
    *,
    out: str | Path | None = None,
    cap: float | str | None = None,
    similarity: str | Sequence[str] | None = None,
    neighbours: int | Sequence[int] | None = None,
    threshold: float | Sequence[float] | None = None,
    top: int | Sequence[int] | None = None,
    split: str | None = None,
    folds: int | None = None,
    trials: int | None = None,
    sample: int | str | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    progress: bool = False,
    **reading: Unpack[Reading],
) -> Results:
    """The quality of recommenders on clean data: a scenario without attacks."""
    workers, display = Workers(jobs), Display(progress)
    knn = given(similarity=similarity, neighbours=neighbours, threshold=threshold)
    keys = given(top=top, split=split, folds=folds, trials=trials, sample=sample, seed=seed)
    spec = scenario_of(
        keys | {"recommender": recommender_entries(EVALUATED if model is None else model, **knn)}
    ).capped(cap)
    with display.waiting("Reading the data"):
        dataset = read_data(data, reading)
        plan = Plan.build(spec, dataset.ratings)
    output = run_output("evaluate", out, *dataset.paths)
    display.announce(plan, dataset.summary)
    rerun = command_line(
        "evaluate", spelt(data, dataset), reading=reading, model=model, cap=cap, **knn, **keys
    )
    return Job("evaluate", "evaluate", rerun, dataset, plan).run(run_plan, output, workers, display)


def _refuse_data(scenario: object) -> None:
    """Other commands take the data first."""
    if not isinstance(scenario, str | Path | Mapping):
        raise InputError(f"A {type(scenario).__name__} is not a scenario. Pass ratings as data=.")
    name = "" if isinstance(scenario, Mapping) else str(scenario)
    if not is_file(name) and re.search(r"(?i)[./\\]|^(demo$|ml-|-$)", name):
        raise InputError(
            f"{name!r} is neither a built-in scenario nor a .toml file. "
            f"If it holds ratings, use: robustrec scenario --data {shlex.quote(name)}"
        )


def _scenario_data(entry: DataEntry, base: Path, data: "Data | None", reading: dict[str, Any]) -> Dataset:
    """The caller's paths are relative to the working folder, and the scenario's to its own."""
    stated = given(**entry.model_dump(exclude={"path", "items"}), items=entry.items and base / entry.items)
    if data is not None:
        return read_data(data, stated | reading)
    return read_data(entry.path or "demo", stated | reading, base)
