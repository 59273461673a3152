"""The engine that judges campaigns by what is left of them after the attacker's own copy of a detector."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from pydantic import Field

from robustrec.attacks.base import Campaign, Profiles
from robustrec.attacks.blend import blends, short_lengths
from robustrec.attacks.search.optimised import OptimisedEngine
from robustrec.attacks.search.rehearsal import Rehearsal
from robustrec.catalogue.errors import InputError
from robustrec.data.ratings import Ratings

_STRIKERS = 3  # optimised accounts too few to be seen as a group


class EvasiveEngine(OptimisedEngine):
    detector: str = "ensemble"  # `Campaign.detector` is a copy of this one
    scans: int = Field(default=5, ge=1)  # the most campaigns that it is run on

    def forge(self, known: Ratings, campaign: Campaign, rng: Generator) -> Profiles:
        if campaign.detector is None:
            raise InputError("An evasive attack needs its own copy of a detector, as `Campaign.detector`.")
        rehearsal = Rehearsal.prepare(self.surrogate, known, campaign, rng)
        bold = max(self.propose(rehearsal, rng), key=rehearsal.success)
        plans = list(_from_bold_to_meek(rehearsal, bold, rng))
        hopes = np.array([rehearsal.success(plan) for plan in plans])
        order = np.argsort(-hopes, kind="stable")
        # The last scan goes to the meekest, which is likeliest to get through.
        order = np.r_[order[order != len(plans) - 1][: self.scans - 1], len(plans) - 1]
        best, kept = plans[-1], -np.inf
        for place in order:
            if hopes[place] > kept:
                left = rehearsal.success(plans[place], campaign.detector(rehearsal.poisoned(plans[place])))
                if left > kept:
                    best, kept = plans[place], left
        return best


def _from_bold_to_meek(rehearsal: Rehearsal, bold: Profiles, rng: Generator) -> Iterator[Profiles]:
    """A few accounts stay as `bold` has them; the others blend in, and some leave the targets alone."""
    yield bold
    known, campaign, aimed = rehearsal.known, rehearsal.campaign, rehearsal.aimed
    usable = known.keeping(~np.isin(known.items, campaign.targets))
    if not len(usable) or not rehearsal.room:
        return
    if campaign.fillers is None:
        lengths = short_lengths(usable, aimed.count, rng)
    else:
        lengths = np.full(aimed.count, campaign.fillers)
    blended = aimed.with_fillers(blends(usable, lengths, rng))
    is_filler, everyone = ~np.isin(blended.items, campaign.targets), aimed.count
    mixes = [(_STRIKERS, everyone), (0, everyone), (_STRIKERS, 0), (1, everyone // 2), (1, 0)]
    for strikers, voters in mixes:
        rest = blended.keeping((blended.accounts >= strikers) & (is_filler | (blended.accounts < voters)))
        yield bold.keeping(bold.accounts < strikers).extended(rest.accounts, rest.items, rest.values)
