"""`tune`."""

from collections.abc import Callable, Sequence
from functools import partial
from math import nan
from typing import Any, NamedTuple

import pandas as pd

from robustrec.api.command import command
from robustrec.api.files import Output
from robustrec.api.inputs import (
    given,
    knn_options,
    read_data,
    read_options,
    usual_model,
)
from robustrec.api.requests import TuneRequest
from robustrec.core.errors import InputError, suggest
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.config.scenario import scenario_of
from robustrec.experiment.execution.batches import Progress
from robustrec.experiment.execution.workers import Workers
from robustrec.experiment.searches.tuning import BANDWIDTHS, search_bandwidth, search_weights
from robustrec.experiment.searches.tuning_lists import GRIDS, LIST_METRICS, search_lists
from robustrec.metrics.registry import METRICS, metric_named, metrics_in
from robustrec.recommenders.imputation.recommender import ImputationDS
from robustrec.recommenders.loading import load_recommender
from robustrec.recommenders.user_knn.rankers import Graded, Weighted
from robustrec.reporting.progress import Display
from robustrec.reporting.render.pages import to_html
from robustrec.reporting.reports.tuning import Tuning, describe_tuning

_FILES = ("grid.csv", "best.toml", "tuning.html")


class _GridSearch(NamedTuple):
    run: Callable[[Plan, Workers, Progress], pd.DataFrame]
    entries: list[dict[str, Any]]
    default: dict[str, float]  # NaN where the recommender derives it from the data
    metrics: Sequence[str]  # the first is the default


@command(TuneRequest)
def tune(request: TuneRequest) -> Tuning:
    """It searches the weights of `weighted`, the bandwidth of `imputation-ds`, or the main setting of
    `covisit`, `graph-filter`, `ials` or `ease`.

    Returns
    -------
    Tuning
        The whole `grid`, and the `best` setting. Its `entry` can be given to other commands as `model`.
    """
    workers, display, knn, out = (
        Workers(request.jobs),
        Display(request.progress),
        knn_options(request),
        request.out,
    )
    with display.waiting("Reading the data"):
        dataset = read_data(request.data, read_options(request))
    model = usual_model(request.model, dataset.ratings)
    search, entries, default, names = _search_for(model)
    metrics = {name: METRICS[name].at(request.top) for name in names}
    metric = metrics.get(request.metric or names[0], request.metric)
    if metric is None or metric not in metrics.values():
        raise InputError(f"The metric cannot be {metric!r}. {suggest(metric, metrics.values())}")
    if any(isinstance(value, list) for value in knn.values()):
        raise InputError(
            "`tune` takes one value of each user-kNN option. To compare several, use `evaluate`."
        )
    entries = [entry | knn for entry in entries]
    spec = scenario_of(given(top=request.top, folds=request.folds, seed=request.seed, recommender=entries))
    plan = Plan.build(spec, dataset.ratings)
    output = None if out is None else Output.checked(out, "tune", _FILES, dataset.paths)
    with display.steps("Predicting each fold") as advance:
        grid = search(plan, workers, advance)

    choices = grid[(grid["part"] == "choose") & (grid["metric"] == metric)].dropna(subset=["value", *default])
    if choices.empty:
        raise InputError(
            f"No setting gives a {metric} on this data: nothing is predicted as liked. Give more data."
        )
    best = choices.iloc[(choices["value"] * (1 if metric_named(metric).higher_is_better() else -1)).argmax()]
    setting = {name: float(best[name]) for name in default}
    tuning = Tuning(dataset.summary.name, model, knn, metric, grid, setting, default)
    if output:
        texts = grid.to_csv(index=False), tuning.toml, to_html(describe_tuning(tuning))
        output.write(dict(zip(_FILES, texts, strict=True)))
    return tuning


def _search_for(model: str) -> _GridSearch:
    ranked = [each.name for each in metrics_in("held-out")]
    if model == "weighted":
        default = dict(zip(("w", "a1", "a2", "a3"), (Weighted().w, *Weighted().weights), strict=True))
        return _GridSearch(search_weights, [{"kind": Graded, "name": model}], default, ranked)
    if model == "imputation-ds":
        entries = [{"kind": model, "name": f"{model} {h}", "h": h} for h in BANDWIDTHS]
        return _GridSearch(search_bandwidth, entries, {"h": ImputationDS().h}, ["rmse", "mae", *ranked])
    if model not in GRIDS:
        raise InputError(
            f"{model!r} cannot be tuned. {suggest(model, ['weighted', 'imputation-ds', *GRIDS])}"
        )
    key, grid = GRIDS[model]
    usual = getattr(load_recommender(model), key)
    values = list(dict.fromkeys([*grid, usual]))
    entries = [{"kind": model, "name": f"{model} {value}", key: value} for value in values]
    return _GridSearch(
        partial(search_lists, key, values), entries, {key: nan if usual is None else usual}, LIST_METRICS
    )
