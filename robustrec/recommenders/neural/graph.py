"""LightGCN's network (He et al. 2020). With no layers it is a plain matrix factorisation."""

from typing import Any

import torch
from torch import Tensor

from robustrec.recommenders.neural.examples import Examples
from robustrec.recommenders.neural.pairs import InteractionPairs
from robustrec.recommenders.neural.softmax import SoftmaxBatch
from robustrec.recommenders.neural.trainer import Weights


class GraphNetwork:
    """Each step takes every example, so the graph is propagated once an epoch."""

    def __init__(self, examples: Examples, layers: int, device: str) -> None:
        users, items = examples.users, examples.items
        self.pairs, self.layers = InteractionPairs.of(users, items, examples.shape, device), layers
        edges = (examples.known_users.counts[users] * examples.known_items.counts[items]) ** -0.5
        by_user = torch.tensor(edges, dtype=torch.float32, device=device)
        self.edges = by_user, by_user[self.pairs.by_column]

    def batch(self, weights: Weights, dtype: torch.dtype) -> SoftmaxBatch:
        users, items = _Propagation.apply(self, weights["users"].to(dtype), weights["items"].to(dtype))
        return SoftmaxBatch(users, items, self.pairs)

    def vectors(self, weights: Weights) -> tuple[Tensor, Tensor]:
        return self.propagate(weights["users"], weights["items"])

    def propagate(self, users: Tensor, items: Tensor) -> tuple[Tensor, Tensor]:
        """The sum of all layers, by Horner's rule. It has the same cosines as the paper's mean."""
        by_user, by_item = (edges.to(users.dtype) for edges in self.edges)
        user_sums, item_sums = users, items
        for _ in range(self.layers):
            user_sums, item_sums = (
                self.pairs.sum_by_row(by_user, item_sums).add_(users),
                self.pairs.sum_by_column(by_item, user_sums).add_(items),
            )
        return user_sums, item_sums


class _Propagation(torch.autograd.Function):
    """The graph is symmetric, so the backward pass is the forward pass again."""

    @staticmethod
    def forward(context: Any, network: GraphNetwork, users: Tensor, items: Tensor) -> tuple[Tensor, Tensor]:
        context.network = network
        return network.propagate(users.detach(), items.detach())

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Tensor | None, ...]:
        return None, *context.network.propagate(*slopes)
