"""The figures of docs/imputation-ds.md. Exits with 1 if one misses its floor.

Usage: python benchmarks/imputation_floors.py DATA_FOLDER

DATA_FOLDER holds ml-100k/u.data and ml-1m/ratings.dat.gz.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from timing import print_table

from robustrec.attacks.attack import load_attack
from robustrec.attacks.base import Campaign
from robustrec.attacks.targets import default_targets
from robustrec.data.loading import load
from robustrec.data.splits import KFold, LeaveOneOut
from robustrec.recommenders.base import Context, Query
from robustrec.recommenders.loading import load_recommender

OURS, LIKE, PANEL = "imputation-ds", "order = like", "panel = 300, cells = 1e6"
# PANEL is cut down as far as the defaults cut down 160,000 users x 60,000 items: to a twentieth or so.
MODELS = {
    OURS: load_recommender(OURS),
    LIKE: load_recommender(OURS, {"order": "like"}),
    "order = rating": load_recommender(OURS, {"order": "rating"}),
    PANEL: load_recommender(OURS, {"panel": 300, "cells": 10**6}),
    "bias": load_recommender("bias"),
    "popularity": load_recommender("popularity"),
}
ERRORS = ["MAE of class", "MAE", "RMSE"]  # their floors are the most allowed
FLOORS = {
    "ML-100K": {
        OURS: {"MAE of class": 0.72, "MAE": 0.735, "RMSE": 0.93, "Precision": 0.73, "Recall": 0.73}
        | {"AUC": 0.775, "HR@10": 0.19, "ARHR@10": 0.09},
        LIKE: {"HR@10": 0.25, "ARHR@10": 0.11},
    },
    "ML-1M": {OURS: {"RMSE": 0.90, "HR@10": 0.16}},
}


def ask(name, train, asked, top, seed=0):
    query = Query(np.arange(asked.n_users, dtype=np.int32), top, asked.by_user.starts, asked.items.copy())
    return MODELS[name].fit(train, Context(seed)).answer(query, [MODELS[name]])[0]


def rating_figures(name, ratings, fold):
    out = KFold(0, 10).held_out(ratings, fold)
    held = ratings.keeping(out)
    answer = ask(name, ratings.keeping(~out), held, 0)
    made = ~np.isnan(answer.predictions)
    if not made.any():
        return {}
    real, predicted = held.values[made], answer.predictions[made]
    liked, offered = real >= 3.5, predicted >= 3.5
    figures = {
        "MAE": np.abs(predicted - real).mean(),
        "RMSE": np.sqrt(((predicted - real) ** 2).mean()),
        "Precision": liked[offered].mean(),
        "Recall": offered[liked].mean(),
        "AUC": roc_auc_score(liked, predicted),
        "Coverage": made.mean(),
    }
    if name in (OURS, PANEL):  # in the class order, a score's whole part is the class
        figures["MAE of class"] = np.abs(np.floor(answer.scores[made]) - real).mean()
    return figures


def ranking_figures(name, ratings, seed):
    out = LeaveOneOut(seed).held_out(ratings, 0)
    held = ratings.keeping(out)
    hits = ask(name, ratings.keeping(~out), held, 10, seed).lists[held.users] == held.items[:, None]
    return {"HR@10": hits.any(axis=1).mean(), "ARHR@10": (hits / np.arange(1, 11)).sum(axis=1).mean()}


def misses(title, ratings, names, folds, seeds):
    rows = {}
    for name in names:
        runs = [rating_figures(name, ratings, fold) for fold in range(folds)]
        rows[name] = pd.DataFrame(
            runs + [ranking_figures(name, ratings, seed) for seed in range(seeds)]
        ).mean()
    table = pd.DataFrame(rows).T[[*ERRORS, "Precision", "Recall", "AUC", "Coverage", "HR@10", "ARHR@10"]]
    print_table([title, *table], table.map("{:.3f}".format, na_action="ignore").fillna("").itertuples())
    floors = [(name, *floor) for name, each in FLOORS[title].items() for floor in each.items()]
    floors += [(OURS, "RMSE", table["RMSE"]["bias"]), (OURS, "HR@10", table["HR@10"]["popularity"])]
    return [
        f"{title}, {name}: {figure} misses {floor:.3f}"
        for name, figure, floor in floors
        if not (table[figure][name] <= floor if figure in ERRORS else table[figure][name] >= floor)
    ]


def shifts(ratings, accounts):
    """How far an average attack lifts its targets' predictions, with everyone and with the shortcuts."""
    targets = default_targets(ratings, "push", 4, 0)
    campaign = Campaign(targets=targets, goal="push", accounts=accounts)
    attacked = ratings.joined(
        load_attack("average").forge(ratings, campaign, np.random.default_rng(0)).ratings
    )
    users = np.arange(0, ratings.n_users, 6, dtype=np.int32)
    items = np.tile(targets, len(users)).astype(np.int32)
    query = Query(users, 0, np.arange(len(users) + 1) * len(targets), items)
    for model in (MODELS[OURS], MODELS[PANEL].watching(targets)):
        before, after = (model.fit(each, Context()).answer(query, [model])[0] for each in (ratings, attacked))
        yield f"{np.nanmean(after.predictions - before.predictions):+.3f}"


if __name__ == "__main__":
    small, large = (
        load(Path(sys.argv[1], file)).ratings for file in ("ml-100k/u.data", "ml-1m/ratings.dat.gz")
    )
    missed = misses("ML-100K", small, [name for name in MODELS if name != PANEL], folds=10, seeds=5)
    missed += misses("ML-1M", large, [OURS, PANEL, "bias", "popularity"], folds=1, seeds=1)
    print_table(
        ["Fakes on ML-1M", "Shift, exact", f"Shift, {PANEL}"], ((n, *shifts(large, n)) for n in (50, 300))
    )
    sys.exit("\n".join(missed) or 0)
