"""The figures of docs/hardened.md. Usage: python benchmarks/hardened.py DATA_FOLDER [DATASET ...]"""

import sys
from itertools import count

import numpy as np
from poisoning import SEED, read
from timing import print_table

import robustrec
from robustrec.defences.cap.limits import supporters
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.config.scenario import scenario_of
from robustrec.experiment.run.models import Models
from robustrec.recommenders.base import Query

MODELS = ("weighted", "hardened")
METRICS = ("list-recall@10", "precision@3", "rmse", "users-served", "catalogue-coverage@10")
ATTACKS = ("average", "camouflage")
MARK, FEW = 0.1, 9


def proofs(ratings):
    """The cap, the most that FEW accounts can add to any item, and the fewest that can add MARK to one."""
    keys = {"seed": SEED, "sample": "100%", "trials": 1, "recommender": {"kind": "hardened"}}
    plan = Plan.build(scenario_of(keys), ratings)
    lists = Models(plan, ratings, 1).fit([0], ratings).answer(Query.lists(plan.scored, 10))[0].lists
    shown, cap = np.bincount(lists[lists >= 0], minlength=ratings.n_items), plan.recommenders[0].cap
    likes = supporters(ratings)

    def gain(accounts):
        return ((cap.limits_for(likes + accounts) - shown) / (ratings.n_users - ratings.item_counts)).max()

    return cap.cap, f"{100 * gain(FEW):.1f}", next(accounts for accounts in count() if gain(accounts) >= MARK)


def rows(folder, names):
    for name in names:
        dataset = read(folder, name)
        quality = robustrec.evaluate(dataset, list(MODELS), seed=SEED, jobs=1).rows
        figures = {
            (row.recommender, row.metric): f"{row.value:.3f}" for row in quality if row.metric in METRICS
        }
        for model in MODELS:
            found = robustrec.budget(
                dataset, model=model, kind=ATTACKS, max_accounts="10%", seed=SEED, jobs=1
            )
            prices = [each.accounts for each in found.budgets if each.accounts]
            price = min(prices, default=f"over {found.budgets[0].limit}")
            proven = proofs(dataset.ratings) if model == "hardened" else ("", "", "")
            yield name, model, *(figures[model, metric] for metric in METRICS), price, *proven


if __name__ == "__main__":
    header = ("Data", "Model", *METRICS, "Found", "Cap", f"Points from {FEW} accounts", "Proven")
    print_table(header, rows(sys.argv[1], sys.argv[2:] or ("ml-100k", "ml-1m", "amazon-music")))
