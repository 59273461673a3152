"""The settings that kNN rankers share, and the model that they share."""

from abc import abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Generic, Literal, Protocol, Self, TypeVar

import numpy as np
from pydantic import Field, model_validator

from robustrec.core.requirements import RATINGS, Requirements
from robustrec.data.arrays import Floats, Indices
from robustrec.data.ratings import Ratings
from robustrec.data.scale import Scale
from robustrec.kernels.threads import per_thread
from robustrec.recommenders.base import Answer, Context, Family, Query, Recommender, tie_keys
from robustrec.recommenders.user_knn.neighbour_lists import NeighbourLists
from robustrec.recommenders.user_knn.neighbours import NeighbourSearch
from robustrec.recommenders.user_knn.pooling import CROWDED, FEWEST_RATINGS, POOLED, Pool, pool_votes
from robustrec.recommenders.user_knn.similarity import Measure, Similarity
from robustrec.recommenders.user_knn.voting import (
    EXTREME_ITEM,
    EXTREME_USER,
    Rules,
    VoteBuffers,
    VoteParams,
    VoteResults,
    vote,
)


class UserKnn(Recommender):
    """A subclass says only how to rank the predictions."""

    requires: ClassVar[Requirements] = RATINGS
    family: ClassVar[Family] = "user-knn"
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
        if not self.built_in:  # a user's subclass may fit, or measure similarity, in another way
            return self
        return tuple(getattr(self, name) for name in UserKnn.model_fields)

    @property
    def rewarded_low_mean(self) -> float:
        return self.low_mean

    @abstractmethod
    def rule(self, scale: Scale) -> tuple[float, Floats]:
        """The slope on the prediction, and the bonus of each grade: NaN for one that is left out."""

    def measure(self, ratings: Ratings, deviations: Floats) -> Measure:
        return Measure.of(ratings, deviations, self.similarity, self.threshold or 0.0)

    def fit(self, ratings: Ratings, context: Context) -> "KnnModel":
        return KnnModel.of(self, ratings, context)


class NeighbourSettings(Protocol):
    @property
    def neighbours(self) -> int | None: ...

    def measure(self, ratings: Ratings, deviations: Floats) -> Measure:
        """A user's part in it must depend on their own ratings alone."""


S = TypeVar("S", bound=NeighbourSettings)


@dataclass(frozen=True)
class Neighbourhoods(Generic[S]):
    settings: S
    context: Context
    ratings: Ratings
    deviations: Floats
    search: NeighbourSearch

    @classmethod
    def of(cls, settings: S, ratings: Ratings, context: Context) -> Self:
        deviations, measure = _measured(settings, ratings)
        search = NeighbourSearch.of(ratings, measure, settings.neighbours, context.seed)
        return cls(settings, context, ratings, deviations, search)

    def updated(self, ratings: Ratings) -> Self:
        deviations, measure = _measured(self.settings, ratings)
        return replace(
            self, ratings=ratings, deviations=deviations, search=self.search.updated(ratings, measure)
        )


class KnnModel(Neighbourhoods[UserKnn]):
    def answer(self, query: Query, rankers: Sequence[Any]) -> list[Answer]:
        ratings, params, results = self.ratings, self._vote_params(), VoteResults.blank(query, len(rankers))
        slopes, bonuses = zip(*(ranker.rule(ratings.scale) for ranker in rankers), strict=True)
        rules = Rules(np.array(slopes, np.float64), np.array(bonuses, np.float64))
        own_buffers = per_thread(lambda: VoteBuffers.room_for(ratings.n_items, query.top))
        own_pool = per_thread(lambda: Pool.room_for(ratings.n_users, ratings.n_items))
        by_item = cache(lambda: ratings.columns(self.deviations))

        def answer_block(offset: int, lists: NeighbourLists) -> None:
            buffers, rows = own_buffers(), len(lists.owners)
            if len(ratings) < FEWEST_RATINGS or lists.counts.mean() < CROWDED * ratings.n_users:
                vote(lists, 0, rows, offset, query, params, rules, buffers.sums.table[None], buffers, results)
                return
            for first in range(0, rows, POOLED):
                stop, pool = min(first + POOLED, rows), own_pool()
                pool_votes(lists, first, stop, by_item(), pool)
                vote(lists, first, stop, offset, query, params, rules, pool.tables, buffers, results)

        self.search.visit(query.users, answer_block, self.context.threads)
        return [results.answer(ranker, rules, params.bands[0]) for ranker in range(len(rankers))]

    def _vote_params(self) -> VoteParams:
        settings, ratings, scale = self.settings, self.ratings, self.ratings.scale
        dense = self.context.dense if settings.density == "auto" else settings.density == "dense"

        def graded(means: Floats, factor: int) -> Indices:
            extreme = (means <= scale.stars(settings.low_mean)) | (means >= scale.stars(settings.high_mean))
            return extreme * np.int32(factor)

        return VoteParams(
            deviations=ratings.rows(self.deviations),
            means=ratings.user_means,
            user_grades=graded(ratings.user_means, EXTREME_USER),
            item_grades=graded(ratings.item_means, EXTREME_ITEM),
            voters=0 if dense else settings.sparse_voters,
            voter_share=settings.dense_voters if dense else 0.0,
            low=float(scale.low),
            high=float(scale.high),
            bands=(float(scale.liked), float(scale.stars(4)), float(scale.stars(4.5))),
            tie_keys=tie_keys(ratings, self.context.seed),
            item_keys=ratings.item_ids.keys,
        )


def _measured(settings: NeighbourSettings, ratings: Ratings) -> tuple[Floats, Measure]:
    deviations = ratings.values - np.repeat(ratings.user_means, ratings.user_counts)
    return deviations, settings.measure(ratings, deviations)
