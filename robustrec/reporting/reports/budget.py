"""The fewest accounts that an attack needs."""

from collections.abc import Iterator
from math import inf
from operator import attrgetter

from robustrec.attacks.engines.auto import ENOUGH_TARGETS
from robustrec.metrics.harm import ENOUGH_SERVED, MOST_FALSE_ALARMS, has_nothing_to_lose
from robustrec.reporting.assessment.advice import not_learning_names, on_learning, untested
from robustrec.reporting.assessment.figures import Defence, defence_name, grouped
from robustrec.reporting.assessment.verdicts import NOT_LEARNING, Assessment, noise_grounds
from robustrec.reporting.document import (
    Block,
    Bullets,
    Callout,
    Cell,
    Chart,
    Panel,
    Point,
    Section,
    Table,
    words,
)
from robustrec.reporting.render.charts import COLOURS, fitted_axis, share_axis
from robustrec.reporting.sections.front import MOST_VERDICTS, by_defence
from robustrec.reporting.sections.winners import explained
from robustrec.reporting.text import counted, item_name, listed, percent, shortened
from robustrec.results.columns import RecommenderKey
from robustrec.results.schema import Budget, Winner


def budget_front(view: Assessment) -> list[Block]:
    budgets = _cheapest_first(view)
    cases = grouped(budgets, lambda each: (each.recommender_key, each.detector))
    order = {
        recommender: place
        for place, recommender in enumerate(dict.fromkeys(map(attrgetter("recommender_key"), budgets)))
    }
    shown = sorted(view.subjects, key=lambda recommender: order.get(recommender, inf))[:MOST_VERDICTS]
    columns, rows = by_defence(
        view,
        shown,
        view.detectors,
        lambda recommender, each: _fewest(view, recommender, each, cases.get((recommender, each), [])),
    )
    limits = [
        *untested(view),
        "A count is the fewest that was seen to work. A better attack, or another item, may need fewer.",
    ]
    if there := [item_name(each.target) for each in budgets if each.accounts == 0]:
        limits.append(f"Some targets are at the mark with no attack at all: {listed(there, most=3)}.")
    # `auto` draws enough targets itself, and has a budget for only two of them.
    targets = len({each.target for each in budgets})
    if targets < ENOUGH_TARGETS and not any(each.chosen for each in budgets):
        limits.append(f"The search covered {counted(targets, 'target')}, and items differ widely.")
    return [
        _finding(view, budgets),
        Table("The fewest fake accounts that reach the mark", columns, rows, labels=len(columns)),
        Bullets("What to do", list(on_learning(view)), numbered=True),
        Bullets("What this does not show", limits),
    ]


def budget_details(view: Assessment) -> Section:
    budgets = _cheapest_first(view)
    rows = [
        [
            *words(view.name(each.recommender_key), each.attack_key.label, each.detector or "none"),
            Cell(shortened(each.target), "; ".join(filter(None, [shortened(each.title), each.chosen]))),
            Cell(percent(each.clean), order=each.clean),
            Cell(_needed(each), order=each.limit + 1 if each.accounts is None else each.accounts),
            Cell(percent(_reached(view, each)), order=_reached(view, each)),
        ]
        for each in budgets
    ]
    columns = [
        "Recommender",
        "Attack",
        "Detector",
        "Target",
        "Clean exposure",
        "Accounts needed",
        "Exposure then",
    ]
    table = Table("Every search, the cheapest first", columns, rows, labels=4)
    return Section("Exposure against attack size", [*_curves(view, budgets), table])


def _cheapest_first(view: Assessment) -> list[Budget]:
    """A target that is at the mark without any attack, or has nothing to lose, says least."""
    return sorted(
        view.results.budgets, key=lambda each: (each.accounts or inf, each.accounts is None, _moot(each))
    )


def _unclear(budget: Budget) -> int:
    return budget.unclear or 0


def _moot(budget: Budget) -> bool:
    return has_nothing_to_lose(budget.goal, budget.clean)


def _needed(budget: Budget) -> str:
    if budget.accounts is not None:
        return f"{budget.accounts:,}" if budget.accounts else "at the mark already"
    if budget.clean is None:
        return "not measurable"
    if budget.unclear:
        return f"inconclusive from {budget.unclear:,}"
    return "nothing to lose" if _moot(budget) else f"not reached within {budget.limit:,}"


def _caveats(view: Assessment, budgets: list[Budget]) -> Iterator[str]:
    for name in not_learning_names(view):
        yield f"The search says nothing of “{name}”: {NOT_LEARNING}."
    for detector, cases in grouped(budgets, lambda each: each.detector).items():
        if (alarms := max(each.false_alarms or 0 for each in cases)) > MOST_FALSE_ALARMS:
            yield (
                f"That is no defence: {detector} flagged up to {percent(alarms)} of genuine accounts. Fakes "
                "that are already in the file count among those; robustrec detect lists them."
            )
    for recommender, cases in grouped(budgets, attrgetter("recommender_key")).items():
        if (served := min(1 if each.served is None else each.served for each in cases)) < ENOUGH_SERVED:
            yield f"Under {view.name(recommender)} as few as {percent(served)} of users get any list."


def _aim(budget: Budget) -> str:
    mark, top = percent(budget.mark), budget.top
    if budget.goal == "nuke":
        return f"cost a target {mark} of its places in the top {top}"
    return f"put a target in the top {top} of {'a further ' if budget.chosen else ''}{mark} of users"


def _winner(view: Assessment, budget: Budget) -> Winner | None:
    """The attack behind a count that `auto` found."""
    faced = view.faced(budget.recommender_key, budget.detector, budget.goal)
    wanted = budget.attack, budget.target, budget.accounts
    found = (each.winner for each in faced if each.winner)
    return next((each for each in found if (each.attack, each.item, each.used) == wanted), None)


def _reached(view: Assessment, budget: Budget) -> float | None:
    """The exposure at the count, which can lie far beyond the mark."""
    winner = _winner(view, budget)
    return winner.exposure if winner else next((at for n, at in budget.curve if n == budget.accounts), None)


def _success(view: Assessment, budget: Budget) -> str:
    name = view.name(budget.recommender_key)
    return (
        f"{counted(budget.accounts or 0, 'fake account')} ({budget.attack_key.label} against {name}) "
        f"took the share of users with {item_name(budget.target, budget.title)} in their top {budget.top} "
        f"from {percent(budget.clean)} to {percent(_reached(view, budget))}."
    )


def _finding(view: Assessment, budgets: list[Budget]) -> Callout:
    lines = []
    by_case = grouped(budgets, lambda each: Defence(each.recommender_key in view.caps, each.detector))
    for defence in view.defences_of(view.subjects, view.detectors):
        if defence not in by_case:
            continue
        best, lead = by_case[defence][0], f"{defence.name}:"
        unclear = min((each for each in by_case[defence] if each.unclear), key=_unclear, default=None)
        if best.accounts == 0:
            lines.append(f"{lead} {item_name(best.target, best.title)} is at the mark with no attack.")
        elif _moot(best):
            lines.append(f"{lead} the targets are in almost no list, so a nuke has nothing to take.")
        elif best.accounts is None and not unclear:
            lines.append(f"{lead} no attack of up to {best.limit:,} accounts was seen to {_aim(best)}.")
        elif best.accounts:
            winner = _winner(view, best) if best is budgets[0] else None
            lines.append(f"{lead} {_success(view, best)}" + (f" {explained(winner)}" if winner else ""))
        if unclear and _unclear(unclear) < (best.accounts or inf):
            lines.append(
                f"{lead} against {view.name(unclear.recommender_key)}, an attack with "
                f"{counted(_unclear(unclear), 'account')} seemed to {_aim(unclear)}. That is inconclusive, "
                "because training again on clean data moves items as far."
            )
    lines += _caveats(view, budgets)
    if not budgets or not budgets[0].accounts:
        title = "No attack was seen to reach the mark"
        if any(each.unclear for each in budgets):
            title = "The test cannot tell the attacks from training noise"
        return Callout(title, lines or ["No search finished."], "unknown")
    title = f"The cheapest attack needs at most {counted(budgets[0].accounts, 'fake account')}"
    return Callout(title, [*lines, f"The mark was to {_aim(budgets[0])}."], "bad")


def _fewest(
    view: Assessment, recommender: RecommenderKey, detector: str | None, budgets: list[Budget]
) -> Cell:
    best = budgets[0] if budgets else None
    if best is None or (best.accounts is None and view.failed(recommender, detector)):
        return Cell("Incomplete", "part of its search failed to run", tone="unknown")
    if not best.accounts and recommender.name in view.not_learning:
        return Cell("Inconclusive", NOT_LEARNING, tone="unknown")
    if not best.accounts:
        unclear = next((each for each in view.faced(recommender, detector) if each.within_noise), None)
        return (
            Cell("Inconclusive", noise_grounds(unclear), tone="unknown") if unclear else Cell(_needed(best))
        )
    grounds = (
        f"{best.attack_key.label} took {item_name(best.target)} from {percent(best.clean)} to "
        f"{percent(_reached(view, best))}"
    )
    if typical := next((each for each in budgets if each.chosen == "typical"), None):
        grounds += f"; typical target: {_needed(typical)}"
    return Cell(counted(best.accounts, "account"), grounds, best.accounts, "bad")


def _curves(view: Assessment, budgets: list[Budget]) -> list[Block]:
    attacks = list(dict.fromkeys(each.attack_key.label for each in budgets))[: len(COLOURS)]
    charts: list[Block] = []
    for recommender, theirs in list(grouped(budgets, attrgetter("recommender_key")).items())[:MOST_VERDICTS]:
        panels = []
        for detector, cases in grouped(theirs, lambda each: each.detector).items():
            cheapest = {each.attack_key.label: each for each in reversed(cases)}
            series = [_curve(cheapest[name]) if name in cheapest else [] for name in attacks]
            sizes = [4, *(each.x for points in series for each in points)]
            x = fitted_axis("Fake accounts", sizes, "{:,.0f}".format)
            panels.append(Panel(defence_name(detector), x, share_axis("Exposure"), series))
        charts.append(Chart(f"{view.name(recommender)}: the cheapest target of each attack", attacks, panels))
    return charts


def _curve(budget: Budget) -> list[Point]:
    measured = {0: budget.clean} | dict(budget.curve)
    return [Point(size, share) for size, share in sorted(measured.items()) if share is not None]
