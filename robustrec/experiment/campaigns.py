"""Launches an attack, for a trial or for the `attack` command."""

import numpy as np

from robustrec.attacks.attack import Fakes
from robustrec.attacks.base import Campaign
from robustrec.data.arrays import Indices
from robustrec.data.hashing import derive_seed
from robustrec.data.ratings import Ratings
from robustrec.experiment.grid import Cell


def launch(cell: Cell, genuine: Ratings, targets: Indices, seed: int) -> Fakes:
    campaign = Campaign(targets=targets, goal=cell.aim[0], accounts=cell.accounts, fillers=cell.fillers)
    return cell.attack.forge(genuine, campaign, np.random.default_rng(derive_seed(seed, cell.identity)))
