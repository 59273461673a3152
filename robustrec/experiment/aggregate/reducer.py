"""Makes every figure from the trials' records."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from robustrec.attacks.base import FEW_TARGETS, room_for_targets
from robustrec.data.ratings import Ratings
from robustrec.experiment.aggregate.caps import describe_caps
from robustrec.experiment.aggregate.exposure import Audience, ExposureEvaluation
from robustrec.experiment.aggregate.gathering import Gathered, Step, gather, rows_of
from robustrec.experiment.aggregate.quality import Quality, compare, deterioration_figures, quality_figures
from robustrec.experiment.config.grid import AttackRun
from robustrec.experiment.config.plan import Plan, Trial
from robustrec.experiment.run.learning import learning_rows
from robustrec.experiment.run.records import Record
from robustrec.metrics import registry as names
from robustrec.metrics.detection import detection_figures
from robustrec.metrics.estimates import Figure
from robustrec.results.schema import Measured, RocCurve, Screening, Stage


class Reducer:
    """Holds the clean records, against which each attack's are read."""

    def __init__(self, plan: Plan, clean: Sequence[Record]) -> None:
        self.plan, self.clean_records = plan, clean
        self.users = plan.ratings.only(plan.scored)
        places = range(len(plan.recommenders))
        self.clean = {place: gather(clean, clean, Step("clean"), place) for place in places}
        self.clean_quality = {place: self._pooled(self.clean[place]) for place in places}

    @cached_property
    def trains(self) -> list[Ratings]:
        """The scored users' training ratings in each trial."""
        return [self.plan.split.train(self.users, n) for n in range(len(self.clean_records))]

    def without_attack(self) -> Measured:
        plan, records = self.plan, self.clean_records
        rows, curves = [], []
        for place, recommender_run in enumerate(plan.recommenders):
            columns: dict[str, Any] = {**recommender_run.columns, "stage": "clean"}
            rows += rows_of(columns, quality_figures(self.clean_quality[place], plan.scenario.tops))
            stage = self.clean[place]
            rates = [each.roc for each in (stage.scored if stage else []) if not np.isnan(each.roc[0])]
            if rates:
                curves.append(
                    RocCurve(**columns, true_positive_rates=np.mean(rates, axis=0).round(4).tolist())
                )
        rows += learning_rows(plan, [failure for record in records for failure in record.failures])
        compared = Measured(
            rows=rows, curves=curves, comparisons=list(compare(plan.recommenders, self.clean_quality))
        )
        shortfalls = {
            place: [each.shortfall for each in stage.scored if each.shortfall]
            for place, stage in self.clean.items()
            if stage
        }
        return joined(
            [
                compared,
                describe_caps(plan, shortfalls),
                self._later_stages({}, records, self._guarded("clean-sanitised")),
            ]
        )

    def under_attack(self, index: int, records: Sequence[Record]) -> Measured:
        plan, attack_run = self.plan, self.plan.attacks[index]
        steps = [Step("attacked"), *self._guarded("sanitised")]
        steps += self._guarded("random-removal") if plan.scenario.random_removal else []
        audiences = [
            Audience.of(plan, Trial(index, n), self.trains[n], each) for n, each in enumerate(records)
        ]
        parts = []
        for place, recommender_run in enumerate(plan.recommenders):
            stages = {step: gather(records, self.clean_records, step, place) for step in steps}
            siege = ExposureEvaluation(
                attack_run.columns | recommender_run.columns,
                attack_run.aim[0],
                audiences,
                {Step("clean"): self.clean[place]} | stages,
            )
            rows, worst = siege.measure(plan.scenario.tops)
            parts.append(Measured(rows=rows, worst=worst))
        sharing = Measured(notes=list(self._sharing(attack_run)))
        return joined([*parts, sharing, self._later_stages(attack_run.columns, records, steps)])

    @cached_property
    def _room(self) -> int:
        return room_for_targets(self.plan.first_training_ratings())

    def _sharing(self, attack_run: AttackRun) -> Iterator[str]:
        """Fifty accounts that failed would otherwise read as fifty on each target."""
        targets = len(self.plan.targets[attack_run.aim, 0])
        if (
            targets > FEW_TARGETS
            and targets > (room := self._room)
            and attack_run.attack.engine.ready_accounts is None
        ):
            yield (
                f"A fake has room for {room} of its attack's {targets:,} targets, so a target gets about "
                f"{100 * room / targets:.2g}% of the accounts. On one target the same accounts can do far "
                "more: set targets = 1, or run robustrec budget."
            )

    def _later_stages(
        self, attack: Mapping[str, Any], records: Sequence[Record], steps: Sequence[Step]
    ) -> Measured:
        """Quality against `clean`, detection, and whatever the records have to say."""
        rows, screenings = [], []
        for step in steps:
            columns = {**attack, **step._asdict()}
            for place, recommender_run in enumerate(self.plan.recommenders):
                quality = self._pooled(gather(records, self.clean_records, step, place))
                figures = quality_figures(quality, self.plan.scenario.tops)
                figures |= deterioration_figures(quality, self.clean_quality[place])
                rows += rows_of(columns | recommender_run.columns, figures)
            if step.stage.endswith("sanitised"):
                stages = [record.find(*step) for record in records]
                found = {n + 1: each.detection for n, each in enumerate(stages) if each and each.detection}
                screenings += [Screening(**columns, trial=n, **each._asdict()) for n, each in found.items()]
                failed = dict.fromkeys(names.DETECTION if attack else ["false-positive-rate"], Figure())
                rows += rows_of(
                    columns, detection_figures(list(found.values())) if len(found) == len(records) else failed
                )
        return joined([Measured(rows=rows, screenings=screenings), *map(remarks, records)])

    def _guarded(self, stage: Stage) -> list[Step]:
        return [Step(stage, detector_run.part.name) for detector_run in self.plan.detectors]

    def _pooled(self, stage: Gathered | None) -> Quality | None:
        return Quality.pooled(stage.scored, self.users, self.plan.scenario) if stage else None


def remarks(record: Record) -> Measured:
    return Measured(audits=record.audits, failures=record.failures, notes=record.notes)


def joined(parts: Iterable[Measured]) -> Measured:
    parts = list(parts)
    fields = {
        name: [each for part in parts for each in getattr(part, name)] for name in Measured.model_fields
    }
    return Measured(**fields | {"notes": list(dict.fromkeys(fields["notes"]))})
