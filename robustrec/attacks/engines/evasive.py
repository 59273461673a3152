"""The engine that judges campaigns by what is left of them after the attacker's own copy of a detector."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from pydantic import Field

from robustrec.attacks.base import Campaign, Profiles
from robustrec.attacks.engines.blend import blends, short_lengths
from robustrec.attacks.engines.optimised.engine import OptimisedEngine
from robustrec.attacks.engines.optimised.surrogate import SurrogateEvaluator
from robustrec.core.errors import InputError
from robustrec.data.ratings import Ratings

_OPTIMISED_ACCOUNTS = 3  # optimised accounts too few to be seen as a group


class EvasiveEngine(OptimisedEngine):
    mixable: ClassVar[bool] = False

    detector: str = "ensemble"  # `Campaign.detector` is a copy of this one
    scans: int = Field(default=5, ge=1)  # the most campaigns that it is run on

    @property
    def evaded_detector(self) -> str:
        return self.detector

    def forge(self, known: Ratings, campaign: Campaign, rng: Generator) -> Profiles:
        if campaign.detector is None:
            raise InputError("An evasive attack needs its own copy of a detector, as `Campaign.detector`.")
        evaluator = SurrogateEvaluator.prepare(self.surrogate, known, campaign, rng)
        strongest = max(self.propose(evaluator, rng), key=evaluator.success)
        plans = list(_dilutions(evaluator, strongest, rng))
        undefended = np.array([evaluator.success(plan) for plan in plans])
        order = np.argsort(-undefended, kind="stable")
        # The last scan goes to the mildest, which is likeliest to get through.
        order = np.r_[order[order != len(plans) - 1][: self.scans - 1], len(plans) - 1]
        best, kept = plans[-1], -np.inf
        for place in order:
            if undefended[place] > kept:
                left = evaluator.success(plans[place], campaign.detector(evaluator.poisoned(plans[place])))
                if left > kept:
                    best, kept = plans[place], left
        return best


def _dilutions(evaluator: SurrogateEvaluator, strongest: Profiles, rng: Generator) -> Iterator[Profiles]:
    """A few accounts stay as `strongest` has them; the others blend in, and some leave the targets alone."""
    yield strongest
    known, campaign, aimed = evaluator.known, evaluator.campaign, evaluator.aimed
    usable = known.keeping(~np.isin(known.items, campaign.targets))
    if not len(usable) or not evaluator.room:
        return
    if campaign.fillers is None:
        lengths = short_lengths(usable, aimed.count, rng)
    else:
        lengths = np.full(aimed.count, campaign.fillers)
    blended = aimed.with_fillers(blends(usable, lengths, rng))
    is_filler, everyone = ~np.isin(blended.items, campaign.targets), aimed.count
    mixes = [
        (_OPTIMISED_ACCOUNTS, everyone),
        (0, everyone),
        (_OPTIMISED_ACCOUNTS, 0),
        (1, everyone // 2),
        (1, 0),
    ]
    for optimised, voters in mixes:
        rest = blended.keeping((blended.accounts >= optimised) & (is_filler | (blended.accounts < voters)))
        yield strongest.keeping(strongest.accounts < optimised).extended(
            rest.accounts, rest.items, rest.values
        )


ENGINE = EvasiveEngine
