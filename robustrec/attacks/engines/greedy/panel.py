"""The surrogate's clean model, and what it shows a sample of users."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from robustrec.attacks.base import Campaign, Profiles
from robustrec.data.arrays import Floats, Indices
from robustrec.data.hashing import derive_seed
from robustrec.data.ratings import Ratings
from robustrec.recommenders.base import Answer, Context, Model, Query, Recommender

_TRIED_USERS = 2_000  # of the panel, on whom a whole campaign is tried
BEYOND = 15  # places past the end of a list, where the target's rivals wait
# Fixed, so that every campaign on the same data can share one fit. No defender has this seed.
_SEED = derive_seed("the surrogate of greedy") % 2**31


@dataclass(frozen=True, eq=False)
class UserSample:
    known: Ratings
    recommender: Recommender
    top: int
    size: int  # the most users
    users: Indices  # in an order drawn by lot
    memory: dict[Any, Any] = field(default_factory=dict)  # what the methods have worked out from it

    @classmethod
    def of(cls, known: Ratings, recommender: Recommender, top: int, size: int) -> Self:
        """The search forges hundreds of campaigns from the same data, so the last panel is kept."""
        last = _LAST.get(known)
        if last is None or (last.recommender, last.top, last.size) != (recommender, top, size):
            recommender.check_size(known)
            active = np.flatnonzero(known.user_counts)
            users = active[np.argsort(known.user_ids.hash_keys(_SEED, "panel")[active])[:size]]
            # A copy, or the panel would keep its own key alive.
            last = _LAST[known] = cls(
                replace(known, log=None), recommender, top, size, users.astype(np.int32)
            )
        return last

    @cached_property
    def context(self) -> Context:
        return Context.for_data(self.known, _SEED)

    @cached_property
    def model(self) -> Model:
        return self.recommender.fit(self.known, self.context)

    @cached_property
    def clean(self) -> Answer:
        return self.model.answer(Query.lists(self.users, self.top + BEYOND), [self.recommender])[0]

    @cached_property
    def histories(self) -> tuple[Indices, Indices]:
        """(rows of the panel, items)."""
        pairs = self.known.matrix(np.ones(len(self.known), bool))[self.users].tocoo()
        return pairs.row, pairs.col

    def bars(self, targets: int) -> Floats:
        """For each user, the score that so many items must beat to be listed. NaN if any score will do."""
        return self.clean.list_scores[:, max(self.top - (targets + 1) // 2, 0)]

    def exposure(self, profiles: Profiles, campaign: Campaign) -> float:
        """Of the targets, once the surrogate is fitted again with these fakes."""
        model = self.recommender.fit(self.known.joined(profiles.as_ratings(self.known)), self.context)
        lists = model.answer(Query.lists(self.users[:_TRIED_USERS], self.top), [self.recommender])[0].lists
        return float(np.isin(lists, campaign.targets).sum() / len(lists) / len(campaign.targets))


_LAST: WeakKeyDictionary[Ratings, Any] = WeakKeyDictionary()
