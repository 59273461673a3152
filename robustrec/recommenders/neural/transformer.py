"""SASRec's network (Kang and McAuley 2018): causal self-attention over each user's items."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding, layer_norm, linear

from robustrec.data.arrays import Indices, starts_of
from robustrec.data.hashing import combine, derive_seed
from robustrec.recommenders.neural.examples import Examples
from robustrec.recommenders.neural.pairs import InteractionPairs
from robustrec.recommenders.neural.softmax import SoftmaxBatch
from robustrec.recommenders.neural.trainer import Weights

_HISTORIES = 128  # encoded at once after training


class SequenceNetwork:
    """Histories are laid end to end and cut into rows of `length`, so that no step works on padding."""

    def __init__(
        self, examples: Examples, layers: int, length: int, rows: int, dropout: float, seed: int, device: str
    ) -> None:
        self.examples, self.layers, self.rows, self.device = examples, layers, rows, device
        self.inputs = examples.transitions
        self.length, self.user_keys = length, examples.known_users.ids.hash_keys(seed, "neural batches")
        self.waiting, self.epoch = self.inputs[:0], 0
        self.dropout = _Dropout(dropout, derive_seed(seed, "neural dropout"))

    def batch(self, weights: Weights, dtype: torch.dtype) -> SoftmaxBatch:
        examples, size = self.examples, self.rows * self.length
        while len(self.waiting) < size:
            turns = combine(self.user_keys, np.uint64(self.epoch))[examples.users[self.inputs]]
            self.waiting = np.concatenate([self.waiting, self.inputs[np.argsort(turns, kind="stable")]])
            self.epoch += 1
        chosen, self.waiting = self.waiting[:size], self.waiting[size:]
        queries = self.encode(weights, chosen.reshape(self.rows, -1), dtype, self.dropout)
        shape = size, examples.shape[1]
        following = InteractionPairs.of(np.arange(size), examples.items[chosen + 1], shape, self.device)
        return SoftmaxBatch(queries.flatten(0, 1), weights["items"].to(dtype), following)

    def vectors(self, weights: Weights) -> tuple[Tensor, Tensor]:
        counts = np.bincount(self.examples.users)
        ends, lengths = starts_of(counts)[1:], np.minimum(counts, self.length)
        users = weights["items"].new_empty(len(counts), weights["items"].shape[1])
        for some in np.split(np.argsort(lengths, kind="stable"), range(_HISTORIES, len(counts), _HISTORIES)):
            # A short history repeats its last event, which no earlier place can see.
            back = np.maximum(lengths[some, None] - np.arange(lengths[some].max()), 1)
            encoded = self.encode(weights, ends[some, None] - back, users.dtype, lambda hidden: hidden)
            users[some] = encoded[np.arange(len(some)), lengths[some] - 1]
        return users, weights["items"]

    def encode(
        self, weights: Weights, chosen: Indices, dtype: torch.dtype, dropout: Callable[[Tensor], Tensor]
    ) -> Tensor:
        """A vector for each place in a table of examples, from its own history within its row."""
        users, columns = self.examples.users[chosen], np.arange(chosen.shape[1])
        begins = (np.diff(chosen, prepend=-2) != 1) | (np.diff(users, prepend=-1) != 0)
        firsts = np.maximum.accumulate(np.where(begins, columns, 0), axis=1)
        unseen = (columns < firsts[:, :, None]) | (columns > columns[:, None])
        items, places, mask = (
            torch.from_numpy(each).to(self.device)
            for each in (self.examples.items[chosen], columns - firsts, unseen)
        )
        hidden = (embedding(items, weights["items"]) + embedding(places, weights["positions"])).to(dtype)
        barrier = hidden.new_zeros(mask.shape).masked_fill_(mask, -torch.inf)
        width = hidden.shape[-1]

        def dense(name: str, given: Tensor) -> Tensor:
            return linear(given, weights[name].to(dtype), weights[f"{name} bias"].to(dtype))

        def normed(given: Tensor) -> Tensor:
            return layer_norm(given, (width,))  # the layer that follows holds the gain and the bias

        hidden = dropout(normed(hidden))
        for layer in range(self.layers):
            query, key, value = dense(f"attention {layer}", normed(hidden)).chunk(3, dim=-1)
            attention = torch.baddbmm(barrier, query, key.mT, alpha=width**-0.5).softmax(-1)
            hidden = hidden + dropout(attention @ value)
            inner = dense(f"inner {layer}", normed(hidden)).relu()
            hidden = hidden + dropout(dense(f"outer {layer}", inner))
        return hidden


class _Dropout:
    """Cuts each mask from a random place in one long one. Drawing them would take half of a step."""

    def __init__(self, share: float, seed: int) -> None:
        self.share, self.rng, self.pool = share, np.random.default_rng(seed), torch.empty(0)

    def __call__(self, hidden: Tensor) -> Tensor:
        size = hidden.numel()
        if len(self.pool) < 2 * size:
            kept = self.rng.random(2 * size) >= self.share
            self.pool = torch.from_numpy(kept / (1 - self.share)).to(hidden)
        start = self.rng.integers(size)
        return hidden * self.pool[start : start + size].view_as(hidden)
