"""Decides whether a group is more than what an honest file of this kind produces by itself."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.detectors.features.stats import DatasetStats
from robustrec.detectors.groups.evidence import Evidence, ranking_evidence, tail_evidence
from robustrec.detectors.groups.membership import SuspectGroup, Suspects
from robustrec.detectors.groups.settings import GroupSettings, SignificanceSettings

_NO_VARIANCE = 1e-3  # makes a beta-binomial tail a binomial one


@dataclass(frozen=True)
class GroupCandidate:
    evidence: Evidence
    items: Indices  # strongest first
    suspects: Suspects
    evidence_among: Callable[[Flags], Evidence]  # the same test, on other accounts


@dataclass(frozen=True)
class GroupTest:
    stats: DatasetStats
    active: Flags
    false_alarms: float
    sources: int  # how many were searched, each a further chance of a false candidate
    settings: GroupSettings

    def is_significant(self, group: SuspectGroup, candidate: GroupCandidate) -> bool:
        own, given = self.settings.significance, self.stats.item_level_counts(group.members)
        agreed = given.ravel()[candidate.evidence.item_levels(candidate.items)]
        if np.median(agreed / given[candidate.items].sum(axis=1).clip(1)) < own.unanimity:
            return False
        again = ranking_evidence(self.stats, group.similarity, self.active, self.settings).strengths
        purity = group.purity(self.active, self.settings.membership.lookalike_quantile)
        strength, size = self._strength(group, candidate, again, purity), np.median(agreed)
        if strength < (1 - purity) * max(
            own.evidence_per_root * np.sqrt(size), own.evidence_per_account * size
        ):
            return False

        def stands_out(others: Floats) -> bool:
            return self._fits_allowance(group, self.sources * expected_as_strong(others, strength, own))

        # A community leaves evidence on many items where it is divided; a campaign leaves none.
        united = self._undivided(group, candidate, given, purity)
        united[candidate.items] = True
        divided = np.maximum(candidate.evidence.strengths, again)[~united]
        return stands_out(divided) and stands_out(
            candidate.evidence_among(self.active & ~group.members).strengths
        )

    def is_isolated(self, group: SuspectGroup, sure: Flags) -> bool:
        """Whether accounts that look generated lie apart, with few between them and the rest."""
        own = self.settings.isolation
        if sure[group.members].mean() < own.min_sure:
            return False
        low, *highs = np.quantile(
            group.similarity[group.members], [own.edge_quantile, *own.stretch_quantiles]
        )
        heights, gap = group.similarity[self.active] - low, 0.0
        for high in highs:
            # In the tail of one population, the stretch below any stretch holds at least as many accounts.
            near = heights[np.abs(heights) <= high - low]
            gap = max(gap, tail_evidence(float(np.sum(near >= 0)), float(len(near)), 0.5, _NO_VARIANCE))
        return self._fits_allowance(group, np.exp(own.margin - gap - self._equal_lengths(group, sure)))

    def is_doubtful(self, candidate: GroupCandidate) -> bool:
        """Whether its items are worth naming even if its accounts cannot be flagged. On ratings, never."""
        return False

    def calibrated(self, group: SuspectGroup) -> SuspectGroup:
        """With odds that can be held to the limit on false alarms. On ratings they are left as they are."""
        return group

    def _undivided(
        self, group: SuspectGroup, candidate: GroupCandidate, given: Indices, purity: float
    ) -> Flags:
        """The items that may be this group's targets, or another's. `given` counts the group's ratings."""
        own, stats = self.settings.significance, self.stats
        united = given.max(axis=1) > own.unanimity * given.sum(axis=1).clip(self.settings.min_accounts - 1)
        return united | (stats.item_level_counts().max(axis=1) > own.one_sided * stats.ratings.item_counts)

    def _strength(
        self, group: SuspectGroup, candidate: GroupCandidate, again: Floats, purity: float
    ) -> float:
        """The evidence must hold `again` with accounts ranked by how much they resemble the group."""
        own, items = self.settings.significance, candidate.items
        first, second = np.median(candidate.evidence.strengths[items]), np.median(again[items])
        if candidate.suspects.present is not None:
            second = min(second, first)  # resemblance includes the burst itself
        item_levels = candidate.evidence.item_levels(items)
        foreseen = candidate.suspects.accounts[group.members & self.stats.gave_any(item_levels)].mean()
        strength = (
            np.sqrt(first * second) * (own.purity_offset + purity) * min(foreseen / own.min_foreseen, 1)
        )
        strength += own.target_weight * purity * np.log(len(item_levels))
        return float(strength + self._equal_lengths(group, self.stats.gave_any(item_levels[:1])))

    def _equal_lengths(self, group: SuspectGroup, accounts: Flags) -> float:
        """The evidence in how many of these accounts have just as many ratings as most of the group."""
        lengths, accounts = self.stats.ratings.user_counts, accounts & self.active
        same = lengths == np.bincount(lengths[group.members]).argmax()
        common = (same[self.active & ~group.members].sum() + 1) / (self.active.sum() + 2)
        variance = self.settings.significance.length_variance
        return tail_evidence(same[accounts].sum() - 1.0, accounts.sum() - 1.0, common, variance)

    def _fits_allowance(self, group: SuspectGroup, by_chance: float) -> bool:
        """Whether groups like this one, arising `by_chance` times in an honest file, fit the allowance."""
        own = self.settings.significance
        return bool(
            by_chance * max(group.members.mean(), own.min_cost) < self.false_alarms * own.allowance_share
        )


def expected_as_strong(strengths: Floats, strength: float, settings: SignificanceSettings) -> float:
    """How many honest items would reach `strength`, by an exponential tail fitted to these items."""
    count = settings.tail_items
    top = np.sort(np.append(strengths, np.zeros(count)))[-count:]
    # The median, so that a few more campaigns among them do not pass for the file's nature.
    scale = max(np.median(top - top[0]) / np.log(2), settings.min_tail_scale)
    return float(count * np.exp(min((max(top[0], settings.min_tail_start) - strength) / scale, 0)))
