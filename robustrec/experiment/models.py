"""Fits models on genuine ratings with accounts added or emptied, updating where a model can."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

from robustrec.data.ratings import Ratings
from robustrec.experiment.plan import Plan
from robustrec.recommenders.base import Answer, Context, Model, Query, Updates


@dataclass(frozen=True)
class Fitted:
    """A model, and the contenders that share it."""

    plan: Plan
    team: Sequence[int]
    model: Model

    def answer(self, query: Query) -> dict[int, Answer]:
        rankers = [self.plan.contenders[place].recommender for place in self.team]
        return dict(zip(self.team, self.model.answer(query, rankers), strict=True))


@dataclass(frozen=True)
class Models:
    plan: Plan
    genuine: Ratings
    threads: int
    _clean: dict[int, Model] = field(default_factory=dict)

    def fit(self, team: Sequence[int], ratings: Ratings) -> Fitted:
        plan = self.plan
        recommender = plan.contenders[team[0]].recommender
        context = Context.for_data(plan.ratings, plan.scenario.seed, self.threads)
        if not recommender.updates:
            return Fitted(plan, team, recommender.fit(ratings, context))
        if team[0] not in self._clean:
            self._clean[team[0]] = recommender.fit(self.genuine, context)
        clean = self._clean[team[0]]
        return Fitted(plan, team, clean if ratings is self.genuine else cast(Updates, clean).updated(ratings))
