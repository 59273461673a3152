"""`attack`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from robustrec.api.files import Output
from robustrec.api.inputs import Data, Reading, given, read_data, recommender_entries, several
from robustrec.core.errors import InputError
from robustrec.core.settings import validate
from robustrec.data.ratings import Ratings
from robustrec.experiment.config.grid import expand_attacks
from robustrec.experiment.config.plan import Plan, pick_targets
from robustrec.experiment.config.scenario import AttackEntry, scenario_of
from robustrec.experiment.execution.workers import Workers
from robustrec.experiment.run.campaigns import launch
from robustrec.experiment.searches.auto.runner import worst_fakes


@dataclass(frozen=True)
class Poisoned:
    ratings: pd.DataFrame  # user, item, rating; and timestamp where `timing` was given
    labels: pd.DataFrame  # user, fake
    targets: pd.DataFrame  # item


def attack(
    data: Data,
    kind: str,
    *,
    goal: str = "push",
    size: int | str | None = None,
    target: str | int | Sequence[str | int] | None = None,
    targets: int | str = 1,
    fillers: int | str | None = None,
    timing: str | None = None,
    profiles: str | Path | None = None,
    model: Any = None,
    cap: float | str | None = None,
    detector: str | None = None,
    effort: int | None = None,
    options: dict[str, Any] | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    **reading: Unpack[Reading],
) -> Poisoned:
    """Add fake accounts to a dataset.

    `target` names the items to go for; without it, `targets` of them are chosen. `timing` ("spread" or
    "burst") keeps the data's timestamps and dates the fakes. `options` override keys of the attack's file.
    `size` is 5% by default; for `replay` it is every account in the file `profiles`.

    The kind "auto" searches for the worst attack on `model` (by default "weighted"), under `cap` and behind
    `detector` if they are given, with up to `effort` fits. It attacks one item: the weakest of those named.
    """
    keys = given(
        kind=kind, goal=goal, size=size, fillers=fillers, timing=timing, profiles=profiles and str(profiles)
    )
    keys |= given(effort=effort)
    keys["targets"] = targets if target is None else several(target)
    entry = validate(AttackEntry, keys | (options or {}), "attack")
    dataset = read_data(data, reading)
    genuine = dataset.ratings
    if timing and genuine.times is None:
        raise InputError(
            f"{dataset.summary.name} has no timestamps, so fakes cannot be timed. Leave out --timing."
        )
    attack_run, *others = expand_attacks([entry], genuine, Path())
    if others:
        raise InputError("`attack` runs one kind, goal and size. For a grid, use `scenario`.")
    names = ("ratings.csv", "labels.csv", "targets.csv")
    output = None if out is None else Output.checked(out, "attack", names, dataset.paths)

    if attack_run.searched:
        against = {"recommender": recommender_entries("weighted" if model is None else model)}
        against |= {"detector": [{"kind": detector}] if detector else []}
        spec = scenario_of(against | {"attack": entry, "seed": seed, "split": "none", "trials": 1}).capped(
            cap
        )
        chosen, fakes = worst_fakes(Plan.build(spec, genuine), Workers().cores)
    elif given(model=model, cap=cap, detector=detector):
        raise InputError("Only --kind auto takes a model, a cap or a detector. Leave them out.")
    else:
        chosen = pick_targets(genuine, attack_run.aim, seed)
        fakes = launch(attack_run, genuine, chosen, seed).ratings
    everyone = genuine.joined(fakes)
    # In the order of their ids, so that fakes do not simply come last.
    order = everyone.user_ids.natural_order()
    poisoned = Poisoned(
        _table(everyone, np.argsort(order), dated=bool(timing)),
        pd.DataFrame(
            {"user": everyone.user_ids.names[order], "fake": (order >= genuine.n_users).astype(int)}
        ),
        pd.DataFrame({"item": genuine.item_ids.names[chosen]}),
    )
    if output:
        tables = (_spelt(poisoned.ratings), poisoned.labels, poisoned.targets)
        output.write({name: table.to_csv(index=False) for name, table in zip(names, tables, strict=True)})
    return poisoned


def _table(ratings: Ratings, user_ranks: Any, *, dated: bool) -> pd.DataFrame:
    table = (
        ratings.to_frame().take(np.argsort(user_ranks[ratings.users], kind="stable")).reset_index(drop=True)
    )
    return table if dated else table[["user", "item", "rating"]]


def _spelt(table: pd.DataFrame) -> pd.DataFrame:
    """Numbers as people write them: 4, not 4.0."""
    texts = {}
    for name in table.columns[2:]:
        codes, numbers = pd.factorize(table[name].to_numpy())
        texts[name] = pd.Categorical.from_codes(
            codes, pd.Index([np.format_float_positional(n, trim="-") for n in numbers])
        )
    return table.assign(**texts)
