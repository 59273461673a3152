"""Against factor models: fillers that follow the gradient of exposure through rounds of least squares."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.random import Generator
from threadpoolctl import threadpool_limits
from torch import Tensor

from robustrec.attacks.base import Profiles
from robustrec.attacks.engines.optimised.surrogate import TOP, SurrogateEvaluator
from robustrec.data.arrays import Indices
from robustrec.recommenders.factors.mf import MatrixFactorisation

_RIVALS, _POPULAR, _OTHERS = 100, 700, 1_200  # the items on offer
_STEPS, _LEARNING_RATE, _SWEEPS = 60, 0.2, 3
_CROWD = 9  # more fakes on one item would get a factor of their own, which reaches nobody
_SOFTNESS = 0.15  # stars by which a score may miss the list and still count for something


@dataclass(frozen=True)
class Factors:
    """The surrogate on the panel and some items, in stars. The probes come first, then the rivals."""

    settings: MatrixFactorisation
    users: Tensor
    items: Tensor
    biases: Tensor  # of items
    counts: Tensor
    hidden: Tensor  # users x items: what a user has rated is not in their list

    @classmethod
    def recover(cls, evaluator: SurrogateEvaluator, settings: MatrixFactorisation, items: Indices) -> Self:
        """From the model's scores. Least squares leaves both sides with equal penalties, which fixes them."""
        known, panel = evaluator.known, evaluator.panel
        star, biases = known.scale.star or 1.0, settings.biases(known)
        scores = evaluator.ask(evaluator.model, items).scores.reshape(len(panel), -1)
        products = np.nan_to_num(scores - biases.users[panel, None] - biases.items[items]) / star
        by_user, by_item = (
            np.sqrt(settings.ridge + settings.regularisation * counts)[:, None]
            for counts in (known.user_counts[panel], known.item_counts[items])
        )
        by_user *= np.sqrt(np.count_nonzero(known.user_counts) / len(panel))
        left, sizes, right = np.linalg.svd(by_user * products * by_item.T, full_matrices=False)
        kept, theirs = slice(settings.factors), known.only(panel)
        parts = (
            left[:, kept] * np.sqrt(sizes[kept]) / by_user,
            right.T[:, kept] * np.sqrt(sizes[kept]) / by_item,
            biases.items[items] / star,
            known.item_counts[items],
            theirs.matrix(np.ones(len(theirs)))[:, items].toarray(),
        )
        return cls(settings, *(torch.tensor(part, dtype=torch.float32) for part in parts))

    def margins(self, rated: Tensor, given: Tensor, accounts: int, probes: int) -> Tensor:
        """Users x probes: how far each stands above the last of the list after the attack.

        By item, `rated` is the share of the fakes who rate it, and `given` that share times their rating, in
        stars from the global mean.
        """
        settings, added = self.settings, accounts * rated
        weights = self.counts + settings.damping
        biases = (self.biases * weights + accounts * given) / (weights + added + 1e-9)
        residuals = given - rated * biases
        residuals = residuals - rated * residuals.sum() / (rated.sum() + settings.damping)
        penalty = (settings.ridge + settings.regularisation * rated.sum()) * torch.eye(self.items.shape[1])
        # An item's factors give way to the fakes as far as its penalty and its typical raters let them.
        stiffness = settings.ridge + settings.regularisation * (self.counts + added)[:, None]
        stiffness = stiffness + self.counts[:, None] * (self.users**2).mean(0)
        items = self.items
        for _ in range(_SWEEPS):
            fake = torch.linalg.solve(items.T * rated @ items + penalty, residuals @ items)
            unexplained, give = accounts * residuals - added * (self.items @ fake), fake / stiffness
            items = self.items + give * (unexplained / (1 + added * (give @ fake)))[:, None]

        listed = probes + _RIVALS
        scores = self.users @ items[:listed].T + biases[:listed]
        others = (scores - 10 * self.hidden[:, :listed])[:, probes:]
        return scores[:, :probes] - others.topk(min(TOP, others.shape[1])).values[:, -1:]


def gradient_campaigns(
    evaluator: SurrogateEvaluator, settings: MatrixFactorisation, rng: Generator
) -> Iterator[Profiles]:
    """Long profiles and short: many ratings shift the model in ways that `Factors` does not foresee."""
    pool = _pool(evaluator, rng)
    if not (room := min(evaluator.room, len(pool))):
        yield evaluator.aimed
        return
    with threadpool_limits(1):  # threads would sum in another order
        factors = Factors.recover(evaluator, settings, np.r_[evaluator.probes, pool])
        campaigns = [_campaign(evaluator, factors, pool, length, rng) for length in (room, -(-room // 4))]
    yield from campaigns


def _campaign(
    evaluator: SurrogateEvaluator, factors: Factors, pool: Indices, length: int, rng: Generator
) -> Profiles:
    """Learns what share of the fakes should rate each item, and at which extreme."""
    known, campaign, probes = evaluator.known, evaluator.campaign, evaluator.probes
    values = np.array([campaign.opposite(known), campaign.extreme(known)], float)
    stars = torch.tensor((values - known.mean) / (known.scale.star or 1.0), dtype=torch.float32)
    votes = torch.tensor(np.bincount(evaluator.aimed.items)[probes] / campaign.accounts, dtype=torch.float32)
    # The search starts from love-hate. The first row says which items, the second which of the two ratings.
    leanings = torch.tensor([[0.0], [-3.0]]).repeat(1, len(pool)).requires_grad_()

    def shares() -> Tensor:
        shares = leanings[0].softmax(0)
        for _ in range(6):
            shares = (shares * length / shares.sum()).clamp(max=min(_CROWD / campaign.accounts, 1))
        return shares

    optimiser = torch.optim.Adam([leanings], _LEARNING_RATE, maximize=campaign.goal == "push")
    for _ in range(_STEPS):
        rated, level = shares(), torch.lerp(stars[0], stars[1], leanings[1].sigmoid())
        rated, given = torch.cat([votes, rated]), torch.cat([votes * stars[1], rated * level])
        margins = factors.margins(rated, given, campaign.accounts, len(probes))
        optimiser.zero_grad()
        # The logarithm keeps a slope where the target is still far from every list.
        torch.nn.functional.logsigmoid(margins / _SOFTNESS).logsumexp(0).sum().backward()
        optimiser.step()

    # Evenly spaced draws give every item its share of the fakes, and every fake a typical profile.
    ladder = shares().detach().double().cumsum(0).numpy()
    chosen = values[(rng.random(len(pool)) < leanings[1].detach().sigmoid().numpy()).astype(int)]
    offsets = (np.arange(campaign.accounts) + 0.5) / campaign.accounts
    places = (np.unique(np.searchsorted(ladder, np.arange(offset, ladder[-1]))) for offset in offsets)
    return evaluator.aimed.with_fillers([(pool[place], chosen[place]) for place in places])


def _pool(evaluator: SurrogateEvaluator, rng: Generator) -> Indices:
    popular = evaluator.popular
    rivals = np.argsort(-evaluator.showings[popular], kind="stable")[:_RIVALS]
    rest = np.delete(popular, rivals)
    return np.r_[
        popular[rivals], rest[:_POPULAR], rng.permutation(rest[_POPULAR:])[: _OTHERS + evaluator.room]
    ]
