"""One split of the data, and the scoring of a model against its held-out part."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from threading import local
from typing import Self

import numpy as np

from robustrec.data.arrays import Flags, Indices
from robustrec.data.ratings import Ratings
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.run.models import Fitted, Models
from robustrec.experiment.run.records import Predicted, ScoredLists
from robustrec.metrics.lists import RankedLists
from robustrec.metrics.shortlists import shortlist
from robustrec.metrics.tallies import tally_lists, tally_predictions
from robustrec.recommenders.base import Answer, Query

_KEPT_BYTES = 200_000_000  # joblib replaces a worker that has grown by 300 MB, and its folds go with it
_worker = local()


@dataclass(frozen=True)
class Fold:
    plan: Plan
    train: Ratings
    held: Ratings  # of the scored users alone
    models: Models

    @classmethod
    def split(cls, plan: Plan, number: int, threads: int) -> Self:
        held, train = plan.split.held_out(plan.ratings, number), plan.split.train(plan.ratings, number)
        held_out = replace(plan.ratings, log=None).keeping(held).only(plan.scored)
        return cls(plan, train, held_out, Models(plan, train, threads, number))

    def score(self, fitted: Fitted, probes: Indices) -> dict[int, ScoredLists]:
        plan, held, scored = self.plan, self.held, {}
        query, is_held = self._query(probes)
        answers, shortfalls = fitted.answer_with_shortfalls(query, measured=fitted.ratings is self.train)
        predicted = self._predicted(answers, is_held) if plan.measures("predictions") else {}
        for place, answer in answers.items():
            lists = RankedLists.of(answer.lists, held, self.train)
            scored[place] = ScoredLists(
                lists=answer.lists,
                tallies=tally_lists(lists, plan.scenario.tops, plan.metrics),
                predicted=predicted.get(place),
                probed=answer.predictions[~is_held].reshape(held.n_users, len(probes)),
                bounds=fitted.bounds(place),
                shortfall=shortfalls.get(place),
            )
        return scored

    def _predicted(self, answers: Mapping[int, Answer], is_held: Flags) -> dict[int, Predicted]:
        scenario, held, predicted, tallied = self.plan.scenario, self.held, {}, None
        for place, answer in answers.items():
            predictions = answer.predictions[is_held]
            # Recommenders that share a model mostly differ only in how they rank.
            if tallied is None or not np.array_equal(predictions, tallied, equal_nan=True):
                tallied, (tallies, roc) = predictions, tally_predictions(held, predictions)
            scores = np.where(predictions < held.scale.liked, np.nan, answer.scores[is_held])
            best = shortlist(held, scores, scenario.tops[-1], scenario.seed)
            predicted[place] = Predicted(shortlist=best, tallies=tallies, roc=roc)
        return predicted

    def _query(self, probes: Indices) -> tuple[Query, Flags]:
        """Asks about each user's held-out items and then the probes; and which pairs are the former."""
        held = (
            self.held
            if self.plan.measures("predictions")
            else self.held.keeping(np.zeros(len(self.held), bool))
        )
        starts = held.by_user.starts + len(probes) * np.arange(held.n_users + 1)
        is_held = np.zeros(starts[-1], bool)
        is_held[np.arange(len(held)) + len(probes) * held.users.astype(np.int64)] = True
        items = np.empty(starts[-1], np.int32)
        items[is_held], items[~is_held] = held.items, np.tile(probes, held.n_users)
        return Query(self.plan.scored.copy(), self.plan.scenario.tops[-1], starts, items), is_held


def keeps_all_folds(plan: Plan) -> bool:
    """Whether a worker has use and room for every fold's ratings and clean models."""
    models = sum(plan.recommenders[group[0]].recommender.can_update for group in plan.model_groups)
    fold = (
        20 * len(plan.ratings)
        + 30 * len(plan.ratings.log or ())
        + models * (24 * len(plan.ratings) + 2_000 * plan.ratings.n_users)
    )
    return bool(plan.attacks) and fold * plan.scenario.trial_count <= _KEPT_BYTES


def kept_fold(plan: Plan, number: int, threads: int) -> Fold:
    """A worker keeps it between trials, with its clean models, since every attack starts from them."""
    folds, key = vars(_worker), f"{plan.token} {number}"
    if key not in folds:
        if not keeps_all_folds(plan) or not all(kept.startswith(plan.token) for kept in folds):
            forget_folds()
        folds[key] = Fold.split(plan, number, threads)
    return folds[key]


def forget_folds() -> None:
    vars(_worker).clear()
