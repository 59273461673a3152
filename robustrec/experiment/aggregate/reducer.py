"""Makes every figure from the trials' records."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from robustrec.attacks.base import FEW_TARGETS, room_for_targets
from robustrec.data.ratings import Ratings
from robustrec.experiment.aggregate.caps import describe_caps
from robustrec.experiment.aggregate.exposure import Audience, ExposureEvaluation
from robustrec.experiment.aggregate.gathering import Gathered, gather, rows_of
from robustrec.experiment.aggregate.quality import Quality, compare, deterioration_figures, quality_figures
from robustrec.experiment.config.grid import AttackRun
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.config.stages import CLEAN, Stage
from robustrec.experiment.run.learning import learning_rows
from robustrec.experiment.run.records import Record
from robustrec.metrics.detection import detection_figures
from robustrec.metrics.estimates import Figure
from robustrec.metrics.registry import metrics_in
from robustrec.results.schema import Measured, RocCurve, Screening


class Reducer:
    """Holds the clean records, against which each attack's are read."""

    def __init__(self, plan: Plan, clean: Sequence[Record]) -> None:
        self.plan, self.clean_records = plan, clean
        self.users = plan.ratings.only(plan.scored)
        places = range(len(plan.recommenders))
        self.clean = {place: gather(clean, clean, CLEAN, place) for place in places}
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
            rows += rows_of(columns, quality_figures(self.clean_quality[place], plan))
            gathered = self.clean[place]
            predicted = [each.predicted for each in (gathered.scored if gathered else []) if each.predicted]
            rates = [each.roc for each in predicted if not np.isnan(each.roc[0])]
            if rates:
                curves.append(
                    RocCurve(**columns, true_positive_rates=np.mean(rates, axis=0).round(4).tolist())
                )
        rows += learning_rows(plan, [failure for record in records for failure in record.failures])
        compared = Measured(
            rows=rows, curves=curves, comparisons=list(compare(plan.recommenders, self.clean_quality))
        )
        shortfalls = {
            place: [each.shortfall for each in gathered.scored if each.shortfall]
            for place, gathered in self.clean.items()
            if gathered
        }
        return joined(
            [
                compared,
                describe_caps(plan, shortfalls),
                self._later_stages({}, records, plan.stages(attacked=False)[1:]),
            ]
        )

    def under_attack(self, index: int, records: Sequence[Record]) -> Measured:
        plan, attack_run = self.plan, self.plan.attacks[index]
        stages = plan.stages(attacked=True)
        audiences = [Audience.of(plan, index, n, self.trains[n], each) for n, each in enumerate(records)]
        parts = []
        for place, recommender_run in enumerate(plan.recommenders):
            gathered = {stage: gather(records, self.clean_records, stage, place) for stage in stages}
            evaluation = ExposureEvaluation(
                attack_run.columns | recommender_run.columns,
                attack_run.aim[0],
                audiences,
                {CLEAN: self.clean[place]} | gathered,
                plan.measures("shift"),
            )
            rows, worst = evaluation.measure(plan.scenario.tops)
            parts.append(Measured(rows=rows, worst=worst))
        sharing = Measured(notes=list(self._sharing(attack_run)))
        return joined([*parts, sharing, self._later_stages(attack_run.columns, records, stages)])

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
        self, attack: Mapping[str, Any], records: Sequence[Record], stages: Sequence[Stage]
    ) -> Measured:
        """Quality against `clean`, detection, and whatever the records have to say."""
        rows, screenings = [], []
        for stage in stages:
            columns = {**attack, **stage.columns}
            for place, recommender_run in enumerate(self.plan.recommenders):
                quality = self._pooled(gather(records, self.clean_records, stage, place))
                figures = quality_figures(quality, self.plan)
                figures |= deterioration_figures(quality, self.clean_quality[place])
                rows += rows_of(columns | recommender_run.columns, figures)
            if stage.detector and not stage.at_random:
                scans = [record.find(stage) for record in records]
                found = {n + 1: each.detection for n, each in enumerate(scans) if each and each.detection}
                screenings += [Screening(**columns, trial=n, **each._asdict()) for n, each in found.items()]
                failed = dict.fromkeys(
                    [each.name for each in metrics_in("detection")] if attack else ["false-positive-rate"],
                    Figure(),
                )
                rows += rows_of(
                    columns, detection_figures(list(found.values())) if len(found) == len(records) else failed
                )
        return joined([Measured(rows=rows, screenings=screenings), *map(remarks, records)])

    def _pooled(self, gathered: Gathered | None) -> Quality | None:
        return Quality.pooled(gathered.scored, self.users, self.plan) if gathered else None


def remarks(record: Record) -> Measured:
    return Measured(audits=record.audits, failures=record.failures, notes=record.notes)


def joined(parts: Iterable[Measured]) -> Measured:
    parts = list(parts)
    fields = {
        name: [each for part in parts for each in getattr(part, name)] for name in Measured.model_fields
    }
    return Measured(**fields | {"notes": list(dict.fromkeys(fields["notes"]))})
