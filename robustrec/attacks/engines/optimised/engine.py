"""The engine that proposes campaigns for its surrogate, and launches the one that does best there."""

from collections.abc import Iterator
from typing import ClassVar, cast

import numpy as np
from numpy.random import Generator
from pydantic import Field

from robustrec.attacks.base import Campaign, Engine, Profiles
from robustrec.attacks.engines.optimised.greedy import PanelSimilarity, greedy_campaigns, rare_fillers
from robustrec.attacks.engines.optimised.low_mean import low_mean_campaigns
from robustrec.attacks.engines.optimised.surrogate import Surrogate, SurrogateEvaluator
from robustrec.attacks.engines.profile import Fillers, ProfileEngine
from robustrec.attacks.fillers import popular_first
from robustrec.core.requirements import RATINGS, Requirements
from robustrec.data.ratings import Ratings
from robustrec.recommenders.factors.mf import MatrixFactorisation
from robustrec.recommenders.user_knn.model import Neighbourhoods


class OptimisedEngine(Engine):
    requires: ClassVar[Requirements] = RATINGS

    surrogate: Surrogate = Field(default_factory=Surrogate)
    feint: bool = True  # whether accounts may rate a pushed target low, where that lifts it

    def forge(self, known: Ratings, campaign: Campaign, rng: Generator) -> Profiles:
        evaluator = SurrogateEvaluator.prepare(self.surrogate, known, campaign, rng)
        return max(self.propose(evaluator, rng), key=evaluator.success)

    def propose(self, evaluator: SurrogateEvaluator, rng: Generator) -> Iterator[Profiles]:
        known, recommender = evaluator.known, evaluator.recommender
        if recommender.family == "mf":
            from robustrec.attacks.engines.optimised.gradient import gradient_campaigns  # imports torch

            yield from gradient_campaigns(evaluator, cast(MatrixFactorisation, recommender), rng)
            return
        if recommender.family == "user-knn":
            panel = PanelSimilarity.of(evaluator, cast(Neighbourhoods, evaluator.model))
            yield from greedy_campaigns(panel)
            low_mean = recommender.rewarded_low_mean
            if self.feint and evaluator.campaign.goal == "push" and low_mean is not None:
                yield from low_mean_campaigns(panel, known.scale.stars(low_mean))
        # What works on models of any kind: to be many and varied, to sink rivals, or to like every favourite.
        for rate in ("item-normal", "opposite"):
            yield ProfileEngine(fillers=Fillers(rate=rate)).forge(known, evaluator.campaign, rng)
        yield evaluator.aimed.with_fillers([rare_fillers(evaluator, evaluator.room)])
        liked = popular_first(known, liked=True)
        liked = liked[~np.isin(liked, evaluator.campaign.targets)][: evaluator.room]
        yield evaluator.aimed.with_fillers([(liked, np.full(len(liked), known.scale.high))])
