"""What an attack engine is given and what it proposes."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.random import Generator

from robustrec.core.requirements import NOTHING, Requirements
from robustrec.core.settings import Settings
from robustrec.data.arrays import Flags, Floats, Indices, places_in_runs
from robustrec.data.events import Events
from robustrec.data.feedback import FeedbackName, Goal
from robustrec.data.ids import Ids
from robustrec.data.ratings import Ratings

Profile = tuple[Indices, Floats]  # items, and their ratings

FEW_TARGETS = 4  # the default number
_LONGEST = 0.99  # the share of genuine profiles that no fake is longer than


@dataclass(frozen=True, kw_only=True)
class Profiles:
    """Fake accounts' ratings or events, before they are made legal, named and dated."""

    count: int
    accounts: Indices
    items: Indices
    values: Floats
    segment: Indices = field(default_factory=lambda: np.zeros(0, np.int64))  # items whose fans are aimed at
    ordered: bool = False  # whether each account's entries stand in the order in which it is to act

    @property
    def lengths(self) -> Indices:
        return np.bincount(self.accounts, minlength=self.count)

    def extended(self, accounts: Any, items: Any, values: Any) -> Self:
        """With more ratings, given as three arrays of one length. Accounts count from 0."""
        return replace(
            self,
            accounts=np.concatenate([self.accounts, accounts]),
            items=np.concatenate([self.items, items]),
            values=np.concatenate([self.values, values]),
        )

    def keeping(self, entries: Flags | Indices) -> Self:
        return replace(
            self, accounts=self.accounts[entries], items=self.items[entries], values=self.values[entries]
        )

    def in_sequence(self, rng: Generator) -> Self:
        """Account after account, in their own order or else in one drawn by lot."""
        turns = np.arange(len(self.items)) if self.ordered else rng.random(len(self.items))
        return replace(self.keeping(np.lexsort((turns, self.accounts))), ordered=True)

    def ending_on(self, items: Indices, rng: Generator) -> Self:
        """In sequence, with these items moved to the end of each account."""
        ordered = self.in_sequence(rng)
        return ordered.keeping(np.lexsort((np.isin(ordered.items, items), ordered.accounts)))

    def shortened(self, most: int | None, rng: Generator, spared: Any = ()) -> Self:
        """With ratings dropped by lot from accounts that have over `most`. The `spared` items stay."""
        if most is None or self.lengths.max(initial=0) <= most:
            return self
        kept = np.isin(self.items, spared)
        order = np.lexsort((rng.random(len(kept)), ~kept, self.accounts))
        kept[order[places_in_runs(self.accounts[order]) < most]] = True
        return self.keeping(kept)

    def with_fillers(self, fillers: Sequence[Profile]) -> Self:
        """With more ratings: the accounts take turns at these pairs of (items, values)."""
        items, values = zip(*(fillers[account % len(fillers)] for account in range(self.count)), strict=True)
        accounts = np.repeat(np.arange(self.count), [len(each) for each in items])
        return self.extended(accounts, np.concatenate(items), np.concatenate(values))

    def as_ratings(self, like: Ratings, ids: Ids | None = None, times: Floats | None = None) -> Ratings:
        """On the catalogue and scale of `like`. Without `ids`, for an attacker's own trials."""
        ids = ids or Ids.of(f"fake {account}" for account in range(self.count))
        users, items = self.accounts.astype(np.int32), self.items.astype(np.int32)
        actions = Events(
            user_ids=ids,
            item_ids=like.item_ids,
            users=users,
            items=items,
            values=self.values,
            times=times,
            ordered=self.ordered,
        )
        return Ratings.of_events(like.feedback.legalise(actions), like.feedback)


@dataclass(frozen=True, kw_only=True)
class Campaign:
    """What an engine is asked for. Start its profiles from `deal_targets`.

    Attributes
    ----------
    targets : array of int
        The positions of the items to promote or bury.
    goal : "push" or "nuke"
    accounts : int
        How many fake accounts to forge.
    fillers : int or None
        The most items that an account may rate besides its targets. None leaves that to the attack.
    max_length : int or None
        If set, longer profiles will lose fillers by lot.
    """

    targets: Indices
    goal: Goal
    accounts: int
    fillers: int | None = None
    max_length: int | None = None
    few: int = FEW_TARGETS  # up to this many targets are never dealt round, however short profiles are
    # The attacker's own copy of the detector that the attack names: it marks whom it would remove.
    detector: Callable[[Ratings], Flags] | None = None

    def extreme(self, known: Ratings) -> float:
        """The value that serves the goal best."""
        return known.feedback.action(self.goal, known.values)

    def opposite(self, known: Ratings) -> float:
        return known.feedback.action("nuke" if self.goal == "push" else "push", known.values)

    def room(self, known: Ratings, usual: int) -> int:
        """How many items an account is to take besides its targets: `fillers`, or else `usual`."""
        wanted = usual if self.fillers is None else self.fillers
        if self.max_length is None:
            return wanted
        return max(min(wanted, self.max_length - self.targets_each(known)), 0)

    def targets_each(self, known: Ratings) -> int:
        count = len(self.targets)
        return count if count <= self.few else min(count, room_for_targets(known))

    def deal_targets(self, known: Ratings) -> Profiles:
        """Profiles of targets alone. Every account carries a few; many are dealt round."""
        each = self.targets_each(known)
        turns = np.arange(self.accounts * each)
        return Profiles(
            count=self.accounts,
            accounts=turns // each,
            items=self.targets[turns % len(self.targets)],
            values=np.full(len(turns), self.extreme(known), np.float64),
        )

    def blank(self) -> Profiles:
        """Empty profiles, for a nuke on events that leaves its targets alone."""
        nothing = np.zeros(0, np.int64)
        return Profiles(count=self.accounts, accounts=nothing, items=nothing, values=np.zeros(0))


def median_length(ratings: Ratings) -> int:
    return int(np.median(ratings.user_counts[ratings.user_counts > 0]))


def longest_length(ratings: Ratings) -> int:
    """A search makes no profile longer than this, which few genuine ones exceed."""
    counts = ratings.user_counts
    return max(int(np.quantile(counts[counts > 0], _LONGEST, method="lower")), 2)


def room_for_targets(ratings: Ratings) -> int:
    """Many targets fill at most a quarter of a profile."""
    return max(1, median_length(ratings) // 4)


class Engine(Settings):
    """The base class of an attack's logic. Its fields are the settings that the attack's file may give.

    An engine only proposes profiles. They are then checked, made legal, named and dated for it.
    """

    requires: ClassVar[Requirements] = NOTHING
    quick: ClassVar[bool] = False  # it trains no model, so `auto` can afford to try its attacks
    copies_users: ClassVar[bool] = False  # each fake starts from one genuine profile
    mixable: ClassVar[bool] = True  # it needs nothing but the ratings, so a mixture can hold its accounts
    stands_alone: ClassVar[bool] = True  # it needs no file and is no search, so `kind = "*"` includes it

    @abstractmethod
    def forge(self, known: Ratings, campaign: Campaign, rng: Generator) -> Profiles:
        """Propose a profile for each of `campaign.accounts`, from the `known` ratings and `rng` alone."""

    def located(self, base: Path, feedback: FeedbackName) -> Self:
        """This engine, with any file that it names looked for in `base`, and read as that kind of data."""
        return self

    def check_data(self, genuine: Ratings, named_targets: Indices | None, goal: Goal) -> None:
        """Raise InputError, before any work starts, if it cannot attack this data."""

    @property
    def needs(self) -> Requirements:
        return self.requires

    @property
    def nukes_events(self) -> bool:
        """Whether it has a way to nuke on events, where a recipe made for ratings would push the target."""
        return "events" in self.requires

    @property
    def stated(self) -> object:
        """The object whose settings go into the results."""
        return self

    @property
    def ready_accounts(self) -> int | None:
        """How many profiles it holds, if it does not forge them to order."""
        return None

    @property
    def selected_items(self) -> int:
        """How many items each fake rates besides its targets and fillers."""
        return 0

    @property
    def evaded_detector(self) -> str | None:
        """The detector that it wants a copy of, as `Campaign.detector`."""
        return None

    @property
    def search_effort(self) -> int | None:
        """For a search among other attacks, the most fits for one goal, size and defence."""
        return None
