"""A stage is an attack or none, and a defence or none."""

from typing import Any, NamedTuple

from robustrec.results.columns import StageName


class Stage(NamedTuple):
    attacked: bool
    detector: str | None = None
    at_random: bool = False  # a control: as many accounts as the detector flags are drawn by lot

    @property
    def name(self) -> StageName:
        if self.detector is None:
            return "attacked" if self.attacked else "clean"
        if self.at_random:
            return "random-removal"
        return "sanitised" if self.attacked else "clean-sanitised"

    @property
    def columns(self) -> dict[str, Any]:
        return {"stage": self.name, "detector": self.detector}


CLEAN, ATTACKED = Stage(attacked=False), Stage(attacked=True)
