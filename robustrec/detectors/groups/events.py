"""What a group must show on events, where it has no rating to agree on.

Honest people also arrive together: for a launch, a gift, or the items of a sign-up screen. That alone makes
their profiles look odd, so the evidence must also hold in the rest of the profiles, without the shared items.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.detectors.features.accounts import RestScores
from robustrec.detectors.features.events import incoherence
from robustrec.detectors.features.scaling import percentiles
from robustrec.detectors.features.stats import LEVELS
from robustrec.detectors.groups.evidence import ranking_evidence
from robustrec.detectors.groups.membership import SuspectGroup
from robustrec.detectors.groups.significance import GroupCandidate, GroupTest, expected_as_strong


@dataclass(frozen=True)
class EventGroupTest(GroupTest):
    rest_scores: Sequence[RestScores]

    def is_significant(self, group: SuspectGroup, candidate: GroupCandidate) -> bool:
        own = self.settings.events
        if super().is_significant(group, candidate) and self._is_odd_in_itself(group, own.min_auc):
            return True
        return self._is_incoherent(group, candidate) and self._is_odd_in_itself(group, own.min_incoherent_auc)

    def is_isolated(self, group: SuspectGroup, sure: Flags) -> bool:
        return super().is_isolated(group, sure) and self._is_odd_in_itself(
            group, self.settings.events.min_auc
        )

    def is_doubtful(self, candidate: GroupCandidate) -> bool:
        by_chance = self._by_chance(candidate.evidence.strengths, candidate.items)
        return by_chance < self.settings.events.doubtful_items

    def _undivided(self, group: SuspectGroup, given: Indices) -> Flags:
        return self._shared(group)

    def _is_incoherent(self, group: SuspectGroup, candidate: GroupCandidate) -> bool:
        """Whether the rest of the profiles is evidence enough, however many lookalikes the group has."""
        if not self.is_doubtful(candidate):
            return False
        scores = incoherence(self.stats, self._shared(group), group.members)
        strengths = ranking_evidence(self.stats, scores, self.active, self.settings).strengths
        return self._fits_allowance(group, self._by_chance(strengths, candidate.items))

    def _is_odd_in_itself(self, group: SuspectGroup, min_auc: float) -> bool:
        """Whether the accounts are more than real people who met the same items."""
        own, ratings, shared = self.settings.events, self.stats.ratings, self._shared(group)
        hits = self._hits(group)
        if not (shared & ~hits).any():
            # It promotes nothing, and a sign-up screen gives real people just such items.
            return self._scores_high(incoherence(self.stats, hits, group.members), group, min_auc)
        listed = np.median(self.stats.means(shared[ratings.items])[group.members])
        if listed >= own.list_share and np.median(ratings.user_counts[group.members]) >= own.list_items:
            return True
        return any(
            self._scores_high(score(shared, group.members), group, min_auc) for score in self.rest_scores
        )

    def _scores_high(self, scores: Floats, group: SuspectGroup, min_auc: float) -> bool:
        """A rank-sum test of the members against the other accounts, with a floor under its effect."""
        own, inside, outside = (
            self.settings.events,
            scores[group.members],
            scores[self.active & ~group.members],
        )
        above, below = percentiles(inside, outside).mean(), percentiles(-inside, -outside).mean()
        auc, error = (above + 1 - below) / 2, (12 * len(inside)) ** -0.5
        return bool(auc >= max(min_auc, 0.5 + own.min_errors * error))

    def _shared(self, group: SuspectGroup) -> Flags:
        return np.bincount(group.item_levels // LEVELS, minlength=self.stats.ratings.n_items) > 0

    def _hits(self, group: SuspectGroup) -> Flags:
        """The items that are the most popular even without the group."""
        others = self.stats.ratings.item_counts - self.stats.item_level_counts(group.members).sum(axis=1)
        ranked = np.sort(others)[::-1]
        last = np.searchsorted(np.cumsum(ranked), self.settings.events.hit_share * ranked.sum())
        return others >= ranked[last]

    def _by_chance(self, strengths: Floats, items: Indices) -> float:
        """How many items an honest file would hold with evidence like that of `items`."""
        strength = float(np.median(strengths[items]))
        return self.sources * expected_as_strong(strengths, strength, self.settings.significance)
