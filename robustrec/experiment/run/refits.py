"""The stage `refit`: how far exposure moves with no attack, when only the seed and the row order change."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field
from scipy.ndimage import maximum_filter1d
from threadpoolctl import threadpool_limits

from robustrec.data.arrays import Floats, Indices
from robustrec.data.ratings import Ratings
from robustrec.experiment.aggregate.gathering import rows_of
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.failures import noting
from robustrec.experiment.run.models import Models
from robustrec.experiment.run.records import Array, Stored
from robustrec.metrics.estimates import Figure
from robustrec.metrics.shown import exposure_of_each
from robustrec.recommenders.base import Query
from robustrec.results.schema import Failure, Measured, Row

# Each fit shows hundreds of items that are like a target, so a few fits give more draws than the attacks do.
REFITS = 8


class Refit(Stored):
    """One fit of one model. The first has the run's own seed, and so is the stage `clean`."""

    lists: dict[int, Array] = Field(default_factory=dict)  # by recommender
    failures: list[Failure] = Field(default_factory=list)


def refit_tasks(plan: Plan) -> list[tuple[int, int]]:
    """A position in `plan.model_groups` and a number, for every model that chance could move."""
    first = (plan.recommenders[group[0]] for group in plan.model_groups) if plan.all_attacks else ()
    model_groups = [group for group, each in enumerate(first) if each.part.own or each.recommender.randomised]
    return [(group, number) for group in model_groups for number in range(1 + REFITS)]


def run_refit(plan: Plan, task: tuple[int, int], threads: int) -> Refit:
    group, number, refit = plan.model_groups[task[0]], task[1], Refit()
    reseeded = plan.reseeded("refit", number) if number else plan
    train, columns = plan.first_training_ratings(), [plan.recommenders[place].columns for place in group]
    with threadpool_limits(1), noting(refit.failures, columns, stage="refit", trial=1):
        fitted = Models(reseeded, train, threads).fit(group, train)
        answers = fitted.answer(Query.lists(plan.scored, plan.scenario.tops[-1]))
        refit.lists.update({place: answer.lists for place, answer in answers.items()})
    return refit


@dataclass(frozen=True)
class Noise:
    """What the refits of each recommender show."""

    plan: Plan
    refits: Sequence[Refit]  # in the order of `refit_tasks`

    @cached_property
    def by_item(self) -> dict[int, Floats]:
        """For each refitted recommender: the widest range of exposure among the items about as popular."""
        if not self._lists:
            return {}
        bands, found = np.log2(self._train.item_counts + 1).astype(int), {}
        for place in self._lists:
            widest = np.zeros(bands.max() + 1)
            np.maximum.at(widest, bands, np.ptp(self._exposures[place, self.plan.scenario.tops[-1]], axis=0))
            found[place] = maximum_filter1d(widest, 3)[bands].round(10)
        return found

    def added_to(self, measured: Measured) -> Measured:
        """With the noise beside each worst target, and the rows of the stage `refit`."""
        plan, worst, rows = self.plan, [], list(measured.rows)
        for each in measured.worst:
            place, item = plan.recommender_at(each), plan.ratings.item_ids.find([each.item])
            if place not in self.by_item:
                worst.append(each)
                continue
            worst.append(each.model_copy(update={"noise": float(self.by_item[place][item[0]])}))
            if each.stage == "attacked":
                attack = each.attack_key.columns
                drawn = [
                    plan.targets[attack_run.aim, 0]
                    for attack_run in plan.attacks
                    if attack_run.columns == attack
                ]
                rows += self._rows(attack, place, drawn[0] if drawn else item)
        return measured.model_copy(update={"worst": worst, "rows": rows})

    def _rows(self, attack: Mapping[str, Any], place: int, targets: Indices) -> Iterator[Row]:
        """The exposure of an attack's targets over the refits, and of the one that chance favoured most."""
        for n in self.plan.scenario.tops:
            clean, *later = self._exposures[place, n][:, targets]
            refitted = np.array(later)
            worst = np.argmax((refitted - clean) * (1 if attack["goal"] == "push" else -1))
            figures = {
                f"exposure@{n}": Figure(refitted.mean(), n=refitted.size),
                f"worst-exposure@{n}": Figure(refitted.flat[worst], n=refitted.size),
            }
            yield from rows_of({**attack, **self.plan.recommenders[place].columns, "stage": "refit"}, figures)

    @cached_property
    def _lists(self) -> dict[int, list[Indices]]:
        """Of the recommenders whose every refit ran."""
        places = range(len(self.plan.recommenders))
        lists = {
            place: [each.lists[place] for each in self.refits if place in each.lists] for place in places
        }
        return {place: fits for place, fits in lists.items() if len(fits) == 1 + REFITS}

    @cached_property
    def _exposures(self) -> dict[tuple[int, int], Floats]:
        """Fits x items, by recommender and length of list."""
        scored = self._train.only(self.plan.scored)
        return {
            (place, n): np.nan_to_num([exposure_of_each(lists[:, :n], scored) for lists in fits])
            for place, fits in self._lists.items()
            for n in self.plan.scenario.tops
        }

    @cached_property
    def _train(self) -> Ratings:
        return self.plan.first_training_ratings()
