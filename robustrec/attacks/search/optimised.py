"""The engine that proposes campaigns for its surrogate, and launches the one that does best there."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from pydantic import Field

from robustrec.attacks.base import Campaign, Engine, Profiles
from robustrec.attacks.choosing import popular_first
from robustrec.attacks.profile import Fillers, ProfileEngine
from robustrec.attacks.search.feint import feints
from robustrec.attacks.search.greedy import Audience, ballast, greedy_campaigns
from robustrec.attacks.search.rehearsal import Rehearsal, Surrogate
from robustrec.data.ratings import Ratings
from robustrec.recommenders.knn.model import Neighbourhoods, UserKnn
from robustrec.recommenders.mf import MatrixFactorisation


class OptimisedEngine(Engine):
    surrogate: Surrogate = Field(default_factory=Surrogate)
    feint: bool = True  # whether accounts may rate a pushed target low, where that lifts it

    def forge(self, known: Ratings, campaign: Campaign, rng: Generator) -> Profiles:
        rehearsal = Rehearsal.prepare(self.surrogate, known, campaign, rng)
        return max(self.propose(rehearsal, rng), key=rehearsal.success)

    def propose(self, rehearsal: Rehearsal, rng: Generator) -> Iterator[Profiles]:
        known, recommender = rehearsal.known, rehearsal.recommender
        if isinstance(recommender, MatrixFactorisation):
            from robustrec.attacks.search.gradient import gradient_campaigns  # torch is slow to import

            yield from gradient_campaigns(rehearsal, recommender, rng)
            return
        if isinstance(rehearsal.model, Neighbourhoods):
            audience = Audience.of(rehearsal, rehearsal.model)
            yield from greedy_campaigns(audience)
            if self.feint and rehearsal.campaign.goal == "push" and isinstance(recommender, UserKnn):
                yield from feints(audience, known.scale.stars(recommender.low_mean))
        # What works on models of any kind: to be many and varied, to sink rivals, or to like every favourite.
        for rate in ("item-normal", "opposite"):
            yield ProfileEngine(fillers=Fillers(rate=rate)).forge(known, rehearsal.campaign, rng)
        yield rehearsal.aimed.with_fillers([ballast(rehearsal, rehearsal.room)])
        liked = popular_first(known, liked=True)
        liked = liked[~np.isin(liked, rehearsal.campaign.targets)][: rehearsal.room]
        yield rehearsal.aimed.with_fillers([(liked, np.full(len(liked), known.scale.high))])
