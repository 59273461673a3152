"""The search against one recommender and one defence: the worst attack of each size, then the price."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf
from typing import Any

from robustrec.experiment.searches.auto.candidates import Candidate
from robustrec.experiment.searches.auto.confirming import Confirmed, Confirmer
from robustrec.experiment.searches.auto.exploring import NEARLY_ALL, Explorer
from robustrec.experiment.searches.auto.sparing import SLACK
from robustrec.experiment.searches.sizes import most_halvings, size_at_mark, size_between, size_in_widest
from robustrec.metrics.harm import SOME_HARM

_FINALISTS = 2  # and one more behind a detector; each is confirmed only if those before it fall short
_SETTLED = 0.03  # a winner this near to all possible harm stands for larger sizes too
_LONG_BELOW = 0.6  # of a target's room; a firmer target gives way to long optimised profiles, not short ones
TRIES_BETWEEN = 3  # further sizes, below those that a detector stopped
_WIDEST, _WIDEST_PAST_PRICE = 2, 8  # gaps that are left untried, as the ratio of two sizes


@dataclass
class WorstCaseSearch:
    explorer: Explorer
    confirmer: Confirmer
    effort: int
    reaches_mark: Callable[[Confirmed], bool]
    needed_harm: Callable[[Confirmed], float]
    surrogate: Mapping[str, Any] | None  # the built-in recommender that `optimised` is aimed at
    price_only: bool  # or also the most harm of each size past the price
    undefended: "WorstCaseSearch | None" = None  # the same without the detector, where there is one
    found: list[Confirmed] = field(default_factory=list)
    targets_tried: dict[int, int] = field(default_factory=dict)  # by size

    def climb(self, sizes: Sequence[int], *, thorough: bool) -> None:
        for size in sizes:
            if self.undefended:
                self._carry_over(self.undefended.best(size))
            best, room = self.best(size), self.explorer.screener.room(size).max()
            reached = best is not None and self.reaches_mark(best)
            if best and reached and (self.price_only or best.harm >= room - _SETTLED):
                continue
            # Past the price, a choice among many targets does more than a choice among recipes.
            in_full = thorough and not (reached and self.explorer.has_choice)
            optimise = in_full or (thorough and self.explorer.screener.recommender_run.cap is None)
            # A disguise takes many tries to find, whatever the target.
            effort = self.effort if optimise or (self.undefended and not reached) else None
            self._try_size(
                size, best.candidate if best else None, effort, thorough=in_full, optimise=optimise
            )

    def narrow(self, resolution: float, floor: int = 0) -> None:
        """Search below the fewest accounts that reached the mark. Up to `floor`, none is known to."""
        if self.undefended:
            self._carry_over(self.undefended.cheapest)
            self._try_between(self.undefended)
        # A recipe that was found at a large size may also work at a smaller one that was tried without it.
        for tried in sorted(self.targets_tried, reverse=True):
            if (cheapest := self.cheapest) and floor < tried < cheapest.candidate.accounts:
                if self._sparing and not self.undefended:
                    break  # every size has met the likeliest shapes
                self._try_size(tried, cheapest.candidate)
                if self.cheapest is cheapest:
                    break
        # Interpolation has no more steps than halving would need, so that the stated bound holds.
        steps = most_halvings(max(self.targets_tried, default=1)) if self._sparing else inf
        while (
            steps and (cheapest := self.cheapest) and (size := self._next_size(cheapest, floor, resolution))
        ):
            self._try_size(size, cheapest.candidate)
            steps -= 1

    def _next_size(self, cheapest: Confirmed, floor: int, resolution: float) -> int | None:
        fewest = cheapest.candidate.accounts
        if not self._sparing:
            return size_between([floor, *self.targets_tried], fewest, resolution)
        short = max((size for size in (floor, *self.targets_tried) if size < fewest), default=0)
        below = self.best(short) or (self.undefended and self.undefended.best(short))
        shares = (
            below.harm / self.needed_harm(below) if below else 0,
            cheapest.harm / self.needed_harm(cheapest),
        )
        return size_at_mark(short, fewest, shares, resolution)

    @property
    def _sparing(self) -> bool:
        return self.confirmer.space.pace.sparing

    def best(self, size: int) -> Confirmed | None:
        """An attacker who has so many accounts need not use them all."""
        within = (each for each in self.found if each.candidate.accounts <= size)
        return max(within, key=lambda each: (self.reaches_mark(each), each.harm), default=None)

    @property
    def cheapest(self) -> Confirmed | None:
        fewest = min((each.candidate.accounts for each in self.found if self.reaches_mark(each)), default=0)
        return self.best(fewest)

    @property
    def floor(self) -> int:
        """The most accounts that were tried in vain, below the price."""
        price = self.cheapest.candidate.accounts if self.cheapest else inf
        return max((size for size in self.targets_tried if size < price), default=0)

    def _try_between(self, undefended: "WorstCaseSearch") -> None:
        """A detector that caught a large attack may miss a smaller one that is large enough."""

        def stopped(size: int) -> bool:
            bare, left = (each.harm if (each := search.best(size)) else 0 for search in (undefended, self))
            return bare >= SOME_HARM and left < NEARLY_ALL * bare

        for _ in range(TRIES_BETWEEN):
            gaps = [gap for gap in pairwise(sorted(self.targets_tried)) if stopped(gap[1])]
            size = size_in_widest(gaps, _WIDEST_PAST_PRICE if self.cheapest else _WIDEST)
            if not size or (self.cheapest and (self.price_only or self._sparing)):
                return
            leading = undefended.best(size) or undefended.best(gaps[-1][1])
            self._try_size(size, leading and leading.candidate, self.effort)

    def _carry_over(self, winner: Confirmed | None) -> None:
        """A detector must face what won without it, or it would get the credit for a weaker search."""
        best = winner and self.best(winner.candidate.accounts)
        if winner and not (best and best.harm >= winner.harm):
            self._confirm(winner.candidate)

    def _try_size(
        self,
        size: int,
        leading: Candidate | None,
        effort: int | None = None,
        *,
        thorough: bool = False,
        optimise: bool = False,
    ) -> None:
        explorer, space = self.explorer, self.explorer.screener.space
        effort = min(self.effort, effort or space.pace.light_effort)
        finalists = _FINALISTS + bool(explorer.detector_run and effort > space.pace.light_effort)
        fits = effort - (finalists + 1) * (2 if explorer.detector_run else 1)
        start = space.first(size)
        if leading:
            afresh = leading.slow or (self._sparing and (thorough or optimise))
            start = (start if afresh else leading).aimed(leading.target, size)
        ranked = explorer.explore(start, fits, thorough=thorough, late_shapes=optimise)
        self.targets_tried[size] = max(explorer.targets_tried, self.targets_tried.get(size, 0))

        harm, slack = -1.0, SLACK if self._sparing else 0
        for candidate, reading in ranked[:finalists]:
            if harm < 0 or harm < NEARLY_ALL * reading.harm - slack:
                harm = max(self._confirm(candidate).harm, harm, 0)
        if optimise and (slow := self._optimised(ranked[0][0], harm)):
            self._confirm(slow)
        elif not optimise and leading and leading.slow and not self.reaches_mark(self.found[-1]):
            self._confirm(leading.aimed(leading.target, size))

    def _optimised(self, like: Candidate, harm: float) -> Candidate | None:
        """It screens its own campaigns on its own copy, so it goes straight to confirmation."""
        space, room = self.confirmer.space, self.explorer.screener.room(like.accounts)[like.target]
        if self.surrogate is None or harm >= NEARLY_ALL * room - _SETTLED / 3:
            return None
        if self.explorer.detections.undisguised_was_caught:
            return space.led_by_optimised(like, self.surrogate)
        return space.optimised(like, self.surrogate, long=harm < _LONG_BELOW * room)

    def _confirm(self, candidate: Candidate) -> Confirmed:
        found = self.confirmer.confirm(candidate, self.explorer.detector_run)
        self.found.append(found)
        for stage in found.record.stages:
            if stage.detection:
                self.explorer.detections.note(candidate, stage.detection.caught / stage.detection.fakes)
        return found
