"""Any program as a recommender: it is given a file of ratings, and writes lists."""

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd
from pydantic import field_validator

from robustrec.core.errors import InputError, PluginError
from robustrec.core.isolation.calls import DEFAULT_TIMEOUT, Timeout
from robustrec.core.isolation.processes import scratch_folder
from robustrec.core.loading import construct
from robustrec.data.ratings import Ratings
from robustrec.recommenders.base import Answer, Context, Model, Query, Recommender
from robustrec.recommenders.external.outputs import read_lists, read_scores
from robustrec.recommenders.external.process import run
from robustrec.recommenders.external.training import training_table, without_times

_FILES = ("ratings", "events", "lists", "users", "candidates", "scores")
_PLACEHOLDER = re.compile(r"\{(" + "|".join([*_FILES, "top", "seed"]) + r")\}")


def _placeholders(command: Sequence[str]) -> set[str]:
    return {name for word in command for name in _PLACEHOLDER.findall(word)}


class CommandRecommender(Recommender):
    command: tuple[str, ...]
    timeout: Timeout = DEFAULT_TIMEOUT
    _folder: Path = Path()

    @field_validator("command", mode="before")
    @classmethod
    def _is_complete(cls, command: Any) -> list[str]:
        if not isinstance(command, list | tuple):
            raise ValueError('no shell runs it, so write a list: ["./recommend.sh", "{ratings}", "{lists}"]')
        words = [str(word) for word in command]
        used = _placeholders(words)
        if "lists" not in used or not used & {"ratings", "events"}:
            raise ValueError(
                "it needs {ratings} or {events}, the file to read, and {lists}, the file to write"
            )
        if ("candidates" in used) != ("scores" in used):
            raise ValueError("{candidates} and {scores} go together. Give both or neither")
        return words

    @classmethod
    def of(cls, keys: Mapping[str, Any], folder: Path) -> Self:
        recommender: Self = construct(cls, keys, "recommender", [])
        recommender._folder, program = folder.resolve(), recommender.command[0]
        if not shutil.which(program if Path(program).name == program else str(recommender._folder / program)):
            raise InputError(
                f"recommender: {program!r} is not a program that can be run. A script beside the scenario "
                f'is written "./{Path(program).name}", and must be executable (chmod +x).'
            )
        return recommender

    def fit(self, ratings: Ratings, context: Context) -> Model:
        return _CommandModel(self.command, self._folder, self.timeout, ratings, context.seed)


@dataclass(frozen=True)
class _CommandModel:
    command: tuple[str, ...]
    folder: Path
    timeout: float
    ratings: Ratings
    seed: int

    def answer(self, query: Query, rankers: Sequence[Recommender]) -> list[Answer]:
        ratings, answer, used = self.ratings, Answer.blank(query), _placeholders(self.command)
        name = f"The command {Path(self.command[0]).name!r}"
        if not query.top and "scores" not in used:
            raise PluginError(
                f"{name} only writes lists. To score pairs it needs {{candidates}} and {{scores}}."
            )
        served = query.users[ratings.user_counts[query.users] > 0]
        users = query.users[query.rows]
        askable = (ratings.user_counts[users] > 0) & (ratings.item_counts[query.items] > 0)
        user_names, item_names = ratings.user_ids.names, ratings.item_ids.names
        pairs = {"user": user_names[users[askable]], "item": item_names[query.items[askable]]}
        training = training_table(ratings, self.seed)
        tables = {
            "ratings": without_times(training),
            "events": training,
            "users": pd.DataFrame({"user": user_names[served]}),
            "candidates": pd.DataFrame(pairs).drop_duplicates(),
        }
        with scratch_folder() as scratch:
            paths = {file: scratch / f"{file}.csv" for file in _FILES}
            for file in used & tables.keys():
                tables[file].to_csv(paths[file], index=False, lineterminator="\n")
            values = {**paths, "top": max(query.top, 1), "seed": self.seed}
            command = [_PLACEHOLDER.sub(lambda found: str(values[found[1]]), word) for word in self.command]
            run(command, name, self.folder, self.timeout)
            try:
                if query.top and len(served):
                    read_lists(paths["lists"], ratings, self.seed, query, answer)
                if "scores" in used and askable.any():
                    read_scores(paths["scores"], ratings, query, askable, answer)
            except PluginError as error:
                raise PluginError(f"{name} failed: {error.message}", error.quoted) from None
        return [answer] * len(rankers)
