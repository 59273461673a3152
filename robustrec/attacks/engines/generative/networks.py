"""The generator and discriminator of `generative`. Both read single ratings, so they fit any catalogue."""

from itertools import pairwise

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import softplus

from robustrec.data.arrays import Floats, Indices
from robustrec.data.ratings import Ratings

_WIDTH, _BATCH = 24, 24
_GENERATOR_LEARNING_RATE, _DISCRIMINATOR_LEARNING_RATE = (
    0.002,
    0.02,
)  # a generator that outruns its critic swings from end to end
_SHARED = 400  # the popular items over which a fake is compared with its victims


class AdversarialTrainer:
    """Ratings run from -1 to 1 in here. A profile is a row of positions in `known`, padded with -1."""

    def __init__(self, known: Ratings, victims: Indices, extreme: float, rng: Generator) -> None:
        self.scale, self.rng = known.scale, rng
        self.known, self.half = known, known.scale.span / 2 or 1.0
        self.extreme = float(self._unit(np.array(extreme)))
        self.generator = self._network(5, _WIDTH, _WIDTH, 1)
        self.reader, self.judge = self._network(4, _WIDTH, _WIDTH), self._network(_WIDTH, _WIDTH, 1)

        popular, theirs = np.argsort(-known.item_counts, kind="stable")[:_SHARED], known.only(victims)
        self.columns = np.full(
            known.n_items, len(popular)
        )  # all other items share a column that nobody rates
        self.columns[popular] = np.arange(len(popular))
        self.opinions, self.rated = torch.zeros(2, len(popular) + 1, len(victims))
        where = self.columns[theirs.items], theirs.users.astype(np.int64)
        self.opinions[where] = _tensor((theirs.values - theirs.user_means[theirs.users]) / self.half)
        self.rated[where] = 1
        self.opinions[-1] = self.rated[-1] = 0

    def train(self, examples: Indices, steps: int, greed: float) -> None:
        generator_optimiser = torch.optim.Adam(
            self.generator.parameters(), _GENERATOR_LEARNING_RATE, (0.5, 0.99)
        )
        discriminator_optimiser = torch.optim.Adam(
            [*self.reader.parameters(), *self.judge.parameters()], _DISCRIMINATOR_LEARNING_RATE, (0.5, 0.99)
        )
        slowing = torch.optim.lr_scheduler.LinearLR(generator_optimiser, 1, 0, steps)
        for _ in range(steps):
            templates = examples[self.rng.integers(len(examples), size=_BATCH)]
            genuine, about, present = self._read(templates)
            forged = self._forged(genuine, about, present)

            discriminator_optimiser.zero_grad()
            missed = softplus(-self._suspicion(forged.detach(), about, present))
            (missed + softplus(self._suspicion(genuine, about, present))).mean().backward()
            discriminator_optimiser.step()

            generator_optimiser.zero_grad()
            caught = softplus(self._suspicion(forged, about, present))
            (caught - greed * self._sway(forged, templates, present)).mean().backward()
            generator_optimiser.step()
            slowing.step()

    def generate(self, templates: Indices) -> Floats:
        blocks = np.array_split(templates, -(-len(templates) // 256))
        with torch.no_grad():
            forged = torch.cat([self._forged(*self._read(block)) for block in blocks])
        return self.scale.low + (forged.numpy() + 1) * self.half

    def _read(self, profiles: Indices) -> tuple[Tensor, Tensor, Tensor]:
        """The ratings; each item's mean and popularity; and which places hold a rating."""
        known, items = self.known, self.known.items[profiles]
        popularity = np.log(known.item_counts[items]) / np.log(known.item_counts.max() + 1)
        about = np.stack([self._unit(known.item_means[items]), 2 * popularity - 1], axis=-1)
        return _tensor(self._unit(known.values[profiles])), _tensor(about), _tensor(profiles >= 0)

    def _forged(self, genuine: Tensor, about: Tensor, present: Tensor) -> Tensor:
        noise = _tensor(self.rng.normal(size=genuine.shape))
        inputs = torch.stack([genuine, _mean(genuine, present).expand_as(genuine), noise], dim=-1)
        free = genuine + self.generator(torch.cat([inputs, about], dim=-1))[..., 0]
        legal = _tensor(self._unit(self.scale.snap(self.scale.low + (free.detach().numpy() + 1) * self.half)))
        # The discriminator sees legal ratings, and the gradient passes through the rounding.
        bounded = free.clamp(-1.2, 1.2)
        return bounded + (legal - bounded).detach()

    def _suspicion(self, ratings: Tensor, about: Tensor, present: Tensor) -> Tensor:
        inputs = torch.cat([torch.stack([ratings, ratings - _mean(ratings, present)], dim=-1), about], dim=-1)
        return self.judge(_mean(self.reader(inputs).relu(), present[..., None]))[:, 0, 0]

    def _sway(self, ratings: Tensor, profiles: Indices, present: Tensor) -> Tensor:
        """A fake's pull: its similarity to the victims, times how far the target stands out in it."""
        mean, columns = _mean(ratings, present), torch.tensor(self.columns[self.known.items[profiles]])
        blank = torch.zeros(len(ratings), len(self.rated))
        own = blank.scatter_add(1, columns, (ratings - mean) * present)
        norms = (own**2 @ self.rated) * (blank.scatter_add(1, columns, present) @ self.opinions**2)
        similarity = (own @ self.opinions / (norms + 0.01).sqrt()).relu()
        return similarity.mean(1) * (self.extreme - mean[:, 0]).abs()

    def _unit(self, values: Floats) -> Floats:
        return (values - self.scale.low) / self.half - 1

    def _network(self, *widths: int) -> nn.Sequential:
        """Its weights come from `rng`, which leaves torch's global generator alone."""
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise(widths):
            layer = nn.utils.skip_init(nn.Linear, inputs, outputs)
            for weights in layer.parameters():
                weights.data = _tensor(self.rng.uniform(-1, 1, weights.shape) / np.sqrt(inputs))
            layers += [layer, nn.LeakyReLU(0.2)]
        return nn.Sequential(*layers[:-1])


def _tensor(values: np.ndarray) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


def _mean(values: Tensor, present: Tensor) -> Tensor:
    return (values * present).sum(1, keepdim=True) / present.sum(1, keepdim=True)
