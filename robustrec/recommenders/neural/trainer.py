"""The one training loop."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize
from torch.optim.adamw import adamw

from robustrec.data.arrays import Floats, Keys
from robustrec.data.hashing import combine
from robustrec.recommenders.neural.softmax import BLOCK, SoftmaxBatch, gradients

Weights = Mapping[str, Tensor]
_DECAYS = 0.9, 0.99  # of Adam's moments; runs are too short for the usual 0.999


class TrainableNetwork(Protocol):
    """What differs between the models. `dtype` is that of the arithmetic; weights stay in float32."""

    def batch(self, weights: Weights, dtype: torch.dtype) -> SoftmaxBatch:
        """The examples of the next step."""

    def vectors(self, weights: Weights) -> tuple[Tensor, Tensor]:
        """Of every user and of every item."""


class Trained(NamedTuple):
    weights: dict[str, Floats]
    users: Floats  # of unit length
    items: Floats


@dataclass(frozen=True, kw_only=True)
class Trainer:
    steps: int
    learning_rates: Mapping[str, float]  # for each of the weights
    weight_decay: float
    negatives: int
    temperature: float
    prior: Floats  # added to each item's score
    item_keys: Keys  # they decide which items are negatives when
    device: str
    bfloat16: bool

    def train(self, network: TrainableNetwork, start: Mapping[str, Floats]) -> Trained:
        """`start` is copied."""
        with _one_thread(), torch.enable_grad():
            weights = {
                name: torch.tensor(array, device=self.device, requires_grad=True)
                for name, array in start.items()
            }
            prior = torch.tensor(self.prior, dtype=torch.float32, device=self.device)
            dtype = torch.bfloat16 if self.bfloat16 and _has_bfloat16(self.device) else torch.float32
            optimiser = _Adam(weights, self.learning_rates, self.weight_decay)
            for step in range(self.steps):
                batch = network.batch(weights, dtype)
                negatives = self._negatives(step, blocks=-(-len(batch.queries) // BLOCK))
                slopes = gradients(batch, negatives, prior, self.temperature)
                # Full speed for half of the run, then down in a line, which averages out the noise.
                optimiser.step(batch[:2], slopes, min(1, 2 * (1 - step / self.steps)))
            with torch.no_grad():
                users, items = (normalize(vectors).cpu().numpy() for vectors in network.vectors(weights))
        return Trained({name: each.detach().cpu().numpy() for name, each in weights.items()}, users, items)

    def _negatives(self, step: int, blocks: int) -> Tensor:
        """The shuffled catalogue, dealt out in turn, so that no item is drawn much more than another."""
        shuffled = np.argsort(combine(self.item_keys, np.uint64(step)))
        dealt = np.resize(shuffled, (blocks, min(self.negatives, len(shuffled))))
        return torch.from_numpy(dealt).to(self.device)


class _Adam:
    """torch's optimiser classes import its compiler, which takes longer than a small fit."""

    def __init__(self, weights: Weights, rates: Mapping[str, float], decay: float) -> None:
        self.weights, self.rates, self.decay = weights, rates, decay
        self.states = {
            name: (torch.zeros_like(each), torch.zeros_like(each), each.new_zeros(()))
            for name, each in weights.items()
        }

    def step(self, outputs: tuple[Tensor, Tensor], slopes: tuple[Tensor, Tensor], speed: float) -> None:
        found = torch.autograd.grad(outputs, list(self.weights.values()), slopes)
        for (name, weight), gradient in zip(self.weights.items(), found, strict=True):
            mean, square, count = self.states[name]
            adamw(
                [weight.detach()],
                [gradient.contiguous()],
                [mean],
                [square],
                [],
                [count],
                fused=True,
                amsgrad=False,
                beta1=_DECAYS[0],
                beta2=_DECAYS[1],
                lr=speed * self.rates[name],
                weight_decay=self.decay,
                eps=1e-8,
                maximize=False,
            )


def _has_bfloat16(device: str) -> bool:
    """Whether the processor multiplies it natively. Emulated, it is slower than float32."""
    return device == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()


@contextmanager
def _one_thread() -> Iterator[None]:
    """More threads would add in another order, and so train another model."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
