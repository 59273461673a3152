"""Grid searches. A setting is chosen on half of the users, and reported on the other half."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from robustrec.data.arrays import Flags, Floats
from robustrec.data.ratings import Ratings
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.execution.batches import Progress
from robustrec.experiment.execution.workers import Workers
from robustrec.experiment.run.fold import Fold
from robustrec.metrics.quality import estimate_errors, estimate_ranked
from robustrec.metrics.shortlists import ranked_quality, shortlist
from robustrec.metrics.tallies import tally_predictions
from robustrec.recommenders.base import Query
from robustrec.recommenders.user_knn.rankers import Weighted

BANDWIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)
BLENDS = tuple(tenths / 10 for tenths in range(11))
FACTOR_WEIGHTS = (
    (1 / 3, 1 / 3, 1 / 3),
    *((a / 4, b / 4, (4 - a - b) / 4) for a in range(4, -1, -1) for b in range(4 - a, -1, -1)),
)


def search_weights(plan: Plan, workers: Workers, progress: Progress) -> pd.DataFrame:
    """The plan's one recommender is `Graded`, from whose single pass every blend follows."""
    users, (grades,), (predictions,) = _out_of_fold(plan, workers, progress)
    liked = ~np.isnan(grades)
    users, grades, predictions = users.keeping(liked), grades[liked].astype(int), predictions[liked]
    users = users.only(np.flatnonzero(users.user_counts))
    rows: list[dict[str, Any]] = []
    for w, weights in product(BLENDS, FACTOR_WEIGHTS):
        slope, bonuses = Weighted(w=w, weights=weights).rule(users.scale)
        setting = {"w": w} | {f"a{n + 1}": weight for n, weight in enumerate(weights)}
        rows += _judge(plan, users, setting, slope * predictions + bonuses[grades])
    return pd.DataFrame(rows)


def search_bandwidth(plan: Plan, workers: Workers, progress: Progress) -> pd.DataFrame:
    """The plan's recommenders are `imputation-ds` at each of BANDWIDTHS."""
    users, all_scores, all_predictions = _out_of_fold(plan, workers, progress)
    rows: list[dict[str, Any]] = []
    for h, scores, predictions in zip(BANDWIDTHS, all_scores, all_predictions, strict=True):
        rows += _judge(
            plan, users, {"h": h}, np.where(predictions >= users.scale.liked, scores, np.nan), predictions
        )
    return pd.DataFrame(rows)


def _out_of_fold(plan: Plan, workers: Workers, progress: Progress) -> tuple[Ratings, Floats, Floats]:
    """The scored users' ratings, and each recommender's score and prediction of each when held out."""
    users, folds = plan.ratings.only(plan.scored), plan.scenario.folds
    answers = np.full((2, len(plan.recommenders), len(users)), np.nan)
    progress(0, folds)
    for done, (number, found) in enumerate(workers.run(_predict_fold, plan, range(folds))):
        answers[:, :, plan.split.held_out(users, number)] = found
        progress(done + 1, folds)
    return users, answers[0], answers[1]


def _predict_fold(plan: Plan, number: int, threads: int) -> tuple[int, Floats]:
    fold = Fold.split(plan, number, threads)
    query = Query(plan.scored.copy(), 0, fold.held.by_user.starts, fold.held.items.copy())
    answers = [
        each
        for group in plan.model_groups
        for each in fold.models.fit(group, fold.train).answer(query).values()
    ]
    return number, np.array([[each.scores for each in answers], [each.predictions for each in answers]])


def halves(users: Ratings, seed: int) -> dict[str, Flags]:
    choosing = users.user_ids.hash_keys(seed, "tuning") % 2 == 0
    return {"choose": choosing, "report": ~choosing}


def _judge(
    plan: Plan, users: Ratings, setting: dict[str, float], scores: Floats, predictions: Floats | None = None
) -> Iterator[dict[str, Any]]:
    seed, top = plan.scenario.seed, plan.scenario.tops[-1]
    by_user = ranked_quality(shortlist(users, scores, top, seed), top, users.scale)
    for part, half in halves(users, seed).items():
        estimates = estimate_ranked({name: values[half] for name, values in by_user.items()}, users.scale)
        if predictions is not None:
            tallies, _ = tally_predictions(users, predictions)
            estimates |= estimate_errors({name: sums[half] for name, sums in tallies.items()})
        for metric, estimate in estimates.items():
            yield setting | {"part": part, "metric": metric} | estimate.figure()._asdict()
