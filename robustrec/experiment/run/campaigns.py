"""Launches an attack, for a trial or for the `attack` command."""

from functools import partial

import numpy as np

from robustrec.attacks.attack import Fakes
from robustrec.attacks.base import Campaign
from robustrec.data.arrays import Flags, Indices
from robustrec.data.hashing import derive_seed
from robustrec.data.ratings import Ratings
from robustrec.detectors.detector import LoadedDetector
from robustrec.experiment.config.grid import AttackRun


def launch(attack_run: AttackRun, genuine: Ratings, targets: Indices, seed: int) -> Fakes:
    # The attacker knows the detector, but not the seed that the defender runs it with.
    own_seed = derive_seed(seed, "the attacker's detector")
    copy = partial(_flagged, attack_run.evaded, own_seed) if attack_run.evaded else None
    campaign = Campaign(
        targets=targets,
        goal=attack_run.aim[0],
        accounts=attack_run.accounts,
        fillers=attack_run.fillers,
        detector=copy,
    )
    return attack_run.attack.forge(
        genuine, campaign, np.random.default_rng(derive_seed(seed, attack_run.identity))
    )


def _flagged(loaded: LoadedDetector, seed: int, ratings: Ratings) -> Flags:
    return loaded.run(ratings, seed).flagged
