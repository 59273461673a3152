"""Tries candidates as an attacker could: on a sample of users, and never with the defender's seed."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from robustrec.attacks.attack import load_attack
from robustrec.attacks.base import Campaign
from robustrec.data.arrays import Floats, Indices, ratio
from robustrec.data.ratings import Ratings
from robustrec.data.splits import sample_users
from robustrec.experiment.config.grid import DetectorRun, RecommenderRun
from robustrec.experiment.config.plan import Plan
from robustrec.experiment.config.scenario import AttackEntry
from robustrec.experiment.run.models import Models
from robustrec.experiment.searches.auto.candidates import Candidate
from robustrec.experiment.searches.auto.spaces.base import Space
from robustrec.metrics.shown import exposure_of_each
from robustrec.recommenders.base import Query

BEYOND = 40  # places past the end of a list, which show the search its way where no list has changed yet
_NEARNESS = 0.1  # what coming nearer to the list is worth, against entering it


class ScreenedHarm(NamedTuple):
    harm: float  # the change in the target's exposure, in the attacker's favour
    promise: float  # the same, with some credit for a change in rank beyond the list
    caught: float = 0.0  # the share of the fakes


@dataclass(frozen=True)
class Screener:
    """Remembers its readings, so that searches behind different detectors share their fits."""

    space: Space
    models: Models  # of a plan with one recommender, and the attacker's seed
    _readings: dict[tuple[Candidate, str | None], list[ScreenedHarm]] = field(default_factory=dict)

    @classmethod
    def of(cls, plan: Plan, space: Space, threads: int) -> Self:
        copy = plan.reseeded("the attacker's copy")
        copy = replace(copy, scored=sample_users(plan.ratings, copy.scenario.seed, space.pace.sample))
        return cls(space, Models(copy, space.known, threads))

    def against(self, recommender_run: RecommenderRun) -> "Screener":
        plan = replace(self.plan, recommenders=[recommender_run])
        space = replace(self.space, recommender=recommender_run.recommender)
        return Screener(space, Models(plan, self.space.known, self.models.threads))

    def in_space(self, space: Space) -> "Screener":
        """With other candidates to try. The clean model is not fitted again."""
        other = Screener(space, self.models)
        vars(other)["clean"] = self.clean
        return other

    @property
    def plan(self) -> Plan:
        return self.models.plan

    @property
    def recommender_run(self) -> RecommenderRun:
        return self.plan.recommenders[0]

    @property
    def top(self) -> int:
        return self.plan.scenario.tops[-1]

    @cached_property
    def clean(self) -> Indices:
        return self._lists(self.space.known)

    @cached_property
    def shown(self) -> Floats:
        return self._exposures(self.clean[:, : self.top])

    def near(self, places: int) -> Floats:
        """For each item, the share of users for whom it is so near to entering the list, or to leaving it."""
        if self.space.goal == "nuke":
            return self._exposures(self.clean[:, max(self.top - places, self.top // 2) : self.top])
        return (self._exposures(self._uncapped[:, : self.top + places]) - self.shown).clip(0)

    def room(self, accounts: int) -> Floats:
        """The most that so many accounts could move each item's exposure."""
        room, together = self._room_of_each(accounts), list(self.space.together)
        return np.full(len(room), room[together].mean()) if together else room

    def _room_of_each(self, accounts: int) -> Floats:
        known, cap = self.space.known, self.recommender_run.cap
        if self.space.goal == "nuke":
            return self.shown
        if cap is None:
            return 1 - self.shown
        limits = ratio(cap.limits(known) + cap.cap * accounts, known.n_users - known.item_counts, 0)
        return (np.minimum(limits, 1) - self.shown).clip(0)

    def read(self, candidate: Candidate, detector_run: DetectorRun | None = None) -> list[ScreenedHarm]:
        """One for each of its targets, as if that target were alone."""
        key = candidate, detector_run.part.name if detector_run else None
        if key not in self._readings:
            self._readings[key] = self._read(candidate, detector_run)
        return self._readings[key]

    def known_alone(self, accounts: int) -> dict[Candidate, ScreenedHarm]:
        """What has been read of single targets at this size, without a detector."""
        return {
            candidate: readings[0]
            for (candidate, detector), readings in self._readings.items()
            if (detector, candidate.accounts, len(readings)) == (None, accounts, 1)
        }

    def sorted_near(self, accounts: int) -> int:
        """A size within a factor of two at which many targets were read together, or else this one."""
        sizes = sorted({each.accounts for each, _ in self._readings if len(each.targets) > 1})
        near = (size for size in sizes if accounts / 2 <= size <= 2 * accounts)
        return min(near, key=lambda size: abs(size - accounts), default=accounts)

    def _read(self, candidate: Candidate, detector_run: DetectorRun | None) -> list[ScreenedHarm]:
        known, targets = self.space.known, self.space.attacked(candidate)
        ratings, caught = known.joined(self._fakes(candidate)), 0.0
        if detector_run:
            found = detector_run.detector.run(ratings, self.plan.scenario.seed, threads=self.models.threads)
            kept, caught = (
                detector_run.action.sanitise(ratings, found),
                float(found.flagged[known.n_users :].mean()),
            )
            if len(kept) == len(ratings):
                return self.read(candidate)
            ratings = known if np.array_equal(kept.users, known.users) else kept
        lists = self.clean if ratings is known else self._lists(ratings)
        favour = 1 if self.space.goal == "push" else -1
        harms, nearness = favour * (self._standing(lists, targets) - self._standing(self.clean, targets))
        return [ScreenedHarm(*each, caught) for each in zip(harms, harms + _NEARNESS * nearness, strict=True)]

    def _fakes(self, candidate: Candidate) -> Ratings:
        entry = AttackEntry.model_validate(self.space.entry(candidate))
        targets = self.space.attacked(candidate)
        campaign = Campaign(
            targets=targets,
            goal=self.space.goal,
            accounts=candidate.accounts,
            fillers=self.space.fixed.get("fillers", candidate.fillers),
            few=len(targets),
        )
        # Candidates share their draws, so that they differ by their settings and not by luck.
        rng = np.random.default_rng(self.plan.scenario.seed)
        return load_attack(entry.kind[0], entry.options).forge(self.space.known, campaign, rng).ratings

    def _lists(self, ratings: Ratings) -> Indices:
        # A cap gives out places by the length of the list, so a longer one would say nothing of this one.
        depth = self.top if self.recommender_run.cap else self.top + BEYOND
        return self.models.fit([0], ratings).answer(Query.lists(self.plan.scored, depth))[0].lists

    def _standing(self, lists: Indices, targets: Indices) -> Floats:
        """Each target's exposure and its nearness to the list, with the other targets passed over.

        Targets that are attacked together do compete, and have one reading: their mean.
        """
        is_target, together = np.isin(lists, targets), bool(self.space.together)
        ranks = is_target.nonzero()[1] if together else np.cumsum(~is_target, axis=1)[is_target]
        found = lists[is_target]
        credits = (1.0 * (ranks < self.top), np.minimum(self.top / (ranks + 1), 1))
        totals = np.array([np.bincount(found, each, self.space.known.n_items)[targets] for each in credits])
        shares = ratio(totals, len(lists) - self._sampled.item_counts[targets], 0)
        return shares.mean(axis=1, keepdims=True) if together else shares

    def _exposures(self, lists: Indices) -> Floats:
        return np.nan_to_num(exposure_of_each(lists, self._sampled))

    @cached_property
    def _sampled(self) -> Ratings:
        return self.space.known.only(self.plan.scored)

    @cached_property
    def _uncapped(self) -> Indices:
        return (
            self.against(replace(self.recommender_run, cap=None)).clean
            if self.recommender_run.cap
            else self.clean
        )
