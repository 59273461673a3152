"""A trial: one attack, or none, through its stages on one fold. Its record depends on nothing else."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from robustrec.attacks.attack import Fakes
from robustrec.data.arrays import Flags
from robustrec.data.hashing import derive_seed
from robustrec.data.ratings import Ratings
from robustrec.detectors.base import Findings
from robustrec.experiment.config.grid import AttackRun
from robustrec.experiment.config.plan import Plan, Trial
from robustrec.experiment.config.stages import ATTACKED, CLEAN, Stage
from robustrec.experiment.failures import noting
from robustrec.experiment.run.campaigns import launch
from robustrec.experiment.run.fold import Fold, kept_fold
from robustrec.experiment.run.records import Record, ScoredLists, StageRecord
from robustrec.metrics.detection import Detection


def run_trial(plan: Plan, trial: Trial, threads: int = 1) -> Record:
    # Threaded linear algebra sums in another order, and --jobs must change no figure.
    with threadpool_limits(1):
        run = TrialRun(kept_fold(plan, trial.number, threads), trial)
        return run.through(plan.stages(attacked=trial.attack is not None))


@dataclass
class TrialRun:
    """Keeps its fakes, findings and records, so that more stages can be asked for later."""

    fold: Fold
    trial: Trial
    _fakes: Fakes | None = None
    _findings: dict[Stage, Findings] = field(default_factory=dict)
    _records: dict[Stage, Record] = field(default_factory=dict)

    def through(self, stages: Iterable[Stage]) -> Record:
        """`stages` are in the order of `Plan.stages`, in which each comes after those that it builds on."""
        records = []
        for stage in stages:
            if stage not in self._records:
                self._records[stage] = record = Record()
                with self._noting_failure(record, stage):
                    self._run(stage, record)
            records.append(self._records[stage])
        return Record.joined(records)

    def _run(self, stage: Stage, record: Record) -> None:
        """Attack, defend, fit and score. A stage is left out if one that it builds on has failed."""
        ratings = self._input(stage, record)
        if ratings is None:
            return
        removed, detection, same_as = np.zeros(ratings.n_users, bool), None, None
        if stage.detector:
            found = self._scan(stage, ratings)
            if found is None:
                return
            action = self._plan.detector_named(stage.detector).action
            if not stage.at_random:
                present, fake = ratings.user_counts > 0, self._fake(ratings)
                detection = Detection.measure(found.scores[present], found.flagged[present], fake[present])
                record.notes.extend(f"{stage.detector}: {each}" for each in action.caveats(found))
            kept, removed = action.sanitise(ratings, found), action.removed(found)
            ratings, same_as = kept, self._equal_stage(ratings, kept)
        scored = {} if same_as else self._score(stage, ratings, record)
        remaining = ~removed[self._plan.scored]
        record.stages.append(
            StageRecord(stage=stage, remaining=remaining, same_as=same_as, scored=scored, detection=detection)
        )

    def _input(self, stage: Stage, record: Record) -> Ratings | None:
        train = self.fold.train
        if stage == ATTACKED and (attack := self._attack):
            self._fakes = launch(attack, train, self._plan.targets[attack.aim, self.trial.number], self._seed)
            record.segment.extend(self._fakes.segment.tolist())
        if not stage.attacked:
            return train
        return train.joined(self._fakes.ratings) if self._fakes else None

    def _scan(self, stage: Stage, ratings: Ratings) -> Findings | None:
        if stage.at_random:
            found = self._findings.get(stage._replace(at_random=False))
            return found and replace(found, flagged=self._drawn(ratings, int(found.flagged.sum())))
        detector = self._plan.detector_named(stage.detector).detector
        self._findings[stage] = detector.run(ratings, self._seed, threads=self.fold.models.threads)
        return self._findings[stage]

    def _drawn(self, ratings: Ratings, count: int) -> Flags:
        accounts, drawn = np.flatnonzero(ratings.user_counts), np.zeros(ratings.n_users, bool)
        seed = derive_seed(self._seed, self._attack and self._attack.identity)
        drawn[accounts[np.argsort(ratings.user_ids.hash_keys(seed, "random removal")[accounts])[:count]]] = (
            True
        )
        return drawn

    def _equal_stage(self, given: Ratings, kept: Ratings) -> Stage | None:
        """An undefended stage that has just these ratings, so that nothing needs to be fitted again."""
        if np.array_equal(kept.user_counts, np.where(self._fake(given), 0, given.user_counts)):
            return CLEAN
        return ATTACKED if len(kept) == len(given) else None

    def _score(self, stage: Stage, ratings: Ratings, record: Record) -> dict[int, ScoredLists]:
        scored: dict[int, ScoredLists] = {}
        for group in self._plan.model_groups:
            with self._noting_failure(record, stage, *(self._plan.recommenders[at].columns for at in group)):
                fitted = self.fold.models.fit(group, ratings)
                scored |= self.fold.score(fitted, self._plan.probes(self.trial))
                record.notes.extend(fitted.notes)
        return scored

    def _fake(self, ratings: Ratings) -> Flags:
        return np.arange(ratings.n_users) >= self._plan.ratings.n_users

    def _noting_failure(
        self, record: Record, stage: Stage, *rows: dict[str, Any]
    ) -> AbstractContextManager[None]:
        attack = self._attack.columns if self._attack else {}
        return noting(record.failures, rows or [{}], **attack, **stage.columns, trial=self.trial.number + 1)

    @property
    def _plan(self) -> Plan:
        return self.fold.plan

    @property
    def _attack(self) -> AttackRun | None:
        return None if self.trial.attack is None else self._plan.attacks[self.trial.attack]

    @property
    def _seed(self) -> int:
        return self._plan.trial_seed(self.trial.number)
