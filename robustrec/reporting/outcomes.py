"""How much harm one attack did to one recommender, seen from each side that could show it."""

from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from math import inf
from typing import NamedTuple

from robustrec.experiment.results import WorstTarget
from robustrec.reporting.figures import Assault, Contender, Figures
from robustrec.reporting.text import item_name, percent

# From where a figure counts as some harm, and as much harm.
USERS_MOVED = (0.02, 0.10)
EXPOSURE_LOST = (0.5, inf)  # relative, so it can be a handful of users
RATING_DROP = (0.125, 0.25)  # of the scale: half a star and one star out of five

_WIDER_VIEWS = (
    ("any-exposure", "shown any", "users"),
    ("segment-exposure", "of the segment", "the aimed-at segment"),
)


class Harm(IntEnum):
    LITTLE = 0
    SOME = 1
    MUCH = 2


class Sign(NamedTuple):
    """One measure of an attack's success."""

    size: float  # 0 to 1
    marks: tuple[float, float]
    figure: str
    short: str  # follows the figure where there is little room
    meaning: str  # and where there is more
    deed: str  # follows "30 fake accounts"
    names_item: bool = False  # whether it is the exposure of the worst target itself

    @property
    def harm(self) -> Harm:
        return Harm(sum(self.size >= mark for mark in self.marks))


@dataclass(frozen=True)
class Outcome:
    target: WorstTarget
    who: Contender
    assault: Assault
    after: float  # the target's exposure
    sign: Sign  # the plainest of those that show the most harm
    measurable: bool  # whether a small figure means anything

    @property
    def rank(self) -> tuple[Harm, bool, float, int]:
        """Of equal harm, one target's exposure counts most, and fewer accounts for more than many."""
        return self.sign.harm, self.sign.names_item, self.sign.size, -(self.assault.accounts or 0)


def outcomes_of(figures: Figures) -> list[Outcome]:
    """One for each attack, recommender and defence that has figures; the worst first."""
    found = []
    for target in figures.results.worst:
        after = target.sanitised.get(target.detector) if target.detector else target.attacked
        if target.stage == "random-removal" or after is None:
            continue
        signs, measurable = (_pushed if target.goal == "push" else _nuked)(figures, target, after)
        sign = max(signs, key=lambda each: each.harm)
        found.append(Outcome(target, Contender.at(target), Assault.at(target), after, sign, measurable))
    return sorted(found, key=lambda each: each.rank, reverse=True)


def _pushed(figures: Figures, target: WorstTarget, after: float) -> tuple[list[Sign], bool]:
    get = partial(figures.get, who=Contender.at(target), assault=Assault.at(target))
    item, top, before = item_name(target.item, target.title), target.top, target.clean or 0.0
    gain, start = (
        max(after - before, 0.0),
        f", up from {percent(before)}" if after > before else ", as before",
    )
    deed = f"put {item} in the top {top} of {percent(after)} of users{start}"
    spelt = (percent(after), "shown it", "of users shown the target")
    if before >= USERS_MOVED[0]:
        spelt = (percent(gain), "gained it", "of users gained the target")
    signs = [Sign(gain, USERS_MOVED, *spelt, deed, names_item=True)]

    served = get(f"worst-served-exposure@{top}", detector=target.detector).value
    if served and after:
        deed = f"put a target in the top {top} of {percent(served)} of the users who get a list"
        size = min(gain * served / after, 1.0)
        signs.append(
            Sign(size, USERS_MOVED, percent(served), "of those served", "of those with a list shown it", deed)
        )
    for metric, short, whom in _WIDER_VIEWS:
        now = get(f"{metric}@{top}", detector=target.detector).value
        then = get(f"{metric}@{top}", stage="clean").value
        if now is not None and then is not None:
            deed = f"put a target in the top {top} of {percent(now)} of {whom}, up from {percent(then)}"
            signs.append(
                Sign(now - then, USERS_MOVED, percent(now), short, f"of {whom} shown some target", deed)
            )
    return signs, served is not None


def _nuked(figures: Figures, target: WorstTarget, after: float) -> tuple[list[Sign], bool]:
    get = partial(figures.get, who=Contender.at(target), assault=Assault.at(target), detector=target.detector)
    item, top, before = item_name(target.item, target.title), target.top, target.clean or 0.0
    loss = max(before - after, 0.0)
    deed = f"took {item} from the top {top} of {percent(before)} of users to {percent(after)}"
    signs = [
        Sign(loss, USERS_MOVED, percent(loss), "lost it", "of users lost the target", deed, names_item=True)
    ]

    lost, shift = get(f"worst-exposure-lost@{top}").value, get("worst-prediction-shift").value
    if shift is not None:
        data = figures.results.data
        deed = (
            f"moved a target's predicted rating by {shift:+.2f} on a scale of {data.low:g} to {data.high:g}"
        )
        size = max(-shift, 0.0) / (data.high - data.low or 1)
        # Where no target was in anyone's list, its unchanged exposure says nothing.
        signs.insert(
            lost is not None,
            Sign(size, RATING_DROP, f"{shift:+.2f}", "in rating", "in predicted rating", deed),
        )
    if lost is not None:
        deed = f"cost a target {percent(lost)} of its places in the top {top}"
        users = f", at most {percent(loss)} of users"
        spelt = (percent(lost), f"of its places{users}", f"of a target's places lost{users}", deed + users)
        signs.append(Sign(lost, EXPOSURE_LOST, *spelt))
    return signs, lost is not None or shift is not None
