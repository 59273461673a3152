"""A user-kNN that rations exposure: an item is offered to a few users for each of its fans, and no more.

Fakes that copy real users cannot be told from them, so no weighting of neighbours keeps them out. The
ration does not try to. Whatever an account rates, it adds one fan at most.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np
from pydantic import Field

from robustrec.data.arrays import Floats, starts_of
from robustrec.data.ratings import Ratings
from robustrec.data.splits import draw_panel
from robustrec.kernels.sums import Sums
from robustrec.kernels.threads import per_thread
from robustrec.recommenders.base import Answer, Context, Query, Recommender, tie_lots
from robustrec.recommenders.baselines import Biased
from robustrec.recommenders.knn.lists import Lists
from robustrec.recommenders.knn.model import Neighbourhoods
from robustrec.recommenders.knn.rationing import Opinions, offer_users, raise_bars
from robustrec.recommenders.knn.similarity import Measure
from robustrec.recommenders.knn.voting import Ballot

_NOISE = 1e-9  # an affinity below this share of the scale is a zero that rounding has blurred
_NEUTRAL_RATINGS = 3  # added to each user's mean, so that one who gives only top ratings still has a taste


class Hardened(Biased):
    updates: ClassVar[bool] = True

    neighbours: int = Field(default=100, ge=1)
    reach: float = Field(default=2.0, gt=0, le=1e6)  # users who may be offered an item, for each net fan
    panel: int = Field(default=1_000, ge=1, le=100_000)  # users on whom the rations are measured
    caution: float = Field(default=0.1, gt=0)  # similarity that votes for the biases alone
    damping: float = Field(default=20.0, ge=0)

    def measure(self, ratings: Ratings, deviations: Floats) -> Measure:
        # Norms are over whole profiles: a small overlap gives a small similarity, and so does a long profile.
        pull = _NEUTRAL_RATINGS / (ratings.user_counts + _NEUTRAL_RATINGS)
        shifts = pull * (ratings.user_means - ratings.scale.stars(3))
        return Measure.of(ratings, deviations + np.repeat(shifts, ratings.user_counts), "centred-cosine", 0.0)

    def fit(self, ratings: Ratings, context: Context) -> "HardenedModel":
        return HardenedModel.of(self, ratings, context)


class HardenedModel(Neighbourhoods[Hardened]):
    def answer(self, query: Query, rankers: Sequence[Recommender]) -> list[Answer]:
        answer, opinions = Answer.blank(query), self._opinions
        own_ballot = per_thread(lambda: Ballot.room_for(self.ratings.n_items, query.top))
        self.search.prepare(query.users, self.context.threads)  # first, or the panel is searched one by one
        bars = self._bars

        def answer_block(offset: int, lists: Lists) -> None:
            offer_users(lists, offset, query, opinions, bars, own_ballot(), answer)

        self.search.visit(query.users, answer_block, self.context.threads)
        return [answer] * len(rankers)

    @cached_property
    def _opinions(self) -> Opinions:
        ratings, scale, biases = self.ratings, self.ratings.scale, self.settings.biases(self.ratings)
        return Opinions(
            ratings=ratings.rows(ratings.values.astype(np.float64)),
            user_biases=biases.users,
            item_biases=biases.items,
            caution=self.settings.caution,
            neutral=float(scale.stars(3)),
            low=float(scale.low),
            high=float(scale.high),
            tie_lots=tie_lots(ratings, self.context.seed),
            item_keys=ratings.item_ids.keys,
        )

    @cached_property
    def _bars(self) -> Floats:
        """For each item, the affinity that only its ration of the panel exceeds."""
        ratings, settings = self.ratings, self.settings
        panel = draw_panel(ratings, self.context.seed, settings.panel)
        fans = 2 * np.bincount(ratings.items, ratings.values >= ratings.scale.liked, ratings.n_items)
        rations = (
            settings.reach
            * (fans - ratings.item_counts)
            * len(panel)
            / max(np.count_nonzero(ratings.user_counts), 1)
        )
        # An item that everyone may be offered, or nobody, needs no record of the highest affinities.
        starts = starts_of(np.where((rations > 0) & (rations < len(panel)), rations + 1, 0).astype(np.int64))
        bars = np.where(rations > 0, _NOISE * ratings.scale.span, np.inf).astype(np.float32)
        highest, sums = np.repeat(bars, np.diff(starts)), Sums.room_for(ratings.n_items)
        self.search.visit(
            panel, lambda _, lists: raise_bars(lists, self._opinions, starts, highest, bars, sums)
        )
        return bars
