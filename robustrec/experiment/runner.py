"""Takes a plan through its trials to the figures."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from robustrec.core.errors import RunError
from robustrec.experiment.aggregate.reducer import Reducer, joined, remarks
from robustrec.experiment.config.plan import Plan, Trial
from robustrec.experiment.execution.batches import Progress, StepCounter
from robustrec.experiment.execution.checkpoint import Checkpoint
from robustrec.experiment.execution.workers import Workers
from robustrec.experiment.run.audit import run_audit
from robustrec.experiment.run.fold import forget_folds, keeps_all_folds
from robustrec.experiment.run.records import Record
from robustrec.experiment.run.trial import run_trial
from robustrec.experiment.searches.auto.runner import Searches
from robustrec.results.schema import Measured

Task = tuple[str, Callable[..., Record]]
"""The name under which its record is kept, and a function of the plan and `threads`."""
_AUDIT = "audit"


def run_plan(plan: Plan, workers: Workers, checkpoint: Checkpoint, progress: Progress) -> Measured:
    numbers = range(plan.scenario.trial_count)
    trials = [Trial(attack, number) for attack in [None, *range(len(plan.attacks))] for number in numbers]
    if not keeps_all_folds(plan):
        trials.sort(key=lambda trial: trial.number)
    collector, counter = _RecordCollector(plan, checkpoint), StepCounter(progress)
    tasks: list[Task] = [(each.name, partial(run_trial, trial=each)) for each in collector.resume(trials)]
    if plan.detectors and not collector.has(_AUDIT):
        tasks.append((_AUDIT, run_audit))
    searches, total = Searches(plan, checkpoint, counter), len(trials) + bool(plan.detectors)
    counter.add(total - len(tasks), total)
    counter.show()
    try:
        for name, record in workers.run(_run_task, plan, tasks):
            collector.enter(name, record)
            counter.step()
    finally:
        forget_folds()
    found, noise = searches.run(workers)
    return noise.added_to(joined([collector.total(), found]))


def _run_task(plan: Plan, task: Task, threads: int) -> tuple[str, Record]:
    name, work = task
    return name, work(plan, threads=threads)


@dataclass
class _RecordCollector:
    """Turns an attack's records into figures as soon as all are in, so that records do not pile up."""

    plan: Plan
    checkpoint: Checkpoint
    waiting: dict[str, Trial] = field(default_factory=dict)
    figures: dict[int, Measured] = field(default_factory=dict)  # by attack
    clean: tuple[Reducer, Measured] | None = None

    def resume(self, trials: list[Trial]) -> list[Trial]:
        """Take up what an earlier run finished, and return the rest. What failed then is tried again."""
        # Every attack's figures are read against the clean trials, so they last only as long as those do.
        if all(self.has(trial.name) for trial in trials if trial.attack is None):
            for attack in range(len(self.plan.attacks)):
                if (kept := self.checkpoint.load(f"attack-{attack}", Measured)) and not kept.failures:
                    self.figures[attack] = kept
        undone = (each for each in trials if each.attack not in self.figures and not self.has(each.name))
        self.waiting = {trial.name: trial for trial in undone}
        self._reduce_finished()
        return list(self.waiting.values())

    def has(self, name: str) -> bool:
        record = self.checkpoint.load(name, Record)
        return record is not None and not record.failures

    def enter(self, name: str, record: Record) -> None:
        self.checkpoint.save(name, record)
        self.waiting.pop(name, None)
        self._reduce_finished()

    def total(self) -> Measured:
        assert self.clean is not None  # no trial is waiting any more
        audits = [remarks(self._record(_AUDIT))] if self.plan.detectors else []
        return joined([self.clean[1], *(self.figures[attack] for attack in sorted(self.figures)), *audits])

    def _reduce_finished(self) -> None:
        unfinished = {trial.attack for trial in self.waiting.values()}
        if None in unfinished:
            return
        if self.clean is None:
            reducer = Reducer(self.plan, [self._record(name) for name in self._names(None)])
            self.clean = reducer, reducer.without_attack()
        for attack in set(range(len(self.plan.attacks))) - unfinished - self.figures.keys():
            records = [self._record(name) for name in self._names(attack)]
            self.figures[attack] = self.clean[0].under_attack(attack, records)
            if self.clean[1].failures:  # they will be made again, against clean trials that ran
                continue
            self.checkpoint.save(f"attack-{attack}", self.figures[attack])
            for name in self._names(attack):
                self.checkpoint.drop(name)

    def _names(self, attack: int | None) -> list[str]:
        return [Trial(attack, number).name for number in range(self.plan.scenario.trial_count)]

    def _record(self, name: str) -> Record:
        record = self.checkpoint.load(name, Record)
        if record is None:
            raise RunError("The finished trials in the output folder were removed during the run.")
        return record
