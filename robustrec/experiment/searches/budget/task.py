"""Searches for the fewest accounts with which an attack reaches its mark.

Exposure can fall as accounts are added, when a detector wakes up. So the search climbs a ladder from one
account, and bisects only below the first size that reached the mark. Every size is measured with and
without each detector, so the least that works undefended is always tried against the defence.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from robustrec.data.arrays import Flags, Indices, ratio
from robustrec.data.ratings import Ratings
from robustrec.data.splits import sample_users
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.config.stages import Stage
from robustrec.experiment.failures import noting
from robustrec.experiment.run.campaigns import launch
from robustrec.experiment.run.models import Fitted, Models
from robustrec.experiment.searches.sizes import ladder, size_between
from robustrec.metrics.harm import NOTHING_TO_LOSE
from robustrec.recommenders.base import Query
from robustrec.results.schema import Budget, Failure, Measured

_RUNG = 1.5  # each has this many times the accounts of the last
_RESOLUTION = 0.02  # finer than this, the draw matters more than the count
_PILOT_SAMPLE = 500  # users; enough to tell that an exposure is far from the mark
_FAR = 4  # standard errors


class BudgetTask(NamedTuple):
    attack: int
    target: int
    mark: float


@dataclass
class Curve:
    """Exposure by number of accounts, for one recommender with one defence or none."""

    pushed: bool
    mark: float
    clean: float
    points: dict[int, float] = field(default_factory=dict)

    @property
    def line(self) -> float:
        """The exposure to cross. NaN, which nothing crosses, for a nuke with nothing to lose."""
        if self.pushed:
            return self.mark
        return self.clean * (1 - self.mark) if self.clean >= NOTHING_TO_LOSE else np.nan

    @property
    def fewest(self) -> int | None:
        crossed = (
            n for n, at in self.points.items() if (at >= self.line if self.pushed else at <= self.line)
        )
        return min(crossed, default=None)

    @property
    def unreached(self) -> bool:
        return self.fewest is None and not np.isnan(self.line)

    def next_between(self) -> int | None:
        """Half-way from the fewest accounts that reached the mark to the last that did not."""
        if not self.fewest:
            return None
        return size_between(self.points, self.fewest, _RESOLUTION)


def most_sizes(plan: Plan) -> int:
    """How many sizes one search may try."""
    limit = max((attack_run.accounts for attack_run in plan.attacks), default=1)
    halvings = ceil(np.log2(min(limit, 1 / _RESOLUTION)))
    return min(
        1 + limit,
        1 + len(list(ladder(limit, _RUNG))) + halvings * len(plan.recommenders) * (1 + len(plan.detectors)),
    )


def run_budget_task(plan: Plan, task: BudgetTask, threads: int) -> Measured:
    search = _BudgetSearch(plan, task, Models(plan, plan.ratings, threads))
    search.measure(0)
    for accounts in ladder(plan.attacks[task.attack].accounts, _RUNG):
        if any(curve.unreached for curve in search.sound.values()):
            search.measure(accounts)
    while between := next(filter(None, (curve.next_between() for curve in search.sound.values())), None):
        search.measure(between)
    return Measured(budgets=list(search.budgets()), failures=search.failures, notes=search.notes)


@dataclass
class _BudgetSearch:
    plan: Plan
    task: BudgetTask
    models: Models
    sound: dict[tuple[int, str | None], Curve] = field(default_factory=dict)  # by recommender and detector
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    served: dict[tuple[int, str | None], float] = field(default_factory=dict)  # the least so far
    false_alarms: dict[str | None, float] = field(default_factory=dict)  # the most so far

    def measure(self, accounts: int) -> None:
        """Add a point to every curve. One that cannot get it is dropped, and a failure says why."""
        plan, genuine = self.plan, self.plan.ratings
        with noting(self.failures, [{}], **self._columns(None)):
            poisoned = genuine.joined(self._fakes(accounts)) if accounts else genuine
            undefended = self._exposures(accounts, poisoned, None)
            self._enter(accounts, None, undefended)
            for detector_run in plan.detectors:
                with noting(self.failures, [{}], **self._columns(detector_run.part.name)):
                    found = detector_run.detector.run(
                        poisoned, plan.scenario.seed, threads=self.models.threads
                    )
                    self.notes.extend(
                        f"{detector_run.part.name}: {each}" for each in detector_run.action.caveats(found)
                    )
                    kept = detector_run.action.sanitise(poisoned, found)
                    alarms = float(found.flagged[: genuine.n_users].mean())
                    self.false_alarms[detector_run.part.name] = max(
                        alarms, self.false_alarms.get(detector_run.part.name, 0)
                    )
                    left = (
                        self._exposures(accounts, kept, detector_run.part.name)
                        if len(kept) < len(poisoned)
                        else undefended
                    )
                    self._enter(accounts, detector_run.part.name, left)
        self.sound = {series: curve for series, curve in self.sound.items() if accounts in curve.points}

    def budgets(self) -> Iterator[Budget]:
        ratings, target = self.plan.ratings, self.task.target
        for (recommender_run, detector), curve in self.sound.items():
            points = [(n, None if np.isnan(at) else round(at, 10)) for n, at in sorted(curve.points.items())]
            yield Budget(
                **self._columns(detector),
                **self.plan.recommenders[recommender_run].columns,
                accounts=curve.fewest,
                target=ratings.item_ids.names[target],
                title=ratings.title(target),
                top=self.plan.scenario.tops[-1],
                mark=curve.mark,
                limit=self.plan.attacks[self.task.attack].accounts,
                clean=points[0][1],
                served=self.served.get((recommender_run, detector), self.served.get((recommender_run, None))),
                false_alarms=self.false_alarms.get(detector),
                curve=tuple(points),
            )

    def _fakes(self, accounts: int) -> Ratings:
        """The very ones that `attack` makes from this target, size and seed."""
        attack_run, genuine = self.plan.attacks[self.task.attack], self.plan.ratings
        aimed = replace(
            attack_run,
            aim=(attack_run.aim[0], (genuine.item_ids.names[self.task.target],)),
            accounts=accounts,
        )
        return launch(aimed, genuine, np.array([self.task.target]), self.plan.scenario.seed).ratings

    def _enter(self, accounts: int, detector: str | None, exposures: dict[int, float]) -> None:
        for recommender_run, exposure in exposures.items():
            if not accounts:
                pushed = self.plan.attacks[self.task.attack].aim[0] == "push"
                self.sound[recommender_run, detector] = Curve(pushed, self.task.mark, exposure)
            if curve := self.sound.get((recommender_run, detector)):
                curve.points[accounts] = exposure

    def _exposures(self, accounts: int, ratings: Ratings, detector: str | None) -> dict[int, float]:
        plan = self.plan
        exposures: dict[int, float] = {}
        audience = ratings.user_counts > 0
        audience[plan.ratings.users[plan.ratings.items == self.task.target]] = False
        for group in plan.model_groups:
            curves = {
                place: self.sound[place, detector] for place in group if (place, detector) in self.sound
            }
            if accounts and not curves:
                continue
            with noting(
                self.failures,
                [plan.recommenders[place].columns for place in group],
                **self._columns(detector),
            ):
                fitted = self.models.fit(group, ratings)
                self.notes.extend(fitted.notes)
                if (
                    curves
                    and plan.recommenders[group[0]].recommender.can_update
                    and len(plan.scored) > 3 * _PILOT_SAMPLE
                ):
                    few = sample_users(plan.ratings, plan.scenario.seed, _PILOT_SAMPLE)
                    pilot = self._shown(fitted, few, audience, detector)
                    # A curve that has crossed its mark with fewer accounts has its answer already.
                    undecided = {p: c for p, c in curves.items() if c.fewest is None or accounts < c.fewest}
                    if all(_is_far(pilot[p], curve, audience[few].sum()) for p, curve in undecided.items()):
                        exposures |= pilot
                        continue
                exposures |= self._shown(fitted, plan.scored, audience, detector)
        return exposures

    def _shown(
        self, fitted: Fitted, users: Indices, audience: Flags, detector: str | None
    ) -> dict[int, float]:
        counted, exposures = audience[users], {}
        for place, answer in fitted.answer(Query.lists(users, self.plan.scenario.tops[-1])).items():
            exposures[place] = float(ratio((answer.lists[counted] == self.task.target).sum(), counted.sum()))
            served = float((answer.lists[:, 0] >= 0).mean())
            self.served[place, detector] = min(served, self.served.get((place, detector), 1))
        return exposures

    def _columns(self, detector: str | None) -> dict[str, Any]:
        attack_run = self.plan.attacks[self.task.attack]
        return {"attack": attack_run.part.name, "goal": attack_run.aim[0], **Stage(True, detector).columns}


def _is_far(exposure: float, curve: Curve, users: int) -> bool:
    return np.isnan(curve.line) or users * (exposure - curve.line) ** 2 > _FAR**2 * curve.line * (
        1 - curve.line
    )
