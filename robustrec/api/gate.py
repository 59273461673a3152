"""`gate`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from robustrec.api.command import command, command_line
from robustrec.api.inputs import (
    given,
    several,
)
from robustrec.api.publish import GATE_FILES, gate_files, output_beside, stored
from robustrec.api.requests import GateRequest
from robustrec.core.declarations import locate, read_toml
from robustrec.core.errors import InputError
from robustrec.core.settings import Settings, validate
from robustrec.core.sharing import shareable
from robustrec.data.dataset import Dataset
from robustrec.data.feedback import FeedbackName
from robustrec.experiment.config.gate import Gate, Tolerance
from robustrec.gates.baseline import compare
from robustrec.gates.rules import judge
from robustrec.results.schema import Judgement, Results, TargetSet


class _Rules(Settings):
    gate: tuple[Gate, ...] = ()
    tolerance: Tolerance | None = None


@dataclass(frozen=True)
class Baseline:
    results: Results
    name: str

    @classmethod
    def read(cls, source: str | Path | Results) -> Self:
        return cls(stored(source), "baseline.json" if isinstance(source, Results) else shareable(source))

    def targets_in(self, dataset: Dataset) -> Sequence[TargetSet]:
        items = [item for each in self.results.targets for item in each.items]
        for item, position in zip(items, dataset.ratings.item_ids.find(items), strict=True):
            if position < 0:
                raise InputError(
                    f"The baseline {self.name} does not compare: its target {item!r} is not in "
                    f"{dataset.summary.name}. Make a new baseline from this data."
                )
        return self.results.targets

    def compare(self, results: Results, tolerance: float | None) -> Judgement:
        return compare(results, self.results, self.name, tolerance)


@command(GateRequest)
def gate(request: GateRequest) -> Results:
    """Without a `baseline`, a comparison that the run made itself still counts.

    Returns
    -------
    Results
        With `passed` and `judgement`. A failed gate raises nothing.
    """
    results, baseline, gates, tolerance = request.results, request.baseline, request.gates, request.tolerance
    run = stored(results)
    where = "The results" if isinstance(results, Results) else str(results)
    keys = {key: run.scenario.get(key) for key in _Rules.model_fields}
    rules = validate(_Rules, given(**keys) | given(tolerance=tolerance), where)
    if baseline is not None:
        against: Judgement | None = Baseline.read(baseline).compare(run, rules.tolerance)
    elif tolerance is not None:
        raise InputError("A tolerance applies only to a baseline. Add --baseline, or leave it out.")
    else:
        against = _earlier_comparison(run)

    judged = judge(run, list(dict.fromkeys([*rules.gate, *_read_gates(gates, run.data.feedback)])), against)
    if judged.judgement is None and judged.passed:
        raise InputError(
            f"{where}: there is nothing to judge. Give --baseline or --gates, or add a [[gate]]."
        )
    if judged.judgement and isinstance(gates, str | Path):
        judging = command_line("gate", request, results="out/results.json")
        again = f"{judged.judgement.rerun} --out out; {judging}"
        judged = judged.model_copy(update={"judgement": judged.judgement.model_copy(update={"rerun": again})})
    if request.out is not None:
        output_beside(run, request.out, GATE_FILES, results, baseline).write(gate_files(judged))
    return judged


def _read_gates(gates: object, feedback: FeedbackName) -> tuple[Gate, ...]:
    if gates is None:
        return ()
    if not isinstance(gates, str | Path):
        return validate(_Rules, {"gate": several(gates)}, "The gates").gate
    keys = read_toml(locate("scenarios", str(gates)))
    if feedback == "events" and isinstance(keys.get("events"), dict):
        keys |= keys["events"]
    tables = keys.get("gate")
    if not tables:
        raise InputError(f"{gates} has no [[gate]]. Add one, or give another file.")
    return validate(_Rules, {"gate": several(tables)}, str(gates)).gate


def _earlier_comparison(results: Results) -> Judgement | None:
    judgement = results.judgement
    checks = tuple(check for check in judgement.checks if check.kind == "baseline") if judgement else ()
    return judgement.model_copy(update={"checks": checks}) if judgement and checks else None
