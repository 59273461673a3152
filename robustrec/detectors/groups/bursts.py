"""Evidence from timestamps: many equal ratings of one item within a short time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices, starts_of
from robustrec.detectors.features.stats import LEVELS, MIDDLE, DatasetStats
from robustrec.detectors.groups.evidence import Evidence, ItemTest, item_evidence
from robustrec.detectors.groups.membership import Suspects
from robustrec.detectors.groups.settings import GroupSettings
from robustrec.kernels.compiling import kernel


@dataclass(frozen=True)
class BurstSource:
    """A source of candidates whose suspects are those who rated an item at one time."""

    stats: DatasetStats
    times: Floats
    settings: GroupSettings

    def evidence(self, active: Flags) -> Evidence:
        ratings, (entries, traffic) = self.stats.ratings, self._timeline
        kept = active[ratings.users][entries]
        entries, found = entries[kept], Evidence.empty(ratings.n_items)
        counts = np.bincount(ratings.items[active[ratings.users] & np.isfinite(self.times)])
        usual = (self.stats.level_counts[active].sum(axis=0) + 1) / (len(ratings) + LEVELS)
        test = ItemTest.of(self.settings, self.settings.bursts.min_agreement)
        times, levels, window = self.times[entries], self.stats.levels[entries], self.settings.bursts.seconds
        _strongest(starts_of(counts), times, levels, traffic[kept], usual, window, test, *found)
        return found

    def suspects(self, evidence: Evidence, items: Indices) -> Suspects:
        ratings, item_levels = self.stats.ratings, evidence.item_levels(items)
        opened = evidence.cuts[items[0]]  # one group works at one time
        during = (self.times >= opened) & (self.times <= opened + self.settings.bursts.seconds)
        accounts, present = np.zeros((2, ratings.n_users), bool)
        accounts[ratings.users[during][np.isin(self.stats.item_levels[during], item_levels)]] = True
        present[ratings.users[during]] = True
        return Suspects(accounts, item_levels, present)

    @cached_property
    def _timeline(self) -> tuple[Indices, Floats]:
        """The dated entries by item and time, and the share of the file in the window that each opens."""
        entries = np.argsort(self.times)[: np.isfinite(self.times).sum()].astype(np.int32)
        times = self.times[entries]
        traffic = np.searchsorted(times, times + self.settings.bursts.seconds, "right").astype(np.float32)
        traffic -= np.searchsorted(times, times)
        del times
        by_item = np.argsort(self.stats.ratings.items[entries], kind="stable")
        return entries[by_item], traffic[by_item].clip(1) / np.float32(1.001 * len(entries) + 1)


@kernel
def _strongest(
    starts: Indices,
    times: Floats,
    levels: Indices,
    traffic: Floats,
    usual: Floats,
    window: float,
    test: ItemTest,
    strengths: Floats,
    agreed_on: Indices,
    opened: Floats,
) -> None:
    given, within = np.zeros(LEVELS), np.zeros(LEVELS)
    for item in range(len(starts) - 1):
        first, last = starts[item], starts[item + 1]
        given[:] = 0
        for at in range(first, last):
            given[levels[at]] += 1
        end = first
        for at in range(first, last):
            while end < last and times[end] <= times[at] + window:
                within[levels[end]] += 1
                end += 1
            # Ratings with one timestamp have no order, so a window takes all of them.
            for level in range(LEVELS if at == first or times[at] > times[at - 1] else 0):
                agreed, suspects, raters = within[level], float(end - at), float(last - first)
                if level != MIDDLE and agreed >= max(test.min_accounts, suspects * test.min_agreement):
                    share = float(traffic[at])
                    total = item_evidence(
                        agreed, suspects, given[level], raters, share, usual[level], 1.0, test
                    )
                    if total > strengths[item]:
                        strengths[item], agreed_on[item], opened[item] = total, level, times[at]
            within[levels[at]] -= 1
