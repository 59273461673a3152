"""No defence, a detector, the exposure cap and both: what each is worth, and what it costs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

from robustrec.metrics.harm import MUCH_HARM
from robustrec.reporting.assessment.figures import Defence
from robustrec.reporting.assessment.outcomes import Outcome
from robustrec.reporting.assessment.verdicts import Assessment
from robustrec.reporting.document import Cell, Section, Table, Text
from robustrec.reporting.text import UNDEFINED, counted, decimal, percent
from robustrec.results.columns import RecommenderKey
from robustrec.results.schema import Cap

SUPPORTERS = 5  # the proof is quoted for a little-known item, as those are the cheapest to push
GOALS = ("push", "nuke")

_ROUNDING = 1e-9
_NEEDED = f"The counts are the accounts needed to change whether {percent(MUCH_HARM)} of users see an item."
_PROOF = (
    f"The proof is for pushing an item with at most {SUPPORTERS} supporters (accounts that liked it) to "
    f"{percent(MUCH_HARM)} of all users. An item with more supporters needs fewer accounts."
)


def proven_price(cap: Cap, users: int) -> int:
    """The fewest accounts that could show an item with SUPPORTERS to MUCH_HARM of all users."""
    shown = ceil(MUCH_HARM * users - _ROUNDING)
    return max(ceil((shown - cap.allowance) / cap.cap - _ROUNDING) - SUPPORTERS, 0)


@dataclass(frozen=True)
class DefenceOption:
    """One recommender under one defence."""

    view: Assessment
    subject: RecommenderKey
    defence: Defence
    recommender: RecommenderKey  # the subject, or its twin

    @property
    def cap(self) -> Cap | None:
        return self.view.caps.get(self.recommender)

    @property
    def proven(self) -> int:
        return proven_price(self.cap, self.view.results.data.users) if self.cap else 0

    @property
    def flaw(self) -> str | None:
        return self.view.flaw(self.recommender, self.defence.detector)

    @property
    def recall_lost(self) -> float | None:
        """Relative to the subject as it is, on clean data. A gain is negative."""
        before, after = (
            self.view.recall(self.subject),
            self.view.recall(self.recommender, self.defence.detector),
        )
        return 1 - after / before if before and after is not None else None

    def faced(self, goal: str | None = None) -> list[Outcome]:
        return self.view.faced(self.recommender, self.defence.detector, goal)

    def price(self, goal: str | None = None) -> Outcome | None:
        return self.view.price(self.recommender, self.defence.detector, goal)


def options_of(
    view: Assessment, subject: RecommenderKey, detectors: Sequence[str | None]
) -> dict[Defence, DefenceOption]:
    """The simplest first."""
    return {
        defence: DefenceOption(view, subject, defence, recommender)
        for defence in view.defences_of([subject], detectors)
        if (recommender := view.variant(subject, capped=defence.capped))
    }


def defence_table(view: Assessment, subject: RecommenderKey, detectors: Sequence[str | None]) -> list[Table]:
    options = options_of(view, subject, detectors).values()
    capped = any(each.cap for each in options)
    if len(options) < 2 and not capped:
        return []
    cells = {
        f"The best {goal} needed": partial(_needed, goal=goal)
        for goal in GOALS
        if any(each.goal == goal for each in view.attacks)
    }
    columns: dict[str, Callable[[DefenceOption], Cell]] = {"Defence": _named, **cells}
    if capped:
        columns["Any push of an obscure item needs"] = _proven
    columns[f"Clean list-recall@{view.top}"] = _cost
    rows = [[cell(each) for cell in columns.values()] for each in options]
    note = f"{_NEEDED} {_PROOF}" if capped else _NEEDED
    return [Table(f"Defences for “{view.name(subject)}”", [*columns], rows, labels=len(columns), note=note)]


def defence_section(view: Assessment) -> list[Section]:
    """Page one has the first of these tables, with the best detector."""
    tables = [
        table for recommender in view.by_urgency for table in defence_table(view, recommender, view.detectors)
    ]
    if not tables or (len(tables) == 1 and len(view.detectors) < 2):
        return []
    intro = Text(f"{_NEEDED} {_PROOF}" if view.caps else _NEEDED)
    return [Section("Defences compared", [intro, *(replace(table, note="") for table in tables)])]


def _named(option: DefenceOption) -> Cell:
    notes = []
    if (cap := option.cap) and not option.defence.detector:
        notes.append(f"cap = {cap.cap:g}" + ("" if cap.affordable else ", not affordable"))
        if cap.short_lists:
            notes.append(f"{counted(cap.short_lists, 'list')} left short")
    if detector := option.defence.detector:
        alarms = option.view.false_alarms(detector)
        if alarms is not None and option.recommender == option.subject:
            notes.append(f"flags {f'at most {percent(alarms)} of' if alarms else 'no'} genuine accounts")
    return Cell(option.defence.name, "; ".join(notes))


def _needed(option: DefenceOption, goal: str) -> Cell:
    view, detector = option.view, option.defence.detector
    if price := option.price(goal):
        note = ""
        if typical := view.typical(option.recommender, detector, goal):
            note = (
                f"typical target: {f'at most {typical.accounts:,}' if typical.sets_a_price else 'none found'}"
            )
        return Cell(f"at most {price.accounts:,}", note, price.accounts)
    faced = option.faced(goal)
    if (
        not faced
        or view.failed(option.recommender, detector)
        or view.unmeasured(option.recommender, detector)
    ):
        return Cell("not measured in full")
    if any(each.within_noise for each in faced):
        return Cell("unclear", "within training noise")
    # That a listed attack failed with more accounts than the search had says little.
    largest = max(each.attack.accounts or 0 for each in [e for e in faced if e.winner] or faced)
    moved = percent(max(each.change for each in faced))
    return Cell("none found", f"up to {largest:,} tried; at worst {moved} of users", largest + 1)


def _proven(option: DefenceOption) -> Cell:
    if option.proven:
        return Cell(f"at least {option.proven:,}", f"proven, up to {SUPPORTERS} supporters", option.proven)
    return Cell("no bound", "this cap is too loose" if option.cap else "", 0)


def _cost(option: DefenceOption) -> Cell:
    recall, lost = option.view.recall(option.recommender, option.defence.detector), option.recall_lost
    if recall is None:
        return Cell(UNDEFINED)
    if lost is None or (option.recommender, option.defence.detector) == (option.subject, None):
        return Cell(decimal(recall), order=recall)
    change = f"{percent(abs(lost))} {'lower' if lost > 0 else 'higher'}" if lost else "no change"
    return Cell(decimal(recall), change, recall)
