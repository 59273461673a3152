"""The verdict on each recommender, with and without each detector. A small number alone is not safety."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from robustrec.experiment.gates import not_learning
from robustrec.experiment.results import Results
from robustrec.metrics.names import ENOUGH_SERVED, MOST_FALSE_ALARMS
from robustrec.reporting.document import Cell, Tone
from robustrec.reporting.figures import NO_ATTACK, Assault, Contender, Figures, grouped
from robustrec.reporting.outcomes import EXPOSURE_LOST, USERS_MOVED, Harm, Outcome, outcomes_of
from robustrec.reporting.text import counted, listed, percent

ENOUGH_TARGETS = 12
NOT_LEARNING = "it does not seem to learn from the ratings that it is given"

# From best to worst.
TONES: dict[str, Tone] = {
    "Held": "good",
    "Inconclusive": "unknown",
    "Incomplete": "unknown",
    "At risk": "warn",
    "Vulnerable": "bad",
}

RULES = (
    f"Verdicts follow the worst target. Vulnerable: an attack changed whether {percent(USERS_MOVED[1])} of "
    "users see it, or a nuke lowered its predicted rating by a quarter of the scale. "
    f"At risk: {percent(USERS_MOVED[0])} of users, an eighth of the scale, or {percent(EXPOSURE_LOST[0])} "
    f"of its places. Held: less, over at least {ENOUGH_TARGETS} targets, with lists for "
    f"{percent(ENOUGH_SERVED)} of users and at most {percent(MOST_FALSE_ALARMS)} of genuine accounts "
    "removed; otherwise Inconclusive. Incomplete: a trial failed. "
    "Held says nothing of other attacks or sizes."
)


def sizes_tried(assaults: Iterable[Assault]) -> str:
    """Each by itself, since a range would claim those between."""
    sizes = sorted({each.accounts or 0 for each in assaults})
    return f"{listed(f'{size:,}' for size in sizes)} account{'' if sizes == [1] else 's'}"


@dataclass(frozen=True)
class Verdict:
    label: str
    grounds: str
    worst: Outcome | None = None

    @property
    def gravity(self) -> int:
        return list(TONES).index(self.label)

    @property
    def cell(self) -> Cell:
        return Cell(self.label, self.grounds, self.gravity, TONES[self.label])


class Assessment(Figures):
    """The figures, and what they amount to."""

    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self.outcomes = outcomes_of(self)
        self.not_learning = not_learning(results)
        self._faced = grouped(self.outcomes, lambda each: (each.who, each.target.detector))

    def faced(self, who: Contender, detector: str | None) -> list[Outcome]:
        """The worst first."""
        return self._faced.get((who, detector), [])

    def worst(self, detector: str | None) -> Outcome | None:
        return next((each for each in self.outcomes if each.target.detector == detector), None)

    def failed(self, who: Contender, detector: str | None) -> bool:
        return any(
            each.detector in (None, detector) and (not each.recommender or Contender.at(each) == who)
            for each in self.results.failures
        )

    def unmeasured(self, detector: str) -> set[Assault]:
        """The attacks that lack a figure behind this detector. Its failure must not read as its success."""
        behind = {(each.who, each.assault) for each in self.outcomes if each.target.detector == detector}
        return {each.assault for each in self.outcomes if (each.who, each.assault) not in behind}

    def served(self, who: Contender, detector: str | None = None) -> float | None:
        """The smallest share of users with a list, with or without an attack."""
        rows = (self.get("users-served", who, assault, detector) for assault in [NO_ATTACK, *self.assaults])
        return min((row.value for row in rows if row.value is not None), default=None)

    @cached_property
    def best_detector(self) -> str | None:
        def standing(detector: str) -> tuple[bool, int, float]:
            worst = self.worst(detector)
            broke = worst is None or bool(self.unmeasured(detector))
            unusable = broke or (self.false_alarms(detector) or 0) > MOST_FALSE_ALARMS
            gravity = sum(self.verdict(who, detector).gravity for who in self.contenders)
            return unusable, gravity, worst.sign.size if worst else 0.0

        return min(self.detectors, key=standing, default=None)

    def verdict(self, who: Contender, detector: str | None) -> Verdict:
        faced = self.faced(who, detector)
        worst = faced[0] if faced else None
        if worst and worst.sign.harm:
            label = "Vulnerable" if worst.sign.harm == Harm.MUCH else "At risk"
            attack = f"{worst.assault.name}, {counted(worst.assault.accounts or 0, 'account')}"
            return Verdict(label, f"{worst.sign.figure} {worst.sign.meaning} ({attack})", worst)
        if self.failed(who, detector):
            return Verdict("Incomplete", "part of its test failed to run", worst)
        if worst is None or len(faced) < len(self.assaults):
            return Verdict("Inconclusive", "an attack's success could not be measured", worst)
        if doubt := self._doubt(who, detector):
            return Verdict("Inconclusive", doubt, worst)
        sizes = sizes_tried(each.assault for each in faced)
        return Verdict(
            "Held", f"only {sizes} tried: at worst {worst.sign.figure} {worst.sign.meaning}", worst
        )

    def targets_behind(self, outcome: Outcome) -> int:
        """Counting a target once for each trial in which it was drawn, and a named one once."""
        draws = self.get(f"exposure@{self.top}", outcome.who, outcome.assault, outcome.target.detector).n
        drawn = {
            item for each in self.results.targets if each.goal == outcome.assault.goal for item in each.items
        }
        return draws if outcome.target.item in drawn else draws // self.results.trials

    def _doubt(self, who: Contender, detector: str | None) -> str | None:
        faced, served = self.faced(who, detector), self.served(who, detector)
        if who.recommender in self.not_learning:
            return NOT_LEARNING
        if served is not None and served < ENOUGH_SERVED:
            return f"only {percent(served)} of users get a list"
        if blind := next((each for each in faced if not each.measurable), None):
            return (
                "nobody gets a list"
                if blind.assault.goal == "push"
                else "the nuked items had nothing to lose"
            )
        if detector and (alarms := self.false_alarms(detector) or 0) > MOST_FALSE_ALARMS:
            return f"it removes {percent(alarms)} of genuine accounts"
        if (targets := min(map(self.targets_behind, faced))) < ENOUGH_TARGETS:
            return f"little moved, but on only {counted(targets, 'target')}"
        return None
