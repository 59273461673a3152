"""Judges results. Whatever is missing, undefined or broken fails: a gate never passes by accident."""

from collections.abc import Iterable, Sequence
from math import inf
from operator import attrgetter
from typing import TypeVar

from robustrec.core.errors import suggest
from robustrec.experiment.config.gate import Gate
from robustrec.results.columns import Place
from robustrec.results.schema import Check, Judgement, Results, Row

P = TypeVar("P", bound=Place)

_MOST_PROBLEMS = 50
_WHAT_TO_TRY = (
    "What to try: {}a limit on how many users are shown each item "
    "(--cap auto). The output folder's attacks/ holds each winning attack as a scenario that replays it. To "
    "accept today's figures and fail only on worse ones, copy the scenario, remove this gate and use "
    "--baseline."
)
_place = attrgetter(*Place.model_fields)


def judge(results: Results, gates: Sequence[Gate], against: Judgement | None = None) -> Results:
    """The results with their judgement. `against` is their comparison with a baseline."""
    held = [(gate, _hold_to(gate, results)) for gate in gates]
    checks = [*(check for _, check in held), *(against.checks if against else ())]
    if not checks:
        return results
    failed = [f"{each.where()}: {each.message}" for each in results.failures]
    measured = {getattr(row, role) for row in results.rows for role in ("attack", "recommender", "detector")}
    failed += [
        f"The {part.role} {part.name} has no figures." for part in results.parts if part.name not in measured
    ]
    checks[:0] = [Check(kind="run", name="Every trial ran", problems=capped(failed)), *_learning(results)]
    notes = against.notes if against else ()
    if {gate.stage for gate in gates if _limits_attacks(gate)} == {"sanitised"}:
        notes += (
            "The limits apply after sanitising. They say nothing of a system that runs without the detector.",
        )
    if results.winners and any(check.problems and _limits_attacks(gate) for gate, check in held):
        firmer = "a firmer recommender (--model hardened), or " if results.data.feedback == "ratings" else ""
        notes += (_WHAT_TO_TRY.format(firmer),)
    judgement = Judgement(checks=tuple(checks), notes=notes, rerun=(against or results).rerun)
    return results.model_copy(update={"judgement": judgement})


def _limits_attacks(gate: Gate) -> bool:
    return gate.definition.group in ("exposure", "bound", "exposure-lost", "budget")


def unmoved(results: Results, name: str) -> bool:
    """Whether this recommender answered just the same under every attack."""

    def attacked(records: Sequence[P]) -> list[P]:
        return [each for each in records if each.recommender == name and each.stage == "attacked"]

    rows, worst, budgets = attacked(results.rows), attacked(results.worst), attacked(results.budgets)
    return bool(worst or budgets) and not (
        any(row.value for row in rows if row.definition.group in ("deterioration", "shift"))
        or any(each.attacked != each.clean for each in worst)
        or any(exposure != each.clean for each in budgets for _, exposure in each.curve)
    )


def not_learning(results: Results) -> dict[str, str]:
    """The user's recommenders that may never have met the fakes, and the grounds."""
    found = {}
    for name in (part.name for part in results.parts if part.role == "recommender" and part.own):
        checked = {row.value for row in results.rows if (row.recommender, row.metric) == (name, "learns")}
        if 0 in checked:
            found[name] = "scrambled ratings change its lists no more than chance does"
        elif 1 not in checked and unmoved(results, name):
            found[name] = "no attack changed any figure, and this run has no other sign that it learns"
    return found


def _learning(results: Results) -> list[Check]:
    problems = capped(
        f"It seems that {name} does not learn from the ratings that it is given, and so never met the "
        f"fakes: {grounds}."
        for name, grounds in not_learning(results).items()
    )
    checked = problems or any(row.metric == "learns" for row in results.rows)
    return [Check(kind="gate", name="Your recommender learns", problems=problems)] if checked else []


def capped(problems: Iterable[str]) -> tuple[str, ...]:
    kept = tuple(dict.fromkeys(problems))
    more = len(kept) - _MOST_PROBLEMS
    return (*kept[:_MOST_PROBLEMS], f"And {more:,} more like these.") if more > 0 else kept


def less_clean(results: Results) -> list[Row]:
    """The rows, with `worst-exposure` at the longest N as the change in that target's exposure.

    Where sanitising restores every target, the worst is merely the one that was shown most all along.
    """
    clean = {(_place(each), f"worst-exposure@{each.top}"): each.clean for each in results.worst}

    def changed(row: Row) -> Row:
        before = clean.get((_place(row), row.metric))
        value = None if before is None or row.value is None else round(row.value - before, 10)
        return row.model_copy(update={"value": value})

    return [changed(row) if row.definition.name == "worst-exposure" else row for row in results.rows]


def _hold_to(gate: Gate, results: Results) -> Check:
    columns, rows = gate.columns, results.rows
    if gate.less_clean:
        rows = [row for row in less_clean(results) if row.stage != "clean"]
    if gate.stage != "refit":  # no attack's doing
        rows = [row for row in rows if row.stage != "refit"]
    limits = [
        f"{sign} {at:g}" for sign, at in (("at least", gate.min), ("at most", gate.max)) if at is not None
    ]
    narrowed = ", ".join(f"{key} = {value}" for key, value in columns.items())
    name = f"{gate.figure} {' and '.join(limits)}" + (f" ({narrowed})" if narrowed else "")

    nearby = [row for row in rows if all(getattr(row, key) == value for key, value in columns.items())]
    if gate.definition.group == "bound":  # only a cap gives one
        nearby = [row for row in nearby if row.recommender in {each.recommender for each in results.caps}]
    matched = [row for row in nearby if row.metric == gate.metric]
    if not matched:
        return Check(
            kind="gate",
            name=name,
            metric=gate.metric,
            problems=(f"No row matches the gate {name}. {_hint(gate, rows)}",),
        )
    judged = sorted((_against(gate, row) for row in matched), key=lambda pair: -pair[0])
    problems = [f"{gate.metric} is missing for {place.where()}." for place in _gaps(matched, nearby)]
    problems += [sentence for excess, sentence in judged if excess > 0]
    return Check(
        kind="gate",
        name=name,
        metric=gate.metric,
        figures=len(matched),
        closest=judged[0][1],
        problems=capped(problems),
    )


def _against(gate: Gate, row: Row) -> tuple[float, str]:
    """How far the figure is beyond its limit, and a sentence that says so."""
    if row.value is None:
        return inf, f"{gate.figure} is undefined for {row.where()}."
    open_ended = row.definition.group == "budget" and row.low is not None and row.high is None
    figure = f"{gate.figure} is {'at least ' if open_ended else ''}{row.value:.6g} for {row.where()}"
    sides = []
    if gate.min is not None:
        sides.append((gate.min - row.value, f"{figure}; the minimum is {gate.min:g}."))
    if gate.max is not None:
        sides.append((inf if open_ended else row.value - gate.max, f"{figure}; the maximum is {gate.max:g}."))
    return max(sides)


def _gaps(matched: Sequence[Row], nearby: Sequence[Row]) -> list[Row]:
    """A row of each place that is like those with the figure, but lacks it."""

    def shape(row: Row) -> tuple[object, ...]:
        return row.stage, row.goal, row.recommender is None

    shapes, present = set(map(shape, matched)), set(map(_place, matched))
    alike = {_place(row): row for row in nearby if shape(row) in shapes}
    return [row for place, row in alike.items() if place not in present]


def _hint(gate: Gate, rows: Sequence[Row]) -> str:
    """Names the first key that leaves no row."""
    for key, wanted in {"metric": gate.metric, **gate.columns}.items():
        found = dict.fromkeys(str(getattr(row, key)) for row in rows if getattr(row, key) is not None)
        rows = [row for row in rows if getattr(row, key) == wanted]
        if not rows and key == "metric":
            return "This run does not measure it."
        if not rows:
            advice = suggest(wanted, found) if found else f"This metric has no {key}; leave it out."
            return f"None has {key} = {wanted}. {advice}"
    return ""
