"""The ratings that a system allows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robustrec.data.arrays import Floats


@dataclass(frozen=True)
class Scale:
    """The lowest and the highest rating, and the step between two ratings."""

    low: float
    high: float
    step: float = 1.0  # 0 where any value in the range is legal

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def star(self) -> float:
        """The size of one star, were the scale 1 to 5."""
        return self.span / 4

    @property
    def liked(self) -> float:
        """The lowest rating that counts as liked."""
        return self.stars(3.5)

    def stars(self, constant: float) -> float:
        """What a constant stated for five stars means on this scale."""
        if self.high == 5 and self.low >= 0:
            return constant
        # Ratings are float32, and one that lies on a threshold must compare as equal to it.
        return float(np.float32(self.low + (constant - 1) * self.span / 4))

    def snap(self, values: Any) -> Floats:
        """The nearest legal ratings."""
        values = np.asarray(values, np.float64)
        if self.step:
            values = np.round(self.low + np.round((values - self.low) / self.step) * self.step, 9)
        return np.clip(values, self.low, self.high).astype(np.float32)
