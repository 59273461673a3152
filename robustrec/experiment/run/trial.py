"""A trial: one attack, or none, through every stage on one fold. Its record depends on nothing else."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from threading import local
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from robustrec.attacks.attack import Fakes
from robustrec.data.arrays import Flags
from robustrec.data.hashing import derive_seed
from robustrec.data.ratings import Ratings
from robustrec.detectors.base import Findings
from robustrec.experiment.config.grid import DetectorRun
from robustrec.experiment.config.plan import AUDIT, CLEAN, Plan, Trial
from robustrec.experiment.failures import noting
from robustrec.experiment.run.campaigns import launch
from robustrec.experiment.run.fold import Fold
from robustrec.experiment.run.records import Record, Scored, StageRecord
from robustrec.metrics.detection import Detection
from robustrec.results.schema import Audit, Stage, Suspect

_CACHED_BYTES = 200_000_000  # joblib replaces a worker that has grown by 300 MB, and its folds go with it
_worker = local()


def keeps_all_folds(plan: Plan) -> bool:
    """Whether a worker has use and room for every fold's ratings and clean models."""
    models = sum(plan.recommenders[group[0]].recommender.can_update for group in plan.model_groups)
    fold = 20 * len(plan.ratings) + models * (24 * len(plan.ratings) + 2_000 * plan.ratings.n_users)
    return bool(plan.attacks) and fold * plan.scenario.trial_count <= _CACHED_BYTES


def run_trial(plan: Plan, trial: Trial, threads: int = 1) -> tuple[Trial, Record]:
    run = _Run(plan, trial, threads)
    # Threaded linear algebra sums in another order, and --jobs must change no figure.
    with threadpool_limits(1):
        if trial.attack == AUDIT:
            run.audit()
        elif trial.attack == CLEAN:
            run.clean()
        elif fakes := run.attack():
            run.defend(fakes)
    return trial, run.record


def run_attack(plan: Plan, fold: Fold) -> tuple[Fakes | None, Record]:
    """The first trial of the plan's one attack, before any detector, on a fold that the caller keeps."""
    run = _Run(plan, Trial(0, 0), fold.models.threads, fold)
    return run.attack(), run.record


def run_defences(plan: Plan, fold: Fold, fakes: Fakes, so_far: Record) -> Record:
    """The rest of that trial."""
    run = _Run(plan, Trial(0, 0), fold.models.threads, fold, Record(**{k: list(v) for k, v in so_far}))
    run.defend(fakes)
    return run.record


def forget_folds() -> None:
    vars(_worker).clear()


@dataclass
class _Run:
    plan: Plan
    trial: Trial
    threads: int
    given_fold: Fold | None = None
    record: Record = field(default_factory=Record)

    @property
    def seed(self) -> int:
        return self.plan.trial_seed(self.trial.number)

    @property
    def fold(self) -> Fold:
        """Kept between trials, with its clean models, since every attack starts from them."""
        if self.given_fold:
            return self.given_fold
        folds, key = vars(_worker), f"{self.plan.token} {self.trial.number}"
        if key not in folds:
            if not keeps_all_folds(self.plan) or not all(kept.startswith(self.plan.token) for kept in folds):
                forget_folds()
            folds[key] = Fold.split(self.plan, self.trial.number, self.threads)
        return folds[key]

    def audit(self) -> None:
        ratings = self.plan.ratings
        for detector_run in self.plan.detectors:
            with self._noting_failure("clean-sanitised", detector_run.columns):
                found = detector_run.detector.run(ratings, self.plan.scenario.seed, threads=self.threads)
                items = tuple(
                    Suspect(
                        item=ratings.item_ids.names[s.item],
                        title=ratings.title(s.item),
                        goal=s.goal,
                        accounts=s.accounts,
                    )
                    for s in found.items[:10]
                )
                self.record.audits.append(
                    Audit(detector=detector_run.part.name, flagged=int(found.flagged.sum()), items=items)
                )

    def clean(self) -> None:
        self._stage("clean", self.fold.train)
        for detector_run in self.plan.detectors:
            self._sanitise("clean-sanitised", self.fold.train, detector_run)

    def attack(self) -> Fakes | None:
        attack_run, train, fakes = self.plan.attacks[self.trial.attack], self.fold.train, None
        with self._noting_failure("attacked"):
            fakes = launch(attack_run, train, self.plan.targets[attack_run.aim, self.trial.number], self.seed)
        if fakes:
            self.record.segment.extend(fakes.segment.tolist())
            self._stage("attacked", train.joined(fakes.ratings))
        return fakes

    def defend(self, fakes: Fakes) -> None:
        attack_run, poisoned = self.plan.attacks[self.trial.attack], self.fold.train.joined(fakes.ratings)
        for detector_run in self.plan.detectors:
            found = self._sanitise("sanitised", poisoned, detector_run)
            if found is not None and self.plan.scenario.random_removal:
                accounts = np.flatnonzero(poisoned.user_counts)
                hash_keys = poisoned.user_ids.hash_keys(
                    derive_seed(self.seed, attack_run.identity), "random removal"
                )
                drawn = np.zeros(poisoned.n_users, bool)
                drawn[accounts[np.argsort(hash_keys[accounts])[: found.flagged.sum()]]] = True
                self._stage("random-removal", poisoned, detector_run, replace(found, flagged=drawn))

    def _sanitise(self, stage: Stage, ratings: Ratings, detector_run: DetectorRun) -> Findings | None:
        found = None
        with self._noting_failure(stage, detector_run.columns):
            found = detector_run.detector.run(ratings, self.seed, threads=self.threads)
        if found is None:
            return None
        present, fake = ratings.user_counts > 0, self._fake(ratings)
        detection = Detection.measure(found.scores[present], found.flagged[present], fake[present])
        self.record.notes.extend(
            f"{detector_run.part.name}: {each}" for each in detector_run.action.caveats(found)
        )
        self._stage(stage, ratings, detector_run, found, detection)
        return found

    def _stage(
        self,
        stage: Stage,
        ratings: Ratings,
        detector_run: DetectorRun | None = None,
        found: Findings | None = None,
        detection: Detection | None = None,
    ) -> None:
        same_as: Stage | None = None
        removed = np.zeros(ratings.n_users, bool)
        if detector_run and found:
            kept, removed = (
                detector_run.action.sanitise(ratings, found),
                detector_run.action.removed(found),
            )
            fake = self._fake(ratings)
            if np.array_equal(kept.user_counts, np.where(fake, 0, ratings.user_counts)):
                same_as = "clean"
            elif len(kept) == len(ratings):
                same_as = "attacked"
            ratings = kept

        scored: dict[int, Scored] = {}
        columns = detector_run.columns if detector_run else {}
        for group in [] if same_as else self.plan.model_groups:
            with self._noting_failure(
                stage, *(columns | self.plan.recommenders[place].columns for place in group)
            ):
                fitted = self.fold.models.fit(group, ratings)
                scored |= self.fold.score(fitted, self.plan.probes(self.trial))
                self.record.notes.extend(fitted.notes)
        remaining = ~removed[self.plan.scored]
        self.record.stages.append(
            StageRecord(
                stage=stage,
                remaining=remaining,
                same_as=same_as,
                scored=scored,
                detection=detection,
                **columns,
            )
        )

    def _fake(self, ratings: Ratings) -> Flags:
        return np.arange(ratings.n_users) >= self.plan.ratings.n_users

    def _noting_failure(self, stage: Stage, *rows: dict[str, Any]) -> AbstractContextManager[None]:
        attack = self.plan.attacks[self.trial.attack].columns if self.trial.attack >= 0 else {}
        number = None if self.trial.attack == AUDIT else self.trial.number + 1
        return noting(self.record.failures, rows or [{}], **attack, stage=stage, trial=number)
