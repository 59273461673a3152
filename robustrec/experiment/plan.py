"""A scenario and its data, checked and resolved: all that a trial needs."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from pathlib import Path
from typing import NamedTuple, Self
from uuid import uuid4

import numpy as np

from robustrec.attacks.base import FEW_TARGETS, room_for_targets
from robustrec.attacks.targets import default_targets, named_targets
from robustrec.catalogue.errors import InputError
from robustrec.catalogue.settings import count_of
from robustrec.data.arrays import Flags, Indices
from robustrec.data.hashing import derive_seed
from robustrec.data.ratings import Ratings
from robustrec.data.splits import held_out_fold, held_out_singles, sample_users
from robustrec.experiment.failures import noting, storable
from robustrec.experiment.grid import (
    Aim,
    Cell,
    Contender,
    Guard,
    expand_attacks,
    expand_detectors,
    expand_recommenders,
    with_chosen_caps,
)
from robustrec.experiment.results import KNN_COLUMNS, Failure, Part, Place, TargetSet
from robustrec.experiment.scenario import Folders, Scenario
from robustrec.recommenders.base import Context, Query

FEWEST_USERS = 10
MOST_ROWS = 1_000_000
_ROWS_EACH, _ROWS_EACH_TOP = 20, 20  # of one recommender in one stage, roughly
_PROBED_PAIRS = 2_000_000  # of a user and a target, whose predicted rating a record holds

CLEAN, AUDIT = -1, -2


class Trial(NamedTuple):
    cell: int  # a position in `Plan.cells`; or CLEAN for no attack; or AUDIT for a scan of the whole file
    number: int


@dataclass(frozen=True, eq=False)
class Plan:
    scenario: Scenario
    ratings: Ratings
    scored: Indices  # the genuine users behind every figure
    cells: list[Cell]  # without those of `auto`
    contenders: list[Contender]
    guards: list[Guard]
    searches: list[list[Cell]] = field(default_factory=list)  # the cells of `auto` that differ in size alone
    left_out: list[str] = field(default_factory=list)  # why each optional recommender was
    targets: dict[tuple[Aim, int], Indices] = field(default_factory=dict)  # by trial
    failures: list[Failure] = field(default_factory=list)  # in choosing a cap
    token: str = field(default_factory=lambda: uuid4().hex)  # how a worker knows a plan that it has met

    @classmethod
    def build(
        cls,
        scenario: Scenario,
        ratings: Ratings,
        base: Path = Path(),
        reuse: Sequence[TargetSet] = (),
        model_base: Path = Path(),
    ) -> Self:
        """Any bad input is refused here.

        Paths are relative to `base`, and those of recommenders to `model_base`. `reuse` has targets to take
        in place of drawing them.
        """
        if ratings.n_users < FEWEST_USERS:
            raise InputError(
                f"The data has {ratings.n_users} users, and a test needs at least {FEWEST_USERS}. "
                "Give a larger export, and check that the user column is the right one."
            )
        cells, folders = expand_attacks(scenario.attack, ratings, base), scenario.folders or Folders()
        searches: dict[Hashable, list[Cell]] = {}
        for cell in cells:
            if cell.searched:
                searches.setdefault((cell.part.model_dump_json(), cell.aim, cell.fillers), []).append(cell)
        plan = cls(
            scenario,
            ratings,
            sample_users(ratings, scenario.seed, count_of(scenario.sample, ratings.n_users)),
            [cell for cell in cells if not cell.searched],
            expand_recommenders(scenario.recommender, model_base / folders.recommender, scenario.try_cap),
            expand_detectors(scenario.detector, base / folders.detector),
            list(searches.values()),
        )
        plan._check_size()
        given = {(each.goal, each.targets, each.trial): each.items for each in reuse}
        sparse = room_for_targets(ratings) < FEW_TARGETS
        for number in range(scenario.trial_count):
            held = plan.held_out(number, ratings)
            if scenario.split != "none" and (held.all() or not held.any()):
                raise InputError(
                    f"{len(ratings)} ratings are too few for this split. Give more, or use fewer folds."
                )
            train = ratings.keeping(~held)
            for aim in dict.fromkeys(cell.aim for cell in plan.cells):
                goal, wanted = aim
                seed = plan.trial_seed(number)
                targets = pick_targets(
                    train, (goal, given.get((goal, str(wanted), number + 1), wanted)), seed
                )
                # Short profiles that share several targets are easy to detect, and one target covers few
                # items. So half of the trials keep only the least rated target.
                alone = sparse and number % 4 in (1, 2) and isinstance(wanted, int)
                plan.targets[aim, number] = targets[:1] if alone else targets
        plan._choose_caps()
        return plan

    def held_out(self, number: int, ratings: Ratings) -> Flags:
        if self.scenario.split == "none":
            return np.zeros(len(ratings), bool)
        if self.scenario.split == "leave-one-out":
            return held_out_singles(ratings, self.scenario.seed, number)
        return held_out_fold(ratings, self.scenario.seed, number, self.scenario.folds)

    def trial_seed(self, number: int) -> int:
        return derive_seed(self.scenario.seed, number)

    def first_training_ratings(self) -> Ratings:
        return self.ratings.keeping(~self.held_out(0, self.ratings))

    def unsplit(self) -> Self:
        """With nothing held out."""
        return replace(self, scenario=self.scenario.model_copy(update={"split": "none"}))

    def reseeded(self, *purpose: object) -> Self:
        """For fits and scans that must not share the run's luck. Take no fold from it."""
        seed = derive_seed(self.scenario.seed, *purpose) % 2**31  # any program can take one this small
        return replace(self, scenario=self.scenario.model_copy(update={"seed": seed}))

    def contender_at(self, place: Place) -> int:
        columns = place.model_dump(include={"recommender", *KNN_COLUMNS})
        return [each.columns for each in self.contenders].index(columns)

    def probes(self, trial: Trial) -> Indices:
        """The targets whose predicted ratings a trial records, ascending. A clean one serves all attacks."""
        cells = self.cells if trial.cell == CLEAN else [self.cells[trial.cell]]
        sets = [self.targets[cell.aim, trial.number] for cell in cells]
        thinned = [targets[:: ceil(len(targets) / self._most_probes)] for targets in sets]
        return np.unique(np.concatenate([np.zeros(0, np.int32), *thinned])).astype(np.int32)

    @property
    def attacks(self) -> list[Cell]:
        return [*(cell for search in self.searches for cell in search), *self.cells]

    @property
    def teams(self) -> list[list[int]]:
        """The positions of the contenders that share each model."""
        keys: list[Hashable] = [contender.recommender.model_key for contender in self.contenders]
        teams = [[place for place, other in enumerate(keys) if other == key] for key in keys]
        return [team for place, team in enumerate(teams) if team[0] == place]

    @property
    def stages(self) -> int:
        """How many each recommender goes through in a trial."""
        guards = len(self.guards)
        return 1 + guards + len(self.cells) * (1 + guards * (1 + self.scenario.random_removal))

    @property
    def parts(self) -> list[Part]:
        groups = (self.attacks, self.contenders, self.guards)
        return list({each.part.model_dump_json(): each.part for group in groups for each in group}.values())

    @property
    def notes(self) -> Iterator[str]:
        """What limits the figures."""
        yield from dict.fromkeys(self.left_out)
        if len(self.scored) < self.ratings.n_users:
            yield (
                f"Figures and intervals are from a seeded sample of {len(self.scored):,} of the "
                f"{self.ratings.n_users:,} users. Models and detectors saw everyone."
            )
        if any(len(targets) == 1 < len(self.targets[aim, 0]) for (aim, _), targets in self.targets.items()):
            yield (
                "Profiles are short, so some trials attack one target alone: "
                "short accounts that share several are easier to detect."
            )
        if any(len(targets) > self._most_probes for targets in self.targets.values()):
            yield (
                f"Prediction shifts are from at most {self._most_probes:,} targets a trial, "
                "so the worst of all may be larger."
            )

    @property
    def _most_probes(self) -> int:
        return max(_PROBED_PAIRS // len(self.scored), 10)

    def target_sets(self) -> list[TargetSet]:
        names = self.ratings.item_ids.names
        return [
            TargetSet(goal=goal, targets=str(wanted), trial=number + 1, items=tuple(names[items]))
            for ((goal, wanted), number), items in self.targets.items()
            if not isinstance(wanted, tuple)
        ]

    def _choose_caps(self) -> None:
        """Once, within the first trial's training ratings, so that no attack can loosen a cap."""
        query = Query.lists(self.scored, self.scenario.tops[-1])
        context = Context.for_data(self.ratings, self.scenario.seed)
        for team in self.teams:
            if waiting := {
                place: self.contenders[place] for place in team if self.contenders[place].automatic
            }:
                train = self.first_training_ratings()
                with noting(self.failures, [each.columns for each in waiting.values()], stage="clean"):
                    chosen = with_chosen_caps(list(waiting.values()), train, query, context)
                    for place, contender in zip(waiting, chosen, strict=True):
                        self.contenders[place] = contender

    def _check_size(self) -> None:
        rows = self.stages * len(self.contenders) * (_ROWS_EACH + _ROWS_EACH_TOP * len(self.scenario.tops))
        if rows > MOST_ROWS:
            raise InputError(
                f"The scenario would give about {rows:,} figures; the limit is {MOST_ROWS:,}. Split it."
            )
        for contender in list(self.contenders):
            try:
                contender.recommender.check_size(self.ratings)
            except InputError as error:
                if not contender.optional or len(self.contenders) == 1:
                    raise
                self.contenders[:] = [each for each in self.contenders if each is not contender]
                self.left_out.append(f"An optional recommender was left out: {storable(error)}")


def pick_targets(known: Ratings, aim: Aim, seed: int) -> Indices:
    goal, wanted = aim
    if isinstance(wanted, tuple):
        return named_targets(known, wanted)
    return default_targets(known, goal, count_of(wanted, known.n_items), seed)
