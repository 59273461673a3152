"""Pushes that `auto` has no recipe for, to see whether it misses a way in."""

from dataclasses import replace

import numpy as np

from robustrec.attacks.engines.blend import BlendEngine


class Landmarks:
    """A handful of well-known items each, with their means exaggerated, which makes a perfect neighbour."""

    def forge(self, known, campaign, rng):
        popular = np.setdiff1d(np.argsort(-known.item_counts)[:100], campaign.targets)
        chosen = [rng.choice(popular, 8, replace=False) for _ in range(campaign.accounts)]
        profiles = [(items, 2.5 + 3 * (known.item_means[items] - known.mean)) for items in chosen]
        return campaign.deal_targets(known).with_fillers(profiles)


class RivalSinkers:
    """Blends, each of which also runs down a few of the best-rated items. No two share many of those."""

    def forge(self, known, campaign, rng):
        profiles = BlendEngine().forge(known, campaign, rng)
        standing = (known.item_means - known.mean) * known.item_counts / (known.item_counts + 3)
        rivals = np.setdiff1d(np.argsort(-standing)[:60], campaign.targets)
        return _with_extras(profiles, rivals, 6, known.scale.stars(2), rng)


class Decoys:
    """Blends that rate lower, and praise a few obscure items each, so that the target is one among many."""

    def forge(self, known, campaign, rng):
        profiles = BlendEngine().forge(known, campaign, rng)
        lowered = profiles.values - known.scale.star * ~np.isin(profiles.items, campaign.targets)
        rated = np.flatnonzero(known.item_counts)
        obscure = np.setdiff1d(
            rated[np.argsort(known.item_counts[rated])[: len(rated) // 2]], campaign.targets
        )
        return _with_extras(replace(profiles, values=lowered), obscure, 3, known.scale.high, rng)


def _with_extras(profiles, pool, count, rating, rng):
    profiles = profiles.keeping(~np.isin(profiles.items, pool))
    extras = [(rng.choice(pool, count, replace=False), np.full(count, rating)) for _ in range(profiles.count)]
    return profiles.with_fillers(extras)
