"""An attack as its file declares it, and the rules that every attack is held to."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field

from robustrec.attacks.base import Campaign, Engine, Profiles
from robustrec.attacks.disguise import Timing, new_ids, new_times
from robustrec.attacks.external import OwnEngine
from robustrec.core.declarations import is_file, locate, names, read_toml
from robustrec.core.errors import InputError, PluginError
from robustrec.core.loading import Declared, engine_class, load_declared
from robustrec.core.requirements import EVENTS, NOTHING, RATINGS, Requirements
from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.data.feedback import FeedbackName, Goal
from robustrec.data.ratings import Ratings
from robustrec.data.scale import Scale

_MOST_REPEATS = 1e7  # a float32 holds whole numbers up to here


class AttackKeys(Declared):
    """The keys that any attack takes, whatever its engine."""

    knows: str = ""
    goals: tuple[Goal, ...] = Field(default=("push", "nuke"), min_length=1)
    noise: float = Field(default=0.0, ge=0)  # in stars, added to all but the targets
    target_shift: bool = False  # rate the targets one step short of the extreme
    knowledge: float = Field(default=1.0, gt=0, le=1)  # the share of the ratings that the attacker sees
    timing: Timing = "spread"
    # What accounts give a target, in turn, in place of the extreme.
    target_ratings: tuple[float, ...] | None = Field(default=None, min_length=1)
    target_share: float | None = Field(default=None, gt=0, le=1)  # of the accounts rate their targets
    # Stars by which all other ratings move away from the target's, so that it stands out from them.
    filler_shift: float | None = Field(default=None, ge=0)
    max_length: int | None = Field(default=None, ge=1)  # longer profiles lose fillers by lot
    together: bool | None = None  # every account carries all the targets, however many they are
    # On events, the weighted count that an account gives each target, and each of its other items.
    repeats: float | None = Field(default=None, gt=0, le=_MOST_REPEATS)
    filler_repeats: float | None = Field(default=None, gt=0, le=_MOST_REPEATS)
    order: Literal["targets-last"] | None = None  # by default the engine's own, or else drawn by lot

    @property
    def needs(self) -> Requirements:
        in_stars = self.noise or self.target_shift or self.target_ratings or self.filler_shift
        needs = frozenset(self.requires) | (RATINGS if in_stars else NOTHING)
        needs |= EVENTS if self.repeats or self.filler_repeats else NOTHING
        return needs | ({"events", "order"} if self.order else NOTHING)


@dataclass(frozen=True)
class Fakes:
    ratings: Ratings
    segment: Indices


@dataclass(frozen=True)
class Attack:
    keys: AttackKeys
    engine: Engine
    own: bool
    requires: Requirements
    base: Path  # where the files that it names are

    def fits(self, goal: Goal, provides: Requirements) -> bool:
        """Whether it can have this goal on such data."""
        possible = goal == "push" or "ratings" in provides or self.engine.nukes_events
        return possible and goal in self.keys.goals and self.requires <= provides

    def check_goal(self, goal: Goal, name: str, provides: Requirements) -> None:
        if goal not in self.keys.goals:
            raise InputError(f"The attack {name!r} cannot {goal}. Set its goal to {self.keys.goals[0]}.")
        if self.requires <= provides and not self.fits(goal, provides):
            raise InputError(
                f"The attack {name!r} cannot nuke on events: a fake has no low rating to give, so it would "
                "push the target. Use auto, or one of the indirect nukes rivals, unrelated and greedy."
            )

    def check_data(self, genuine: Ratings, named_targets: Indices | None, goal: Goal) -> None:
        for rating in self.keys.target_ratings or ():
            if not (scale := genuine.scale).low <= rating <= scale.high:
                raise InputError(
                    f"target_ratings has {rating:g}, but ratings run from {scale.low:g} to {scale.high:g}."
                )
        if self.keys.together and self.engine.search_effort and named_targets is None:
            raise InputError('`auto` attacks only named targets together. Give targets = ["ID", "ID"].')
        self.engine.check_data(genuine, named_targets, goal)

    def accounts(self, asked: int, *, stated: bool = True) -> int:
        """How many it will forge. A file of profiles gives all of its own, unless fewer were asked for."""
        if (ready := self.engine.ready_accounts) is None:
            return asked
        return min(asked, ready) if stated else ready

    def forge(self, genuine: Ratings, campaign: Campaign, rng: Generator) -> Fakes:
        """Legal, named and dated fake accounts, to be `joined` to the genuine ones."""
        keys = self.keys
        known = self._known(genuine, rng)
        copy = campaign.detector and partial(self._scan_dated, campaign.detector, known, rng.spawn(1)[0])
        lent = replace(campaign, targets=campaign.targets.copy(), detector=copy)
        lent = replace(lent, max_length=keys.max_length, few=len(lent.targets) if keys.together else lent.few)
        profiles = self.engine.forge(known, lent, rng)
        _check(profiles, campaign, genuine)
        self._check_fillers(profiles.accounts[~np.isin(profiles.items, campaign.targets)], campaign.fillers)
        profiles = self._restrained(profiles, campaign, rng)
        sequenced = genuine.log is not None and genuine.log.ordered
        profiles = profiles.in_sequence(rng) if sequenced else replace(profiles, ordered=False)
        if keys.order:
            profiles = profiles.ending_on(campaign.targets, rng)
        values = self._values(profiles, campaign, genuine, rng)
        ids = new_ids(genuine.user_ids, campaign.accounts, rng)
        times = new_times(genuine, profiles.accounts, keys.timing, rng)
        if times is not None and sequenced:
            times = times[np.lexsort((times, profiles.accounts))]
        return Fakes(replace(profiles, values=values).as_ratings(genuine, ids, times), profiles.segment)

    def _restrained(self, profiles: Profiles, campaign: Campaign, rng: Generator) -> Profiles:
        """Less the ratings that `max_length` and `target_share` leave out. No account is left with none."""
        profiles = profiles.shortened(self.keys.max_length, rng, spared=campaign.targets)
        aimed = np.isin(profiles.items, campaign.targets)
        has_fillers = np.bincount(profiles.accounts[~aimed], minlength=profiles.count) > 0
        voters = max(round((self.keys.target_share or 1) * profiles.count), 1)
        return profiles.keeping(~(aimed & (profiles.accounts >= voters) & has_fillers[profiles.accounts]))

    def _values(self, profiles: Profiles, campaign: Campaign, genuine: Ratings, rng: Generator) -> Floats:
        keys, aimed = self.keys, np.isin(profiles.items, campaign.targets)
        away, star = -1 if campaign.goal == "push" else 1, genuine.feedback.star
        moves = rng.normal(away * (keys.filler_shift or 0) * star, keys.noise * star, len(aimed))
        if keys.filler_shift:
            # Rounded by lot, so that half a step moves half of the ratings.
            moves += genuine.scale.step * rng.uniform(-0.5, 0.5, len(aimed))
        values = profiles.values + ~aimed * moves
        if keys.target_ratings:
            values[aimed] = np.take(keys.target_ratings, profiles.accounts[aimed], mode="wrap")
        if keys.target_shift:
            values += aimed * away * _shift(genuine.scale)
        for entries, count in ((aimed, keys.repeats), (~aimed, keys.filler_repeats)):
            if count:
                values[entries] = count
        return values

    def _check_fillers(self, raters: Indices, fillers: int | None) -> None:
        """Too many are an error: cutting them down would report a weaker attack than the one written."""
        most = np.bincount(raters).max(initial=0) - self.engine.selected_items
        if fillers is not None and most > fillers:
            raise PluginError(
                f"The attack gave an account {most:,} ratings besides targets, but fillers is {fillers}. "
                "An engine must keep to `campaign.fillers`; or leave fillers out."
            )

    def _scan_dated(
        self, detector: Callable[[Ratings], Flags], known: Ratings, rng: Generator, ratings: Ratings
    ) -> Flags:
        """Joining undated fakes to `known` drops all times, but the defender's detector will have them."""
        fakes = ratings.users[len(known) :] - known.n_users
        if ratings.times is None and known.times is not None and len(fakes) and fakes.min() >= 0:
            times = new_times(known, fakes, self.keys.timing, rng)
            ratings = replace(ratings, times=np.r_[known.times, times])
        return detector(ratings)

    def _known(self, genuine: Ratings, rng: Generator) -> Ratings:
        if self.keys.knowledge == 1:
            return genuine
        return genuine.keeping(rng.permutation(len(genuine)) < np.ceil(self.keys.knowledge * len(genuine)))


def load_attack(
    kind: str | object,
    options: Mapping[str, Any] | None = None,
    base: Path = Path(),
    feedback: FeedbackName = "ratings",
) -> Attack:
    """A built-in name, a TOML file, "module:Class", a class or an engine, with `options` over its keys.

    `feedback` says how to read a file of profiles.
    """
    keys, where = dict(options or {}), f"attack {kind!r}"
    shared, engine, own = load_declared("attacks", kind, keys, base, AttackKeys)
    if not callable(getattr(engine, "forge", None)):
        raise InputError(f"The {where} must give an object with the method `forge(known, campaign, rng)`.")
    # A path is relative to the file that states it.
    if isinstance(kind, str) and is_file(kind) and not keys.keys() & {"profiles", "detector"}:
        base = (base / kind).parent
    requires = shared.needs | (frozenset(getattr(engine, "requires", ())) if own else engine.needs)
    engine = OwnEngine(wrapped=engine, timeout=shared.timeout) if own else engine.located(base, feedback)
    return Attack(shared, engine, own, requires, base.absolute())


def bundled_engine(attack: str) -> type[Engine]:
    """The class behind a built-in attack."""
    return engine_class("attacks", read_toml(locate("attacks", attack))["engine"])


def fitting_attacks(goal: Goal, provides: Requirements) -> list[str]:
    """The built-in attacks that can pursue this goal on such data, as their files have them."""
    ready = (name for name in names("attacks") if bundled_engine(name).stands_alone)
    return [name for name in ready if load_attack(name).fits(goal, provides)]


def _shift(scale: Scale) -> float:
    """How far short of the extreme a target may be rated, and still serve the goal."""
    step = max(scale.step, scale.span / 10)  # on a fine scale one step would hide nothing
    return step if step < scale.span / 2 else 0.0


def _check(profiles: Profiles, campaign: Campaign, genuine: Ratings) -> None:
    accounts, items, n_items = profiles.accounts, profiles.items, genuine.n_items
    if not np.array_equal(np.unique(accounts), np.arange(campaign.accounts)):
        raise PluginError(f"The attack must give ratings for exactly {campaign.accounts} accounts.")
    if not all(((each >= 0) & (each < n_items)).all() for each in (items, profiles.segment)):
        raise PluginError("The attack rated an item that is not in the catalogue.")
    repeats = len(np.unique(accounts.astype(np.int64) * n_items + items)) < len(items)
    if repeats and not genuine.feedback.keeps_log:
        raise PluginError("The attack rated an item twice from one account.")
    indirect = campaign.goal == "nuke" and "events" in genuine.provides
    if not indirect and not np.isin(items, campaign.targets).any():
        raise PluginError("The attack must rate a target. Start from `campaign.deal_targets`.")
    if not np.isfinite(profiles.values).all():
        raise PluginError("The attack gave a rating that is not a number.")
