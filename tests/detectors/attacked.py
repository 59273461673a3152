"""Small poisoned datasets."""

from functools import cache

import numpy as np

from robustrec.attacks.attack import load_attack
from robustrec.attacks.base import Campaign
from robustrec.attacks.targets import default_targets


@cache
def poisoned(genuine, kind, accounts, goal="push", targets=1, fillers=None, **options):
    """The ratings, which accounts are fake, and the targets."""
    chosen = default_targets(genuine, goal, targets, 0)
    campaign = Campaign(targets=chosen, goal=goal, accounts=accounts, fillers=fillers)
    fakes = load_attack(kind, options).forge(genuine, campaign, np.random.default_rng(0)).ratings
    return genuine.joined(fakes), np.arange(genuine.n_users + accounts) >= genuine.n_users, chosen
