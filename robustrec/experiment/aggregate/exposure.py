"""The success of one attack against one recommender, stage by stage."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.data.feedback import Goal
from robustrec.data.ratings import Ratings
from robustrec.experiment.aggregate.gathering import Gathered, rows_of
from robustrec.experiment.config.plan import Plan, Trial
from robustrec.experiment.config.stages import ATTACKED, CLEAN, Stage
from robustrec.experiment.run.records import Record
from robustrec.metrics.estimates import Figure
from robustrec.metrics.exposure import (
    Reach,
    exposure_figures,
    loss_figures,
    most_moved,
    shift_figures,
    shifts_by_target,
)
from robustrec.metrics.registry import metrics_in
from robustrec.results.schema import Row, WorstTarget


@dataclass(frozen=True)
class Audience:
    """Who could be shown one trial's targets."""

    targets: Indices
    rated: Ratings
    fans: Flags
    clean_probes: Indices  # where the attack's probes are among the clean trial's

    @classmethod
    def of(cls, plan: Plan, attack: int, number: int, train: Ratings, record: Record) -> Self:
        targets = plan.targets[plan.attacks[attack].aim, number]
        likes_segment = np.isin(train.items, record.segment) & train.relevant
        fans = np.bincount(train.users[likes_segment], minlength=train.n_users) > 0
        probes = np.searchsorted(plan.probes(Trial(None, number)), plan.probes(Trial(attack, number)))
        return cls(targets, train.keeping(np.isin(train.items, targets)), fans, probes)


@dataclass(frozen=True)
class ExposureEvaluation:
    """One attack on one recommender."""

    columns: Mapping[str, Any]
    goal: Goal
    audiences: Sequence[Audience]
    stages: Mapping[Stage, Gathered | None]
    predicts: bool  # whether the data has ratings, whose predictions an attack can shift

    def measure(self, tops: Sequence[int]) -> tuple[list[Row], list[WorstTarget]]:
        figures: dict[Stage, dict[str, Figure]] = {stage: {} for stage in self.stages}
        for n in tops:
            reach = {stage: self._reach(gathered, n) for stage, gathered in self.stages.items() if gathered}
            for stage in self.stages:
                figures[stage] |= {f"{name}@{n}": each for name, each in self._exposure(stage, reach).items()}
                figures[stage] |= {f"exposure-bound@{n}": each for each in self._bound(stage)}
        for stage in self.stages.keys() - {CLEAN} if self.predicts else ():
            figures[stage] |= shift_figures(self._shifts(stage), self.goal)
        rows = [
            row for stage in self.stages for row in rows_of({**self.columns, **stage.columns}, figures[stage])
        ]
        worst = (self._worst(stage, reach, tops[-1]) for stage in reach if stage != CLEAN and CLEAN in reach)
        return rows, [each for each in worst if each]

    def _reach(self, gathered: Gathered, n: int) -> Reach:
        trials = zip(gathered.scored, gathered.remaining, self.audiences, strict=True)
        return Reach.over(
            [
                Reach.measure(each.lists[:, :n], audience.rated, left, audience.fans, audience.targets)
                for each, left, audience in trials
            ]
        )

    def _exposure(self, stage: Stage, reach: Mapping[Stage, Reach]) -> dict[str, Figure]:
        loses = self.goal == "nuke" and stage != CLEAN
        if stage not in reach or CLEAN not in reach:
            failed = metrics_in("exposure", "exposure-lost") if loses else metrics_in("exposure")
            return {each.name: Figure() for each in failed if each.name != "segment-exposure"}
        figures = exposure_figures(reach[stage], reach[CLEAN], reach.get(ATTACKED, reach[stage]), self.goal)
        return figures | loss_figures(reach[stage], reach[CLEAN]) if loses else figures

    def _bound(self, stage: Stage) -> Iterator[Figure]:
        """For a recommender with a cap, the most exposure that it allows any target in any trial."""
        gathered = self.stages[stage]
        trials = zip(gathered.scored, self.audiences, strict=True) if gathered else ()
        if by_trial := [
            each.bounds[audience.targets] for each, audience in trials if each.bounds is not None
        ]:
            bounds = np.concatenate(by_trial)
            known = bounds[~np.isnan(bounds)]
            yield Figure(float(known.max()), n=len(known)) if len(known) else Figure()

    def _shifts(self, stage: Stage) -> Floats:
        gathered, clean = self.stages[stage], self.stages[CLEAN]
        if gathered is None or clean is None:
            return np.zeros(0)
        shifts = []
        for after, before, audience in zip(gathered.scored, clean.scored, self.audiences, strict=True):
            untouched = before.probed[:, audience.clean_probes]
            shifts.append(shifts_by_target(untouched if after is before else after.probed, untouched))
        return np.concatenate(shifts)

    def _worst(self, stage: Stage, reach: Mapping[Stage, Reach], top: int) -> WorstTarget | None:
        attacked = reach.get(ATTACKED, reach[stage])
        position = most_moved(reach[stage].everyone, reach[CLEAN].everyone, attacked.everyone, self.goal)
        if position is None:
            return None
        shares = {each: float(reach[each].everyone[position]) for each in reach}
        known = {each: None if np.isnan(share) else round(share, 10) for each, share in shares.items()}
        trial, item = [
            (number, item) for number, audience in enumerate(self.audiences) for item in audience.targets
        ][position]
        catalogue = self.audiences[trial].rated
        return WorstTarget(
            **self.columns,
            **stage.columns,
            item=catalogue.item_ids.names[item],
            title=catalogue.title(item),
            trial=trial + 1,
            top=top,
            clean=known[CLEAN],
            attacked=known.get(ATTACKED),
            sanitised={str(each.detector): known[each] for each in known if each.name == "sanitised"},
        )
