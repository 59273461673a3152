"""The engine of attacks that start from genuine profiles."""

from typing import ClassVar, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field

from robustrec.attacks.base import Campaign, Engine, Profiles
from robustrec.data.arrays import Indices
from robustrec.data.ratings import Ratings

_ASKED = 1_000


class TemplateEngine(Engine):
    """Each fake copies part of one genuine profile, and moves a few of its ratings by a star."""

    quick: ClassVar[bool] = True
    copies_users: ClassVar[bool] = True

    templates: Literal["random", "power-users"] = "random"
    keep: float = Field(default=0.8, gt=0, le=1)
    alter: float = Field(default=0.2, ge=0, le=1)

    def forge(self, known: Ratings, campaign: Campaign, rng: Generator) -> Profiles:
        usable = known.keeping(~np.isin(known.items, campaign.targets))
        if not len(usable):
            return campaign.deal_targets(known)
        copied = []
        for template in np.resize(self._templates(usable, rng), campaign.accounts):
            length = usable.user_counts[template]
            count = max(1, round(self.keep * length)) if campaign.fillers is None else campaign.fillers
            copied.append(usable.by_user.starts[template] + rng.permutation(length)[:count])
        entries = np.concatenate(copied)
        star = known.feedback.star and max(known.scale.star, known.scale.step)
        moves = rng.choice([-star, star], len(entries)) * (rng.random(len(entries)) < self.alter)
        accounts = np.repeat(np.arange(campaign.accounts), [len(each) for each in copied])
        return campaign.deal_targets(known).extended(
            accounts, usable.items[entries], usable.values[entries] + moves
        )

    def _templates(self, known: Ratings, rng: Generator) -> Indices:
        users = rng.permutation(np.flatnonzero(known.user_counts))
        if self.templates == "random":
            return users
        return users[np.argsort(-times_a_neighbour(known, users[:_ASKED])[users], kind="stable")]


def times_a_neighbour(known: Ratings, asked: Indices) -> Indices:
    """For each user, how many of those `asked` have them among their neighbours, by the default kNN."""
    # Numba is slow to import, and the other classic attacks do without it.
    from robustrec.recommenders.base import Context
    from robustrec.recommenders.user_knn.neighbour_lists import NeighbourLists
    from robustrec.recommenders.user_knn.rankers import Plain

    counts = np.zeros(known.n_users, np.int64)

    def count(_: int, lists: NeighbourLists) -> None:
        for neighbours, _strengths in lists.rows():
            counts[neighbours] += 1

    Plain().fit(known, Context()).search.visit(asked, count)
    return counts


ENGINE = TemplateEngine
