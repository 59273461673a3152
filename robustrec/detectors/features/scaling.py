"""Puts measures of accounts on common scales."""

import numpy as np

from robustrec.data.arrays import Floats


def standardised(values: Floats) -> Floats:
    """Standard scores that outliers hardly move."""
    gaps = values - np.median(values)
    return gaps / (1.25 * np.abs(gaps).mean() + 1e-6)


def places(scores: Floats, among: Floats) -> Floats:
    """The share of `among` that lies below each score."""
    return np.searchsorted(np.sort(among), scores) / max(len(among), 1)


def for_length(values: Floats, lengths: Floats) -> Floats:
    """Standard scores among profiles of like length, by a fit that a tenth of fakes hardly moves."""
    # A lone rating describes its item, not its account, so it scores zero.
    scores, known = np.zeros(len(values)), lengths > 1
    if known.any():
        size = standardised(np.log1p(lengths[known]))
        terms = np.stack([np.ones(len(size)), size, size**2], axis=1)
        gaps = values[known] - _robust_fit(terms, values[known])
        spread = np.maximum(_robust_fit(terms, np.abs(gaps)), 0.5 * np.abs(gaps).mean())
        scores[known] = gaps / (1.4 * spread + 1e-6)
    return scores


def _robust_fit(terms: Floats, targets: Floats) -> Floats:
    weights = np.ones(len(targets))
    for _ in range(5):
        fit = terms @ np.linalg.lstsq(terms.T * weights @ terms, terms.T @ (weights * targets))[0]
        weights = 1 / (np.abs(targets - fit) + 0.2 * targets.std() + 1e-9)
    return fit
