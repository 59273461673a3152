"""What the experiment asks of a recommender."""

from abc import abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, Protocol, Self

import numpy as np

from robustrec.core.registry import registered_name
from robustrec.core.requirements import NOTHING, Requirements
from robustrec.core.settings import Settings
from robustrec.data.arrays import Floats, Indices, Keys
from robustrec.data.ratings import Ratings


@dataclass(frozen=True)
class Context:
    """What a run fixes for every model in it."""

    seed: int = 0
    dense: bool = True  # decided once from the whole clean file, so that an attack cannot flip it
    threads: int = 1

    @classmethod
    def for_data(cls, ratings: Ratings, seed: int, threads: int = 1) -> Self:
        return cls(seed, len(ratings) >= 0.005 * ratings.n_users * ratings.n_items, threads)


def tie_keys(ratings: Ratings, seed: int) -> Keys:
    """Of items with equal scores, user u gets first the highest `combine(keys[u], item_ids.keys[i])`."""
    return ratings.user_ids.hash_keys(seed, "list ties")


class Query(NamedTuple):
    """Everything that is wanted of a model, so that one pass over the users answers it."""

    users: Indices  # int32, distinct
    top: int  # the length of each whole-catalogue list; 0 for none
    starts: Indices  # int64: the items asked about users[k] are items[starts[k]:starts[k + 1]]
    items: Indices  # int32; may repeat, and may be ones that the user has rated

    @classmethod
    def lists(cls, users: Indices, top: int) -> Self:
        return cls(users.astype(np.int32), top, np.zeros(len(users) + 1, np.int64), np.zeros(0, np.int32))

    @property
    def rows(self) -> Indices:
        """For each asked pair, its position in `users`."""
        return np.repeat(np.arange(len(self.users)), np.diff(self.starts))


class Answer(NamedTuple):
    """A score orders one user's items, highest first; NaN means that the item is never recommended."""

    lists: Indices  # int32, users x top: unrated items, best first, then -1 where a list is short
    list_scores: Floats  # float64, users x top
    list_predictions: Floats  # float32, users x top
    scores: Floats  # float64, one an asked pair
    predictions: Floats  # float32, one an asked pair; NaN where the model has no opinion

    @classmethod
    def blank(cls, query: Query) -> Self:
        shape, pairs = (len(query.users), query.top), len(query.items)
        return cls(
            np.full(shape, -1, np.int32),
            np.full(shape, np.nan),
            np.full(shape, np.nan, np.float32),
            np.full(pairs, np.nan),
            np.full(pairs, np.nan, np.float32),
        )

    @classmethod
    def stacked(cls, query: Query, rankers: int) -> Self:
        """Blank answers, whose every array has a leading axis of rankers."""
        return cls._make(np.stack([part] * rankers) for part in cls.blank(query))


class Model(Protocol):
    """A fitted recommender. `ScoringModel` makes one from any function that scores items."""

    def answer(self, query: Query, rankers: Sequence["Recommender"]) -> list[Answer]:
        """One answer for each of `rankers`, which all have the `model_key` that this model was fitted for."""


class Updates(Protocol):
    def updated(self, ratings: Ratings) -> Model:
        """What a fresh fit gives on `ratings`: this model's own, with accounts appended or emptied."""


class Continues(Protocol):
    def continued(self, ratings: Ratings) -> Model:
        """A copy that is trained a little further on `ratings`, in which accounts may have come or gone."""


Family = Literal["user-knn", "mf"]


class Recommender(Settings):
    """The base class of recommenders. Its fields are the settings that a scenario may give.

    Fitting returns a new object, so stages share no state.
    """

    requires: ClassVar[Requirements] = NOTHING
    family: ClassVar[Family | None] = None  # for options and attacks that suit every model of one kind
    updates: ClassVar[bool] = False  # whether its models follow `Updates`
    randomised: ClassVar[bool] = False  # whether another seed gives another model, ties aside
    slow: ClassVar[bool] = False  # whether a fit takes seconds on small data, so that `auto` makes fewer
    weighs_repeats: ClassVar[bool] = False  # whether an item counts for more, the more often a user took it

    @property
    def model_key(self) -> Hashable:
        """Recommenders with equal keys share one fitted model and one pass."""
        return self

    @property
    def default_cap(self) -> float | str | None:
        """The exposure cap that is laid over its lists where the user gives none."""
        return None

    @property
    def built_in(self) -> bool:
        return registered_name(type(self)) is not None

    @property
    def can_update(self) -> bool:
        """A user's subclass may fit in its own way, which the updates that it inherits would pass by."""
        return self.updates and (self.built_in or "updates" in vars(type(self)))

    @property
    def rewarded_low_mean(self) -> float | None:
        """In stars, the mean rating at or below which an item ranks higher, if there is one."""
        return None

    @property
    def warm_starts(self) -> bool:
        """Whether its models follow `Continues`, and each stage is to go on from the clean model."""
        return False

    def watching(self, targets: Sequence[int]) -> Self:
        """A copy that takes no shortcut for these items, as their figures must be exact."""
        return self

    def notes_on(self, model: Model) -> Sequence[str]:
        """Sentences for the report on the shortcuts that this fit took."""
        return ()

    def check_size(self, ratings: Ratings) -> None:
        """Raise InputError, before any work starts, if the model could not hold data of this size."""

    @abstractmethod
    def fit(self, ratings: Ratings, context: Context) -> Model:
        """Learn from `ratings`. Users and items without entries must change no figure."""
