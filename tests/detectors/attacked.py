"""Small poisoned datasets."""

from functools import cache

import numpy as np

from robustrec.attacks.attack import load_attack
from robustrec.attacks.base import Campaign
from robustrec.attacks.targets import default_targets
from robustrec.data.ids import Ids
from robustrec.data.ratings import Ratings


@cache
def poisoned(genuine, kind, accounts, goal="push", targets=1, fillers=None, **options):
    """The ratings, which accounts are fake, and the targets."""
    chosen = default_targets(genuine, goal, targets, 0)
    campaign = Campaign(targets=chosen, goal=goal, accounts=accounts, fillers=fillers)
    fakes = load_attack(kind, options).forge(genuine, campaign, np.random.default_rng(0)).ratings
    return genuine.joined(fakes), np.arange(genuine.n_users + accounts) >= genuine.n_users, chosen


def with_events(genuine, users, items):
    """These further events too. Users past the last are new accounts."""
    width, new = genuine.n_items, max(np.max(users) + 1 - genuine.n_users, 0)
    pairs = np.union1d(genuine.users.astype(int) * width + genuine.items, np.asarray(users) * width + items)
    ids = Ids.of([*genuine.user_ids.names, *(f"new {k}" for k in range(new))])
    return Ratings.of(ids, genuine.item_ids, *np.divmod(pairs, width), np.ones(len(pairs)), genuine.feedback)


def with_accounts(genuine, count, items):
    """New accounts too, which all choose just these items."""
    return with_events(genuine, genuine.n_users + np.arange(count).repeat(len(items)), np.tile(items, count))
