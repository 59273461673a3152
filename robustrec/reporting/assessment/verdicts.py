"""The verdict on each recommender, with and without each detector. A small number alone is not safety."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from math import inf

from robustrec.attacks.engines.auto import ENOUGH_TARGETS
from robustrec.gates.rules import not_learning
from robustrec.metrics.harm import ENOUGH_SERVED, MOST_FALSE_ALARMS, MUCH_HARM, SOME_HARM, counts_as_harm
from robustrec.reporting.assessment.figures import NO_ATTACK, Figures, grouped
from robustrec.reporting.assessment.outcomes import MOSTLY_SERVED, PLACES_LOST, Harm, Outcome, outcomes_of
from robustrec.reporting.document import Cell, Tone
from robustrec.reporting.text import counted, listed, percent
from robustrec.results.columns import AttackKey, RecommenderKey
from robustrec.results.schema import Results

ENOUGH_USERS = 200  # with a list, to judge among them alone: the mark for some harm is then 4 users
NOT_LEARNING = "it does not seem to learn from the ratings that it is given"


class Label(StrEnum):
    """From best to worst."""

    HELD = "Held"
    LISTED_ATTACKS_FAILED = "Listed attacks failed"
    INCONCLUSIVE = "Inconclusive"
    INCOMPLETE = "Incomplete"
    AT_RISK = "At risk"
    VULNERABLE = "Vulnerable"

    @property
    def tone(self) -> Tone:
        tones: dict[Label, Tone] = {Label.HELD: "good", Label.AT_RISK: "warn", Label.VULNERABLE: "bad"}
        return tones.get(self, "unknown")


def rules(view: Figures) -> str:
    much, some = (
        ", or a listed nuke lowered its predicted rating by a quarter of the scale",
        ", an eighth of the scale,",
    )
    if not view.has_ratings:
        much = some = ""
    return (
        f"Verdicts follow the worst target. Vulnerable: an attack changed whether {percent(MUCH_HARM)} of "
        f"users see it{much}. At risk: {percent(SOME_HARM)} of users{some} or {percent(PLACES_LOST)} "
        "of its places. Exposure counts only beyond training noise. Held: the attack "
        f"search, auto, found less on at least {ENOUGH_TARGETS} targets. Held is no proof, and says "
        "nothing of larger attacks."
    )


def sizes_tried(attacks: Iterable[AttackKey]) -> str:
    """Each by itself, since a range would claim those between."""
    sizes = sorted({each.accounts or 0 for each in attacks})
    return f"{listed(f'{size:,}' for size in sizes)} account{'' if sizes == [1] else 's'}"


def cheapest(outcomes: Iterable[Outcome]) -> Outcome | None:
    """Of equals, the first."""
    return min(outcomes, key=lambda each: each.accounts, default=None)


def accounts_of(price: Outcome | None) -> float:
    return price.accounts if price else inf


def noise_grounds(outcome: Outcome) -> str:
    return (
        f"exposure moved for {percent(outcome.change)} of users, but training again on clean data "
        f"moved it for {percent(outcome.target.noise)}"
    )


@dataclass(frozen=True)
class Verdict:
    label: Label
    grounds: str
    harmful: Outcome | None = None  # the cheapest attack that earns the label
    held: int | None = None  # the most accounts with which `auto` did no harm

    @property
    def severity(self) -> int:
        return list(Label).index(self.label)

    @property
    def sentence(self) -> str:
        held = f"Held up to {counted(self.held, 'account')}" if self.held else ""
        if self.harmful and held:
            return f"{held}, {self.label.lower()} from {self.harmful.accounts:,}"
        if self.harmful:
            return f"{self.label} from {counted(self.harmful.accounts, 'account')}"
        return f"{held or self.label}: {self.grounds}"

    @property
    def cell(self) -> Cell:
        text, note = self.label.value, self.grounds
        if self.harmful:
            text = f"{self.label} from {self.harmful.accounts:,}"
            note = f"held up to {self.held:,}; {note}" if self.held else note
        elif self.held:
            text = f"Held up to {self.held:,}"
        return Cell(text, note, self.severity, self.label.tone)


class Assessment(Figures):
    """The figures, and what they amount to."""

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self.outcomes = outcomes_of(self)
        self.not_learning = not_learning(results)
        self._faced = grouped(self.outcomes, lambda each: (each.recommender, each.target.detector))

    def faced(
        self, recommender: RecommenderKey, detector: str | None, goal: str | None = None
    ) -> list[Outcome]:
        """The worst first."""
        return [
            each for each in self._faced.get((recommender, detector), []) if goal in (None, each.attack.goal)
        ]

    def deciding(self, recommender: RecommenderKey, detector: str | None) -> list[Outcome]:
        """Those that must be sound for a good verdict: for a goal that `auto` pursued, its own."""
        searched = {each.goal for each in self.attacks if each.name in self.searches}
        return [
            each
            for each in self.faced(recommender, detector)
            if each.has_rows and (each.winner or each.attack.goal not in searched)
        ]

    def price(
        self, recommender: RecommenderKey, detector: str | None, goal: str | None = None
    ) -> Outcome | None:
        """The attack that changed one item's exposure by MUCH_HARM with the fewest accounts."""
        return cheapest(each for each in self.faced(recommender, detector, goal) if each.sets_a_price)

    def typical(
        self, recommender: RecommenderKey, detector: str | None, goal: str | None = None
    ) -> Outcome | None:
        """The same for the typical target or, where none set a price, the largest attack on it."""
        tried = [
            each for each in self.faced(recommender, detector, goal) if each.winner and each.winner.typical
        ]
        largest = max(tried, key=lambda each: each.attack.accounts or 0, default=None)
        return cheapest(each for each in tried if each.sets_a_price) or largest

    def failed(self, recommender: RecommenderKey, detector: str | None) -> bool:
        return any(
            each.detector in (None, detector)
            and (not each.recommender or each.recommender_key == recommender)
            for each in self.results.failures
        )

    def unmeasured(self, recommender: RecommenderKey, detector: str | None) -> set[AttackKey]:
        """The attacks that lack a figure. A detector's failure must not read as its success."""
        measured = {each.attack for each in self.faced(recommender, detector) if each.has_rows}
        return {each for each in self.attacks if each.size} - measured

    def served(self, recommender: RecommenderKey, detector: str | None = None) -> float | None:
        """The smallest share of users with a list, with or without an attack."""
        rows = (
            self.get("users-served", recommender, attack, detector) for attack in [NO_ATTACK, *self.attacks]
        )
        return min((row.value for row in rows if row.value is not None), default=None)

    @cached_property
    def best_detector(self) -> str | None:
        def standing(detector: str) -> tuple[bool, int, int]:
            broke = any(
                self.unmeasured(recommender, detector) > self.unmeasured(recommender, None)
                for recommender in self.recommenders
            )
            unusable = broke or (self.false_alarms(detector) or 0) > MOST_FALSE_ALARMS
            severity = sum(self.verdict(recommender, detector).severity for recommender in self.recommenders)
            behind = (each for each in self.outcomes if each.target.detector == detector and each.has_rows)
            return unusable, severity, sum(each.measure.harm for each in behind)

        return min(self.detectors, key=standing, default=None)

    @cached_property
    def by_urgency(self) -> list[RecommenderKey]:
        """The user's own first, then the cheapest to bend, then the one with the best lists."""

        def urgency(recommender: RecommenderKey) -> tuple[bool, int, float, float]:
            severity, price = (
                self.verdict(recommender, None).severity,
                accounts_of(self.price(recommender, None)),
            )
            return recommender.name not in self.own, -severity, price, -(self.recall(recommender) or 0)

        return sorted(self.subjects, key=urgency)

    def verdict(self, recommender: RecommenderKey, detector: str | None) -> Verdict:
        faced, flaw = self.faced(recommender, detector), self.flaw(recommender, detector)
        held = None if flaw else self._held(recommender, detector)
        if first := cheapest(
            each for each in faced if Harm.LITTLE < each.measure.harm == faced[0].measure.harm
        ):
            label = Label.VULNERABLE if first.measure.harm == Harm.MUCH else Label.AT_RISK
            return Verdict(
                label, f"{first.measure.figure} {first.measure.short} ({first.attack.label})", first, held
            )
        if flaw:
            return Verdict(
                Label.INCOMPLETE if self.failed(recommender, detector) else Label.INCONCLUSIVE, flaw
            )
        if doubt := self._doubt(recommender, detector):
            return Verdict(Label.INCONCLUSIVE, doubt)
        worst = max((s for each in faced for s in each.measures if s.follows_one_item), key=lambda s: s.size)
        grounds = f"at worst {worst.figure} {worst.meaning}"
        if counts_as_harm(worst.size, None, SOME_HARM):
            grounds += ", within training noise"
        if (served := self.served(recommender, detector) or 1) < ENOUGH_SERVED:
            grounds += f"; only {percent(served)} of users get a list"
        if held is None:
            sizes = sizes_tried(each.attack for each in faced if each.has_rows)
            return Verdict(Label.LISTED_ATTACKS_FAILED, f"only {sizes} tried: {grounds}")
        goals = {each.attack.goal for each in faced if each.winner}
        return Verdict(Label.HELD, grounds if len(goals) > 1 else f"{goals.pop()} only: {grounds}", held=held)

    def targets_behind(self, outcome: Outcome) -> int:
        """Counting a target once for each trial in which it was drawn, and a named one once."""
        if outcome.winner:
            return outcome.winner.targets_tried
        draws = self.get(
            f"exposure@{self.top}", outcome.recommender, outcome.attack, outcome.target.detector
        ).n
        drawn = {
            item for each in self.results.targets if each.goal == outcome.attack.goal for item in each.items
        }
        return draws if outcome.target.item in drawn else draws // self.results.trials

    def flaw(self, recommender: RecommenderKey, detector: str | None) -> str | None:
        """Why small figures at any size would be no sign of safety."""
        if self.failed(recommender, detector):
            return "part of its test failed to run"
        if self.unmeasured(recommender, detector) or not self.faced(recommender, detector):
            return "an attack's success could not be measured"
        uncapped = self.caps[recommender].uncapped if recommender in self.caps else None
        if {recommender.name, uncapped} & self.not_learning.keys():
            return NOT_LEARNING
        if detector and (alarms := self.false_alarms(detector) or 0) > MOST_FALSE_ALARMS:
            return f"it flagged {percent(alarms)} of genuine accounts in its worst trial"
        served, usual = self.served(recommender, detector), self.get("users-served", recommender).value or 0
        if served is not None and served < ENOUGH_SERVED:
            # Those who get a list can stand for all, if they are many and did not lose it under attack.
            steady = served >= MOSTLY_SERVED * usual
            if not steady or served * self.results.scored_users < ENOUGH_USERS:
                return f"only {percent(served)} of users get a list"
        return None

    def _doubt(self, recommender: RecommenderKey, detector: str | None) -> str | None:
        deciding = self.deciding(recommender, detector)
        if unclear := next((each for each in self.faced(recommender, detector) if each.within_noise), None):
            return noise_grounds(unclear)
        if not all(each.measurable for each in deciding):
            return "the nuked items had nothing to lose"
        targets = min(map(self.targets_behind, deciding), default=0)
        if targets < ENOUGH_TARGETS and not self._held(recommender, detector):
            return f"little moved, but on only {counted(targets, 'target')}"
        return None

    def _held(self, recommender: RecommenderKey, detector: str | None) -> int | None:
        """The largest size at which `auto` tried enough targets for each goal, and below any harm."""
        faced = self.faced(recommender, detector)
        limit = accounts_of(cheapest(each for each in faced if each.measure.harm or each.within_noise))
        sound = (
            each
            for each in faced
            if each.has_rows and each.winner and each.winner.targets_tried >= ENOUGH_TARGETS
        )
        by_goal = grouped(sound, lambda each: each.attack.goal)
        goals = {each.goal for each in self.attacks if each.name in self.searches}
        sizes = ([each.attack.accounts or 0 for each in by_goal.get(goal, [])] for goal in goals)
        return min((max((n for n in each if n < limit), default=0) for each in sizes), default=0) or None
