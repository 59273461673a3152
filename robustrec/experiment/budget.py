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
from robustrec.experiment.campaigns import launch
from robustrec.experiment.failures import noting
from robustrec.experiment.models import Fitted, Models
from robustrec.experiment.plan import Plan
from robustrec.experiment.results import Budget, Failure, Measured
from robustrec.experiment.search.sizes import ladder, size_between
from robustrec.metrics.names import NOTHING_TO_LOSE
from robustrec.recommenders.base import Query

_RUNG = 1.5  # each has this many times the accounts of the last
_RESOLUTION = 0.02  # finer than this, the draw matters more than the count
_GLANCE = 500  # users; enough to tell that an exposure is far from the mark
_FAR = 4  # standard errors


class Hunt(NamedTuple):
    cell: int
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
    limit = max((cell.accounts for cell in plan.cells), default=1)
    halvings = ceil(np.log2(min(limit, 1 / _RESOLUTION)))
    return min(
        1 + limit,
        1 + len(list(ladder(limit, _RUNG))) + halvings * len(plan.contenders) * (1 + len(plan.guards)),
    )


def run_hunt(plan: Plan, hunt: Hunt, threads: int) -> Measured:
    search = _Search(plan, hunt, Models(plan, plan.ratings, threads))
    search.measure(0)
    for accounts in ladder(plan.cells[hunt.cell].accounts, _RUNG):
        if any(curve.unreached for curve in search.sound.values()):
            search.measure(accounts)
    while between := next(filter(None, (curve.next_between() for curve in search.sound.values())), None):
        search.measure(between)
    return Measured(budgets=list(search.budgets()), failures=search.failures, notes=search.notes)


@dataclass
class _Search:
    plan: Plan
    hunt: Hunt
    models: Models
    sound: dict[tuple[int, str | None], Curve] = field(default_factory=dict)  # by contender and detector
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
            for guard in plan.guards:
                with noting(self.failures, [{}], **self._columns(guard.part.name)):
                    found = guard.screen.run(poisoned, plan.scenario.seed, threads=self.models.threads)
                    self.notes.extend(f"{guard.part.name}: {each}" for each in guard.screen.caveats(found))
                    kept = guard.screen.sanitise(poisoned, found)
                    alarms = float(found.flagged[: genuine.n_users].mean())
                    self.false_alarms[guard.part.name] = max(
                        alarms, self.false_alarms.get(guard.part.name, 0)
                    )
                    left = (
                        self._exposures(accounts, kept, guard.part.name)
                        if len(kept) < len(poisoned)
                        else undefended
                    )
                    self._enter(accounts, guard.part.name, left)
        self.sound = {series: curve for series, curve in self.sound.items() if accounts in curve.points}

    def budgets(self) -> Iterator[Budget]:
        ratings, target = self.plan.ratings, self.hunt.target
        for (contender, detector), curve in self.sound.items():
            points = [(n, None if np.isnan(at) else round(at, 10)) for n, at in sorted(curve.points.items())]
            yield Budget(
                **self._columns(detector),
                **self.plan.contenders[contender].columns,
                accounts=curve.fewest,
                target=ratings.item_ids.names[target],
                title=ratings.title(target),
                top=self.plan.scenario.tops[-1],
                mark=curve.mark,
                limit=self.plan.cells[self.hunt.cell].accounts,
                clean=points[0][1],
                served=self.served.get((contender, detector), self.served.get((contender, None))),
                false_alarms=self.false_alarms.get(detector),
                curve=tuple(points),
            )

    def _fakes(self, accounts: int) -> Ratings:
        """The very ones that `attack` makes from this target, size and seed."""
        cell, genuine = self.plan.cells[self.hunt.cell], self.plan.ratings
        aimed = replace(
            cell, aim=(cell.aim[0], (genuine.item_ids.names[self.hunt.target],)), accounts=accounts
        )
        return launch(aimed, genuine, np.array([self.hunt.target]), self.plan.scenario.seed).ratings

    def _enter(self, accounts: int, detector: str | None, exposures: dict[int, float]) -> None:
        for contender, exposure in exposures.items():
            if not accounts:
                pushed = self.plan.cells[self.hunt.cell].aim[0] == "push"
                self.sound[contender, detector] = Curve(pushed, self.hunt.mark, exposure)
            if curve := self.sound.get((contender, detector)):
                curve.points[accounts] = exposure

    def _exposures(self, accounts: int, ratings: Ratings, detector: str | None) -> dict[int, float]:
        plan = self.plan
        exposures: dict[int, float] = {}
        audience = ratings.user_counts > 0
        audience[plan.ratings.users[plan.ratings.items == self.hunt.target]] = False
        for team in plan.teams:
            curves = {place: self.sound[place, detector] for place in team if (place, detector) in self.sound}
            if accounts and not curves:
                continue
            with noting(
                self.failures, [plan.contenders[place].columns for place in team], **self._columns(detector)
            ):
                fitted = self.models.fit(team, ratings)
                self.notes.extend(fitted.notes)
                if curves and plan.contenders[team[0]].recommender.updates and len(plan.scored) > 3 * _GLANCE:
                    few = sample_users(plan.ratings, plan.scenario.seed, _GLANCE)
                    glance = self._shown(fitted, few, audience, detector)
                    # A curve that has crossed its mark with fewer accounts has its answer already.
                    undecided = {p: c for p, c in curves.items() if c.fewest is None or accounts < c.fewest}
                    if all(_is_far(glance[p], curve, audience[few].sum()) for p, curve in undecided.items()):
                        exposures |= glance
                        continue
                exposures |= self._shown(fitted, plan.scored, audience, detector)
        return exposures

    def _shown(
        self, fitted: Fitted, users: Indices, audience: Flags, detector: str | None
    ) -> dict[int, float]:
        counted, exposures = audience[users], {}
        for place, answer in fitted.answer(Query.lists(users, self.plan.scenario.tops[-1])).items():
            exposures[place] = float(ratio((answer.lists[counted] == self.hunt.target).sum(), counted.sum()))
            served = float((answer.lists[:, 0] >= 0).mean())
            self.served[place, detector] = min(served, self.served.get((place, detector), 1))
        return exposures

    def _columns(self, detector: str | None) -> dict[str, Any]:
        cell = self.plan.cells[self.hunt.cell]
        stage = "sanitised" if detector else "attacked"
        return {"attack": cell.part.name, "goal": cell.aim[0], "detector": detector, "stage": stage}


def _is_far(exposure: float, curve: Curve, users: int) -> bool:
    return np.isnan(curve.line) or users * (exposure - curve.line) ** 2 > _FAR**2 * curve.line * (
        1 - curve.line
    )
