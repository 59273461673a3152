"""The engine that injects the profiles of a file, so that another tool's attack can be scored."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.random import Generator

from robustrec.attacks.base import Campaign, Engine, Profiles
from robustrec.core.errors import InputError
from robustrec.data.arrays import Indices
from robustrec.data.feedback import FeedbackName
from robustrec.data.ratings import Ratings


class ReplayEngine(Engine):
    mixable: ClassVar[bool] = False

    profiles: str = ""  # a file of user, item, rating
    digest: str = ""  # of its rows, so that results tell two files of one name apart

    def located(self, base: Path, feedback: FeedbackName) -> Self:
        """With its file found from `base`, and read."""
        if not self.profiles:
            raise InputError(
                '`replay` needs a file of fake profiles. Give profiles = "FILE", or --profiles FILE.'
            )
        found = self.model_copy(update={"profiles": str((base / self.profiles).absolute())})
        hashes = np.sort(pd.util.hash_pandas_object(found.table, index=False).to_numpy())
        return found.model_copy(update={"digest": hashlib.sha256(hashes.data).hexdigest()[:16]})

    @cached_property
    def table(self) -> pd.DataFrame:
        from robustrec.data.loading import read_profiles  # the reader is slow to import

        table = read_profiles(Path(self.profiles)).drop_duplicates(["user", "item"], keep="last")
        if table.empty:
            raise self._error("there are no ratings in it. Each row needs a user, an item and a rating")
        return table.sort_values(["user", "item"])

    @property
    def ready_accounts(self) -> int:
        return self.table["user"].nunique()

    def check_data(self, genuine: Ratings, targets: Indices | None) -> None:
        """Refuse a file that does not go with this data and these targets: it would look harmless."""
        table, scale = self.table, genuine.scale
        if targets is None:
            raise self._error('say which items these profiles aim at, with targets = ["ID"] or --target ID')
        if len(unknown := table["item"][genuine.item_ids.find(table["item"]) < 0]):
            raise self._error(
                f"the item {unknown.iloc[0]!r} is not in the data. Use the ids of the ratings file"
            )
        if len(outside := table["rating"][~table["rating"].between(scale.low - 1e-6, scale.high + 1e-6)]):
            value = outside.iloc[0]
            raise self._error(f"the rating {value:g} is outside {scale.low:g} to {scale.high:g}. Rescale it")
        if unrated := set(genuine.item_ids.names[targets]) - set(table["item"]):
            raise self._error(
                f"no profile rates the target {min(unrated)!r}. Name the items that they aim at"
            )

    def forge(self, known: Ratings, campaign: Campaign, rng: Generator) -> Profiles:
        accounts = rng.permutation(self.ready_accounts)[pd.factorize(self.table["user"])[0]]
        taken = self.table[accounts < campaign.accounts]
        return Profiles(
            count=campaign.accounts,
            accounts=accounts[accounts < campaign.accounts],
            items=known.item_ids.find(taken["item"]),
            values=taken["rating"].to_numpy(np.float64),
        )

    def _error(self, message: str) -> InputError:
        return InputError(f"{Path(self.profiles).name}: {message}.")


ENGINE = ReplayEngine
