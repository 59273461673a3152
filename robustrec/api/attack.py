"""`attack`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from robustrec.api.command import command
from robustrec.api.files import Output
from robustrec.api.inputs import (
    given,
    read_data,
    read_options,
    recommender_entries,
    several,
    usual_model,
)
from robustrec.api.requests import AttackRequest
from robustrec.core.errors import InputError
from robustrec.core.settings import validate
from robustrec.data.feedback import FeedbackName, Goal
from robustrec.data.ratings import Ratings
from robustrec.experiment.config.grid import expand_attacks
from robustrec.experiment.config.plan import Plan, pick_targets
from robustrec.experiment.config.scenario import AttackEntry, Scenario, scenario_of
from robustrec.experiment.execution.workers import Workers
from robustrec.experiment.run.campaigns import launch
from robustrec.experiment.searches.auto.runner import worst_fakes
from robustrec.reporting.document import Block, Text
from robustrec.reporting.render.notebook import Displayed, first_rows

_FILES = ("ratings.csv", "events.csv", "labels.csv", "targets.csv")


@dataclass(frozen=True, eq=False)
class Poisoned(Displayed):
    """A dataset with fake accounts in it.

    Attributes
    ----------
    ratings : DataFrame
        `user`, `item` and `rating`, and `timestamp` where `timing` was given. For events it has a row
        for each: `user` and `item`, and `event`, `count` and `timestamp` where the data has them.
    labels : DataFrame
        `user`, and `fake` as 1 or 0.
    targets : DataFrame
        `item`.
    """

    ratings: pd.DataFrame
    labels: pd.DataFrame
    targets: pd.DataFrame
    goal: Goal
    feedback: FeedbackName

    @property
    def files(self) -> tuple[str, ...]:
        return f"{self.feedback}.csv", "labels.csv", "targets.csv"

    @property
    def summary(self) -> str:
        chosen = self.targets["item"].tolist()
        aimed = f"{len(chosen)} items" if len(chosen) > 5 else ", ".join(map(repr, chosen))
        return f"Added {self.labels['fake'].sum():,} fake accounts to {self.goal} {aimed}."

    def blocks(self) -> list[Block]:
        return [Text(self.summary), first_rows(self.feedback, self.ratings)]


@command(AttackRequest)
def attack(request: AttackRequest) -> Poisoned:
    """The kind "auto" searches for the worst attack on `model`, under `cap` and behind `detector` if they are
    given. It attacks one item: the weakest of those named.

    Returns
    -------
    Poisoned
        The genuine and the fake ratings together, who is fake, and the targets.
    """
    entry = _entry(request)
    dataset = read_data(request.data, read_options(request))
    genuine = dataset.ratings
    if request.timing and genuine.times is None:
        raise InputError(
            f"{dataset.summary.name} has no timestamps, so fakes cannot be timed. Leave out --timing."
        )
    attack_run, *others = expand_attacks([entry], genuine, Path())
    if others:
        raise InputError("`attack` runs one kind, goal and size. For a grid, use `scenario`.")
    output = None if request.out is None else Output.checked(request.out, "attack", _FILES, dataset.paths)
    if attack_run.searched:
        chosen, fakes = worst_fakes(Plan.build(_search(request, entry, genuine), genuine), Workers().cores)
    elif given(model=request.model, cap=request.cap, detector=request.detector):
        raise InputError("Only --kind auto takes a model, a cap or a detector. Leave them out.")
    else:
        chosen = pick_targets(genuine, attack_run.aim, request.seed)
        fakes = launch(attack_run, genuine, chosen, request.seed).ratings
    everyone = genuine.joined(fakes)
    # In the order of their ids, so that fakes do not simply come last.
    order = everyone.user_ids.natural_order()
    poisoned = Poisoned(
        _table(everyone, np.argsort(order), dated=bool(request.timing)),
        pd.DataFrame(
            {"user": everyone.user_ids.names[order], "fake": (order >= genuine.n_users).astype(int)}
        ),
        pd.DataFrame({"item": genuine.item_ids.names[chosen]}),
        attack_run.aim[0],
        genuine.feedback.name,
    )
    if output:
        tables = zip(
            poisoned.files, (_spelt(poisoned.ratings), poisoned.labels, poisoned.targets), strict=True
        )
        output.write({name: table.to_csv(index=False) for name, table in tables})
    return poisoned


def _entry(request: AttackRequest) -> AttackEntry:
    keys = given(
        **{key: getattr(request, key) for key in ("kind", "goal", "size", "fillers", "timing", "effort")}
    )
    keys |= given(profiles=request.profiles and str(request.profiles))
    keys["targets"] = request.targets if request.target is None else several(request.target)
    return validate(AttackEntry, {**keys, **(request.options or {})}, "attack")


def _search(request: AttackRequest, entry: AttackEntry, genuine: Ratings) -> Scenario:
    keys = {
        "attack": entry,
        "recommender": recommender_entries(usual_model(request.model, genuine)),
        "detector": [{"kind": request.detector}] if request.detector else [],
    }
    return scenario_of(keys | {"seed": request.seed, "split": "none", "trials": 1}).capped(request.cap)


def _table(ratings: Ratings, user_ranks: Any, *, dated: bool) -> pd.DataFrame:
    if (log := ratings.log) is not None:
        table = log.take(np.argsort(user_ranks[log.users], kind="stable")).to_frame()
        return table.drop(columns="count") if (log.values == 1).all() else table
    table = (
        ratings.to_frame().take(np.argsort(user_ranks[ratings.users], kind="stable")).reset_index(drop=True)
    )
    return table if dated else table[["user", "item", "rating"]]


def _spelt(table: pd.DataFrame) -> pd.DataFrame:
    """Numbers as people write them: 4, not 4.0."""
    texts = {}
    for name in table.select_dtypes("number"):
        codes, numbers = pd.factorize(table[name].to_numpy())
        texts[str(name)] = pd.Categorical.from_codes(
            codes, pd.Index([np.format_float_positional(n, trim="-") for n in numbers])
        )
    return table.assign(**texts)
