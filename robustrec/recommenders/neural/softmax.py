"""The loss of every network: a softmax over each positive item and negatives that many queries share.

A query is a user's vector, or that of one place in a sequence. With s = cosine / temperature + prior,

    loss = sum over pairs (query, item) of log(1 + scale * sum over negatives of exp(s_negative - s_item))

where `scale` is the size of the catalogue over the number of negatives. A query's sum over the negatives
serves all of its pairs, so the dense work grows with the queries, and not with the pairs.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from robustrec.recommenders.neural.pairs import InteractionPairs

BLOCK = 512  # queries that share negatives: their scores stay in the cache


class SoftmaxBatch(NamedTuple):
    queries: Tensor
    items: Tensor  # the whole catalogue
    positives: InteractionPairs  # of a query and an item


@torch.no_grad()
def gradients(
    batch: SoftmaxBatch, negatives: Tensor, prior: Tensor, temperature: float
) -> tuple[Tensor, Tensor]:
    """Of the loss, by the queries and by the items. `negatives` has a row of items for each block.

    It is written by hand because autograd would keep every block's scores, and a vector for each pair.
    """
    (queries, query_lengths), (items, item_lengths) = _unit(batch.queries), _unit(batch.items)
    positives, scale = batch.positives, len(items) / negatives.shape[1]
    sharpened, bias = queries / temperature, prior.to(items.dtype)
    by_query, by_item = torch.empty_like(queries), torch.zeros_like(items, dtype=prior.dtype)
    pulls = items.new_empty(len(positives.rows))
    ends = [*positives.row_starts[:-1:BLOCK].tolist(), len(pulls)]

    for number, drawn in enumerate(negatives):
        rows, pairs = slice(number * BLOCK, (number + 1) * BLOCK), slice(ends[number], ends[number + 1])
        own, rivals = sharpened[rows], items.index_select(0, drawn)
        # Cosines are bounded, so nothing overflows.
        odds = torch.addmm(bias[drawn], own, rivals.T).exp_()
        totals = odds.sum(1).to(prior.dtype)

        askers, wanted = positives.rows[pairs] - rows.start, positives.columns[pairs]
        scores = own.index_select(0, askers).mul_(items.index_select(0, wanted)).sum(1)
        margins = (scale * totals).log_().index_select(0, askers) - scores - prior.index_select(0, wanted)
        pulls[pairs] = missed = margins.sigmoid_()

        push = (torch.bincount(askers, missed, len(own)) / totals).to(items.dtype)[:, None]
        torch.mul(odds @ rivals, push, out=by_query[rows])
        by_item.index_add_(0, drawn, (odds.T @ (queries[rows] * push)).to(prior.dtype))

    by_query -= positives.sum_by_row(pulls, items)
    by_item = by_item.to(items.dtype)
    by_item -= positives.sum_by_column(pulls.index_select(0, positives.by_column), queries)
    return (
        _before_scaling(by_query, queries, query_lengths * temperature),
        _before_scaling(by_item, items, item_lengths * temperature),
    )


def _unit(vectors: Tensor) -> tuple[Tensor, Tensor]:
    lengths = torch.linalg.vector_norm(vectors, dim=1, keepdim=True).clamp_(min=1e-6)
    return vectors / lengths, lengths


def _before_scaling(gradient: Tensor, units: Tensor, lengths: Tensor) -> Tensor:
    """The chain rule through `_unit`: a vector's length changes no cosine."""
    along = (gradient * units).sum(1, keepdim=True)
    return gradient.addcmul_(units, along, value=-1).div_(lengths)
