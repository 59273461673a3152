"""Puts measures of accounts on common scales."""

import numpy as np

from robustrec.data.arrays import Floats
from robustrec.detectors.features.settings import ScalingSettings

# A normal distribution's standard deviation, over its mean and over about its median absolute deviation.
_PER_MEAN_GAP, _PER_TYPICAL_GAP = 1.25, 1.4


def standardised(values: Floats) -> Floats:
    """Standard scores that outliers hardly move."""
    gaps = values - np.median(values)
    return gaps / (_PER_MEAN_GAP * np.abs(gaps).mean() + 1e-6)


def percentiles(scores: Floats, among: Floats) -> Floats:
    """The share of `among` that lies below each score."""
    return np.searchsorted(np.sort(among), scores) / max(len(among), 1)


def for_length(values: Floats, lengths: Floats, settings: ScalingSettings) -> Floats:
    """Standard scores among profiles of like length, by a fit that a tenth of fakes hardly moves."""
    # A lone rating describes its item, not its account, so it scores zero.
    scores, known = np.zeros(len(values)), lengths > 1
    if known.any():
        size = standardised(np.log1p(lengths[known]))
        terms = np.stack([np.ones(len(size)), size, size**2], axis=1)
        gaps = values[known] - _robust_fit(terms, values[known], settings)
        spread = np.maximum(
            _robust_fit(terms, np.abs(gaps), settings), settings.min_spread * np.abs(gaps).mean()
        )
        scores[known] = gaps / (_PER_TYPICAL_GAP * spread + 1e-6)
    return scores


def _robust_fit(terms: Floats, targets: Floats, settings: ScalingSettings) -> Floats:
    weights = np.ones(len(targets))
    for _ in range(settings.rounds):
        fit = terms @ np.linalg.lstsq(terms.T * weights @ terms, terms.T @ (weights * targets))[0]
        weights = 1 / (np.abs(targets - fit) + settings.damping * targets.std() + 1e-9)
    return fit
