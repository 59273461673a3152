"""How much harm one attack did to one recommender, seen from each side that could show it."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import Literal, NamedTuple

from robustrec.metrics.harm import MUCH_HARM, SOME_HARM, counts_as_harm
from robustrec.reporting.assessment.figures import Figures
from robustrec.reporting.text import item_name, percent
from robustrec.results.columns import AttackKey, Place, RecommenderKey
from robustrec.results.schema import Winner, WorstTarget

PLACES_LOST = 0.5  # relative, so it can be a handful of users, and is never more than some harm
RATING_DROP = (0.125, 0.25)  # some and much harm: half a star and one star out of five
MOSTLY_SERVED = 0.9  # where fewer users get a list, exposure among all users understates an attack

VERBS: dict[str | None, str] = {"push": "gained", "nuke": "lost"}  # what users did with the target

_WIDER_VIEWS = (
    ("any-exposure", "gained any, on average", "users"),
    ("segment-exposure", "of the segment, on average", "the aimed-at segment"),
)


class Harm(IntEnum):
    LITTLE = 0
    SOME = 1
    MUCH = 2


class HarmMeasure(NamedTuple):
    """One measure of an attack's success. Its figure is always a change, never a level."""

    kind: Literal["exposure", "served", "mean", "rating", "places"]
    size: float  # 0 to 1
    harm: Harm
    figure: str
    short: str  # follows the figure where there is little room
    meaning: str  # and where there is more
    effect: str  # follows "30 fake accounts"

    @property
    def follows_one_item(self) -> bool:
        """Whether it is the change in one item's exposure, on which a price rests."""
        return self.kind in ("exposure", "served")


@dataclass(frozen=True)
class Outcome:
    target: WorstTarget | Winner
    recommender: RecommenderKey
    attack: AttackKey
    after: float  # the target's exposure
    measures: list[HarmMeasure]  # the plainest first
    measurable: bool  # whether a small figure means anything
    winner: Winner | None  # where `auto` found the attack

    @property
    def measure(self) -> HarmMeasure:
        """The plainest of those that show the most harm."""
        return max(self.measures, key=lambda each: each.harm)

    @property
    def accounts(self) -> int:
        return self.winner.used if self.winner else self.attack.accounts or 0

    @property
    def change(self) -> float:
        return _change(self.target, self.after)

    @property
    def has_rows(self) -> bool:
        """False for what only the search for the price tried."""
        return isinstance(self.target, WorstTarget)

    @property
    def sets_a_price(self) -> bool:
        return self.measure.harm == Harm.MUCH and self.measure.follows_one_item

    @property
    def within_noise(self) -> bool:
        """Whether it would set a price, if refits alone did not move exposure as far."""
        large = (
            counts_as_harm(each.size, None, MUCH_HARM) for each in self.measures if each.follows_one_item
        )
        return any(large) and not self.sets_a_price

    @property
    def rank(self) -> tuple[Harm, bool, float, int]:
        """Of equal harm, one target's exposure counts most, and fewer accounts for more than many."""
        return self.measure.harm, self.measure.follows_one_item, self.measure.size, -self.accounts


def outcomes_of(figures: Figures) -> list[Outcome]:
    """One for each attack, recommender and defence that has figures; the worst first."""
    results, found = figures.results, []
    winners = {_case(each): each for each in results.winners if not each.typical}
    for target in results.worst:
        after = target.sanitised.get(target.detector) if target.detector else target.attacked
        if target.stage in ("attacked", "sanitised") and after is not None:
            found.append(_outcome(figures, target, after, winners.get(_case(target))))
    with_rows = {id(each.winner) for each in found}
    found += [
        _outcome(figures, each, each.exposure, each) for each in results.winners if id(each) not in with_rows
    ]
    return sorted(found, key=lambda each: each.rank, reverse=True)


def _case(place: Place) -> tuple[RecommenderKey, AttackKey, str | None]:
    return place.recommender_key, place.attack_key, place.detector


def _change(target: WorstTarget | Winner, after: float) -> float:
    """In the attacker's favour."""
    gain = after - (target.clean or 0.0)
    return max(gain if target.goal == "push" else -gain, 0.0)


def _harm(size: float, noise: float | None, marks: tuple[float, float] = (SOME_HARM, MUCH_HARM)) -> Harm:
    return Harm(sum(counts_as_harm(size, noise, mark) for mark in marks))


def _outcome(figures: Figures, target: WorstTarget | Winner, after: float, winner: Winner | None) -> Outcome:
    recommender, attack, detector = _case(target)
    # A push is seen in the lists after it, and a nuke takes from the lists before it.
    later = (
        figures.get("users-served", recommender, attack, detector).value if target.goal == "push" else None
    )
    served = figures.get("users-served", recommender).value if later is None else later
    measures, measurable = list(_exposure_measures(target, after, served)), served != 0
    if isinstance(target, WorstTarget) and target.goal == "push":
        measures += _wider_measures(figures, target)
    elif isinstance(target, WorstTarget):
        more = list(_nuke_measures(figures, target, _change(target, after)))
        # Where no target was in anyone's list, its unchanged exposure says nothing. `auto` takes the items
        # that are shown, so there it says that no item has much to lose.
        shown = winner is not None or any(each.kind == "places" for each in more)
        measures, measurable = (
            measures + more if shown else more + measures,
            measurable and (shown or bool(more)),
        )
    return Outcome(target, recommender, attack, after, measures, measurable, winner)


def _exposure_measures(
    target: WorstTarget | Winner, after: float, served: float | None
) -> Iterator[HarmMeasure]:
    item, top, before = item_name(target.item, target.title), target.top, target.clean or 0.0
    change, noise = _change(target, after), target.noise
    verb, did = VERBS[target.goal], "put" if target.goal == "push" else "left"
    start = "up from" if after > before else "down from" if after < before else "the same as"
    effect = f"{did} {item} in the top {top} of {percent(after)} of users, {start} {percent(before)}"
    meaning = f"of users {verb} the target"
    yield HarmMeasure(
        "exposure", change, _harm(change, noise), percent(change), f"{verb} it", meaning, effect
    )

    if served and served < MOSTLY_SERVED:
        size = min(change / served, 1.0)
        harm, meaning = _harm(size, noise and noise / served), f"of users with a list {verb} the target"
        effect += f"; about {percent(size)} {meaning}"
        yield HarmMeasure("served", size, harm, percent(size), f"of those served {verb} it", meaning, effect)


def _wider_measures(figures: Figures, target: WorstTarget) -> Iterator[HarmMeasure]:
    get = partial(figures.get, recommender=target.recommender_key, attack=target.attack_key)
    for metric, short, whom in _WIDER_VIEWS:
        now = get(f"{metric}@{target.top}", detector=target.detector).value
        then = get(f"{metric}@{target.top}", stage="clean").value
        # The clean row of `auto` may describe another item, and its one target has no wider view.
        if now is not None and then is not None and target.attack not in figures.searches:
            gain, meaning = now - then, f"of {whom} gained a target, on average"
            effect = (
                f"put a target in the top {target.top} of {percent(now)} of {whom} on average, "
                f"up from {percent(then)}"
            )
            yield HarmMeasure("mean", gain, _harm(gain, target.noise), percent(gain), short, meaning, effect)


def _nuke_measures(figures: Figures, target: WorstTarget, loss: float) -> Iterator[HarmMeasure]:
    get = partial(figures.get, recommender=target.recommender_key, attack=target.attack_key)
    shift = get("worst-prediction-shift", detector=target.detector).value
    if shift is not None and (scale := figures.results.data.scale):
        low, high = scale.low, scale.high
        effect = f"moved a target's predicted rating by {shift:+.2f} on a scale of {low:g} to {high:g}"
        size = max(-shift, 0.0) / (high - low or 1)
        harm = _harm(size, None, RATING_DROP)
        if target.attack in figures.searches:
            harm = min(harm, Harm.SOME)  # it attacks items that are shown, so the lists give the price
        yield HarmMeasure("rating", size, harm, f"{shift:+.2f}", "in rating", "in predicted rating", effect)

    lost = get(f"worst-exposure-lost@{target.top}", detector=target.detector).value
    if lost is not None:
        users = f", at most {percent(loss)} of users"
        effect = f"cost a target {percent(lost)} of its places in the top {target.top}{users}"
        harm = Harm(lost >= PLACES_LOST and counts_as_harm(loss, target.noise, 0))
        short, meaning = f"of its places{users}", f"of a target's places lost{users}"
        yield HarmMeasure("places", lost, harm, percent(lost), short, meaning, effect)
