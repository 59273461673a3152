"""The settings that kNN rankers share, and the model that they share."""

from abc import abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, Literal, Protocol, Self, TypeVar

import numpy as np
from pydantic import Field, model_validator

from robustrec.data.arrays import Floats, Indices, Sparse
from robustrec.data.ratings import Ratings
from robustrec.data.scale import Scale
from robustrec.recommenders.base import Answer, Context, Query, Recommender, tie_lots
from robustrec.recommenders.kernels import in_blocks
from robustrec.recommenders.knn.neighbours import Memory, Search
from robustrec.recommenders.knn.similarity import Candidates, Measure, Similarity
from robustrec.recommenders.knn.sweep import remember_everyone
from robustrec.recommenders.knn.voting import EXTREME_ITEM, EXTREME_USER, Ballot, Poll, Rules, answer_users


class UserKnn(Recommender):
    """A subclass says only how to rank the predictions."""

    updates: ClassVar[bool] = True

    similarity: Similarity = "pearson"
    neighbours: int | None = Field(default=None, ge=1)
    threshold: float | None = Field(default=None, ge=0, lt=1)
    density: Literal["auto", "dense", "sparse"] = "auto"
    sparse_voters: int = Field(default=4, ge=0)
    dense_voters: float = Field(default=0.15, ge=0, le=1)
    low_mean: float = 1.5  # both in stars
    high_mean: float = 4.5

    @model_validator(mode="before")
    @classmethod
    def _top_200_by_default(cls, keys: dict[str, Any]) -> dict[str, Any]:
        unset = keys.get("neighbours") is None and keys.get("threshold") is None
        return {**keys, "neighbours": 200} if unset else keys

    @property
    def model_key(self) -> Hashable:
        return tuple(getattr(self, name) for name in UserKnn.model_fields)

    @abstractmethod
    def rule(self, scale: Scale) -> tuple[float, Floats]:
        """The slope on the prediction, and the bonus of each grade: NaN for one that is left out."""

    def measure(self, ratings: Ratings, deviations: Floats) -> Measure:
        return Measure.of(ratings, deviations, self.similarity, self.threshold or 0.0)

    def fit(self, ratings: Ratings, context: Context) -> "KnnModel":
        return KnnModel.of(self, ratings, context)


class Neighbourly(Protocol):
    @property
    def neighbours(self) -> int | None: ...

    def measure(self, ratings: Ratings, deviations: Floats) -> Measure:
        """A user's part in it must depend on their own ratings alone."""


S = TypeVar("S", bound=Neighbourly)


@dataclass(frozen=True)
class Neighbourhoods(Generic[S]):
    """Neighbours are found when a user is first asked about, so a sample of users costs only its share."""

    settings: S
    context: Context
    fitted: Measure
    ratings: Ratings
    deviations: Floats
    search: Search

    @classmethod
    def of(cls, settings: S, ratings: Ratings, context: Context) -> Self:
        deviations, measure = _measured(settings, ratings)
        wanted = settings.neighbours or np.iinfo(np.int32).max
        memory = Memory.blank(ratings.columns(measure.profiles.values), ratings.n_users, wanted)
        lots = ratings.user_ids.lots(context.seed, "neighbour ties")
        nobody = _index_from(ratings.n_users, ratings, measure)
        search = Search(measure, wanted, lots, memory, np.zeros(ratings.n_users, bool), nobody)
        return cls(settings, context, measure, ratings, deviations, search)

    def updated(self, ratings: Ratings) -> Self:
        # Accounts that come or go change no similarity between the others, so the memory stays true.
        deviations, measure = _measured(self.settings, ratings)
        search = self.search._replace(
            measure=measure,
            lots=ratings.user_ids.lots(self.context.seed, "neighbour ties"),
            removed=ratings.user_counts == 0,
            added=_index_from(len(self.fitted.profiles.starts) - 1, ratings, measure),
        )
        return replace(self, ratings=ratings, deviations=deviations, search=search)

    def prepare(self, query: Query) -> None:
        memory = self.search.memory
        # Threads share out single users instead; a sample of users is cheaper that way too.
        if (
            self.context.threads == 1
            and 0 < 0.75 * len(memory.counts) <= len(query.users)
            and memory.counts.max() < 0
        ):
            remember_everyone(self.fitted, self.search.lots, memory)


class KnnModel(Neighbourhoods[UserKnn]):
    def answer(self, query: Query, rankers: Sequence[Any]) -> list[Answer]:
        ratings, poll = self.ratings, self._poll()
        slopes, bonuses = zip(*(ranker.rule(ratings.scale) for ranker in rankers), strict=True)
        rules = Rules(np.array(slopes, np.float64), np.array(bonuses, np.float64))
        answers = Answer._make(np.stack([part] * len(rankers)) for part in Answer.blank(query))

        def answer_block(start: int, stop: int) -> None:
            room = Candidates.room_for(ratings.n_users), Ballot.room_for(ratings.n_items)
            answer_users(start, stop, query, self.search, poll, rules, *room, answers)

        self.prepare(query)
        in_blocks(answer_block, len(query.users), self.context.threads)
        return [Answer(*parts) for parts in zip(*answers, strict=True)]

    def _poll(self) -> Poll:
        settings, ratings, scale = self.settings, self.ratings, self.ratings.scale
        dense = self.context.dense if settings.density == "auto" else settings.density == "dense"

        def graded(means: Floats, factor: int) -> Indices:
            extreme = (means <= scale.stars(settings.low_mean)) | (means >= scale.stars(settings.high_mean))
            return extreme * np.int32(factor)

        return Poll(
            deviations=ratings.rows(self.deviations),
            means=ratings.user_means,
            user_grades=graded(ratings.user_means, EXTREME_USER),
            item_grades=graded(ratings.item_means, EXTREME_ITEM),
            voters=0 if dense else settings.sparse_voters,
            voter_share=settings.dense_voters if dense else 0.0,
            low=float(scale.low),
            high=float(scale.high),
            bands=(float(scale.liked), float(scale.stars(4)), float(scale.stars(4.5))),
            tie_lots=tie_lots(ratings, self.context.seed),
            item_keys=ratings.item_ids.keys,
        )


def _measured(settings: Neighbourly, ratings: Ratings) -> tuple[Floats, Measure]:
    deviations = ratings.values - np.repeat(ratings.user_means, ratings.user_counts)
    return deviations, settings.measure(ratings, deviations)


def _index_from(first_user: int, ratings: Ratings, measure: Measure) -> Sparse:
    entries = slice(measure.profiles.starts[first_user], None)
    return ratings.keeping(entries).columns(measure.profiles.values[entries])
