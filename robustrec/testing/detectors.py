"""The promises that every detector keeps, as a check that anyone can run on their own."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from robustrec.core.errors import PluginError
from robustrec.core.isolation.calls import INTERFACES
from robustrec.data.datasets.demo import synthesise
from robustrec.data.feedback import Explicit
from robustrec.data.scale import Scale
from robustrec.detectors.detector import load_detector


def check_detector(kind: Any, options: Mapping[str, Any] | None = None, base: Path = Path()) -> None:
    """Raise PluginError unless it gives well-formed, repeatable findings on small data of several shapes.

    `kind` is a name, a TOML file, "module:Class", a class or an object, and `options` are its keys.
    """
    detector, stars = (
        load_detector(kind, options, base),
        synthesise(users=80, items=90, median_length=16, seed=1),
    )
    blurred = 4 * (stars.values - 3) + np.random.default_rng(0).uniform(-2, 2, len(stars))
    datasets = {
        "whole stars": stars,
        "an undated, continuous scale": replace(
            stars, values=blurred.astype(np.float32), feedback=Explicit(Scale(-10, 10, 0)), times=None
        ),
        "very sparse data": synthesise(users=150, items=3000, median_length=3, seed=2, tail=0.3),
        "three users": stars.only(np.arange(3)),
    }
    for name, ratings in datasets.items():
        try:
            found, again = detector.run(ratings, seed=0), detector.run(ratings, seed=0)
        except PluginError as error:
            hint = "" if error.__cause__ else f" {INTERFACES['detector']}"  # its answer is at fault
            raise PluginError(f"{error}{hint} (On {name}.)") from error
        if not (np.array_equal(found.scores, again.scores) and np.array_equal(found.flagged, again.flagged)):
            raise PluginError(
                "A detector must give the same findings from the same seed. "
                f"Draw only from `rng`. (On {name}.)"
            )
