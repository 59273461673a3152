"""Expands a scenario's entries into the attacks, recommenders and detectors that are run."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from threadpoolctl import threadpool_limits

from robustrec.attacks.attack import Attack, fitting_attacks, load_attack
from robustrec.attacks.targets import named_targets
from robustrec.core.declarations import is_code, is_file, read_toml
from robustrec.core.errors import InputError, UnknownKeyError
from robustrec.core.requirements import check_requirements
from robustrec.core.settings import count_of, validate
from robustrec.data.feedback import Goal
from robustrec.data.hashing import derive_seed
from robustrec.data.ratings import Ratings
from robustrec.defences.cap.choosing import LADDER, Choice, choose_caps
from robustrec.defences.cap.limits import CapKeys, ExposureCap, Rule
from robustrec.defences.sanitising import ACTIONS, Action
from robustrec.detectors.detector import LoadedDetector, load_detector
from robustrec.experiment.config.parts import describe
from robustrec.experiment.config.scenario import AttackEntry, DetectorEntry, Entry, RecommenderEntry
from robustrec.recommenders.base import Context, Query, Recommender
from robustrec.recommenders.loading import load_recommender
from robustrec.results.columns import SETTING_COLUMNS, AttackKey, RecommenderKey
from robustrec.results.schema import Part

T = TypeVar("T")

LARGEST_GRID = 2_000
MOST_FAKE_RATINGS = 100_000_000

Aim = tuple[Goal, int | str | tuple[str, ...]]
"""A goal and `targets` as written. Attacks with the same aim meet the same items."""


@dataclass(frozen=True)
class AttackRun:
    """One attack at one goal and size."""

    key: AttackKey
    part: Part
    attack: Attack
    aim: Aim
    accounts: int
    fillers: int | None
    evaded: LoadedDetector | None = None  # the detector that the attacker has a copy of

    @property
    def columns(self) -> dict[str, Any]:
        return self.key.columns

    @property
    def searched(self) -> bool:
        """Whether it is `auto`, which has no fakes of its own."""
        return self.attack.engine.search_effort is not None

    @property
    def identity(self) -> int:
        """What its draws depend on: no other entry, and not the name or wording of its file."""
        return derive_seed(self.aim, self.accounts, self.fillers)


class Origin(NamedTuple):
    """How a scenario would name a recommender or a detector again."""

    keys: dict[str, Any]
    folder: Path | None  # where its code or file is; None for a built-in name

    @classmethod
    def of(cls, kind: Any, options: Mapping[str, Any], base: Path) -> "Origin":
        if kind is not None and not isinstance(kind, str):
            named = kind if hasattr(kind, "__qualname__") else type(kind)
            kind = f"{named.__module__}:{named.__qualname__}"
        built_in = kind not in (None, "command") and not (is_code(kind) or is_file(kind))
        keys = dict(options) if kind is None else {"kind": kind.lower() if built_in else kind, **options}
        return cls(keys, None if built_in else base.absolute())


@dataclass(frozen=True)
class RecommenderRun:
    """One recommender with one choice of settings, and any cap."""

    key: RecommenderKey
    part: Part
    recommender: Recommender
    origin: Origin
    optional: bool = False
    cap: ExposureCap | None = None
    automatic: Rule | None = None  # how its cap is chosen; a built plan has the number in `cap`
    choice: Choice | None = None  # how that number was found

    @property
    def columns(self) -> dict[str, Any]:
        return self.key.columns

    def with_cap(self, cap: ExposureCap, name: str | None = None) -> Self:
        name = name or self.part.name
        settings = self.part.settings | {"cap": cap.cap, "allowance": cap.allowance}
        part = self.part.model_copy(update={"name": name, "settings": settings})
        return replace(self, key=self.key._replace(name=name), part=part, cap=cap)


@dataclass(frozen=True)
class DetectorRun:
    part: Part
    detector: LoadedDetector
    origin: Origin

    @property
    def columns(self) -> dict[str, Any]:
        return {"detector": self.part.name}

    @property
    def action(self) -> Action:
        return ACTIONS[self.detector.declared.action]


def expand_attacks(entries: Sequence[AttackEntry], ratings: Ratings, base: Path) -> list[AttackRun]:
    attack_runs = []
    spelt_out = [each for entry in entries for each in _without_wildcard(entry, ratings)]
    for entry, chosen in _combinations(spelt_out, ("kind", "goal", "size", "fillers")):
        kind, goal, size, fillers = chosen.values()
        attack = _load(load_attack, entry, kind, entry.options, base, ratings.feedback.name)
        part = describe("attack", entry.name, kind, attack.keys, attack.engine.stated, own=attack.own)
        check_requirements(f"The attack {part.name!r}", attack.requires, ratings.provides)
        attack.check_goal(goal, part.name, ratings.provides)
        named = named_targets(ratings, entry.targets) if isinstance(entry.targets, tuple) else None
        attack.check_data(ratings, named, goal)
        asked = count_of(size, ratings.n_users)
        accounts = attack.accounts(asked, stated="size" in entry.model_fields_set)
        size = size if accounts == asked else accounts
        if entry.max_size and accounts > count_of(entry.max_size, ratings.n_users):
            continue
        count = None if fillers is None else min(count_of(fillers, ratings.n_items), ratings.n_items)
        if accounts * max(count or 0, len(ratings) / ratings.n_users) > MOST_FAKE_RATINGS:
            raise InputError(
                f"A size of {size} is past the limit of {MOST_FAKE_RATINGS:,} fake ratings. Make it smaller."
            )
        key = AttackKey(part.name, goal, str(size), accounts, None if fillers is None else str(fillers))
        evaded_name = attack.engine.evaded_detector
        evaded = load_detector(evaded_name, {}, attack.base) if evaded_name else None
        attack_runs.append(AttackRun(key, part, attack, (goal, entry.targets), accounts, count, evaded))
    if entries and not attack_runs:
        raise InputError(
            f"Every size is above max_size for these {ratings.n_users} users. Add a smaller one."
        )
    return _distinct(attack_runs)


def _without_wildcard(entry: AttackEntry, ratings: Ratings) -> list[AttackEntry]:
    if entry.kind != ("*",):
        return [entry]
    fitting = {goal: fitting_attacks(goal, ratings.provides) for goal in entry.goal}
    return [entry.model_copy(update={"kind": kinds, "goal": (goal,)}) for goal, kinds in fitting.items()]


def expand_recommenders(
    entries: Sequence[RecommenderEntry], base: Path, try_cap: float | Rule | None = None
) -> list[RecommenderRun]:
    """The twins that `try_cap` adds come last."""
    recommenders, twins = [], []
    for entry, chosen in _combinations(entries, ("kind", *SETTING_COLUMNS)):
        kind = chosen.pop("kind")
        if kind is None and "command" not in entry.options:
            raise InputError("A [[recommender]] needs a kind, or a command.")
        options = entry.options | {key: value for key, value in chosen.items() if value is not None}
        limits = {key: getattr(entry, key) for key in entry.model_fields_set & CapKeys.model_fields.keys()}
        recommender = _load(load_recommender, entry, kind, options | limits, base)
        filed = read_toml(base / kind) if isinstance(kind, str) and is_file(kind) else {}
        name = entry.name or str(filed.get("name", ""))
        part = describe(
            "recommender",
            name,
            "command" if kind is None else kind,
            recommender,
            own=not recommender.built_in,
        )
        key = RecommenderKey.of(part.name, [getattr(recommender, *pair) for pair in chosen.items()])
        origin = Origin.of(kind, options, base)
        recommender_run = RecommenderRun(key, part, recommender, origin, entry.optional)
        keys = _cap_keys(entry, kind, {"cap": recommender.default_cap} | filed)
        recommenders.append(
            _capped(recommender_run, keys.cap, keys.allowance) if keys.cap else recommender_run
        )
        if try_cap and entry.try_cap and not keys.cap:
            twins.append(_capped(recommender_run, try_cap, keys.allowance, f"{part.name}+cap"))
        elif not keys.cap and "allowance" in keys.model_fields_set:
            raise InputError(f"The recommender {part.name!r} has an allowance but no cap. Add cap.")
    return _distinct(recommenders + twins)


def _cap_keys(entry: RecommenderEntry, kind: Any, filed: Mapping[str, Any]) -> CapKeys:
    """The entry's, laid over those of the file that it names and of the recommender itself."""
    written = [*filed.items(), *entry]
    keys = {key: value for key, value in written if key in CapKeys.model_fields and value is not None}
    return validate(CapKeys, keys, str(kind))


def _capped(
    recommender_run: RecommenderRun, cap: float | Rule, allowance: int, name: str | None = None
) -> RecommenderRun:
    if isinstance(cap, str):
        return replace(recommender_run.with_cap(ExposureCap(LADDER[0], allowance), name), automatic=cap)
    return recommender_run.with_cap(ExposureCap(cap, allowance), name)


def with_chosen_caps(
    group: Sequence[RecommenderRun], train: Ratings, query: Query, context: Context
) -> list[RecommenderRun]:
    """These recommenders, who share a model and whose caps are to be chosen, with a number for each."""
    wanting = [
        (each.recommender, each.automatic, each.cap.allowance)
        for each in group
        if each.cap and each.automatic
    ]
    with threadpool_limits(1):  # as in a trial, so that the machine changes no choice
        choices = choose_caps(wanting, train, query, context, once=group[0].part.own)
    return [
        replace(each.with_cap(choice.cap), choice=choice) for each, choice in zip(group, choices, strict=True)
    ]


def expand_detectors(entries: Sequence[DetectorEntry], base: Path) -> list[DetectorRun]:
    detectors = []
    for entry, chosen in _combinations(entries, ("kind",)):
        loaded = _load(load_detector, entry, chosen["kind"], entry.options, base)
        part = describe(
            "detector", entry.name, chosen["kind"], loaded.declared, loaded.engine, own=loaded.own
        )
        detectors.append(DetectorRun(part, loaded, Origin.of(chosen["kind"], entry.options, base)))
    return _distinct(detectors)


def _load(loader: Callable[..., T], entry: Entry, *arguments: Any) -> T:
    try:
        return loader(*arguments)
    except UnknownKeyError as error:
        where, key, valid = error.args
        ours = [name for name in type(entry).model_fields if name != key]
        raise UnknownKeyError(where, key, [*ours, *valid]) from None


def _combinations(entries: Sequence[Entry], keys: Sequence[str]) -> Iterator[tuple[Any, dict[str, Any]]]:
    grids = [[getattr(entry, key) or (None,) for key in keys] for entry in entries]
    size = sum(prod(map(len, grid)) for grid in grids)
    if size > LARGEST_GRID:
        raise InputError(
            f"The scenario has a grid of {size:,} entries; the limit is {LARGEST_GRID:,}. Split it."
        )
    for entry, grid in zip(entries, grids, strict=True):
        for values in product(*grid):
            yield entry, dict(zip(keys, values, strict=True))


def _distinct(expanded: list[Any]) -> list[Any]:
    seen = set()
    for each in expanded:
        row = _spelt(each.columns)
        if row in seen:
            raise InputError(
                f"Two {each.part.role} entries would share the row {row}. Give each its own name."
            )
        seen.add(row)
    return expanded


def _spelt(columns: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {value!r}" for key, value in columns.items() if value is not None)
