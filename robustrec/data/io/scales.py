"""The scale that ratings are on. A value that does not belong is reported, and never stretches it."""

import math
import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from robustrec.core.errors import InputError
from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.data.io.table import Doubt, counted, shown
from robustrec.data.scale import Scale

_RARE = 0.01
_STEPS = (25, 20, 10, 5, 2, 1, 0.5, 0.25, 0.2, 0.1, 0.05)
_END = r"\s*([+-]?\d{1,6}(?:\.\d{1,6})?)\s*"


def find_scale(
    values: Floats,
    given: str | None,
    notes: list[str],
    error: Callable[[int | None, str], InputError],
    as_counts: str = "",
) -> Scale:
    """The scale given as LOW:HIGH[:STEP], or the one that `values` show. `error` places a problem.

    `as_counts` is the option that would read the same values as counts of events, where they could be.
    """
    otherwise = f" If they count clicks or purchases, use {as_counts}." if as_counts else ""
    tally = pd.Series(values, copy=False).value_counts(sort=False).sort_index()
    levels, counts = tally.index.to_numpy(), np.asarray(tally, np.int64)
    if given:
        low, high, step = _parse(given)
        step = _step(levels, counts, low, high, ends=(low, high)) if step is None else step
    else:
        if problem := _not_ratings(levels, counts):
            raise error(None, f"{problem} If these are ratings, give their --scale LOW:HIGH.{otherwise}")
        sound = ~(_too_high(levels, counts) | _too_low(levels, counts))
        sound |= not sound.any()
        low, high, step = _infer(levels[sound], counts[sound])
    outside = (levels < low) | (levels > high)
    if outside.any():
        row = int(np.argmax((values < low) | (values > high)))
        whose = "the scale" if given else "the other ratings' scale,"
        raise error(
            row,
            f"the rating {values[row]:g} is outside {whose} {low:g} to {high:g} "
            f"({counted(counts[outside].sum(), 'rating')} in all). Correct it; or use "
            f"--missing={values[row]:g} if it means 'not rated'; or "
            f"--scale={min(low, levels[0]):g}:{max(high, levels[-1]):g} if it is real.",
        )
    if not given:
        notes.append("The scale was inferred from the ratings; --scale sets it.")
    if step and (between := counts[~_on_steps(levels, low, step)].sum()):
        notes.append(Doubt(f"Check: kept {counted(between, 'rating')} that fell between the steps."))
    if not given and levels[0] == 0 and _zero_is_odd(counts, high, step):
        zeros = f"{counted(counts[0], 'rating')} of 0 ({counts[0] / counts.sum():.1%})"
        fix = f"may mean 'not rated'. If so, add --missing 0. If 0 is a rating, add --scale 0:{high:g}."
        if high == 1 and len(levels) == 2:
            fix = f"may or may not mean 'disliked'. If they do, add --scale 0:1.{otherwise}"
        raise error(None, f"{zeros} {fix}")
    return Scale(float(low), float(high), float(step))


def _parse(given: str) -> tuple[float, float, float | None]:
    match = re.fullmatch(rf"{_END}(?::|\.\.|-|,|to){_END}(?::{_END})?", given, re.ASCII)
    if not match or float(match[1]) >= float(match[2]):
        raise InputError(
            f"--scale {shown(given)} must be LOW:HIGH with LOW below HIGH, such as 1:5 or -10:10."
        )
    low, high, step = float(match[1]), float(match[2]), float(match[3]) if match[3] else None
    if step and not (0 < step <= high - low and _on_steps(np.array([high]), low, step)[0]):
        raise InputError(f"--scale {shown(given)}: steps of {step:g} do not lead from {low:g} to {high:g}.")
    return low, high, step


def _not_ratings(levels: Floats, counts: Indices) -> str:
    if len(levels) == 1:
        return f"every rating is {levels[0]:g}."
    median = levels[np.searchsorted(np.cumsum(counts), counts.sum() / 2)]
    tailed = levels[0] >= 0 and (levels > 10).sum() > 5 and counts[levels <= 1].sum() >= counts.max()
    if abs(median) > 100 or (levels > 100).sum() > 10 or (tailed and median < levels[-1] / 8):
        return f"the ratings run from {levels[0]:g} to {levels[-1]:g}, like counts or amounts."
    return ""


def _too_high(levels: Floats, counts: Indices) -> Flags:
    """Marks what lies beyond a wide gap, or is rare and beyond the top of a usual scale."""
    from_here = np.cumsum(counts[::-1])[::-1]
    few = (from_here <= _RARE * counts.sum()) | ((from_here == 1) & (counts.sum() >= 20))
    below, above = levels[:-1], levels[1:]
    leap = (above > 10) & (below > 1) & (above > 2 * below)
    leap &= (from_here[1:] <= 0.05 * counts.sum()) | (np.arange(len(above), 0, -1) <= 2)
    past_top = np.isin(below, (1, 5, 10, 100)) & few[1:] & (np.arange(len(below)) > 0)
    return np.r_[False, np.logical_or.accumulate(leap | past_top)] | (levels > 1e6)


def _too_low(levels: Floats, counts: Indices) -> Flags:
    """Negative ratings belong only where they mirror the positive ones."""
    negative, top = levels < 0, levels[~_too_high(levels, counts)].max(initial=-np.inf)
    lone = negative.sum() == 1 and top > 2
    if top > 0 and (lone or counts[negative].sum() <= _RARE * counts.sum()):
        return negative
    return _too_high(-levels[::-1], counts[::-1])[::-1] & negative


def _infer(levels: Floats, counts: Indices) -> tuple[float, float, float]:
    usual = levels[counts.argmax()]
    step = _step(levels, counts, levels[0], levels[-1], ends=(usual,))
    if not step:
        return math.floor(levels[0]), math.ceil(levels[-1]), step
    low, high = levels[_on_steps(levels, usual, step)][[0, -1]]
    # That nobody gave one star does not shorten a scale of five or ten.
    return 1 if high in (5, 10) and low > 1 else low, high, step


def _step(levels: Floats, counts: Indices, low: float, high: float, ends: tuple[float, ...]) -> float:
    """The widest step that fits nearly all ratings: fakes with finer steps would be too easy to catch."""
    for step in _STEPS:
        if step > 1 and high <= 10 and (low, high, step) != (-1, 1, 2):
            continue
        fits = _on_steps(np.array([*ends, *([0] if step <= 1 else [])]), ends[0], step).all()
        if fits and counts[~_on_steps(levels, ends[0], step)].sum() <= _RARE * counts.sum():
            return step
    return 0


def _on_steps(levels: Floats, origin: float, step: float) -> Flags:
    steps = (np.clip(levels, -1e9, 1e9) - origin) / step
    return np.abs(steps - np.round(steps)) < 1e-4


def _zero_is_odd(counts: Indices, high: float, step: float) -> bool:
    """Scales that end at 5 or 10 mostly start at 1. On others, zeros stand out by being many or few."""
    if not step:
        return bool(counts[0] > max(3 * counts[1:].max(), _RARE * counts.sum()))
    return high in (1, 5, 10) or not counts[1] / 10 <= counts[0] <= 3 * counts[1]
