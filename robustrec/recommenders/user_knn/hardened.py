"""A user-kNN that ranks by how warmly the neighbours rate an item, and that always runs under a cap.

Fakes that copy real users cannot be told from them, so no weighting of neighbours keeps them out. This
ranking favours well-supported items, which therefore use up their places and leave fakes no room to take.
"""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np
from pydantic import Field

from robustrec.data.arrays import Floats
from robustrec.data.ratings import Ratings
from robustrec.kernels.threads import per_thread
from robustrec.recommenders.base import Answer, Context, Family, Query, Recommender, tie_keys
from robustrec.recommenders.baselines import Biased
from robustrec.recommenders.user_knn.affinity import AffinityParams, offer_users
from robustrec.recommenders.user_knn.model import Neighbourhoods
from robustrec.recommenders.user_knn.neighbour_lists import NeighbourLists
from robustrec.recommenders.user_knn.similarity import Measure
from robustrec.recommenders.user_knn.voting import VoteBuffers

_NEUTRAL_RATINGS = 3  # added to each user's mean, so that one who gives only top ratings still has a taste


class Hardened(Biased):
    family: ClassVar[Family] = "user-knn"
    updates: ClassVar[bool] = True

    neighbours: int = Field(default=100, ge=1)
    reach: float | None = Field(default=None, gt=0, le=1e6)  # its cap, unless `cap` is given
    caution: float = Field(default=0.1, gt=0)  # similarity that votes for the biases alone
    damping: float = Field(default=20.0, ge=0)
    panel: int | None = Field(default=None, exclude=True)  # has no effect; scenarios of format 1 may set it

    @property
    def default_cap(self) -> float | str:
        return self.reach or "tight"

    @property
    def model_key(self) -> Hashable:
        return self.model_copy(update={"reach": None, "panel": None})

    def measure(self, ratings: Ratings, deviations: Floats) -> Measure:
        # Norms are over whole profiles: a small overlap gives a small similarity, and so does a long profile.
        pull = _NEUTRAL_RATINGS / (ratings.user_counts + _NEUTRAL_RATINGS)
        shifts = pull * (ratings.user_means - ratings.scale.stars(3))
        return Measure.of(ratings, deviations + np.repeat(shifts, ratings.user_counts), "centred-cosine", 0.0)

    def fit(self, ratings: Ratings, context: Context) -> "HardenedModel":
        return HardenedModel.of(self, ratings, context)


class HardenedModel(Neighbourhoods[Hardened]):
    def answer(self, query: Query, rankers: Sequence[Recommender]) -> list[Answer]:
        answer, params = Answer.blank(query), self._params
        own_buffers = per_thread(lambda: VoteBuffers.room_for(self.ratings.n_items, query.top))

        def answer_block(offset: int, lists: NeighbourLists) -> None:
            offer_users(lists, offset, query, params, own_buffers(), answer)

        self.search.visit(query.users, answer_block, self.context.threads)
        return [answer] * len(rankers)

    @cached_property
    def _params(self) -> AffinityParams:
        ratings, scale, biases = self.ratings, self.ratings.scale, self.settings.biases(self.ratings)
        return AffinityParams(
            ratings=ratings.rows(ratings.values.astype(np.float64)),
            user_biases=biases.users,
            item_biases=biases.items,
            caution=self.settings.caution,
            low=float(scale.low),
            high=float(scale.high),
            tie_keys=tie_keys(ratings, self.context.seed),
            item_keys=ratings.item_ids.keys,
        )
