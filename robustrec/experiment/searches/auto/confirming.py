"""Measures a candidate as any other attack is: fresh fakes, the defender's seed, and all scored users."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from robustrec.core.errors import PluginError
from robustrec.data.arrays import Floats, Indices
from robustrec.data.ratings import Ratings
from robustrec.experiment.aggregate.gathering import gather
from robustrec.experiment.aggregate.reducer import Reducer
from robustrec.experiment.config.grid import DetectorRun, expand_attacks
from robustrec.experiment.config.plan import Plan, Trial
from robustrec.experiment.config.scenario import AttackEntry
from robustrec.experiment.config.stages import CLEAN
from robustrec.experiment.run.fold import Fold
from robustrec.experiment.run.records import Record, ScoredLists, StageRecord
from robustrec.experiment.run.trial import TrialRun
from robustrec.experiment.searches.auto.candidates import Candidate
from robustrec.experiment.searches.auto.spaces.base import Space
from robustrec.metrics.shown import exposure_of_each
from robustrec.results.schema import Measured


class Confirmed(NamedTuple):
    candidate: Candidate
    clean: float
    exposure: float
    harm: float
    served: float  # the share of users with a list
    plan: Plan  # of this one attack, recommender and defence
    record: Record


@dataclass(frozen=True)
class Confirmer:
    space: Space
    fold: Fold  # of a plan with one recommender and one trial
    targets: Indices  # all that may be attacked, ascending
    _trials: dict[Candidate, TrialRun] = field(default_factory=dict)
    _done: dict[tuple[Candidate, str | None], Confirmed] = field(default_factory=dict)

    def confirm(self, candidate: Candidate, detector_run: DetectorRun | None) -> Confirmed:
        key = candidate, detector_run.part.name if detector_run else None
        if key not in self._done:
            if candidate not in self._trials:
                self._trials[candidate] = TrialRun(self._fold_for(self._plan_for(candidate)), Trial(0, 0))
            trial = self._trials[candidate]
            plan = replace(trial.fold.plan, detectors=[detector_run] if detector_run else [])
            record = trial.through(plan.stages(attacked=True))
            for failure in record.failures:
                raise PluginError(failure.message)
            self._done[key] = self._read(candidate, plan, record)
        return self._done[key]

    def undefended(self, found: Confirmed) -> Confirmed:
        """What the same fakes did before the detector saw them."""
        return self._read(found.candidate, replace(found.plan, detectors=[]), found.record)

    def figures(self, found: Confirmed) -> Measured:
        """All that its replay gives."""
        return Reducer(found.plan, [self._clean_record(found.candidate)]).under_attack(0, [found.record])

    @cached_property
    def clean(self) -> Floats:
        """Every item's exposure."""
        return np.nan_to_num(exposure_of_each(self._clean.lists, self._rated))

    def _plan_for(self, candidate: Candidate) -> Plan:
        entry = AttackEntry.model_validate(self.space.entry(candidate))
        (attack_run,) = expand_attacks([entry], self.fold.plan.ratings, Path())
        targets = {(attack_run.aim, 0): self.space.attacked(candidate)}
        return replace(
            self.fold.plan,
            attacks=[attack_run],
            targets=targets,
        )

    def _fold_for(self, plan: Plan) -> Fold:
        """With the same clean models. The plan tells a model that takes shortcuts which items to spare."""
        return replace(self.fold, plan=plan, models=replace(self.fold.models, plan=plan))

    def _read(self, candidate: Candidate, plan: Plan, record: Record) -> Confirmed:
        stage = gather([record], [self._clean_record(candidate)], plan.stages(attacked=True)[-1], 0)
        assert stage is not None  # a failure was raised before
        lists, targets = stage.scored[0].lists, self.space.attacked(candidate)
        exposures = np.nan_to_num(exposure_of_each(lists, self._rated, stage.remaining[0]))
        clean, exposure = float(self.clean[targets].mean()), float(exposures[targets].mean())
        harm = exposure - clean if self.space.goal == "push" else clean - exposure
        return Confirmed(candidate, clean, exposure, harm, float(np.mean(lists[:, 0] >= 0)), plan, record)

    def _clean_record(self, candidate: Candidate) -> Record:
        scored = self._clean.model_copy(
            update={"probed": self._clean.probed[:, np.isin(self._probes, self.space.attacked(candidate))]}
        )
        everyone = np.ones(len(scored.lists), bool)
        return Record(stages=[StageRecord(stage=CLEAN, remaining=everyone, scored={0: scored})])

    @cached_property
    def _clean(self) -> ScoredLists:
        fold = self._fold_for(replace(self.fold.plan, targets={((self.space.goal, 0), 0): self.targets}))
        return fold.score(fold.models.fit([0], fold.train), self._probes)[0]

    @property
    def _probes(self) -> Indices:
        return self.targets if self.fold.plan.measures("shift") else self.targets[:0]

    @cached_property
    def _rated(self) -> Ratings:
        return self.fold.train.only(self.fold.plan.scored)
