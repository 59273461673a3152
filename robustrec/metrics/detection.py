"""How well flags and scores match the truth, by account."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from robustrec.data.arrays import Flags, Floats, ratio
from robustrec.metrics.estimates import Figure, mean_of_shares, proportion

RECALL_GRID = np.linspace(0, 1, 21)


class Detection(NamedTuple):
    """One detector in one trial."""

    fakes: int
    caught: int
    genuine: int
    false_alarms: int
    average_precision: float | None = None
    precisions: tuple[float, ...] = ()  # at the first threshold that reaches each recall of RECALL_GRID

    @classmethod
    def measure(cls, scores: Floats, flagged: Flags, fake: Flags) -> Self:
        fakes, caught = int(fake.sum()), int((flagged & fake).sum())
        counted = cls(fakes, caught, len(fake) - fakes, int(flagged.sum()) - caught)
        if not counted.fakes:
            return counted
        level = np.unique(-scores, return_inverse=True)[1]
        found = np.cumsum(np.bincount(level, fake))
        precision, recall = found / np.cumsum(np.bincount(level)), found / counted.fakes
        curve = precision[np.searchsorted(recall, np.maximum(RECALL_GRID - 1e-12, 1e-12))]
        average = float(np.diff(recall, prepend=0) @ precision)
        return counted._replace(average_precision=average, precisions=tuple(curve.round(4).tolist()))


def detection_figures(trials: Sequence[Detection]) -> dict[str, Figure]:
    """Means over trials. A campaign tends to be caught or missed whole, so intervals are over trials too."""
    fakes, caught, genuine, alarms = np.array([trial[:4] for trial in trials], float).T
    figures = {"false-positive-rate": proportion(alarms.sum() / genuine.sum(), round(genuine.mean()))}
    if fakes.any():
        shares = {
            "detection-precision": (ratio(caught, caught + alarms), caught + alarms),
            "detection-recall": (caught / fakes, fakes),
            "detection-f1": (2 * caught / (fakes + caught + alarms), fakes),
            "average-precision": (np.array([trial.average_precision for trial in trials], float), fakes),
        }
        figures |= {name: mean_of_shares(each)._replace(n=int(n.sum())) for name, (each, n) in shares.items()}
    return figures
