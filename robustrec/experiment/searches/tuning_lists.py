"""Grid searches for the recommenders that only rank. They are judged by their whole-catalogue lists."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from robustrec.core.errors import PluginError
from robustrec.experiment.config.plan import Plan, Trial
from robustrec.experiment.execution.batches import Progress
from robustrec.experiment.execution.workers import Workers
from robustrec.experiment.run.fold import forget_folds
from robustrec.experiment.run.trial import run_trial
from robustrec.experiment.searches.tuning import halves
from robustrec.metrics.quality import estimate_lists
from robustrec.metrics.registry import metrics_in

# The first is the default. Folds hold out many items a user, so the hit rates are not among them.
LIST_METRICS = list(
    dict.fromkeys(
        ["list-ndcg", *(each.name for each in metrics_in("lists") if each.per_user and not each.one_held_out)]
    )
)
# For each recommender, the setting that matters most and the values to try. Its default is tried too.
GRIDS: dict[str, tuple[str, tuple[float, ...]]] = {
    "covisit": ("item_discount", (0.0, 0.2, 0.4, 0.6, 0.8)),
    "graph-filter": ("alpha", (0.4, 0.5, 0.6, 0.7, 0.8)),
    "ials": ("ridge", (3.0, 6.0, 12.0, 25.0, 50.0, 100.0)),
    "ease": ("ridge", (10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0)),
}


def search_lists(
    key: str, values: Sequence[float | None], plan: Plan, workers: Workers, progress: Progress
) -> pd.DataFrame:
    """The plan has one recommender for each of `values`."""
    trials = [Trial(None, number) for number in range(plan.scenario.trial_count)]
    folds = {}
    progress(0, len(trials))
    try:
        for number, record in workers.run(_numbered, plan, trials):
            if record.failures:
                raise PluginError(record.failures[0].message)
            folds[number] = record.stages[0].scored
            progress(len(folds), len(trials))
    finally:
        forget_folds()
    names = [f"{name}@{plan.scenario.tops[-1]}" for name in LIST_METRICS]
    rows: list[dict[str, Any]] = []
    for place, value in enumerate(values):
        for part, half in halves(plan.ratings.only(plan.scored), plan.scenario.seed).items():
            tallies = [{name: folds[n][place].tallies[name][half] for name in names} for n in sorted(folds)]
            for metric, estimate in estimate_lists(tallies).items():
                rows.append({key: value, "part": part, "metric": metric, **estimate.figure()._asdict()})
    return pd.DataFrame(rows)


def _numbered(plan: Plan, trial: Trial, threads: int) -> tuple[int, Any]:
    return trial.number, run_trial(plan, trial, threads)
