"""`bpr`, `lightgcn` and `sasrec`: the settings and starting weights of each."""

import math
from typing import ClassVar

import numpy as np
from pydantic import Field

from robustrec.core.requirements import Requirements
from robustrec.data.arrays import Floats
from robustrec.data.ids import Ids
from robustrec.data.ratings import Ratings
from robustrec.recommenders.factors.starting import random_factors
from robustrec.recommenders.neural.examples import Examples
from robustrec.recommenders.neural.recommender import NeuralRecommender, Training

_SPREAD = 0.1  # of the starting vectors: a few steps' worth, so that training soon forgets them
_STEPS_AN_EPOCH = 64  # of `sasrec`; with fewer it learns less from each epoch
_BATCH_LIMITS = 512, 8192  # a smaller batch is mostly overhead, and a larger one leaves the cache


def _random(ids: Ids, seed: int, name: str, factors: int, spread: float = _SPREAD) -> Floats:
    return random_factors(ids.hash_keys(seed, f"neural {name}"), factors, spread)


class Bpr(NeuralRecommender):
    """Matrix factorisation that learns to rank a user's items above others (Rendle et al. 2009)."""

    epochs: int = Field(default=60, ge=1)  # each is one step, so the number suits data of any size
    learning_rate: float = Field(default=0.07, gt=0, le=1)
    weight_decay: float = Field(default=0.2, ge=0, le=1)  # short vectors keep turning
    temperature: float | None = Field(default=None, ge=0.02)  # by default, lower for a larger catalogue

    @property
    def depth(self) -> int:
        """How many times the vectors are smoothed over the graph."""
        return 0

    def examples(self, ratings: Ratings) -> Examples:
        return Examples.pairs(ratings)

    def training(self, examples: Examples, seed: int) -> Training | None:
        from robustrec.recommenders.neural.graph import GraphNetwork

        if not len(examples.users):
            return None
        start = {
            "users": _random(examples.known_users.ids, seed, "users", self.factors),
            "items": _random(examples.known_items.ids, seed, "items", self.factors),
        }
        # A cosine of 1 against one of 0 is to outweigh a tenth of the catalogue, and at least 20 items.
        temperature = self.temperature or 1 / math.log(max(examples.shape[1] / 10, 20))
        network = GraphNetwork(examples, self.depth, self.device)
        return Training(network, start, dict.fromkeys(start, self.learning_rate), self.epochs, temperature)


class LightGcn(Bpr):
    """`Bpr`, with each vector smoothed over the graph of users and items (He et al. 2020)."""

    layers: int = Field(default=3, ge=1, le=8)
    # Against `Bpr`'s defaults, these double the time and add about 3% to recall.
    epochs: int = Field(default=100, ge=1)
    negatives: int = Field(default=1024, ge=1, le=65_536)

    @property
    def depth(self) -> int:
        return self.layers


class SasRec(NeuralRecommender):
    """Predicts each user's next item from the last ones, by self-attention (Kang and McAuley 2018)."""

    requires: ClassVar[Requirements] = frozenset({"order"})

    layers: int = Field(default=2, ge=1, le=8)
    length: int = Field(default=50, ge=1, le=1024)  # the most items of a history that it looks at
    dropout: float = Field(default=0.2, ge=0, lt=1)
    epochs: int = Field(default=10, ge=1)
    min_steps: int = Field(default=100, ge=1)  # the epochs of a small log are too short to learn from
    batch: int | None = Field(default=None, ge=1)  # examples a step; by default it follows the data
    learning_rate: float = Field(default=0.02, gt=0, le=1)  # of the items, which few batches hold
    layer_learning_rate: float = Field(default=0.005, gt=0, le=1)
    temperature: float = Field(default=0.1, ge=0.02)

    def examples(self, ratings: Ratings) -> Examples:
        return Examples.sequences(ratings)

    def training(self, examples: Examples, seed: int) -> Training | None:
        from robustrec.recommenders.neural.transformer import SequenceNetwork

        if not (count := len(examples.transitions)):
            return None
        batch = self.batch or int(np.clip(count / _STEPS_AN_EPOCH, *_BATCH_LIMITS))
        rows = math.ceil(min(batch, count) / self.length)
        steps = max(math.ceil(self.epochs * count / (rows * self.length)), self.min_steps)
        network = SequenceNetwork(examples, self.layers, self.length, rows, self.dropout, seed, self.device)
        start = self._start(examples, seed)
        rates = dict.fromkeys(start, self.layer_learning_rate) | {"items": self.learning_rate}
        return Training(network, start, rates, steps, self.temperature)

    def _start(self, examples: Examples, seed: int) -> dict[str, Floats]:
        width = self.factors
        start = {
            "items": _random(examples.known_items.ids, seed, "items", width),
            "positions": _random(Ids.of(range(self.length)), seed, "positions", width),
        }
        for layer in range(self.layers):
            for part, outputs in (("attention", 3 * width), ("inner", width), ("outer", width)):
                name = f"{part} {layer}"
                start[name] = _random(Ids.of(range(outputs)), seed, name, width, width**-0.5)
                start[f"{name} bias"] = np.zeros(outputs, np.float32)
        return start
