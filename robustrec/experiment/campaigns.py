"""Launches an attack, for a trial or for the `attack` command."""

from functools import partial

import numpy as np

from robustrec.attacks.attack import Fakes
from robustrec.attacks.base import Campaign
from robustrec.data.arrays import Flags, Indices
from robustrec.data.hashing import derive_seed
from robustrec.data.ratings import Ratings
from robustrec.detectors.screening import Screen
from robustrec.experiment.grid import Cell


def launch(cell: Cell, genuine: Ratings, targets: Indices, seed: int) -> Fakes:
    # The attacker knows the detector, but not the seed that the defender runs it with.
    own_seed = derive_seed(seed, "the attacker's detector")
    copy = partial(_flagged, cell.evaded, own_seed) if cell.evaded else None
    campaign = Campaign(
        targets=targets, goal=cell.aim[0], accounts=cell.accounts, fillers=cell.fillers, detector=copy
    )
    return cell.attack.forge(genuine, campaign, np.random.default_rng(derive_seed(seed, cell.identity)))


def _flagged(screen: Screen, seed: int, ratings: Ratings) -> Flags:
    return screen.run(ratings, seed).flagged
