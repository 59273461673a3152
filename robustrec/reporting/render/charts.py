"""Axes, and where a panel's marks fall on the page. The SVG template does the drawing."""

from collections.abc import Callable, Iterable, Sequence
from math import ceil, floor, log10
from typing import Any, TypeVar

from robustrec.reporting.document import Axis
from robustrec.reporting.text import percent, shortened

T = TypeVar("T")

# Okabe and Ito's colours. Each series also has a marker of its own, so that colour is never the only cue.
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#888888")
MARKERS = (
    "m-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0",
    "m-2.8-2.8h5.6v5.6h-5.6z",
    "m0-4l3.8 6.8h-7.6z",
    "m0-4l4 4l-4 4l-4-4z",
    "m0 4l3.8-6.8h-7.6z",
    "m-1.2-4h2.4v2.8h2.8v2.4h-2.8v2.8h-2.4v-2.8h-2.8v-2.4h2.8z",
    "m4 0l-6.8 3.8v-7.6z",
    "m-4 0l6.8 3.8v-7.6z",
)
_WIDTHS = {2: 400, 3: 290}  # by panels across, so that text comes out at about the same size
_LETTER = 6.0


def in_batches(things: Sequence[T], size: int = len(COLOURS)) -> list[Sequence[T]]:
    """As even as can be."""
    count = ceil(len(things) / size)
    return [things[ceil(n * len(things) / count) : ceil((n + 1) * len(things) / count)] for n in range(count)]


def share_axis(title: str) -> Axis:
    return Axis(title, [(share, percent(share)) for share in (0, 0.25, 0.5, 0.75, 1)])


def named_axis(title: str, names: Iterable[object]) -> Axis:
    """Evenly spaced, at 0, 1, 2 and so on."""
    return Axis(title, [(place, str(name)) for place, name in enumerate(names)])


def fitted_axis(
    title: str,
    values: Iterable[float | None],
    spell: Callable[[float], str],
    steps: int = 4,
    *,
    from_zero: bool = True,
) -> Axis:
    """Round ticks that take in every value."""
    known = [0.0] * from_zero + [value for value in values if value is not None] or [0.0]
    rough = (max(known) - min(known) or 0.01) / steps
    step = next(each for k in (1, 2, 5, 10) if (each := k * 10.0 ** floor(log10(rough))) >= rough)
    first = floor(min(known) / step)
    ticks = [n * step for n in range(first, max(ceil(max(known) / step), first + 1) + 1)]
    return Axis(title, [(tick, spell(tick)) for tick in ticks])


def layout(panel: dict[str, Any], across: int) -> dict[str, Any]:
    """A panel in the units of its SVG."""
    intervals, count = panel["style"] == "intervals", len(panel["series"])
    x_ticks, y_ticks = panel["x"]["ticks"], [(at, shortened(name, 22)) for at, name in panel["y"]["ticks"]]
    width, top = _WIDTHS[across], 8
    left = 12 + _LETTER * max(len(name) for _, name in y_ticks) + 16 * bool(panel["y"]["title"])
    right, bottom = width - 18, top + (len(y_ticks) * (8 + 6 * count) if intervals else 150)
    x = _scale(x_ticks[0][0], x_ticks[-1][0], left, right)
    y = (
        _scale(-0.5, len(y_ticks) - 0.5, top, bottom)
        if intervals
        else _scale(y_ticks[0][0], y_ticks[-1][0], bottom, top)
    )

    series = []
    for place, points in enumerate(panel["series"]):
        nudge = 6 * (place - (count - 1) / 2) * intervals
        spots = [(x(each["x"]), y(each["y"]) + nudge) for each in points]
        whiskers = [
            f"M{x(each['low'])} {at}H{x(each['high'])}"
            for each, (_, at) in zip(points, spots, strict=True)
            if each["low"] is not None and each["high"] is not None
        ]
        line = "".join(f"{'L' if n else 'M'}{a} {b}" for n, (a, b) in enumerate(spots))
        marked = spots[1 + place % 4 :: max(len(spots) // 4, 1)] if panel["style"] == "curves" else spots
        marks = "".join(f"M{a} {b}{MARKERS[place % len(MARKERS)]}" for a, b in marked)
        stroke = "".join(whiskers) if intervals else line
        series.append({"colour": COLOURS[place % len(COLOURS)], "stroke": stroke, "marks": marks})

    stride = ceil(len(x_ticks) * (2 + max(len(name) for _, name in x_ticks)) * _LETTER / (right - left + 60))
    return {
        **{"width": width, "height": bottom + 36, "left": left, "right": right, "top": top, "bottom": bottom},
        "x_ticks": [(x(at), name) for at, name in x_ticks[::stride]],
        "y_ticks": [(y(at), name) for at, name in y_ticks],
        "zero": x(0),
        "series": series,
    }


def _scale(low: float, high: float, start: float, end: float) -> Callable[[float], float]:
    return lambda value: round(start + (value - low) / (high - low or 1) * (end - start), 1)
