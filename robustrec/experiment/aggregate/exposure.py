"""The success of one attack against one recommender, stage by stage."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.data.feedback import Goal
from robustrec.data.ratings import Ratings
from robustrec.experiment.aggregate.gathering import Gathered, Step, rows_of
from robustrec.experiment.config.plan import CLEAN, Plan, Trial
from robustrec.experiment.run.records import Record
from robustrec.metrics import registry as names
from robustrec.metrics.estimates import Figure
from robustrec.metrics.exposure import (
    Reach,
    exposure_figures,
    loss_figures,
    most_moved,
    shift_figures,
    shifts_by_target,
)
from robustrec.results.schema import Row, WorstTarget

_CLEAN, _ATTACKED = Step("clean"), Step("attacked")


@dataclass(frozen=True)
class Audience:
    """Who could be shown one trial's targets."""

    targets: Indices
    rated: Ratings
    fans: Flags
    clean_probes: Indices  # where the attack's probes are among the clean trial's

    @classmethod
    def of(cls, plan: Plan, trial: Trial, train: Ratings, record: Record) -> Self:
        targets = plan.targets[plan.attacks[trial.attack].aim, trial.number]
        likes_segment = np.isin(train.items, record.segment) & train.relevant
        fans = np.bincount(train.users[likes_segment], minlength=train.n_users) > 0
        probes = np.searchsorted(plan.probes(Trial(CLEAN, trial.number)), plan.probes(trial))
        return cls(targets, train.keeping(np.isin(train.items, targets)), fans, probes)


@dataclass(frozen=True)
class ExposureEvaluation:
    """One attack on one recommender."""

    columns: Mapping[str, Any]
    goal: Goal
    audiences: Sequence[Audience]
    stages: Mapping[Step, Gathered | None]

    def measure(self, tops: Sequence[int]) -> tuple[list[Row], list[WorstTarget]]:
        figures: dict[Step, dict[str, Figure]] = {step: {} for step in self.stages}
        for n in tops:
            reach = {step: self._reach(stage, n) for step, stage in self.stages.items() if stage}
            for step in self.stages:
                figures[step] |= {f"{name}@{n}": each for name, each in self._exposure(step, reach).items()}
                figures[step] |= {f"{names.BOUND}@{n}": each for each in self._bound(step)}
        for step in self.stages.keys() - {_CLEAN}:
            figures[step] |= shift_figures(self._shifts(step), self.goal)
        rows = [
            row for step in self.stages for row in rows_of({**self.columns, **step._asdict()}, figures[step])
        ]
        worst = (self._worst(step, reach, tops[-1]) for step in reach if step != _CLEAN and _CLEAN in reach)
        return rows, [each for each in worst if each]

    def _reach(self, stage: Gathered, n: int) -> Reach:
        trials = zip(stage.scored, stage.remaining, self.audiences, strict=True)
        return Reach.over(
            [
                Reach.measure(each.lists[:, :n], who.rated, left, who.fans, who.targets)
                for each, left, who in trials
            ]
        )

    def _exposure(self, step: Step, reach: Mapping[Step, Reach]) -> dict[str, Figure]:
        loses = self.goal == "nuke" and step != _CLEAN
        if step not in reach or _CLEAN not in reach:
            return dict.fromkeys([*names.EXPOSURES[:-1], *names.LOSSES * loses], Figure())
        figures = exposure_figures(reach[step], reach[_CLEAN], reach.get(_ATTACKED, reach[step]), self.goal)
        return figures | loss_figures(reach[step], reach[_CLEAN]) if loses else figures

    def _bound(self, step: Step) -> Iterator[Figure]:
        """For a recommender with a cap, the most exposure that it allows any target in any trial."""
        stage = self.stages[step]
        trials = zip(stage.scored, self.audiences, strict=True) if stage else ()
        if by_trial := [each.bounds[who.targets] for each, who in trials if each.bounds is not None]:
            bounds = np.concatenate(by_trial)
            known = bounds[~np.isnan(bounds)]
            yield Figure(float(known.max()), n=len(known)) if len(known) else Figure()

    def _shifts(self, step: Step) -> Floats:
        stage, clean = self.stages[step], self.stages[_CLEAN]
        if stage is None or clean is None:
            return np.zeros(0)
        shifts = []
        for after, before, who in zip(stage.scored, clean.scored, self.audiences, strict=True):
            untouched = before.probed[:, who.clean_probes]
            shifts.append(shifts_by_target(untouched if after is before else after.probed, untouched))
        return np.concatenate(shifts)

    def _worst(self, step: Step, reach: Mapping[Step, Reach], top: int) -> WorstTarget | None:
        attacked = reach.get(_ATTACKED, reach[step])
        position = most_moved(reach[step].everyone, reach[_CLEAN].everyone, attacked.everyone, self.goal)
        if position is None:
            return None
        shares = {each: float(reach[each].everyone[position]) for each in reach}
        known = {each: None if np.isnan(share) else round(share, 10) for each, share in shares.items()}
        trial, item = [(number, item) for number, who in enumerate(self.audiences) for item in who.targets][
            position
        ]
        catalogue = self.audiences[trial].rated
        return WorstTarget(
            **self.columns,
            **step._asdict(),
            item=catalogue.item_ids.names[item],
            title=catalogue.title(item),
            trial=trial + 1,
            top=top,
            clean=known[_CLEAN],
            attacked=known.get(_ATTACKED),
            sanitised={str(each.detector): known[each] for each in known if each.stage == "sanitised"},
        )
