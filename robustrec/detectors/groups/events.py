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
from robustrec.detectors.groups.calibration import calibrated
from robustrec.detectors.groups.evidence import ranking_evidence
from robustrec.detectors.groups.membership import SuspectGroup, shared_item_levels
from robustrec.detectors.groups.significance import GroupCandidate, GroupTest, expected_as_strong


@dataclass(frozen=True)
class EventGroupTest(GroupTest):
    rest_scores: Sequence[RestScores]

    def is_significant(self, group: SuspectGroup, candidate: GroupCandidate) -> bool:
        own = self.settings.events
        if super().is_significant(group, candidate) and self._is_odd_in_itself(group):
            return True
        # That test fails a group with many lookalikes or many items in common. Items that do not go together
        # are evidence enough in spite of both, where the item stands out from the file by itself.
        if not self._fits_allowance(group, self._by_chance(candidate.evidence.strengths, candidate.items)):
            return False
        shared = self._shared(group)
        ignored = shared if self._promotes(group) else self._hits(group)
        if self._scores_high(incoherence(self.stats, ignored, group.members), group, own.min_auc):
            return True
        # A slight incoherence will do if it alone makes the item stand out.
        scores = incoherence(self.stats, ignored)
        strengths = ranking_evidence(self.stats, scores, self.active, self.settings).strengths
        stands_out = self._fits_allowance(group, self._by_chance(strengths, candidate.items))
        return stands_out and self._scores_high(scores, group, own.min_incoherent_auc)

    def is_isolated(self, group: SuspectGroup, sure: Flags) -> bool:
        return super().is_isolated(group, sure) and self._is_odd_in_itself(group)

    def is_doubtful(self, candidate: GroupCandidate) -> bool:
        by_chance = self._by_chance(candidate.evidence.strengths, candidate.items)
        return by_chance < self.settings.events.doubtful_items

    def calibrated(self, group: SuspectGroup) -> SuspectGroup:
        return calibrated(self.stats, group, self.active, self.settings.events.edge_quantile)

    def _undivided(
        self, group: SuspectGroup, candidate: GroupCandidate, given: Indices, purity: float
    ) -> Flags:
        # Where every account of this kind has the one item, there is no community to be divided.
        unanimous = len(candidate.items) == 1 and purity >= self.settings.significance.unanimity
        return self._shared(group) | unanimous

    def _is_odd_in_itself(self, group: SuspectGroup) -> bool:
        """Whether the accounts are more than real people who met the same items."""
        own, shared = self.settings.events, self._shared(group)
        if not self._promotes(group):
            return self._scores_high(
                incoherence(self.stats, self._hits(group), group.members), group, own.min_auc
            )
        return self._is_one_list(group) or any(
            self._scores_high(score(shared, group.members), group, own.min_auc) for score in self.rest_scores
        )

    def _is_one_list(self, group: SuspectGroup) -> bool:
        """Whether the profiles hold little but the same few items."""
        own, ratings = self.settings.events, self.stats.ratings
        common = (
            self.stats.item_level_counts(group.members).sum(axis=1) >= own.core_share * group.members.sum()
        )
        favoured = common | self._hits(group)
        favoured[shared_item_levels(self.stats, group.members, self.settings) // LEVELS] = True
        core, listed = (
            np.median(self.stats.means(each[ratings.items])[group.members]) for each in (common, favoured)
        )
        long_enough = np.median(ratings.user_counts[group.members]) >= own.list_items
        return bool(long_enough and core >= own.core_share and listed >= own.list_share)

    def _promotes(self, group: SuspectGroup) -> bool:
        """Whether it shares more than hits, which a sign-up screen gives to real people."""
        return bool((self._shared(group) & ~self._hits(group)).any())

    def _scores_high(self, scores: Floats, group: SuspectGroup, min_auc: float) -> bool:
        """A rank-sum test of the members against the other accounts, with a floor under its effect."""
        own, inside, outside = (
            self.settings.events,
            scores[group.members],
            scores[self.active & ~group.members],
        )
        above, below = (percentiles(sign * inside - own.tie, sign * outside).mean() for sign in (1, -1))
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
