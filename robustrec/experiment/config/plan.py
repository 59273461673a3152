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
from robustrec.core.errors import InputError
from robustrec.core.requirements import check_requirements
from robustrec.core.settings import count_of
from robustrec.data.arrays import Indices
from robustrec.data.hashing import derive_seed
from robustrec.data.ratings import Ratings
from robustrec.data.splits import GivenTest, NoSplit, Split, sample_users
from robustrec.experiment.config.grid import (
    Aim,
    AttackRun,
    DetectorRun,
    RecommenderRun,
    expand_attacks,
    expand_detectors,
    expand_recommenders,
    with_chosen_caps,
)
from robustrec.experiment.config.scenario import Folders, Scenario
from robustrec.experiment.config.stages import Stage
from robustrec.experiment.failures import noting, storable
from robustrec.metrics.registry import METRICS, Group, Metric
from robustrec.recommenders.base import Context, Query
from robustrec.results.columns import Place
from robustrec.results.schema import Failure, Part, TargetSet

FEWEST_USERS = 10
MOST_ROWS = 1_000_000
_ROWS_EACH, _ROWS_EACH_TOP = 20, 20  # of one recommender in one stage, roughly
_PROBED_PAIRS = 2_000_000  # of a user and a target, whose predicted rating a record holds


class Trial(NamedTuple):
    attack: int | None  # a position in `Plan.attacks`
    number: int

    @property
    def name(self) -> str:
        return f"trial-{'clean' if self.attack is None else self.attack}-{self.number}"


@dataclass(frozen=True, eq=False)
class Plan:
    scenario: Scenario
    ratings: Ratings
    split: Split
    scored: Indices  # the genuine users behind every figure
    attacks: list[AttackRun]  # without those of `auto`
    recommenders: list[RecommenderRun]
    detectors: list[DetectorRun]
    # The runs of `auto`, in lists that differ in size alone.
    searches: list[list[AttackRun]] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)  # sentences on the parts that were chosen or left out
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
        test: Ratings | None = None,
    ) -> Self:
        """Any bad input is refused here.

        Paths are relative to `base`, and those of recommenders to `model_base`. `reuse` has targets to take
        in place of drawing them. `test` holds what the scenario's test file does.
        """
        if ratings.n_users < FEWEST_USERS:
            raise InputError(
                f"The data has {ratings.n_users} users, and a test needs at least {FEWEST_USERS}. "
                "Give a larger export, and check that the user column is the right one."
            )
        split = scenario.split_of(ratings)
        if test is not None:
            ratings, split = GivenTest.joining(ratings, test)
        check_requirements(f"The split {scenario.split!r}", split.requires, ratings.provides)
        attack_runs, folders = expand_attacks(scenario.attack, ratings, base), scenario.folders or Folders()
        searches: dict[Hashable, list[AttackRun]] = {}
        for attack_run in attack_runs:
            if attack_run.searched:
                searches.setdefault(
                    (attack_run.part.model_dump_json(), attack_run.aim, attack_run.fillers), []
                ).append(attack_run)
        plan = cls(
            scenario,
            ratings,
            split,
            sample_users(
                ratings, scenario.seed, count_of(scenario.sample, ratings.n_users), split.scorable(ratings)
            ),
            [attack_run for attack_run in attack_runs if not attack_run.searched],
            expand_recommenders(scenario.recommender, model_base / folders.recommender, scenario.try_cap),
            expand_detectors(scenario.detector, base / folders.detector),
            list(searches.values()),
        )
        plan._check_parts()
        plan._check_size()
        given = {(each.goal, each.targets, each.trial): each.items for each in reuse}
        sparse = room_for_targets(ratings) < FEW_TARGETS
        for number in range(scenario.trial_count):
            held = plan.split.held_out(ratings, number)
            if split != NoSplit() and (held.all() or not held.any()):
                raise InputError(
                    f"{len(ratings)} {ratings.feedback.name} are too few for this split, which holds out "
                    f"{'all' if held.any() else 'none'} of them. Give more, or change the split."
                )
            train = plan.split.train(ratings, number)
            for aim in dict.fromkeys(attack_run.aim for attack_run in plan.attacks):
                goal, wanted = aim
                seed = plan.trial_seed(number)
                targets = pick_targets(
                    train, (goal, given.get((goal, str(wanted), number + 1), wanted)), seed
                )
                in_turn = scenario.single_target[number % len(scenario.single_target)]
                alone = sparse and in_turn and isinstance(wanted, int)
                plan.targets[aim, number] = targets[:1] if alone else targets
        plan._choose_caps()
        return plan

    def trial_seed(self, number: int) -> int:
        return derive_seed(self.scenario.seed, number)

    def first_training_ratings(self) -> Ratings:
        return self.split.train(self.ratings, 0)

    def unsplit(self) -> Self:
        """With nothing held out."""
        scenario = self.scenario.model_copy(update={"split": "none", "test": None})
        return replace(self, scenario=scenario, split=NoSplit())

    def reseeded(self, *purpose: object) -> Self:
        """For fits and scans that must not share the run's luck."""
        seed = derive_seed(self.scenario.seed, *purpose) % 2**31  # any program can take one this small
        return replace(self, scenario=self.scenario.model_copy(update={"seed": seed}))

    def recommender_at(self, place: Place) -> int:
        return [each.key for each in self.recommenders].index(place.recommender_key)

    def detector_named(self, name: str | None) -> DetectorRun:
        return next(each for each in self.detectors if each.part.name == name)

    def stages(self, *, attacked: bool) -> list[Stage]:
        """Those of a trial with an attack, or of one without. The undefended stage comes first."""
        screened = [Stage(attacked, each.part.name) for each in self.detectors]
        controlled = screened if attacked and self.scenario.random_removal else []
        return [Stage(attacked), *screened, *(each._replace(at_random=True) for each in controlled)]

    @property
    def metrics(self) -> list[Metric]:
        """Those that have a meaning on this data and split."""
        fitting = (each for each in METRICS.values() if each.requires <= self.ratings.provides)
        return [each for each in fitting if self.split.one_per_user or not each.one_held_out]

    def measures(self, group: Group) -> bool:
        return any(each.group == group for each in self.metrics)

    def probes(self, trial: Trial) -> Indices:
        """The targets whose predicted ratings a trial records, ascending. A clean one serves all attacks."""
        attack_runs = self.attacks if trial.attack is None else [self.attacks[trial.attack]]
        sets = [
            self.targets[attack_run.aim, trial.number] for attack_run in attack_runs if self.measures("shift")
        ]
        thinned = [targets[:: ceil(len(targets) / self._most_probes)] for targets in sets]
        return np.unique(np.concatenate([np.zeros(0, np.int32), *thinned])).astype(np.int32)

    @property
    def all_attacks(self) -> list[AttackRun]:
        return [*(attack_run for search in self.searches for attack_run in search), *self.attacks]

    @property
    def model_groups(self) -> list[list[int]]:
        """The positions of the recommenders that share each model."""
        keys: list[Hashable] = [
            recommender_run.recommender.model_key for recommender_run in self.recommenders
        ]
        model_groups = [[place for place, other in enumerate(keys) if other == key] for key in keys]
        return [group for place, group in enumerate(model_groups) if group[0] == place]

    @property
    def stage_count(self) -> int:
        """How many each recommender goes through in a trial."""
        return len(self.stages(attacked=False)) + len(self.attacks) * len(self.stages(attacked=True))

    @property
    def parts(self) -> list[Part]:
        groups = (self.all_attacks, self.recommenders, self.detectors)
        return list({each.part.model_dump_json(): each.part for group in groups for each in group}.values())

    @property
    def notes(self) -> Iterator[str]:
        """What limits the figures."""
        yield from dict.fromkeys(self.choices)
        scorable = int(self.split.scorable(self.ratings).sum())
        if scorable < self.ratings.n_users:
            yield (
                f"Figures leave out the {self.ratings.n_users - scorable:,} users who have nothing in the "
                "training data, since no recommender could know them."
            )
        if len(self.scored) < scorable:
            yield (
                f"Figures and intervals are from a seeded sample of {len(self.scored):,} of the "
                f"{scorable:,} users. Models and detectors saw everyone."
            )
        if any(len(targets) == 1 < len(self.targets[aim, 0]) for (aim, _), targets in self.targets.items()):
            yield (
                "Profiles are short, so some trials attack one target alone: "
                "short accounts that share several are easier to detect."
            )
        if self.measures("shift") and any(
            len(targets) > self._most_probes for targets in self.targets.values()
        ):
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
        for group in self.model_groups:
            if waiting := {
                place: self.recommenders[place] for place in group if self.recommenders[place].automatic
            }:
                train = self.first_training_ratings()
                with noting(self.failures, [each.columns for each in waiting.values()], stage="clean"):
                    chosen = with_chosen_caps(list(waiting.values()), train, query, context)
                    for place, recommender_run in zip(waiting, chosen, strict=True):
                        self.recommenders[place] = recommender_run

    def _check_parts(self) -> None:
        provides = self.ratings.provides
        for each in self.recommenders:
            check_requirements(f"The recommender {each.part.name!r}", each.recommender.requires, provides)
        for run in self.detectors:
            check_requirements(f"The detector {run.part.name!r}", run.detector.requires, provides)

    def _check_size(self) -> None:
        rows = (
            self.stage_count
            * len(self.recommenders)
            * (_ROWS_EACH + _ROWS_EACH_TOP * len(self.scenario.tops))
        )
        if rows > MOST_ROWS:
            raise InputError(
                f"The scenario would give about {rows:,} figures; the limit is {MOST_ROWS:,}. Split it."
            )
        for recommender_run in list(self.recommenders):
            try:
                recommender_run.recommender.check_size(self.ratings)
            except InputError as error:
                if not recommender_run.optional or len(self.recommenders) == 1:
                    raise
                self.recommenders[:] = [each for each in self.recommenders if each is not recommender_run]
                self.choices.append(f"An optional recommender was left out: {storable(error)}")


def pick_targets(known: Ratings, aim: Aim, seed: int) -> Indices:
    goal, wanted = aim
    if isinstance(wanted, tuple):
        return named_targets(known, wanted)
    return default_targets(known, goal, count_of(wanted, known.n_items), seed)
