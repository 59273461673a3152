"""Evidence from timestamps: many equal ratings of one item within two days."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices, starts_of
from robustrec.detectors.features.stats import LEVELS, MIDDLE, Survey
from robustrec.detectors.groups.evidence import FEWEST, Evidence, case
from robustrec.detectors.groups.membership import Suspects
from robustrec.kernels.compiling import kernel

WINDOW = 2 * 86_400


@dataclass(frozen=True)
class Bursts:
    """A source of leads, like a `View`, whose suspects are those who rated an item at one time."""

    survey: Survey
    times: Floats

    def weigh(self, active: Flags) -> Evidence:
        ratings, (entries, traffic) = self.survey.ratings, self._timeline
        kept = active[ratings.users][entries]
        entries, found = entries[kept], Evidence.empty(ratings.n_items)
        counts = np.bincount(ratings.items[active[ratings.users] & np.isfinite(self.times)])
        usual = (self.survey.level_counts[active].sum(axis=0) + 1) / (len(ratings) + LEVELS)
        _strongest(
            starts_of(counts), self.times[entries], self.survey.levels[entries], traffic[kept], usual, *found
        )
        return found

    def suspects(self, evidence: Evidence, items: Indices) -> Suspects:
        ratings, marks = self.survey.ratings, evidence.marks(items)
        opened = evidence.cuts[items[0]]  # one crew works at one time
        during = (self.times >= opened) & (self.times <= opened + WINDOW)
        accounts, present = np.zeros((2, ratings.n_users), bool)
        accounts[ratings.users[during][np.isin(self.survey.marks[during], marks)]] = True
        present[ratings.users[during]] = True
        return Suspects(accounts, marks, present)

    @cached_property
    def _timeline(self) -> tuple[Indices, Floats]:
        """The dated entries by item and time, and the share of the file in the window that each opens."""
        entries = np.argsort(self.times)[: np.isfinite(self.times).sum()].astype(np.int32)
        times = self.times[entries]
        traffic = np.searchsorted(times, times + WINDOW, "right").astype(np.float32)
        traffic -= np.searchsorted(times, times)
        del times
        by_item = np.argsort(self.survey.ratings.items[entries], kind="stable")
        return entries[by_item], traffic[by_item].clip(1) / np.float32(1.001 * len(entries) + 1)


@kernel
def _strongest(
    starts: Indices,
    times: Floats,
    levels: Indices,
    traffic: Floats,
    usual: Floats,
    nats: Floats,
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
            while end < last and times[end] <= times[at] + WINDOW:
                within[levels[end]] += 1
                end += 1
            # Ratings with one timestamp have no order, so a window takes all of them.
            for level in range(LEVELS if at == first or times[at] > times[at - 1] else 0):
                agreed, came, raters = within[level], float(end - at), float(last - first)
                if level != MIDDLE and agreed >= max(FEWEST, came / 2):
                    total = case(agreed, came, given[level], raters, float(traffic[at]), usual[level], 1.0)
                    if total > nats[item]:
                        nats[item], agreed_on[item], opened[item] = total, level, times[at]
            within[levels[at]] -= 1
