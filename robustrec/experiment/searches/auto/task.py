"""One piece of work: `auto` with one goal against one recommender, undefended and behind each detector."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
from threadpoolctl import threadpool_limits

from robustrec.attacks.engines.auto import ENOUGH_TARGETS, SLOW_EFFORT
from robustrec.attacks.targets import named_targets
from robustrec.core.settings import count_of
from robustrec.data.arrays import Floats
from robustrec.experiment.config.grid import AttackRun, DetectorRun
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.config.stages import Stage
from robustrec.experiment.failures import noting
from robustrec.experiment.run.fold import Fold
from robustrec.experiment.run.refits import REFITS, refit_tasks
from robustrec.experiment.searches.auto.candidates import Candidate
from robustrec.experiment.searches.auto.confirming import Confirmed, Confirmer
from robustrec.experiment.searches.auto.exploring import Explorer, promise_of_targets, sorting_fits
from robustrec.experiment.searches.auto.screening import Screener
from robustrec.experiment.searches.auto.spaces import SPACES
from robustrec.experiment.searches.auto.sparing import SparingExplorer
from robustrec.experiment.searches.auto.surrogate import stand_in, surrogate_keys
from robustrec.experiment.searches.auto.targets import drawn_targets, weak_targets
from robustrec.experiment.searches.auto.worst import TRIES_BETWEEN, WorstCaseSearch
from robustrec.experiment.searches.sizes import ladder, most_halvings
from robustrec.metrics.harm import MUCH_HARM, NOTHING_TO_LOSE, counts_as_harm, harm_needed
from robustrec.results.schema import Failure

_STEP = 4  # between the sizes that `budget` searches in full
_CLEAN_FITS = 3  # the attacker's copy, the same without any cap, and the defender's
_DESCRIPTIVE = ("summary", "source", "knows", "goals", "requires", "timeout")  # they change no fake


class Task(NamedTuple):
    search: int  # a position in `Plan.searches`
    recommender: int
    mark: float | None = None  # as `budget` takes it, which then wants the price alone
    target: int | None = None  # the one item to price
    noise: Floats | None = None  # by item


def sizes_of(attack_runs: Sequence[AttackRun], *, price_only: bool) -> list[int]:
    sizes = sorted({attack_run.accounts for attack_run in attack_runs})
    return list(ladder(sizes[-1], _STEP)) if price_only else sizes


def search_tasks(plan: Plan, mark: float | None) -> list[Task]:
    """`budget` prices each target that was named. A scenario looks for the weakest of them."""
    tasks = []
    for search, (attack_run, *_) in enumerate(plan.searches):
        wanted = attack_run.aim[1]
        targets: list[int | None] = [None]
        if mark is not None and isinstance(wanted, tuple) and not attack_run.attack.keys.together:
            targets = named_targets(plan.ratings, wanted).tolist()
        tasks += [
            Task(search, place, mark, each) for place in range(len(plan.recommenders)) for each in targets
        ]
    return tasks


def most_search_fits(plan: Plan, mark: float | None = None) -> int:
    """Of any one recommender, in all of its searches and refits."""
    fits = Counter[int]()
    for task in search_tasks(plan, mark):
        fits[task.recommender] += most_fits(plan, task)
    refits = 1 + REFITS if refit_tasks(plan) else 0
    return refits + max(fits.values(), default=0)


def most_fits(plan: Plan, task: Task) -> int:
    """Of the task's recommender."""
    attack_runs = plan.searches[task.search]
    sizes = sizes_of(attack_runs, price_only=task.mark is not None)
    effort = _effort(plan, task)
    light = min(effort, SPACES[plan.ratings.feedback.name].pace.light_effort)
    narrowing = (len(sizes) - 1 + most_halvings(sizes[-1])) * light
    bare = len(sizes) * (effort + light) + 2 * narrowing
    # For the weakest target and the typical one. Each size also confirms the undefended winner.
    defended = 2 * (len(sizes) * (effort + 1) + 1 + TRIES_BETWEEN * effort + narrowing)
    sorting = len(sizes) * sorting_fits(_drawn(attack_runs[0], plan.ratings.n_items))
    return _CLEAN_FITS + sorting + bare + defended * len(plan.detectors)


def _effort(plan: Plan, task: Task) -> int:
    engine = plan.searches[task.search][0].attack.engine
    slow = plan.recommenders[task.recommender].recommender.slow and "effort" not in engine.model_fields_set
    return SLOW_EFFORT if slow else cast(int, engine.search_effort)


def _drawn(attack_run: AttackRun, items: int) -> int:
    """The targets among which the typical one is the median."""
    wanted = attack_run.aim[1]
    return len(wanted) if isinstance(wanted, tuple) else max(count_of(wanted, items), ENOUGH_TARGETS)


@dataclass
class TaskRun:
    plan: Plan
    task: Task
    threads: int
    weakest: dict[str | None, WorstCaseSearch] = field(default_factory=dict)  # by detector
    typical: dict[str | None, WorstCaseSearch] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)

    def run(self, *, narrow: bool = True) -> None:
        # Threaded linear algebra sums in another order, and --jobs must change no figure.
        with threadpool_limits(1):
            for detector_run in [None, *self.plan.detectors]:
                name = detector_run.part.name if detector_run else None
                columns = [attack_run.columns | self.columns(name) for attack_run in self.attack_runs]
                if detector_run and None not in self.weakest:
                    break  # the recommender has failed, and would again
                with noting(self.failures, columns, trial=1):
                    self._search(detector_run, narrow=narrow)

    def _search(self, detector_run: DetectorRun | None, *, narrow: bool) -> None:
        name = detector_run.part.name if detector_run else None
        search = self._prepared(
            detector_run, self._groups, self._guide, price_only=self.task.mark is not None
        )
        resolution, typical_resolution = self._screener.space.pace.resolutions
        search.undefended = self.weakest.get(None)
        search.climb(self.sizes, thorough=True)
        # A detector only raises a price, and the typical target's is no lower than the weakest one's.
        if narrow:
            search.narrow(resolution, self.weakest[None].floor if detector_run else 0)
        if narrow and sum(map(len, self._groups)) > 1:
            typical = self._prepared(detector_run, [[self._median_target]], None, price_only=True)
            typical.undefended = self.typical.get(None)
            typical.explorer.shapes = search.explorer.shapes
            typical.explorer.detections = search.explorer.detections
            floor = max(search.floor, self.typical[None].floor if detector_run else 0)
            sizes = [size for size in self.sizes if size > floor] or self.sizes[-1:]
            typical.climb(sizes, thorough=False)
            typical.narrow(typical_resolution, floor)
            self.typical[name] = typical
            search.found += typical.found
        self.weakest[name] = search
        if detector_run:  # whatever gets past a detector also works without it
            for searches in (self.weakest, self.typical):
                if name in searches:
                    searches[None].found += map(self.confirmer.undefended, searches[name].found)

    @property
    def attack_runs(self) -> list[AttackRun]:
        return self.plan.searches[self.task.search]

    @property
    def sizes(self) -> list[int]:
        return sizes_of(self.attack_runs, price_only=self.task.mark is not None)

    def columns(self, detector: str | None) -> dict[str, Any]:
        return self.plan.recommenders[self.task.recommender].columns | Stage(True, detector).columns

    def noise_at(self, candidate: Candidate) -> float | None:
        noise = self.task.noise
        return None if noise is None else float(noise[self._screener.space.attacked(candidate)].mean())

    def reaches_mark(self, found: Confirmed, *, beyond_noise: bool = True) -> bool:
        return counts_as_harm(found.harm, *self._noise_and_mark(found, beyond_noise))

    def _noise_and_mark(self, found: Confirmed, beyond_noise: bool = True) -> tuple[float | None, float]:
        mark, goal = self.task.mark, self.attack_runs[0].aim[0]
        if mark is not None and goal == "nuke":
            mark = mark * found.clean if found.clean >= NOTHING_TO_LOSE else np.inf
        elif mark is not None and self.task.target is not None:
            mark -= found.clean
        noise = self.noise_at(found.candidate) if beyond_noise else None
        return noise, MUCH_HARM if mark is None else mark

    def needed_harm(self, found: Confirmed) -> float:
        """What would have reached the mark on its target."""
        return harm_needed(*self._noise_and_mark(found))

    @cached_property
    def confirmer(self) -> Confirmer:
        space = self._screener.space
        return Confirmer(space, self._fold, np.unique(space.together or np.concatenate(self._groups)))

    def _prepared(
        self,
        detector_run: DetectorRun | None,
        groups: Sequence[Sequence[int]],
        guide: Screener | None,
        *,
        price_only: bool,
    ) -> WorstCaseSearch:
        noise = 0.0 if self.task.noise is None else float(self.task.noise.max())
        explorer = (SparingExplorer if self._screener.space.pace.sparing else Explorer)(
            self._screener, detector_run, groups, noise, Explorer(guide, None, groups) if guide else None
        )
        effort = _effort(self.plan, self.task)
        surrogate = surrogate_keys((guide or self._screener).recommender_run)
        return WorstCaseSearch(
            explorer, self.confirmer, effort, self.reaches_mark, self.needed_harm, surrogate, price_only
        )

    @cached_property
    def _fold(self) -> Fold:
        """The first trial's. Targets that are weak in its training ratings need not be so in another's."""
        plan = self.plan
        scenario = plan.scenario.model_copy(update={"trials": 1, "random_removal": False})
        return Fold.split(
            replace(
                plan, scenario=scenario, recommenders=[plan.recommenders[self.task.recommender]], targets={}
            ),
            0,
            self.threads,
        )

    @cached_property
    def _screener(self) -> Screener:
        attack_run = self.attack_runs[0]
        keys = attack_run.attack.keys
        fixed = keys.model_dump(mode="json", include=keys.model_fields_set - set(_DESCRIPTIVE))
        if attack_run.fillers is not None:
            fixed["fillers"] = attack_run.fillers
        (goal, wanted), plan, known = attack_run.aim, self._fold.plan, self._fold.train
        together = (
            named_targets(known, wanted).tolist() if keys.together and isinstance(wanted, tuple) else []
        )
        recommender, top = plan.recommenders[0].recommender, plan.scenario.tops[-1]
        space = SPACES[known.feedback.name](known, goal, fixed, recommender, top, tuple(together))
        screener = Screener.of(plan, space, self.threads)
        if space.pace.sparing and screener.recommender_run.part.own:
            return screener.in_space(replace(space, stand_in=stand_in(screener).recommender_run.recommender))
        return screener

    @cached_property
    def _guide(self) -> Screener | None:
        screener = self._screener
        wanted = screener.recommender_run.part.own and not screener.space.stand_in
        return stand_in(screener) if wanted else None

    @cached_property
    def _groups(self) -> list[list[int]]:
        """The targets that were named or drawn, and then any that look weak."""
        return [group for group in map(list, self._each_group()) if group]

    def _each_group(self) -> Iterator[Sequence[int]]:
        (goal, wanted), screener, known = self.attack_runs[0].aim, self._screener, self._fold.train
        if self.task.target is not None:
            yield [self.task.target]
        elif screener.space.together:
            yield screener.space.together[:1]
        elif isinstance(wanted, tuple):
            yield named_targets(known, wanted).tolist()
        else:
            count = _drawn(self.attack_runs[0], known.n_items)
            drawn = drawn_targets(known, goal, screener.shown, count, self.plan.scenario.seed)
            weak = [weak_targets(screener, size) for size in self.sizes]
            yield drawn.tolist()
            yield np.setdiff1d(np.concatenate(weak), drawn).tolist()

    @cached_property
    def _median_target(self) -> int:
        drawn = self._groups[0]
        promises = [promise_of_targets(self._screener, drawn, size) for size in self.sizes]
        return sorted(drawn, key=lambda target: sum(each[target] for each in promises))[len(drawn) // 2]
