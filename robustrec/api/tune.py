"""`tune`."""

from typing import Any

from robustrec.api.command import command
from robustrec.api.files import Output
from robustrec.api.inputs import (
    given,
    knn_options,
    read_data,
    read_options,
)
from robustrec.api.requests import TuneRequest
from robustrec.core.errors import InputError, suggest
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.config.scenario import scenario_of
from robustrec.experiment.execution.workers import Workers
from robustrec.experiment.searches.tuning import BANDWIDTHS, search_bandwidth, search_weights
from robustrec.metrics.registry import metric_named, metrics_in
from robustrec.recommenders.imputation.recommender import ImputationDS
from robustrec.recommenders.user_knn.rankers import Graded, Weighted
from robustrec.reporting.progress import Display
from robustrec.reporting.render.pages import to_html
from robustrec.reporting.reports.tuning import Tuning, describe_tuning


@command(TuneRequest)
def tune(request: TuneRequest) -> Tuning:
    """It searches the weights of `weighted`, or the bandwidth of `imputation-ds`.

    Returns
    -------
    Tuning
        The whole `grid`, and the `best` setting. Its `entry` can be given to other commands as `model`.
    """
    model, metric, top, out, knn = (
        request.model,
        request.metric,
        request.top,
        request.out,
        knn_options(request),
    )
    ranked = {each.name: each.at(top) for each in metrics_in("held-out")}
    metrics = list(ranked.values())
    entries: list[dict[str, Any]]
    if model == "weighted":
        search, entries = search_weights, [{"kind": Graded, **knn}]
        default = dict(zip(("w", "a1", "a2", "a3"), (Weighted().w, *Weighted().weights), strict=True))
    elif model == "imputation-ds":
        search, default = search_bandwidth, {"h": ImputationDS().h}
        entries = [{"kind": model, "name": str(h), "h": h, **knn} for h in BANDWIDTHS]
        metrics = ["rmse", "mae", *metrics]
    else:
        raise InputError(f"{model!r} cannot be tuned. {suggest(model, ['weighted', 'imputation-ds'])}")
    metric = ranked.get(metric, metric) if metric else metrics[0]
    if metric not in metrics:
        raise InputError(f"The metric cannot be {metric!r}. {suggest(metric, metrics)}")

    spec = scenario_of(given(top=top, folds=request.folds, seed=request.seed, recommender=entries))
    workers, display = Workers(request.jobs), Display(request.progress)
    with display.waiting("Reading the data"):
        dataset = read_data(request.data, read_options(request))
        plan = Plan.build(spec, dataset.ratings)
    names = ("grid.csv", "best.toml", "tuning.html")
    output = None if out is None else Output.checked(out, "tune", names, dataset.paths)
    with display.steps("Predicting each fold") as advance:
        grid = search(plan, workers, advance)

    choices = grid[(grid["part"] == "choose") & (grid["metric"] == metric)].dropna(subset="value")
    if choices.empty:
        raise InputError(
            f"No setting gives a {metric} on this data: nothing is predicted as liked. Give more data."
        )
    best = choices.iloc[(choices["value"] * (1 if metric_named(metric).higher_is_better() else -1)).argmax()]
    setting = {name: float(best[name]) for name in default}
    tuning = Tuning(dataset.summary.name, model, knn, metric, grid, setting, default)
    if output:
        texts = grid.to_csv(index=False), tuning.toml, to_html(describe_tuning(tuning))
        output.write(dict(zip(names, texts, strict=True)))
    return tuning
