"""Takes a plan through its trials to the figures."""

from dataclasses import dataclass, field

from robustrec.core.errors import RunError
from robustrec.experiment.aggregate.reducer import Reducer, joined, remarks
from robustrec.experiment.config.plan import AUDIT, CLEAN, Plan, Trial
from robustrec.experiment.execution.batches import Progress, StepCounter
from robustrec.experiment.execution.checkpoint import Checkpoint
from robustrec.experiment.execution.workers import Workers
from robustrec.experiment.run.records import Record
from robustrec.experiment.run.trial import forget_folds, keeps_all_folds, run_trial
from robustrec.experiment.searches.auto.runner import Searches
from robustrec.results.schema import Measured


def run_plan(plan: Plan, workers: Workers, checkpoint: Checkpoint, progress: Progress) -> Measured:
    numbers = range(plan.scenario.trial_count)
    trials = [
        Trial(attack_run, number) for attack_run in [CLEAN, *range(len(plan.attacks))] for number in numbers
    ]
    if not keeps_all_folds(plan):
        trials.sort(key=lambda trial: trial.number)
    trials += [Trial(AUDIT, 0)] if plan.detectors else []

    collector, counter = _RecordCollector(plan, checkpoint), StepCounter(progress)
    waiting, searches = collector.resume(trials), Searches(plan, checkpoint, counter)
    counter.add(len(trials) - len(waiting), len(trials))
    counter.show()
    try:
        for trial, record in workers.run(run_trial, plan, waiting):
            collector.enter(trial, record)
            counter.step()
    finally:
        forget_folds()
    found, noise = searches.run(workers)
    return noise.added_to(joined([collector.total(), found]))


@dataclass
class _RecordCollector:
    """Turns an attack's records into figures as soon as all are in, so that records do not pile up."""

    plan: Plan
    checkpoint: Checkpoint
    waiting: set[Trial] = field(default_factory=set)
    figures: dict[int, Measured] = field(default_factory=dict)
    reducer: Reducer | None = None

    def resume(self, trials: list[Trial]) -> list[Trial]:
        """Take up what an earlier run finished, and return the rest. What failed then is tried again."""
        for attack_run in range(len(self.plan.attacks)):
            if (kept := self.checkpoint.load(f"attack-{attack_run}", Measured)) and not kept.failures:
                self.figures[attack_run] = kept
        for trial in trials:
            record = None if trial.attack in self.figures else self.checkpoint.load(_name(trial), Record)
            if trial.attack not in self.figures and (record is None or record.failures):
                self.waiting.add(trial)
        if any(trial.attack == CLEAN for trial in self.waiting) and self.figures:
            self.figures.clear()
            self.waiting |= {trial for trial in trials if not self.checkpoint.load(_name(trial), Record)}
        self._reduce_finished()
        return [trial for trial in trials if trial in self.waiting]

    def enter(self, trial: Trial, record: Record) -> None:
        self.checkpoint.save(_name(trial), record)
        self.waiting.remove(trial)
        self._reduce_finished()

    def total(self) -> Measured:
        audits = [remarks(self._record(Trial(AUDIT, 0)))] if self.plan.detectors else []
        return joined([*(self.figures[attack_run] for attack_run in sorted(self.figures)), *audits])

    def _reduce_finished(self) -> None:
        unfinished = {trial.attack for trial in self.waiting}
        if CLEAN in unfinished:
            return
        numbers = range(self.plan.scenario.trial_count)
        if self.reducer is None:
            self.reducer = Reducer(self.plan, [self._record(Trial(CLEAN, number)) for number in numbers])
            self.figures[CLEAN] = self.reducer.without_attack()
        for attack_run in set(range(len(self.plan.attacks))) - unfinished - self.figures.keys():
            self.figures[attack_run] = self.reducer.under_attack(
                attack_run, [self._record(Trial(attack_run, n)) for n in numbers]
            )
            self.checkpoint.save(f"attack-{attack_run}", self.figures[attack_run])
            for number in numbers:
                self.checkpoint.drop(_name(Trial(attack_run, number)))

    def _record(self, trial: Trial) -> Record:
        record = self.checkpoint.load(_name(trial), Record)
        if record is None:
            raise RunError("The finished trials in the output folder were removed during the run.")
        return record


def _name(trial: Trial) -> str:
    attack_run = {CLEAN: "clean", AUDIT: "audit"}.get(trial.attack, trial.attack)
    return f"trial-{attack_run}-{trial.number}"
