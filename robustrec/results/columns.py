"""The columns that say what a figure is of: an attack, a recommender, a detector and a stage."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

from robustrec.core.settings import Settings
from robustrec.data.feedback import Goal

StageName = Literal["clean", "attacked", "sanitised", "clean-sanitised", "random-removal", "refit"]


@dataclass(frozen=True)
class _Setting:
    """Marks a recommender's setting that a scenario may give several values of, so that it labels rows."""

    prefix: str  # before its value in a label


class RowColumns(Settings):
    """The leading columns of metrics.csv; None where one does not apply."""

    attack: str | None = None
    goal: Goal | None = None
    size: str | None = None
    accounts: int | None = None
    fillers: str | None = None
    recommender: str | None = None
    similarity: Annotated[str | None, _Setting("")] = None
    neighbours: Annotated[int | None, _Setting("K=")] = None
    threshold: Annotated[float | None, _Setting("T=")] = None
    detector: str | None = None
    stage: StageName | None = None


SETTING_COLUMNS = {
    name: mark.prefix for name, field in RowColumns.model_fields.items() for mark in field.metadata
}


class AttackKey(NamedTuple):
    """Tells one attack from the others of a run."""

    name: str | None = None
    goal: str | None = None
    size: str | None = None
    accounts: int | None = None
    fillers: str | None = None

    @property
    def columns(self) -> dict[str, Any]:
        return {"attack": self.name, **dict(zip(self._fields[1:], self[1:], strict=True))}

    @property
    def label(self) -> str:
        return f"{self.name} {self.goal}" + (f", {self.fillers} fillers" if self.fillers else "")


class RecommenderKey(NamedTuple):
    """Tells one recommender from the others of a run."""

    name: str | None = None
    settings: tuple[tuple[str, Any], ...] = ()  # those of SETTING_COLUMNS that it has

    @classmethod
    def of(cls, name: str | None, values: Iterable[Any]) -> "RecommenderKey":
        """`values` has one for each of SETTING_COLUMNS."""
        pairs = zip(SETTING_COLUMNS, values, strict=True)
        return cls(name, tuple(pair for pair in pairs if pair[1] is not None))

    @property
    def columns(self) -> dict[str, Any]:
        return {"recommender": self.name, **dict.fromkeys(SETTING_COLUMNS), **dict(self.settings)}

    @property
    def spelt_settings(self) -> list[str]:
        return [f"{SETTING_COLUMNS[key]}{value}" for key, value in self.settings]

    def among(self, others: Iterable["RecommenderKey"]) -> "RecommenderKey":
        """With only the settings that tell it from the others of its name."""
        namesakes = [each.settings for each in others if each.name == self.name]
        telling = (pair for pair in self.settings if any(pair not in each for each in namesakes))
        return self._replace(settings=tuple(telling))

    @property
    def label(self) -> str:
        return f"{self.name} ({', '.join(self.spelt_settings)})" if self.settings else str(self.name)


class Place(RowColumns):
    """Where in a run a record belongs."""

    stage: StageName

    @property
    def attack_key(self) -> AttackKey:
        return AttackKey(self.attack, self.goal, self.size, self.accounts, self.fillers)

    @property
    def recommender_key(self) -> RecommenderKey:
        return RecommenderKey.of(self.recommender, [getattr(self, key) for key in SETTING_COLUMNS])

    def where(self) -> str:
        """In words, for a message."""
        attack = self.attack and f"{self.attack} {self.goal}" + (f" of size {self.size}" if self.size else "")
        fillers = self.fillers and f"fillers={self.fillers}"
        stage = self.stage + (f" by {self.detector}" if self.detector else "")
        words = [attack, fillers, self.recommender, *self.recommender_key.spelt_settings, stage]
        return ", ".join(filter(None, words))
