"""The engine of attacks that train a generator against a discriminator (after AUSH and Leg-UP)."""

from typing import ClassVar

import numpy as np
from numpy.random import Generator
from pydantic import Field
from threadpoolctl import threadpool_limits

from robustrec.attacks.base import Campaign, Engine, Profiles, median_length
from robustrec.core.requirements import RATINGS, Requirements
from robustrec.data.arrays import Indices, places_in_runs
from robustrec.data.ratings import Ratings

_EXAMPLES = 500  # genuine profiles to learn from
_LONGEST = 3  # times the median length


class GenerativeEngine(Engine):
    """Each fake rates the items of one genuine profile. The generator says how."""

    requires: ClassVar[Requirements] = RATINGS

    steps: int = Field(default=150, ge=0, le=100_000)
    greed: float = Field(default=10.0, ge=0)  # how much moving the target counts against passing for genuine

    def forge(self, known: Ratings, campaign: Campaign, rng: Generator) -> Profiles:
        from robustrec.attacks.engines.generative.networks import (
            AdversarialTrainer,
        )  # torch is slow to import

        aimed, usable = campaign.deal_targets(known), known.keeping(~np.isin(known.items, campaign.targets))
        length = _LONGEST * median_length(known) if campaign.fillers is None else campaign.fillers
        if not len(usable) or not length:
            return aimed
        users = rng.permutation(np.flatnonzero(usable.user_counts))
        with threadpool_limits(1):
            trainer = AdversarialTrainer(usable, np.sort(users[:_EXAMPLES]), campaign.extreme(known), rng)
            trainer.train(_entries(usable, users[:_EXAMPLES], length, rng), self.steps, self.greed)
            entries = _entries(usable, np.resize(rng.permutation(users), campaign.accounts), length, rng)
            values = trainer.generate(entries)
        accounts, places = np.nonzero(entries >= 0)
        return aimed.extended(accounts, usable.items[entries[accounts, places]], values[accounts, places])


def _entries(known: Ratings, users: Indices, length: int, rng: Generator) -> Indices:
    """A row for each of `users`: up to `length` of their entries, drawn by lot, then -1."""
    counts = known.user_counts[users]
    rows = np.repeat(np.arange(len(users)), counts)
    places = places_in_runs(rows)
    entries = (known.by_user.starts[users][rows] + places)[np.lexsort((rng.random(len(rows)), rows))]
    table, kept = np.full((len(users), min(length, counts.max())), -1), places < length
    table[rows[kept], places[kept]] = entries[kept]
    return table
