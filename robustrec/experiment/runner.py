"""Takes a plan through its trials to the figures."""

from dataclasses import dataclass, field

from robustrec.catalogue.errors import RunError
from robustrec.experiment.batches import Progress, Tally
from robustrec.experiment.checkpoint import Checkpoint
from robustrec.experiment.plan import AUDIT, CLEAN, Plan, Trial
from robustrec.experiment.records import Record
from robustrec.experiment.reducer import Reducer, joined, remarks
from robustrec.experiment.results import Measured
from robustrec.experiment.search.runner import Searches
from robustrec.experiment.trial import forget_folds, keeps_all_folds, run_trial
from robustrec.experiment.workers import Workers


def run_plan(plan: Plan, workers: Workers, checkpoint: Checkpoint, progress: Progress) -> Measured:
    numbers = range(plan.scenario.trial_count)
    trials = [Trial(cell, number) for cell in [CLEAN, *range(len(plan.cells))] for number in numbers]
    if not keeps_all_folds(plan):
        trials.sort(key=lambda trial: trial.number)
    trials += [Trial(AUDIT, 0)] if plan.guards else []

    ledger, tally = _Ledger(plan, checkpoint), Tally(progress)
    waiting, searches = ledger.resume(trials), Searches(plan, checkpoint, tally)
    tally.add(len(trials) - len(waiting), len(trials))
    tally.show()
    try:
        for trial, record in workers.run(run_trial, plan, waiting):
            ledger.enter(trial, record)
            tally.step()
    finally:
        forget_folds()
    found, noise = searches.run(workers)
    return noise.added_to(joined([ledger.total(), found]))


@dataclass
class _Ledger:
    """Turns an attack's records into figures as soon as all are in, so that records do not pile up."""

    plan: Plan
    checkpoint: Checkpoint
    waiting: set[Trial] = field(default_factory=set)
    figures: dict[int, Measured] = field(default_factory=dict)
    reducer: Reducer | None = None

    def resume(self, trials: list[Trial]) -> list[Trial]:
        """Take up what an earlier run finished, and return the rest. What failed then is tried again."""
        for cell in range(len(self.plan.cells)):
            if (kept := self.checkpoint.load(f"attack-{cell}", Measured)) and not kept.failures:
                self.figures[cell] = kept
        for trial in trials:
            record = None if trial.cell in self.figures else self.checkpoint.load(_name(trial), Record)
            if trial.cell not in self.figures and (record is None or record.failures):
                self.waiting.add(trial)
        if any(trial.cell == CLEAN for trial in self.waiting) and self.figures:
            self.figures.clear()
            self.waiting |= {trial for trial in trials if not self.checkpoint.load(_name(trial), Record)}
        self._reduce_finished()
        return [trial for trial in trials if trial in self.waiting]

    def enter(self, trial: Trial, record: Record) -> None:
        self.checkpoint.save(_name(trial), record)
        self.waiting.remove(trial)
        self._reduce_finished()

    def total(self) -> Measured:
        audits = [remarks(self._record(Trial(AUDIT, 0)))] if self.plan.guards else []
        return joined([*(self.figures[cell] for cell in sorted(self.figures)), *audits])

    def _reduce_finished(self) -> None:
        unfinished = {trial.cell for trial in self.waiting}
        if CLEAN in unfinished:
            return
        numbers = range(self.plan.scenario.trial_count)
        if self.reducer is None:
            self.reducer = Reducer(self.plan, [self._record(Trial(CLEAN, number)) for number in numbers])
            self.figures[CLEAN] = self.reducer.without_attack()
        for cell in set(range(len(self.plan.cells))) - unfinished - self.figures.keys():
            self.figures[cell] = self.reducer.under_attack(
                cell, [self._record(Trial(cell, n)) for n in numbers]
            )
            self.checkpoint.save(f"attack-{cell}", self.figures[cell])
            for number in numbers:
                self.checkpoint.drop(_name(Trial(cell, number)))

    def _record(self, trial: Trial) -> Record:
        record = self.checkpoint.load(_name(trial), Record)
        if record is None:
            raise RunError("The finished trials in the output folder were removed during the run.")
        return record


def _name(trial: Trial) -> str:
    cell = {CLEAN: "clean", AUDIT: "audit"}.get(trial.cell, trial.cell)
    return f"trial-{cell}-{trial.number}"
