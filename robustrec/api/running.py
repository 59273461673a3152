"""What `scenario`, `evaluate` and `budget` share: from a scenario and data to published results."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from robustrec.api.files import Output
from robustrec.api.gate import Baseline
from robustrec.api.publish import publish
from robustrec.core.sharing import shareable
from robustrec.data.dataset import Dataset
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.execution.batches import Progress
from robustrec.experiment.execution.checkpoint import Checkpoint, fingerprint, versions
from robustrec.experiment.execution.workers import Workers
from robustrec.experiment.searches.auto.replays import replay_files
from robustrec.gates.rules import judge
from robustrec.reporting.progress import Display
from robustrec.results.schema import Measured, Results

Measure = Callable[[Plan, Workers, Checkpoint, Progress], Measured]


@dataclass(frozen=True)
class Job:
    command: Literal["scenario", "evaluate", "budget"]
    name: str
    rerun: str
    dataset: Dataset
    plan: Plan
    base: Path = Path()
    baseline: Baseline | None = None

    def run(self, measure: Measure, output: Output | None, workers: Workers, display: Display) -> Results:
        workers.processes(self.plan)  # refuses data that memory cannot hold, before any folder is made
        with output.workspace() if output else nullcontext() as workspace:
            checkpoint = Checkpoint(workspace, fingerprint(self.plan, self.base) if workspace else "")
            with display.steps("Running trials") as progress:
                results = self._results(measure(self.plan, workers, checkpoint, progress))
            spec = self.plan.scenario
            against = self.baseline.compare(results, spec.tolerance) if self.baseline else None
            results = judge(results, spec.gate, against)
            if output:
                with display.waiting("Writing the reports"):
                    publish(results, output, replay_files(results, self.plan, self.dataset, output.folder))
        return results

    def _results(self, measured: Measured) -> Results:
        plan = self.plan
        notes = [*measured.notes, *plan.notes]
        return Results(
            **dict(measured.model_copy(update={"notes": notes})),
            command=self.command,
            name=self.name,
            rerun=self.rerun,
            scenario=shareable(plan.scenario),
            seed=plan.scenario.seed,
            trials=plan.scenario.trial_count,
            scored_users=len(plan.scored),
            data=self.dataset.summary,
            versions=versions(),
            parts=plan.parts,
            targets=plan.target_sets(),
        )
