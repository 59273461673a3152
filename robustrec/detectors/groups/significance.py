"""Decides whether a crew is more than what an honest file of this kind produces by itself."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.detectors.features.stats import Survey
from robustrec.detectors.groups.evidence import FEWEST, Evidence, surprise, weigh
from robustrec.detectors.groups.membership import Crew, Suspects

_UNANIMITY = 0.95
_ONE_SIDED = 0.8  # an item with this share of equal ratings may be the work of another crew
_TAIL = 30  # the items with the most evidence, which show what the file produces by itself
_LIGHTEST_TAIL = 2.0  # nats; a perfectly modelled file would have 1
_LEAST_COST = 0.006  # a small false campaign still counts as this share of accounts: honest files stay quiet
_ISLAND_MARGIN = 12.0  # nats, for having drawn an island round the accounts that it is tested on


@dataclass(frozen=True)
class Lead:
    evidence: Evidence
    items: Indices  # strongest first
    suspects: Suspects
    weigh: Callable[[Flags], Evidence]  # the same evidence, among other accounts


@dataclass(frozen=True)
class Judge:
    survey: Survey
    active: Flags
    false_alarms: float
    sources: int  # how many were searched, each a further chance of a false lead

    def convicts(self, crew: Crew, lead: Lead) -> bool:
        # A real community agrees on much, but never to the last account.
        given = self.survey.mark_counts(crew.members)
        agreed = given.ravel()[lead.evidence.marks(lead.items)]
        if np.median(agreed / given[lead.items].sum(axis=1).clip(1)) < _UNANIMITY:
            return False
        again, purity = weigh(self.survey, crew.likeness, self.active).nats, crew.purity(self.active)
        strength = self._strength(crew, lead, again, purity)
        # Small faults in the model add up over many accounts, so a large crew with lookalikes needs more.
        size = np.median(agreed)
        if strength < (1 - purity) * max(6 * np.sqrt(size), size / 4):
            return False

        def stands_out(nats: Floats) -> bool:
            return self._affords(crew, self.sources * as_strong(nats, strength))

        # A community leaves evidence on many items where it is divided; a crew leaves none.
        united = given.max(axis=1) > _UNANIMITY * given.sum(axis=1).clip(FEWEST - 1)
        united |= self.survey.mark_counts().max(axis=1) > _ONE_SIDED * self.survey.ratings.item_counts
        united[lead.items] = True
        divided = np.maximum(lead.evidence.nats, again)[~united]
        return stands_out(divided) and stands_out(lead.weigh(self.active & ~crew.members).nats)

    def is_island(self, crew: Crew, sure: Flags) -> bool:
        """Whether accounts that look forged lie apart, with few between them and the rest."""
        if sure[crew.members].mean() < 0.75:
            return False
        low, *highs = np.quantile(crew.likeness[crew.members], [0.15, 0.5, 0.7, 0.9])
        heights, nats = crew.likeness[self.active] - low, 0.0
        for high in highs:
            # In the tail of one population, the stretch below any stretch holds at least as many accounts.
            near = heights[np.abs(heights) <= high - low]
            nats = max(nats, surprise(float(np.sum(near >= 0)), float(len(near)), 0.5, 1e-3))
        return self._affords(crew, np.exp(_ISLAND_MARGIN - nats - self._equal_lengths(crew, sure)))

    def _strength(self, crew: Crew, lead: Lead, again: Floats, purity: float) -> float:
        """In nats. The case must hold `again` with accounts ranked by how much they resemble the crew."""
        first, second = np.median(lead.evidence.nats[lead.items]), np.median(again[lead.items])
        if lead.suspects.present is not None:
            second = min(second, first)  # resemblance includes the burst itself
        # A lead that swells into a crowd was the edge of a community.
        marks = lead.evidence.marks(lead.items)
        foreseen = lead.suspects.accounts[crew.members & self.survey.bearing(marks)].mean()
        strength = np.sqrt(first * second) * (0.3 + purity) * min(foreseen / 0.6, 1)
        strength += 3 * purity * np.log(len(marks))  # each further target is a further witness
        return float(strength + self._equal_lengths(crew, self.survey.bearing(marks[:1])))

    def _equal_lengths(self, crew: Crew, group: Flags) -> float:
        """The surprise that so many of a group have just as many ratings as most of the crew."""
        lengths, group = self.survey.ratings.user_counts, group & self.active
        same = lengths == np.bincount(lengths[crew.members]).argmax()
        common = (same[self.active & ~crew.members].sum() + 1) / (self.active.sum() + 2)
        return surprise(same[group].sum() - 1.0, group.sum() - 1.0, common, 1.0)

    def _affords(self, crew: Crew, by_chance: float) -> bool:
        """Whether crews like this one, arising `by_chance` times in an honest file, fit the allowance."""
        return bool(by_chance * max(crew.members.mean(), _LEAST_COST) < self.false_alarms / 3)


def as_strong(nats: Floats, strength: float) -> float:
    """How many honest items would reach `strength`, by an exponential tail fitted to these items."""
    top = np.sort(np.append(nats, np.zeros(_TAIL)))[-_TAIL:]
    # The median, so that a few more campaigns among them do not pass for the file's nature.
    scale = max(np.median(top - top[0]) / np.log(2), _LIGHTEST_TAIL)
    return float(_TAIL * np.exp(min((max(top[0], 5) - strength) / scale, 0)))
