"""The engine that injects the profiles of a file, so that another tool's attack can be scored."""

import hashlib
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self, cast

import numpy as np
import pandas as pd
from numpy.random import Generator
from pydantic import PrivateAttr

from robustrec.attacks.base import Campaign, Engine, Profiles
from robustrec.core.errors import InputError
from robustrec.data.arrays import Floats, Indices
from robustrec.data.feedback import FeedbackName, Goal, Implicit
from robustrec.data.ratings import Ratings

_MOST_SINGLY = 100  # in a larger count, rounding to the heaviest kind loses next to nothing


class ReplayEngine(Engine):
    mixable: ClassVar[bool] = False
    stands_alone: ClassVar[bool] = False

    profiles: str = ""  # a file of user, item, rating; or of events, in their order
    digest: str = ""  # of its rows, so that results tell two files of one name apart
    _feedback: FeedbackName = PrivateAttr(default="ratings")

    def located(self, base: Path, feedback: FeedbackName) -> Self:
        """With its file found from `base`, and read."""
        if not self.profiles:
            raise InputError(
                '`replay` needs a file of fake profiles. Give profiles = "FILE", or --profiles FILE.'
            )
        found = self.model_copy(update={"profiles": str((base / self.profiles).absolute())})
        found._feedback = feedback
        hashes = np.sort(pd.util.hash_pandas_object(found.table, index=False).to_numpy())
        return found.model_copy(update={"digest": hashlib.sha256(hashes.data).hexdigest()[:16]})

    @cached_property
    def table(self) -> pd.DataFrame:
        from robustrec.data.loading import read_profiles  # the reader is slow to import

        table, rated = read_profiles(Path(self.profiles), self._feedback), self._feedback == "ratings"
        if table.empty:
            needed = "a user, an item and a rating" if rated else "a user and an item"
            raise self._error(f"there are no {self._feedback} in it. Each row needs {needed}")
        if rated:
            return table.drop_duplicates(["user", "item"], keep="last").sort_values(["user", "item"])
        if "time" in table:
            table = table.sort_values("time", kind="stable")
        table = table.sort_values("user", kind="stable")
        return table.assign(turn=table.groupby("user").cumcount())  # so that the digest covers the order

    @property
    def ready_accounts(self) -> int:
        return self.table["user"].nunique()

    @property
    def nukes_events(self) -> bool:
        return True  # if its maker says so

    def check_data(self, genuine: Ratings, targets: Indices | None, goal: Goal) -> None:
        """Refuse a file that does not go with this data and these targets: it would look harmless."""
        table = self.table
        if targets is None:
            raise self._error('say which items these profiles aim at, with targets = ["ID"] or --target ID')
        if len(unknown := table["item"][genuine.item_ids.find(table["item"]) < 0]):
            raise self._error(
                f"the item {unknown.iloc[0]!r} is not in the data. Use the ids of the {self._feedback} file"
            )
        self._values(genuine)
        indirect = goal == "nuke" and self._feedback == "events"
        if not indirect and (unrated := set(genuine.item_ids.names[targets]) - set(table["item"])):
            raise self._error(
                f"no profile rates the target {min(unrated)!r}. Name the items that they aim at"
            )

    def forge(self, known: Ratings, campaign: Campaign, rng: Generator) -> Profiles:
        accounts = rng.permutation(self.ready_accounts)[pd.factorize(self.table["user"])[0]]
        profiles = Profiles(
            count=campaign.accounts,
            accounts=accounts,
            items=known.item_ids.find(self.table["item"]),
            values=self._values(known),
            ordered=self._feedback == "events",
        )
        times = np.ones(len(accounts), np.int64)
        if "event" in self.table and "count" in self.table:
            # One by one, or seven views would be made legal as a purchase.
            counts = self.table["count"].to_numpy(float)
            times = np.where(counts <= _MOST_SINGLY, np.ceil(counts), 1).astype(np.int64)
            profiles = replace(profiles, values=profiles.values / times)
        return profiles.keeping(np.repeat(np.arange(len(times)), times * (accounts < campaign.accounts)))

    def _values(self, genuine: Ratings) -> Floats:
        if self._feedback == "events":
            return self._weighted_counts(dict(cast(Implicit, genuine.feedback).weights))
        ratings, scale = self.table["rating"], genuine.scale
        if len(outside := ratings[~ratings.between(scale.low - 1e-6, scale.high + 1e-6)]):
            value = outside.iloc[0]
            raise self._error(f"the rating {value:g} is outside {scale.low:g} to {scale.high:g}. Rescale it")
        return ratings.to_numpy(np.float64)

    def _weighted_counts(self, weights: dict[str, float]) -> Floats:
        """An event of no stated kind is of the heaviest, so that the attack is not made weaker."""
        table = self.table
        counts = pd.to_numeric(table.get("count", pd.Series(1, table.index)), errors="coerce").to_numpy(float)
        if not (counts > 0).all():
            raise self._error("every count must be a number above 0")
        if not weights or "event" not in table:
            return counts * max(weights.values(), default=1)
        kinds = table["event"].str.lower().map({name.lower(): weight for name, weight in weights.items()})
        if len(unknown := table["event"][kinds.isna()]):
            raise self._error(f"the event {unknown.iloc[0]!r} is none of the data's: {', '.join(weights)}")
        return counts * kinds.to_numpy(float)

    def _error(self, message: str) -> InputError:
        return InputError(f"{Path(self.profiles).name}: {message}.")


ENGINE = ReplayEngine
