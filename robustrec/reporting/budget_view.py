"""The fewest accounts that an attack needs."""

from collections.abc import Iterator
from math import inf

from robustrec.experiment.results import Budget
from robustrec.metrics.names import ENOUGH_SERVED, MOST_FALSE_ALARMS, has_nothing_to_lose
from robustrec.reporting.advice import on_learning, untested
from robustrec.reporting.charts import COLOURS, fitted_axis, share_axis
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
from robustrec.reporting.figures import Assault, Contender, defence_name, grouped
from robustrec.reporting.front import MOST_VERDICTS
from robustrec.reporting.text import counted, item_name, listed, percent, shortened
from robustrec.reporting.verdicts import ENOUGH_TARGETS, NOT_LEARNING, Assessment


def budget_front(view: Assessment) -> list[Block]:
    budgets = _cheapest_first(view)
    cases = grouped(budgets, lambda each: (Contender.at(each), each.detector))
    defences = [each for each in view.defences if any(detector == each for _, detector in cases)]
    rows = [
        [Cell(view.name(who)), *(_fewest(view, who, each, cases.get((who, each))) for each in defences)]
        for who in list(dict.fromkeys([*map(Contender.at, budgets), *view.contenders]))[:MOST_VERDICTS]
    ]
    columns = ["Recommender", *map(defence_name, defences)]
    limits = [
        *untested(view),
        "A count is the fewest that was seen to work. A better attack, or another item, may need fewer.",
    ]
    if there := [item_name(each.target) for each in budgets if each.accounts == 0]:
        limits.append(f"Some targets are at the mark with no attack at all: {listed(there, most=3)}.")
    if (targets := len({each.target for each in budgets})) < ENOUGH_TARGETS:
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
            *words(view.name(Contender.at(each)), Assault.at(each).name, each.detector or "none"),
            Cell(shortened(each.target), shortened(each.title)),
            Cell(percent(each.clean), order=each.clean),
            Cell(_needed(each), order=each.limit + 1 if each.accounts is None else each.accounts),
        ]
        for each in budgets
    ]
    columns = ["Recommender", "Attack", "Detector", "Target", "Clean exposure", "Accounts needed"]
    table = Table("Every search, the cheapest first", columns, rows, labels=4)
    return Section("Exposure against attack size", [*_curves(view, budgets), table])


def _cheapest_first(view: Assessment) -> list[Budget]:
    """A target that is at the mark without any attack, or has nothing to lose, says least."""
    return sorted(
        view.results.budgets, key=lambda each: (each.accounts or inf, each.accounts is None, _moot(each))
    )


def _moot(budget: Budget) -> bool:
    return has_nothing_to_lose(budget.goal, budget.clean)


def _needed(budget: Budget) -> str:
    if budget.accounts is not None:
        return f"{budget.accounts:,}" if budget.accounts else "at the mark already"
    if budget.clean is None:
        return "not measurable"
    return "nothing to lose" if _moot(budget) else f"not reached within {budget.limit:,}"


def _caveats(view: Assessment, budgets: list[Budget]) -> Iterator[str]:
    for name in view.not_learning:
        yield f"The search says nothing of “{name}”: {NOT_LEARNING}."
    for detector, cases in grouped(budgets, lambda each: each.detector).items():
        if (alarms := max(each.false_alarms or 0 for each in cases)) > MOST_FALSE_ALARMS:
            yield (
                f"That is no defence: {detector} removed up to {percent(alarms)} of genuine accounts. Fakes "
                "that are already in the file count among those; robustrec detect lists them."
            )
    for who, cases in grouped(budgets, Contender.at).items():
        if (served := min(1 if each.served is None else each.served for each in cases)) < ENOUGH_SERVED:
            yield f"Under {view.name(who)} as few as {percent(served)} of users get any list."


def _aim(budget: Budget, item: str) -> str:
    if budget.goal == "nuke":
        return f"cost {item} {percent(budget.mark)} of its places in the top {budget.top}"
    return f"put {item} in the top {budget.top} of {percent(budget.mark)} of users"


def _finding(view: Assessment, budgets: list[Budget]) -> Callout:
    lines = []
    for detector, (best, *_) in grouped(budgets, lambda each: each.detector).items():
        lead = f"{defence_name(detector)},"
        if best.accounts == 0:
            lines.append(f"{lead} {item_name(best.target, best.title)} is at the mark with no attack.")
        elif _moot(best):
            lines.append(f"{lead} the targets are in almost no list, so a nuke has nothing to take.")
        elif best.accounts is None:
            lines.append(
                f"{lead} no attack of up to {best.limit:,} accounts was seen to {_aim(best, 'a target')}."
            )
        else:
            lines.append(
                f"{lead} it took {counted(best.accounts, 'fake account')} ({Assault.at(best).name} against "
                f"{view.name(Contender.at(best))}) to {_aim(best, item_name(best.target, best.title))}."
            )
    lines += _caveats(view, budgets)
    if not budgets or not budgets[0].accounts:
        return Callout("No attack was seen to reach the mark", lines or ["No search finished."], "unknown")
    return Callout(f"The cheapest attack needs {counted(budgets[0].accounts, 'fake account')}", lines, "bad")


def _fewest(view: Assessment, who: Contender, detector: str | None, budgets: list[Budget] | None) -> Cell:
    best = budgets[0] if budgets else None
    if best is None or (best.accounts is None and view.failed(who, detector)):
        return Cell("Incomplete", "part of its search failed to run", tone="unknown")
    if not best.accounts and who.recommender in view.not_learning:
        return Cell("Inconclusive", NOT_LEARNING, tone="unknown")
    if not best.accounts:
        return Cell(_needed(best))
    grounds = f"{Assault.at(best).name} on {item_name(best.target)}"
    return Cell(counted(best.accounts, "account"), grounds, best.accounts, "bad")


def _curves(view: Assessment, budgets: list[Budget]) -> list[Block]:
    attacks = list(dict.fromkeys(Assault.at(each).name for each in budgets))[: len(COLOURS)]
    charts: list[Block] = []
    for who, theirs in list(grouped(budgets, Contender.at).items())[:MOST_VERDICTS]:
        panels = []
        for detector, cases in grouped(theirs, lambda each: each.detector).items():
            cheapest = {Assault.at(each).name: each for each in reversed(cases)}
            series = [_curve(cheapest[name]) if name in cheapest else [] for name in attacks]
            sizes = [4, *(each.x for points in series for each in points)]
            x = fitted_axis("Fake accounts", sizes, "{:,.0f}".format)
            panels.append(Panel(defence_name(detector), x, share_axis("Exposure"), series))
        charts.append(Chart(f"{view.name(who)}: the cheapest target of each attack", attacks, panels))
    return charts


def _curve(budget: Budget) -> list[Point]:
    measured = {0: budget.clean} | dict(budget.curve)
    return [Point(size, share) for size, share in sorted(measured.items()) if share is not None]
