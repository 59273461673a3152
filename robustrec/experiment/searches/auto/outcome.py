"""What a search adds to the results: the rows of each size, its winners, and for `budget` its prices."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import inf
from operator import attrgetter
from typing import Any, Literal, TypeVar

from robustrec.data.hashing import derive_seed
from robustrec.experiment.aggregate.gathering import rows_of
from robustrec.experiment.aggregate.reducer import joined
from robustrec.experiment.config.grid import AttackRun
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.searches.auto.confirming import Confirmed
from robustrec.experiment.searches.auto.task import Task, TaskRun
from robustrec.experiment.searches.auto.worst import WorstCaseSearch
from robustrec.metrics.detection import Detection, detection_figures
from robustrec.results.columns import Place
from robustrec.results.schema import REPLAY_FOLDER, Budget, Measured, Row, Screening, Winner

P = TypeVar("P", bound=Place)

_SCAN_COLUMNS = ("attack", "goal", "size", "accounts", "fillers", "detector", "stage")


def run_search(plan: Plan, task: Task, threads: int) -> Measured:
    run = TaskRun(plan, task, threads)
    run.run()
    caveat = run.confirmer.space.caveat() if run.weakest else None
    parts = [Measured(failures=run.failures, notes=[caveat] if caveat else [])]
    for detector, search in run.weakest.items():
        typical = run.typical.get(detector)
        winners = [*_winners(run, detector, search, typical=False)]
        winners += _winners(run, detector, typical, typical=True) if typical else ()
        parts.append(Measured(winners=winners))
        if task.mark is None:
            parts += [_figures(run, detector, attack_run, search) for attack_run in run.attack_runs]
            continue
        budgets = [_budget(run, detector, search, "weakest" if task.target is None else None)]
        budgets += [_budget(run, detector, typical, "typical")] if typical else []
        parts.append(Measured(budgets=budgets))
    return joined(parts)


def detection_rows(screenings: Sequence[Screening]) -> Iterator[Row]:
    """Each recommender met its own winner, so the detector's figures are over those winners."""
    scan = attrgetter(*_SCAN_COLUMNS)
    for place, scans in groupby(sorted(screenings, key=lambda each: str(scan(each))), scan):
        found = [Detection(*attrgetter(*Detection._fields)(each)) for each in scans]
        yield from rows_of(dict(zip(_SCAN_COLUMNS, place, strict=True)), detection_figures(found))


def _figures(run: TaskRun, detector: str | None, attack_run: AttackRun, search: WorstCaseSearch) -> Measured:
    """The replay's, under the name of `auto`."""
    found = search.best(attack_run.accounts)
    assert found is not None  # every search begins at its smallest size
    measured, recommender_run = (
        run.confirmer.figures(found),
        run.plan.recommenders[run.task.recommender].columns,
    )

    def renamed(records: Sequence[P]) -> list[P]:
        ours = (each for each in records if each.detector == detector)
        return [each.model_copy(update=attack_run.columns | recommender_run) for each in ours]

    return Measured(
        rows=renamed([row for row in measured.rows if row.recommender]),
        worst=renamed(measured.worst),
        screenings=renamed(measured.screenings),
        notes=measured.notes,
    )


def _winners(
    run: TaskRun, detector: str | None, search: WorstCaseSearch, *, typical: bool
) -> Iterator[Winner]:
    """One for each of the scenario's sizes, and one for the price."""
    stated = (
        {}
        if typical or run.task.mark
        else {attack_run.accounts: attack_run.columns for attack_run in run.attack_runs}
    )
    price = search.cheapest.candidate.accounts if search.cheapest else run.sizes[-1]
    sizes = {*stated, price}
    if not detector:  # or a detector would seem to make an attack cheaper
        behind = (other.best(size) for name, other in run.weakest.items() if name for size in stated)
        sizes |= {each.candidate.accounts for each in behind if each and each.candidate.accounts < price}
    for accounts in sorted(sizes):
        if found := search.best(accounts):
            columns = stated.get(accounts) or run.attack_runs[0].columns | {
                "size": None,
                "accounts": accounts,
            }
            tried = search.targets_tried.get(accounts) or search.targets_tried.get(
                found.candidate.accounts, 1
            )
            yield _winner(run, found, columns | run.columns(detector), typical, tried)


def _winner(run: TaskRun, found: Confirmed, columns: dict[str, Any], typical: bool, tried: int) -> Winner:
    candidate, (item, title) = found.candidate, _named(run, found)
    keys, recommender_run = run.confirmer.space.entry(candidate), run.plan.recommenders[run.task.recommender]
    words = [columns["goal"], columns["recommender"], columns["detector"] or "undefended", candidate.accounts]
    name = "-".join(re.sub(r"[^A-Za-z0-9+]+", "-", str(word))[:40] for word in words)
    digest = derive_seed(keys, recommender_run.columns, columns["detector"]) % 16**6
    return Winner(
        **columns,
        item=item,
        title=title,
        typical=typical,
        top=run.plan.scenario.tops[-1],
        clean=round(found.clean, 10),
        exposure=round(found.exposure, 10),
        noise=run.noise_at(candidate),
        used=candidate.accounts,
        keys=keys,
        knows=found.plan.attacks[0].attack.keys.knows,
        targets_tried=tried,
        file=f"{REPLAY_FOLDER}/{name}-{digest:06x}.toml",
    )


def _named(run: TaskRun, found: Confirmed) -> tuple[str, str]:
    """The id and the title of its target, or the ids of those that were attacked together."""
    ratings, targets = run.plan.ratings, run.confirmer.space.attacked(found.candidate)
    title = ratings.title(targets[0]) if len(targets) == 1 else f"the mean of {len(targets)} items"
    return ", ".join(ratings.item_ids.names[targets]), title


def _budget(
    run: TaskRun, detector: str | None, search: WorstCaseSearch, chosen: Literal["weakest", "typical"] | None
) -> Budget:
    attack_run, mark = run.attack_runs[0], run.task.mark
    found = search.cheapest or search.best(attack_run.accounts)
    assert found is not None and mark is not None
    target, (item, title) = found.candidate.target, _named(run, found)
    on_target = sorted(
        (each for each in search.found if each.candidate.target == target), key=attrgetter("harm")
    )
    points = {0: found.clean} | {each.candidate.accounts: each.exposure for each in on_target}
    scans = [stage.detection for each in search.found for stage in each.record.stages if stage.detection]
    there_already = attack_run.aim[0] == "push" and not chosen and found.clean >= mark
    price = found.candidate.accounts if search.cheapest else inf
    moved = (each.candidate.accounts for each in search.found if run.reaches_mark(each, beyond_noise=False))
    return Budget(
        **run.columns(detector),
        attack=attack_run.part.name,
        goal=attack_run.aim[0],
        accounts=0 if there_already else search.cheapest and found.candidate.accounts,
        target=item,
        title=title,
        top=run.plan.scenario.tops[-1],
        mark=mark,
        limit=attack_run.accounts,
        clean=round(found.clean, 10),
        served=min(each.served for each in search.found),
        false_alarms=max(each.false_alarms / each.genuine for each in scans) if detector else None,
        curve=tuple((accounts, round(exposure, 10)) for accounts, exposure in sorted(points.items())),
        chosen=chosen,
        unclear=min((accounts for accounts in moved if accounts < price), default=None),
    )
