"""One split of the data, and the scoring of a model against its held-out part."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from robustrec.data.arrays import Flags, Indices
from robustrec.data.ratings import Ratings
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.run.models import Fitted, Models
from robustrec.experiment.run.records import Scored
from robustrec.metrics.shortlists import shortlist
from robustrec.metrics.tallies import tally_lists, tally_predictions
from robustrec.recommenders.base import Query


@dataclass(frozen=True)
class Fold:
    plan: Plan
    train: Ratings
    held: Ratings  # of the scored users alone
    models: Models

    @classmethod
    def split(cls, plan: Plan, number: int, threads: int) -> Self:
        held = plan.split.held_out(plan.ratings, number)
        train = plan.ratings.keeping(~held)
        return cls(
            plan, train, plan.ratings.keeping(held).only(plan.scored), Models(plan, train, threads, number)
        )

    def score(self, fitted: Fitted, probes: Indices) -> dict[int, Scored]:
        scenario, held = self.plan.scenario, self.held
        query, is_held = self._query(probes)
        longest, singles = scenario.tops[-1], self.plan.split.one_per_user

        scored, tallied = {}, None
        answers, shortfalls = fitted.answer_with_shortfalls(query, measured=fitted.ratings is self.train)
        for place, answer in answers.items():
            predictions = answer.predictions[is_held]
            if tallied is None or not np.array_equal(predictions, tallied, equal_nan=True):
                tallied, (tallies, roc) = predictions, tally_predictions(held, predictions)
            scores = np.where(predictions < held.scale.liked, np.nan, answer.scores[is_held])
            scored[place] = Scored(
                lists=answer.lists,
                shortlist=shortlist(held, scores, longest, scenario.seed),
                tallies=tallies | tally_lists(held, answer.lists, scenario.tops, singles=singles),
                roc=roc,
                probed=answer.predictions[~is_held].reshape(held.n_users, len(probes)),
                bounds=fitted.bounds(place),
                shortfall=shortfalls.get(place),
            )
        return scored

    def _query(self, probes: Indices) -> tuple[Query, Flags]:
        """Asks about each user's held-out items and then the probes; and which pairs are the former."""
        held = self.held
        starts = held.by_user.starts + len(probes) * np.arange(held.n_users + 1)
        is_held = np.zeros(starts[-1], bool)
        is_held[np.arange(len(held)) + len(probes) * held.users.astype(np.int64)] = True
        items = np.empty(starts[-1], np.int32)
        items[is_held], items[~is_held] = held.items, np.tile(probes, held.n_users)
        return Query(self.plan.scored.copy(), self.plan.scenario.tops[-1], starts, items), is_held
