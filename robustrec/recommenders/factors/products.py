"""Users' factors times items'. BLAS would round a user's scores by their place in the block."""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from robustrec.data.arrays import Floats
from robustrec.kernels.compiling import kernel, unsigned
from robustrec.kernels.sums import aligned
from robustrec.kernels.vectors import load, store, zeros

_PANEL = 32  # items whose scores, for four users, stay in registers


class ItemFactors:
    """Laid out in panels, each with a row for every factor and a column for each of a few items."""

    def __init__(self, items: Floats) -> None:
        self._count, factors = items.shape
        whole, left = divmod(self._count, _PANEL)
        self._panels = aligned((whole + bool(left)) * factors, _PANEL, np.float32)
        by_panel = self._panels.reshape(-1, factors, _PANEL).transpose(0, 2, 1)
        by_panel[:whole] = items[: whole * _PANEL].reshape(whole, _PANEL, factors)
        by_panel[whole:, :left] = items[whole * _PANEL :]

    def scores(self, users: Floats) -> Floats:
        """`users @ items.T`, in float32."""
        scores = np.empty((len(users), self._count), np.float32)
        _multiply(users, self._panels, scores)
        return scores


@kernel
def _multiply(users: Floats, panels: Floats, scores: Floats) -> None:
    factors, last, tile = users.shape[1], len(users) - 1, np.empty((4, _PANEL), np.float32)
    for panel in range(len(panels) // factors):
        start = panel * _PANEL
        for first in range(0, len(users), 4):
            second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
            a = b = c = d = zeros(panels, _PANEL)
            for factor in range(factors):
                items = load(panels, panel * factors + factor, _PANEL)
                a = _plus(a, items * users[first, factor])
                b = _plus(b, items * users[unsigned(second), factor])
                c = _plus(c, items * users[unsigned(third), factor])
                d = _plus(d, items * users[unsigned(fourth), factor])
            if start + _PANEL <= scores.shape[1]:
                store(scores[first, start:], 0, a)
                store(scores[second, start:], 0, b)
                store(scores[third, start:], 0, c)
                store(scores[fourth, start:], 0, d)
                continue
            for row, sums in enumerate((a, b, c, d)):
                store(tile, row, sums)
                for item in range(start, scores.shape[1]):
                    scores[min(first + row, last), item] = tile[row, item - start]


@intrinsic
def _plus(_: Any, kind: Any, other: Any) -> Any:
    """Unlike `+`, never fused with a product, so that every processor gives the same scores."""
    return kind(kind, other), lambda context, builder, _, given: builder.fadd(*given)
