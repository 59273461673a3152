"""`scenario` and `evaluate`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from robustrec.api.gate import Baseline
from robustrec.api.inputs import Data, Reading, command_line, given, read_data, recommender_entries, spelt
from robustrec.api.publish import run_output
from robustrec.api.running import Job
from robustrec.data.source import Dataset
from robustrec.experiment.parts import shareable
from robustrec.experiment.plan import Plan
from robustrec.experiment.results import Results
from robustrec.experiment.runner import run_plan
from robustrec.experiment.scenario import DataEntry, read_scenario, scenario_of
from robustrec.experiment.workers import Workers
from robustrec.reporting.progress import Display

EVALUATED = ("plain", "confstrict", "weighted", "imputation-ds", "popularity", "bias")


def scenario(
    scenario: str | Path | Mapping[str, Any] = "standard",
    *,
    data: "Data | None" = None,
    out: str | Path | None = None,
    baseline: str | Path | Results | None = None,
    model: Any = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **reading: Unpack[Reading],
) -> Results:
    """Attack, detect and score, as a scenario says: a built-in name, a TOML file, or a dict of its keys.

    `data` replaces the scenario's own, and `model` its recommenders: a name, an object with `fit` and
    `score`, a dict like a `[[recommender]]` entry, or a list of those. Files are written only if `out`
    is given. A failed gate raises nothing: see `Results.passed` and `Results.judgement`.
    """
    workers, display = Workers(jobs, scheduler), Display(progress)
    changes = given(seed=seed, recommender=None if model is None else recommender_entries(model))
    spec, name, base = read_scenario(scenario, changes)
    earlier = None if baseline is None else Baseline.read(baseline)
    with display.waiting("Reading the data"):
        dataset = _scenario_data(spec.data, base, data, given(**reading))
        reuse = earlier.targets_in(dataset) if earlier else ()
        plan = Plan.build(spec, dataset.ratings, base, reuse, base if model is None else Path())
    output = run_output("scenario", out, scenario, baseline, *dataset.paths)
    display.announce(plan, dataset.summary)

    source = "YOUR-SCENARIO.toml" if isinstance(scenario, Mapping) else shareable(scenario)
    named = None if data is None else spelt(data, dataset)
    rerun = command_line("scenario", source, reading=reading, data=named, model=model, seed=seed)
    return Job("scenario", name, rerun, dataset, plan, base, earlier).run(run_plan, output, workers, display)


def evaluate(
    data: Data,
    model: Any = None,
    *,
    out: str | Path | None = None,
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
    )
    with display.waiting("Reading the data"):
        dataset = read_data(data, reading)
        plan = Plan.build(spec, dataset.ratings)
    output = run_output("evaluate", out, *dataset.paths)
    display.announce(plan, dataset.summary)
    rerun = command_line("evaluate", spelt(data, dataset), reading=reading, model=model, **knn, **keys)
    return Job("evaluate", "evaluate", rerun, dataset, plan).run(run_plan, output, workers, display)


def _scenario_data(entry: DataEntry, base: Path, data: "Data | None", reading: dict[str, Any]) -> Dataset:
    """The caller's paths are relative to the working folder, and the scenario's to its own."""
    stated = given(**entry.model_dump(exclude={"path", "items"}), items=entry.items and base / entry.items)
    if data is not None:
        return read_data(data, stated | reading)
    return read_data(entry.path or "demo", stated | reading, base)
