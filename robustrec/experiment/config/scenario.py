"""What a scenario file may say."""

from collections.abc import Mapping
from datetime import date, time
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from robustrec.attacks.base import FEW_TARGETS
from robustrec.core.declarations import locate, read_toml
from robustrec.core.errors import InputError
from robustrec.core.settings import Amount, Settings, parse_amount, parse_share, validate
from robustrec.data.dataset import ReadOptions
from robustrec.data.feedback import Goal
from robustrec.data.ratings import Ratings
from robustrec.data.splits import ByTime, KFold, LeaveLast, LeaveOneOut, NoSplit, Split
from robustrec.defences.cap.limits import Allowance, CapKeys, CapSetting
from robustrec.experiment.config.gate import Gate, Tolerance

T = TypeVar("T")
SplitName = Literal["k-fold", "leave-one-out", "leave-last", "time", "none"]


def _as_tuple(given: Any) -> tuple[Any, ...]:
    return tuple(given) if isinstance(given, list | tuple) else (given,)


def _lower_case(given: Any) -> Any:
    return given.strip().lower() if isinstance(given, str) else given


def _no_flag(given: Any) -> Any:
    if isinstance(given, bool):
        raise ValueError("a number is needed, not true or false")
    return given


def _parse_targets(given: Any) -> int | str | tuple[str, ...]:
    if not isinstance(given, list | tuple):
        try:
            return parse_amount(given)
        except ValueError as error:
            raise ValueError(f'{error}. Ids go in a list: ["{given}"]') from None
    if not given or not all(isinstance(name, str | int) and not isinstance(name, bool) for name in given):
        raise ValueError('a list of targets needs at least one item id, as in ["1376"]')
    return tuple(dict.fromkeys(map(str, given)))


def _parse_kind(given: Any) -> Any:
    if isinstance(given, int | float | list | dict | date | time | None):
        raise ValueError(f'{given!r} is not a name, a TOML file or "package.module:Class"')
    return str(given) if isinstance(given, Path) else given


def _some(amount: Any) -> Any:
    if not isinstance(amount, tuple) and not parse_share(amount):
        raise ValueError("it must be more than zero")
    return amount


Grid = Annotated[tuple[T, ...], BeforeValidator(_as_tuple), Field(min_length=1)]
Tables = Annotated[tuple[T, ...], BeforeValidator(_as_tuple)]
Whole = Annotated[int, BeforeValidator(_no_flag)]
Kind = Annotated[Any, BeforeValidator(_parse_kind)]  # from Python, also an object
Size = Annotated[Amount, AfterValidator(_some)]
Targets = Annotated[int | str | tuple[str, ...], BeforeValidator(_parse_targets), AfterValidator(_some)]


class Entry(Settings):
    """Keys beyond those declared are settings of the `kind`, which checks them."""

    model_config = ConfigDict(extra="allow")

    name: str | None = Field(default=None, min_length=1)
    kind: Grid[Kind] | None = None

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class AttackEntry(Entry):
    kind: Grid[Kind]
    goal: Grid[Annotated[Goal, BeforeValidator(_lower_case)]] = ("push",)
    size: Grid[Size] = ("5%",)
    max_size: Size | None = None  # sizes above it are left out
    fillers: Grid[Amount] | None = None  # a count, or a share of the items
    targets: Targets = FEW_TARGETS


class RecommenderEntry(Entry):
    similarity: Grid[Annotated[str, BeforeValidator(_lower_case)]] | None = None
    neighbours: Grid[Whole] | None = None
    threshold: Grid[float] | None = None
    cap: CapSetting | None = None
    allowance: Allowance | None = None
    try_cap: bool = True  # whether the scenario's `try_cap` applies to it
    optional: bool = False  # left out, with a note, where the data is too large for it


class DetectorEntry(Entry):
    kind: Grid[Kind]


class DataEntry(ReadOptions):
    path: str | list[str] | None = Field(default=None, min_length=1)


class Folders(Settings):
    """Where modules, programs and files are looked for, if not beside the scenario."""

    recommender: str = "."
    detector: str = "."


class Scenario(Settings):
    summary: str = ""
    seed: Whole = Field(default=0, ge=0)
    split: Annotated[SplitName, BeforeValidator(_lower_case)] = "k-fold"
    folds: Whole = Field(default=5, ge=2, le=100)
    holdout: Annotated[float, BeforeValidator(parse_share), Field(gt=0, lt=1)] = 0.2  # of a split by time
    test: str | None = Field(default=None, min_length=1)  # a file that is held out, in place of any `split`
    trials: Whole | None = Field(default=None, ge=1, le=100)
    top: Grid[Annotated[Whole, Field(ge=1, le=1000)]] = (3, 5, 10)
    sample: Size = 10_000  # the most users that are scored
    random_removal: bool = False
    # Where profiles are short, whether each trial in turn keeps only its least rated target. Short profiles
    # that share several targets are easy to detect, but one target covers few items, so half of them do.
    single_target: Grid[bool] = (False, True, True, False)
    try_cap: CapSetting | None = None  # gives each recommender without a cap a twin with this one
    tolerance: Tolerance | None = None
    data: DataEntry = Field(default_factory=DataEntry)
    folders: Folders | None = None
    attack: Tables[AttackEntry] = ()
    recommender: Tables[RecommenderEntry] = Field(min_length=1)
    detector: Tables[DetectorEntry] = ()
    gate: Tables[Gate] = ()
    events: dict[str, Any] | None = None  # keys that replace those above where the data holds events

    @model_validator(mode="after")
    def _trials_fit_the_folds(self) -> Self:
        if self.split == "k-fold" and not self.test and self.trial_count > self.folds:
            raise ValueError(f"trials is {self.trials}, but there are only {self.folds} folds. Raise folds")
        return self

    @model_validator(mode="after")
    def _gates_fit_the_lists(self) -> Self:
        for gate in self.gate:
            if gate.top is not None and gate.top not in self.top:
                raise ValueError(f"a gate is on {gate.metric}, but top is {self.tops}. Add {gate.top} to top")
            if gate.less_clean and gate.top != self.tops[-1]:
                raise ValueError(f"less_clean needs the longest list. Gate worst-exposure@{self.tops[-1]}")
        return self

    @model_validator(mode="after")
    def _events_are_valid(self) -> Self:
        if fixed := (self.events or {}).keys() & {"data", "events"}:
            raise ValueError(
                f"[events] cannot hold {min(fixed)}, as it applies once the data is read. Move it"
            )
        try:
            if self.events is not None:
                self._for_events()
        except InputError as error:
            raise ValueError(str(error).removesuffix(".")) from None
        return self

    def capped(self, cap: float | str | None) -> Self:
        """With this cap, if one is given, on every recommender in place of any other."""
        if cap is None:
            return self
        keys = {"cap": validate(CapKeys, {"cap": cap}, "The options").cap}
        entries = tuple(entry.model_copy(update=keys) for entry in self.recommender)
        return self.model_copy(update={"recommender": entries, "try_cap": None})

    def for_data(self, ratings: Ratings) -> "Scenario":
        """With the table `events` laid over its keys where the data holds events, and left out otherwise."""
        if self.events is None or ratings.feedback.name != "events":
            return self.model_copy(update={"events": None})
        return self._for_events()

    def _for_events(self) -> "Scenario":
        stated = {key: getattr(self, key) for key in self.model_fields_set - {"events"}}
        return validate(Scenario, stated | (self.events or {}), "[events]")

    def split_of(self, ratings: Ratings) -> Split:
        if self.split == "time":
            return ByTime.holding_out(self.holdout, ratings)
        splits = {
            "k-fold": KFold(self.seed, self.folds),
            "leave-one-out": LeaveOneOut(self.seed),
            "leave-last": LeaveLast(),
        }
        return splits.get(self.split, NoSplit())

    @property
    def trial_count(self) -> int:
        fixed = self.test or self.split in ("leave-last", "time")
        return self.trials or (1 if fixed else self.folds)

    @property
    def tops(self) -> list[int]:
        return sorted(set(self.top))


def scenario_of(keys: Mapping[str, Any], where: str = "The scenario") -> Scenario:
    return validate(Scenario, keys, where)


def read_scenario(
    source: str | Path | Mapping[str, Any], changes: Mapping[str, Any]
) -> tuple[Scenario, str, Path]:
    """From a built-in name, a file or its keys, with `changes` laid over: also its name and its folder."""
    if isinstance(source, Mapping):
        return scenario_of(_changed(source, changes)), "custom", Path()
    path = locate("scenarios", str(source))
    return scenario_of(_changed(read_toml(path), changes), str(source)), path.stem, path.parent


def _changed(keys: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`changes` hold on any data, and a `split` among them replaces a test file."""
    changes = ({"test": None} if "split" in changes else {}) | dict(changes)
    events = keys.get("events")
    return {**keys, **changes} | ({"events": {**events, **changes}} if isinstance(events, Mapping) else {})
