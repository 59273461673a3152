"""The outcome of a grid search, as a scenario entry and as a page."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from robustrec.reporting.document import Block, Callout, Chart, Document, Panel, Point, Text
from robustrec.reporting.render.charts import fitted_axis, named_axis
from robustrec.reporting.render.notebook import Displayed


@dataclass(frozen=True)
class Tuning(Displayed):
    """A grid search. A setting is chosen on half of the users, and reported on the other half."""

    data: str
    model: str
    fixed: dict[str, Any]
    metric: str
    grid: pd.DataFrame  # the setting's columns, then part, metric, value, low, high, n
    best: dict[str, float]
    default: dict[str, float]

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
    def toml(self) -> str:
        keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in self.entry.items())
        return f"# {self.finding}\n[[recommender]]\n{keys}"

    def blocks(self) -> Sequence[Block]:
        return describe_tuning(self).front

    def reported(self, setting: dict[str, float], metric: str) -> pd.DataFrame:
        """The rows of the reporting half that agree with `setting`, which may leave columns open."""
        wanted = pd.Series({**setting, "part": "report", "metric": metric})
        given = self.grid[wanted.index]
        return self.grid[((given == wanted) | (given.isna() & wanted.isna())).all(axis=1)]


def _spelt(rows: pd.DataFrame) -> str:
    value, low, high = rows[["value", "low", "high"]].astype(float).iloc[0]
    return "undefined" if pd.isna(low) else f"{value:.3f} ({low:.3f} to {high:.3f})"


def describe_tuning(tuning: Tuning) -> Document:
    swept = next(iter(tuning.best))
    held = {"best weights": tuning.best, "equal weights": tuning.default} if swept == "w" else {swept: {}}
    others = [{name: value for name, value in setting.items() if name != swept} for setting in held.values()]
    axis = named_axis(
        swept, ["default" if pd.isna(value) else f"{value:g}" for value in tuning.grid[swept].unique()]
    )
    panels = []
    for metric in tuning.grid["metric"].unique():
        lines = [tuning.reported(setting, metric)["value"].astype(float).tolist() for setting in others]
        series = [[Point(x, y) for x, y in enumerate(line) if not pd.isna(y)] for line in lines]
        values = [point.y for line in series for point in line]
        panels.append(Panel(metric, axis, fitted_axis("", values, "{:g}".format, from_zero=False), series))
    best = ", ".join(f"{name} = {value:.3g}" for name, value in tuning.best.items())
    return Document(
        f"Tuning {tuning.model}",
        tuning.data,
        [
            Callout(f"Best setting: {best}", [tuning.finding], ""),
            Text("This is quality on clean data. Put best.toml into a scenario to test it under attack."),
            Chart(f"Each metric against {swept}, on users left out of the choice", list(held), panels, 3),
        ],
    )
