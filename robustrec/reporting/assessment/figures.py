"""Looks figures up in results, and names their rows."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

from robustrec.metrics.registry import split_name
from robustrec.reporting.document import Cell
from robustrec.reporting.text import decimal
from robustrec.results.columns import AttackKey, RecommenderKey, StageName
from robustrec.results.schema import Results, Row, Screening

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

_ABSENT = Row.model_construct(stage="clean", metric="")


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
            (row.recommender_key, row.attack_key, row.stage, row.detector, row.metric): row
            for row in results.rows
        }
        places = [*results.rows, *results.budgets, *results.failures]
        self.recommenders = list(dict.fromkeys(each.recommender_key for each in places if each.recommender))
        self.attacks = list(dict.fromkeys(each.attack_key for each in places if each.attack))
        self.detectors = list(dict.fromkeys(each.detector for each in places if each.detector))
        self.defences: list[str | None] = [None, *self.detectors]
        self.own = {part.name for part in results.parts if part.role == "recommender" and part.own}
        self.has_ratings = results.data.feedback == "ratings"
        self.searches = results.searches
        self.caps = {each.recommender_key: each for each in results.caps}
        # A recommender's twin is the same recommender behind the cap. Reports give the two one row.
        bare = {
            recommender._replace(name=cap.uncapped): recommender for recommender, cap in self.caps.items()
        }
        self.twins = {
            recommender: twin for recommender, twin in bare.items() if recommender in self.recommenders
        }
        self.subjects = [
            recommender for recommender in self.recommenders if recommender not in self.twins.values()
        ]

    def get(
        self,
        metric: str,
        recommender: RecommenderKey = ANY_RECOMMENDER,
        attack: AttackKey = NO_ATTACK,
        detector: str | None = None,
        stage: StageName | None = None,
    ) -> Row:
        """An undefined figure where there is no such row. The stage follows from the rest, unless given."""
        if stage is None and attack.name:
            stage = "sanitised" if detector else "attacked"
        stage = stage or ("clean-sanitised" if detector else "clean")
        return self._rows.get((recommender, attack, stage, detector, metric), _ABSENT)

    @cached_property
    def tops(self) -> list[int]:
        return sorted({top for *_, metric in self._rows if (top := split_name(metric)[1])}) or [10]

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

    def recall(self, recommender: RecommenderKey, detector: str | None = None) -> float | None:
        """On clean data. Unlike precision, it counts the users to whom nothing is recommended."""
        return self.get(f"list-recall@{self.top}", recommender, detector=detector).value

    def name(self, recommender: RecommenderKey) -> str:
        """With those of its settings that tell it from its namesakes."""
        return recommender.among(self.recommenders).label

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
