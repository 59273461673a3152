"""The promises that every detector keeps, as a check that anyone can run on their own."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from robustrec.core.errors import PluginError
from robustrec.core.isolation.calls import INTERFACES
from robustrec.data.datasets.demo import synthesise
from robustrec.data.datasets.demo_events import synthesise_events
from robustrec.data.feedback import Explicit, Implicit
from robustrec.data.ratings import Ratings
from robustrec.data.scale import Scale
from robustrec.detectors.detector import LoadedDetector, load_detector


class _EventsOnAScale(Implicit):
    @property
    def scale(self) -> Any:
        return Scale(1, 5)


def check_detector(kind: Any, options: Mapping[str, Any] | None = None, base: Path = Path()) -> None:
    """Raise PluginError unless it gives well-formed, repeatable findings on small data of several shapes.

    `kind` is a name, a TOML file, "module:Class", a class or an object, and `options` are its keys.
    It is tried on ratings and on events, as far as they meet its `requires`.
    """
    detector = load_detector(kind, options, base)
    for name, ratings in _datasets().items():
        if not detector.requires <= ratings.provides:
            continue
        try:
            _check_on(detector, ratings, name)
        except PluginError:
            if "events" not in ratings.provides - detector.requires:
                raise
            # A class may read the scale and declare nothing. It passes if a scale is all that it lacked.
            _check_on(
                detector, replace(ratings, values=ratings.values.clip(1, 5), feedback=_EventsOnAScale()), name
            )


def _datasets() -> dict[str, Ratings]:
    stars = synthesise(users=80, items=90, median_length=16, seed=1)
    blurred = 4 * (stars.values - 3) + np.random.default_rng(0).uniform(-2, 2, len(stars))
    return {
        "whole stars": stars,
        "an undated, continuous scale": replace(
            stars, values=blurred.astype(np.float32), feedback=Explicit(Scale(-10, 10, 0)), times=None
        ),
        "very sparse data": synthesise(users=150, items=3000, median_length=3, seed=2, tail=0.3),
        "three users": stars.only(np.arange(3)),
        "events": synthesise_events(users=80, items=90, median_length=16, seed=1),
    }


def _check_on(detector: LoadedDetector, ratings: Ratings, name: str) -> None:
    try:
        found, again = detector.run(ratings, seed=0), detector.run(ratings, seed=0)
    except PluginError as error:
        hint = "" if error.__cause__ else f" {INTERFACES['detector']}"  # its answer is at fault
        raise PluginError(f"{error}{hint} (On {name}.)") from error
    if not (np.array_equal(found.scores, again.scores) and np.array_equal(found.flagged, again.flagged)):
        raise PluginError(
            f"A detector must give the same findings from the same seed. Draw only from `rng`. (On {name}.)"
        )
