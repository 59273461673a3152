"""Fits models on genuine ratings with accounts added or emptied, updating where a model can."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import numpy as np

from robustrec.data.arrays import Flags, Floats, ratio
from robustrec.data.ratings import Ratings
from robustrec.defences.cap.allocation import Recipients
from robustrec.defences.cap.limits import Shortfall
from robustrec.defences.cap.rankings import Rankings
from robustrec.experiment.config.plan import Plan
from robustrec.recommenders.base import Answer, Context, Continues, Model, Query, Updates


@dataclass(frozen=True)
class Fitted:
    """A model, and the recommenders that share it."""

    plan: Plan
    group: Sequence[int]
    model: Model
    ratings: Ratings  # what it was fitted on
    genuine: Ratings

    def answer(self, query: Query) -> dict[int, Answer]:
        """Under a cap, the genuine users who are asked about stand for all, so they must be a fair sample."""
        return self.answer_with_shortfalls(query, measured=False)[0]

    def answer_with_shortfalls(
        self, query: Query, *, measured: bool = True
    ) -> tuple[dict[int, Answer], dict[int, Shortfall]]:
        """Also, if `measured`, the lists that each capped recommender leaves short."""
        group = {place: self.plan.recommenders[place] for place in self.group}
        rankers, shortfalls = [each.recommender for each in group.values()], {}
        if query.top and any(each.cap for each in group.values()):
            seed, own = self.plan.scenario.seed, group[self.group[0]].part.own
            recipients = Recipients.among(self.ratings, query.users, self.genuine.n_users, seed)
            rankings = Rankings(self.model, rankers, query, recipients, once=own)
            answers = [rankings.answer(each.recommender, each.cap) for each in group.values()]
            shortfalls = {
                place: rankings.shortfall(each.recommender, each.cap)
                for place, each in group.items()
                if each.cap and measured
            }
        else:
            answers = self.model.answer(query, rankers)
        unseen = (self._without_withheld(answer, query) for answer in answers)
        return dict(zip(group, unseen, strict=True)), shortfalls

    @property
    def notes(self) -> Sequence[str]:
        return self.plan.recommenders[self.group[0]].recommender.notes_on(self.model)

    def bounds(self, place: int) -> Floats | None:
        """The most exposure that the recommender's cap allows each item, from the full counts."""
        if (cap := self.plan.recommenders[place].cap) is None:
            return None
        genuine, present = self.genuine, self._present
        audience = present.sum() - genuine.without(~present).item_counts
        return np.minimum(ratio(cap.limits(self.ratings), audience), 1)

    @cached_property
    def _present(self) -> Flags:
        """The genuine accounts that were not emptied. One that never had a training rating is among them."""
        return (self.ratings.user_counts[: self.genuine.n_users] > 0) | (self.genuine.user_counts == 0)

    def _without_withheld(self, answer: Answer, query: Query) -> Answer:
        """A model may offer a user the very item whose rating was quarantined. Nobody would show it."""
        thinned = _thinned(self.ratings, self.genuine)
        rows = np.flatnonzero(np.isin(query.users, np.flatnonzero(thinned)))
        if not len(rows):
            return answer
        lists, scores, predictions = (
            answer.lists.copy(),
            answer.list_scores.copy(),
            answer.list_predictions.copy(),
        )
        for row in rows:
            kept = ~np.isin(lists[row], self.genuine.items[self.genuine.by_user.row(query.users[row])])
            for part, blank in ((lists, -1), (scores, np.nan), (predictions, np.nan)):
                part[row] = np.concatenate([part[row, kept], np.full(np.count_nonzero(~kept), blank)])
        return answer._replace(lists=lists, list_scores=scores, list_predictions=predictions)


@dataclass(frozen=True)
class Models:
    plan: Plan
    genuine: Ratings
    threads: int
    trial: int = 0
    _clean: dict[int, Model] = field(default_factory=dict)

    def fit(self, group: Sequence[int], ratings: Ratings) -> Fitted:
        """`group` is one of the plan's, or any part of one."""
        return Fitted(self.plan, group, self._model(group[0], ratings), ratings, self.genuine)

    def _model(self, place: int, ratings: Ratings) -> Model:
        plan = self.plan
        recommender = plan.recommenders[place].recommender
        context = Context.for_data(plan.ratings, plan.scenario.seed, self.threads)
        aims = [items for (_, trial), items in plan.targets.items() if trial == self.trial]
        recommender = recommender.watching([item for items in aims for item in items])
        updates = recommender.can_update and not _thinned(ratings, self.genuine).any()
        warm = recommender.warm_starts and bool(plan.all_attacks)  # without attacks there are few fits
        if not (updates or warm):
            return recommender.fit(ratings, context)
        first = next(group[0] for group in plan.model_groups if place in group)
        if first not in self._clean:
            self._clean[first] = recommender.fit(self.genuine, context)
        clean = self._clean[first]
        if warm:  # the clean stage too, or further training would pass for harm
            return cast(Continues, clean).continued(ratings)
        return clean if ratings is self.genuine else cast(Updates, clean).updated(ratings)


def _thinned(ratings: Ratings, genuine: Ratings) -> Flags:
    """The genuine accounts that are neither whole nor emptied."""
    counts = ratings.user_counts[: genuine.n_users]
    return (counts > 0) & (counts != genuine.user_counts)
