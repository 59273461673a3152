"""The outcome of a grid search, as a scenario entry and as a page."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

_DEFAULTS = {"w": 0.4, "a1": 1 / 3, "a2": 1 / 3, "a3": 1 / 3, "h": 1.0}


@dataclass(frozen=True)
class Tuning:
    data: str
    model: str
    fixed: dict[str, Any]
    metric: str
    grid: pd.DataFrame  # the setting's columns, then part, metric, value, low, high, n
    best: dict[str, float]

    @property
    def entry(self) -> dict[str, Any]:
        """The best setting as a `[[recommender]]` entry; also what `model=` takes."""
        best = dict(self.best)
        weights = {"weights": [best.pop(f"a{n}") for n in (1, 2, 3)]} if "a1" in best else {}
        return {"kind": self.model, **self.fixed, **best, **weights}

    @property
    def finding(self) -> str:
        chosen, default = (self.reported(setting, self.metric) for setting in (self.best, self.default))
        return f"{self.metric} on users left out of the choice: {_spelt(chosen)}; default {_spelt(default)}."

    @property
    def default(self) -> dict[str, float]:
        return {name: _DEFAULTS[name] for name in self.best}

    @property
    def toml(self) -> str:
        keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in self.entry.items())
        return f"# {self.finding}\n[[recommender]]\n{keys}"

    def reported(self, setting: dict[str, float], metric: str) -> pd.DataFrame:
        """The rows of the reporting half that agree with `setting`, which may leave columns open."""
        wanted = pd.Series({**setting, "part": "report", "metric": metric})
        return self.grid[(self.grid[wanted.index] == wanted).all(axis=1)]


def _spelt(rows: pd.DataFrame) -> str:
    value, low, high = rows[["value", "low", "high"]].astype(float).iloc[0]
    return "undefined" if pd.isna(low) else f"{value:.3f} ({low:.3f} to {high:.3f})"


def tuning_html(tuning: Tuning) -> str:
    return ""
