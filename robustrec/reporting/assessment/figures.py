"""Looks figures up in results, and names their rows."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

from robustrec.reporting.document import Cell
from robustrec.reporting.text import decimal
from robustrec.results.schema import Place, Results, Row, Screening, Stage

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

_ABSENT = Row.model_construct(stage="clean", metric="")


class RecommenderKey(NamedTuple):
    """The columns that name a recommender."""

    recommender: str | None = None
    similarity: str | None = None
    neighbours: int | None = None
    threshold: float | None = None

    @classmethod
    def at(cls, place: Place) -> "RecommenderKey":
        return cls(place.recommender, place.similarity, place.neighbours, place.threshold)


class AttackKey(NamedTuple):
    """The columns that name an attack."""

    attack: str | None = None
    goal: str | None = None
    size: str | None = None
    accounts: int | None = None
    fillers: str | None = None

    @classmethod
    def at(cls, place: Place) -> "AttackKey":
        return cls(place.attack, place.goal, place.size, place.accounts, place.fillers)

    @property
    def name(self) -> str:
        return f"{self.attack} {self.goal}" + (f", {self.fillers} fillers" if self.fillers else "")


class Defence(NamedTuple):
    """What guards a recommender: the exposure cap, a detector, both or neither."""

    capped: bool = False
    detector: str | None = None

    @property
    def name(self) -> str:
        if not self.capped:
            return defence_name(self.detector)
        return f"Cap and {self.detector}" if self.detector else "Exposure cap"


ANY_RECOMMENDER, NO_ATTACK = RecommenderKey(), AttackKey()


class Figures:
    def __init__(self, results: Results) -> None:
        self.results = results
        self._rows = {
            (RecommenderKey.at(row), AttackKey.at(row), row.stage, row.detector, row.metric): row
            for row in results.rows
        }
        places = [*results.rows, *results.budgets, *results.failures]
        self.contenders = list(dict.fromkeys(RecommenderKey.at(each) for each in places if each.recommender))
        self.assaults = list(dict.fromkeys(AttackKey.at(each) for each in places if each.attack))
        self.detectors = list(dict.fromkeys(each.detector for each in places if each.detector))
        self.defences: list[str | None] = [None, *self.detectors]
        self.own = {part.name for part in results.parts if part.role == "recommender" and part.own}
        self.searches = {part.name for part in results.parts if (part.role, part.kind) == ("attack", "auto")}
        self.caps = {RecommenderKey.at(each): each for each in results.caps}
        # A recommender's twin is the same recommender behind the cap. Reports give the two one row.
        bare = {who._replace(recommender=cap.uncapped): who for who, cap in self.caps.items()}
        self.twins = {who: twin for who, twin in bare.items() if who in self.contenders}
        self.subjects = [who for who in self.contenders if who not in self.twins.values()]

    def get(
        self,
        metric: str,
        who: RecommenderKey = ANY_RECOMMENDER,
        assault: AttackKey = NO_ATTACK,
        detector: str | None = None,
        stage: Stage | None = None,
    ) -> Row:
        """An undefined figure where there is no such row. The stage follows from the rest, unless given."""
        if stage is None and assault.attack:
            stage = "sanitised" if detector else "attacked"
        stage = stage or ("clean-sanitised" if detector else "clean")
        return self._rows.get((who, assault, stage, detector, metric), _ABSENT)

    @cached_property
    def tops(self) -> list[int]:
        lengths = {metric.partition("@")[2] for *_, metric in self._rows}
        return sorted(int(each) for each in lengths if each.isdecimal()) or [10]

    @property
    def top(self) -> int:
        """The longest list, on which verdicts rest."""
        return self.tops[-1]

    def variant(self, subject: RecommenderKey, *, capped: bool) -> RecommenderKey | None:
        """The recommender with or without the cap; None where it was not run that way."""
        if capped == (subject in self.caps):
            return subject
        return self.twins.get(subject) if capped else None

    def defences_of(
        self, subjects: Sequence[RecommenderKey], detectors: Sequence[str | None]
    ) -> list[Defence]:
        """Those under which any of them was run, the simplest first."""
        return [
            Defence(capped, detector)
            for capped in (False, True)
            if any(self.variant(each, capped=capped) for each in subjects)
            for detector in dict.fromkeys([None, *detectors])
        ]

    def recall(self, who: RecommenderKey, detector: str | None = None) -> float | None:
        """On clean data. Unlike precision, it counts the users to whom nothing is recommended."""
        return self.get(f"list-recall@{self.top}", who, detector=detector).value

    def name(self, who: RecommenderKey) -> str:
        """With those of its settings that tell it from its namesakes."""
        namesakes = [each for each in self.contenders if each.recommender == who.recommender]
        settings = [
            f"{prefix}{value}"
            for prefix, value, values in zip(
                ("", "", "K=", "T="), who, zip(*namesakes, strict=True), strict=False
            )
            if value is not None and len(set(values)) > 1
        ]
        return f"{who.recommender} ({', '.join(settings)})" if settings else str(who.recommender)

    def false_alarms(self, detector: str) -> float | None:
        """The largest share of genuine accounts that it removed in one trial, with or without an attack."""
        return most_false_alarms(each for each in self.results.screenings if each.detector == detector)


def most_false_alarms(trials: Iterable[Screening]) -> float | None:
    return max((each.false_alarms / each.genuine for each in trials if each.genuine), default=None)


def defence_name(detector: str | None) -> str:
    return f"Sanitised by {detector}" if detector else "Undefended"


def figure(row: Row, spell: Callable[[float | None], str] = decimal) -> Cell:
    """A value, and its interval."""
    interval = (
        "" if row.high is None or row.low in (None, row.high) else f"{spell(row.low)} to {spell(row.high)}"
    )
    return Cell(spell(row.value), "too few to say" if (row.low, row.high) == (0, 1) else interval, row.value)


def grouped(things: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return dict(groups)
