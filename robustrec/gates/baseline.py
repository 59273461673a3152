"""Compares results with earlier ones, figure by figure."""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterator
from math import inf
from operator import attrgetter
from typing import Any

from robustrec.core.settings import Settings, validate
from robustrec.experiment.config.gate import DEFAULT_TOLERANCE
from robustrec.experiment.config.scenario import AttackEntry
from robustrec.gates.drift import is_unsteady, room_for_drift
from robustrec.gates.rules import capped, less_clean
from robustrec.results.schema import Check, Judgement, Results, Row

# `auto` may pick another target and recipe in each run, so only these of its figures compare.
_OF_ANY_WINNER = ("worst-exposure", "accounts-needed", "users-served", "false-positive-rate")
_ROUNDING = 1e-9
_NEARLY_ALL, _HELD = 0.98, 0.02
_screening = attrgetter("attack", "goal", "size", "fillers", "detector", "stage")
_sized = attrgetter("attack", "goal", "size")

Key = tuple[tuple[Any, ...], str]
"""A row's names, and its metric."""


class _Attacks(Settings):
    attack: tuple[AttackEntry, ...]


def compare(results: Results, baseline: Results, name: str, tolerance: float | None) -> Judgement:
    """`name` is what to call the baseline's file."""
    tolerance = DEFAULT_TOLERANCE if tolerance is None else tolerance
    drifted = results.data.digest != baseline.data.digest
    added = _added_sizes(results, baseline)
    now, then = _keyed(results), _keyed(baseline)
    now = {key: row for key, row in now.items() if _sized(row) not in added}
    unchanged = _unchanged_recommenders(results, baseline)
    excused = unchanged if any(row.detector for row in baseline.rows) else ()
    searched = baseline.searches
    pairs = [
        (now.get(key), row)
        for key, row in then.items()
        if _is_compared(row, searched=row.attack in searched)
        and not (drifted and is_unsteady(row, excused=row.recommender in excused))
    ]
    obstacles = [
        *_obstacles(results, baseline),
        *_strangers(then, now, "the baseline"),
        *_strangers(now, then, "this run"),
        *([] if pairs else ["it has no figures"]),
        *(
            f"it has no {row.metric} for {row.where()}"
            for key, row in now.items()
            if row.definition.name == "exposure"
            and row.value is not None
            and key in then
            and then[key].value is None
        ),
    ]
    problems = capped(f"The baseline does not compare: {each}." for each in obstacles)
    checks = [Check(kind="baseline", name="The baseline compares", problems=problems)]
    notes = [f"The baseline is {name}, and the tolerance {tolerance:g}."]
    if not problems:
        checks += _checks(pairs, baseline, tolerance, unchanged, drifted=drifted)
    if added and not problems:
        sizes = " or ".join(sorted({size for *_, size in added}))
        notes.append(f"The baseline has no attacks of size {sizes}. Make a new one to compare those too.")
    if drifted and not problems:
        notes.append(
            f"The data differs from the baseline's ({results.data.size} against "
            f"{baseline.data.size}), so its targets were reused and figures have room for chance."
        )
    rerun = results.rerun
    if results.command == "scenario":
        rerun = f"{rerun} --baseline {shlex.quote(name)}"
    return Judgement(checks=tuple(checks), notes=tuple(notes), rerun=rerun)


def _checks(
    pairs: list[tuple[Row | None, Row]],
    baseline: Results,
    tolerance: float,
    unchanged: set[str],
    *,
    drifted: bool,
) -> Iterator[Check]:
    """One a metric, with the worst target's first."""
    searched = baseline.searches
    recalls = [
        row for row in baseline.rows if row.metric == "detection-recall" and row.attack not in searched
    ]
    stopped = {_screening(row) for row in recalls if (row.value or 0) >= _NEARLY_ALL}
    by_metric = defaultdict(list)
    for row, earlier in sorted(pairs, key=lambda pair: pair[1].definition.name != "worst-exposure"):
        definition = earlier.definition
        units = {
            "rating": (baseline.data.high or 0) - (baseline.data.low or 0),
            "accounts": earlier.value or 0,
        }
        unit = units.get(definition.unit, 1.0)
        # A recommender that held, and may have been changed since, gets no benefit of the doubt.
        held = earlier.goal == "push" and definition.group == "exposure" and (earlier.value or 0) <= _HELD
        steady = _screening(earlier) in stopped or (held and earlier.recommender not in unchanged)
        room = room_for_drift(earlier, unit, steady=steady) if drifted else 0
        by_metric[earlier.metric].append(_moved(row, earlier, tolerance * unit + room))
    for metric, moves in by_metric.items():
        moves.sort(key=lambda move: -move[0])
        worse = capped(sentence for excess, sentence in moves if excess > _ROUNDING)
        name = f"{metric} is no worse"
        yield Check(
            kind="baseline", name=name, metric=metric, figures=len(moves), closest=moves[0][1], problems=worse
        )


def _added_sizes(results: Results, baseline: Results) -> set[tuple[str, str, str]]:
    """Further sizes of the baseline's attacks, which change none of its figures."""
    now, then = ({_sized(row) for row in each.rows} for each in (results, baseline))
    attacks = {sized[:2] for sized in then}
    searched = results.searches  # what it finds at one size guides it at the next
    return {sized for sized in now - then if sized[0] and sized[:2] in attacks and sized[0] not in searched}


def _unchanged_recommenders(results: Results, baseline: Results) -> set[str]:
    """A user's own is never among them: its code may have changed unseen."""
    now, then = ([part for part in each.parts if part.role == "recommender"] for each in (results, baseline))
    changed = {part.name for part in now if part.own or part not in then}
    return {part.name for part in now} - changed


def _keyed(results: Results) -> dict[Key, Row]:
    """Settings may change under a name, except those that tell a grid's recommenders apart."""
    recommenders = {row.recommender_key for row in results.rows}
    telling = {each: each.among(recommenders) for each in recommenders}
    # The number of accounts is left out: where the size is a share, it grows with the data.
    return {
        (
            (row.attack_key._replace(accounts=None), telling[row.recommender_key], row.detector, row.stage),
            row.metric,
        ): row
        for row in less_clean(results)
        if row.definition.group != "learning" and row.stage != "refit"
    }


def _is_compared(row: Row, *, searched: bool) -> bool:
    metric = row.definition
    if row.value is None or (searched and metric.name not in _OF_ANY_WINNER):
        return False
    # Clean exposure is no attack's doing. The worst among those served jumps from target to target.
    return metric.group != "exposure" if row.stage == "clean" else metric.name != "worst-served-exposure"


def _obstacles(results: Results, baseline: Results) -> Iterator[str]:
    if baseline.failures:
        yield "part of its own run failed. Make it again"
    if new := results.searches - {part.name for part in baseline.parts}:
        yield (
            f"it was made without the attack {min(new)}, which `ci`, `standard` and `budget` run since "
            "release 0.3.0. Check the results.json of this run, and commit it as the new baseline"
        )
    now, then = _design(results), _design(baseline)
    for key in sorted(now.keys() & then.keys()):
        if now[key] != then[key]:
            change = f" from {then[key]} to {now[key]}" if isinstance(now[key], int | str) else ""
            yield f"{key} changed{change}. Undo that, or make a new baseline"
    targets = {(each.goal, each.targets, each.trial): set(each.items) for each in baseline.targets}
    drawn = {(each.goal, each.targets, each.trial): set(each.items) for each in results.targets}
    if any(items != targets.get(key, items) for key, items in drawn.items()):
        yield "the targets differ. Give --baseline to `robustrec scenario`, or make a new baseline"


def _design(results: Results) -> dict[str, object]:
    """What must be the same for two runs to compare."""
    written = {"attack": results.scenario.get("attack") or []}
    attacks = defaultdict(set)
    for entry in validate(_Attacks, written, "The stored scenario").attack:
        for kind in entry.kind:
            attacks[f"the choice of targets for {entry.name or kind}"].add(json.dumps(entry.targets))
    for part in results.parts:
        if part.role == "attack":
            settings = {
                key: value for key, value in part.settings.items() if key != "knows" and value is not None
            }
            attacks[f"the attack {part.name}"].add(json.dumps(settings, sort_keys=True))
    return {
        "the command": results.command,
        "the seed": results.seed,
        "the split": results.scenario.get("split"),
        "the share held out": results.scenario.get("holdout")
        if results.scenario.get("split") == "time"
        else None,
        "the use of a test file": bool(results.scenario.get("test")),
        "the number of folds": results.scenario.get("folds"),
        "the number of trials": results.trials,
        "the rating scale": f"{scale.low:g}:{scale.high:g}" if (scale := results.data.scale) else "none",
        "the search": {(each.mark, each.top) for each in results.budgets},
        **attacks,
    }


def _strangers(ours: dict[Key, Row], theirs: dict[Key, Row], whose: str) -> Iterator[str]:
    known = {place for place, _ in theirs}
    for row in {place: row for (place, _), row in ours.items() if place not in known}.values():
        yield f"only {whose} has rows for {row.where()}"


def _moved(row: Row | None, earlier: Row, allowed: float) -> tuple[float, str]:
    """How much further the figure moved against the defender than it may, and a sentence that says so."""
    metric, before = earlier.metric, earlier.value or 0.0
    figure = f"{metric} less clean" if earlier.definition.name == "worst-exposure" else metric
    if row is None or row.value is None:
        state = "undefined" if row else "missing"
        return inf, f"{figure} is {state} for {earlier.where()}, and was {before:.4g}."
    worse = -1 if row.definition.higher_is_better(row.goal) else 1
    sentence = (
        f"{figure} is {row.value:.4g} for {row.where()}, and was {before:.4g}; "
        f"the limit is {before + worse * allowed:.4g}."
    )
    return worse * (row.value - before) - allowed, sentence
