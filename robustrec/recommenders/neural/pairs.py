"""A sparse pattern of rows and columns, and its products with dense tables."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from robustrec.data.arrays import Indices, pair_order, starts_of


class InteractionPairs(NamedTuple):
    """Kept both by row and by column, as gathering is many times faster than scattering."""

    rows: Tensor  # ascending
    columns: Tensor
    row_starts: Tensor
    by_column: Tensor  # the order that sorts the pairs by column
    rows_by_column: Tensor
    column_starts: Tensor

    @classmethod
    def of(cls, rows: Indices, columns: Indices, shape: tuple[int, int], device: str) -> Self:
        order = pair_order(columns, rows, shape[0])
        row_starts = starts_of(np.bincount(rows, minlength=shape[0]))
        column_starts = starts_of(np.bincount(columns, minlength=shape[1]))
        parts = (rows, columns, row_starts, order, rows[order], column_starts)
        return cls._make(torch.tensor(part, dtype=torch.int32, device=device) for part in parts)

    def sum_by_row(self, weights: Tensor, table: Tensor) -> Tensor:
        """`matrix @ table`, where the matrix holds `weights` at these pairs."""
        return _sums(self.row_starts, self.columns, weights, table)

    def sum_by_column(self, weights: Tensor, table: Tensor) -> Tensor:
        """`matrix.T @ table`, with `weights` in the order `by_column`."""
        return _sums(self.column_starts, self.rows_by_column, weights, table)


def _sums(starts: Tensor, others: Tensor, weights: Tensor, table: Tensor) -> Tensor:
    # Unlike torch's sparse products, this has a fast kernel for bfloat16.
    return embedding_bag(
        others, table, starts, mode="sum", per_sample_weights=weights, include_last_offset=True
    )
