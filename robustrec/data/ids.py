"""The ids of users or of items."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from robustrec.data.arrays import Indices, Keys, Texts
from robustrec.data.hashing import combine, derive_seed


@dataclass(frozen=True, eq=False)
class Ids:
    """Distinct ids, kept as text. Everything else refers to them by position."""

    names: Texts

    @classmethod
    def of(cls, names: Iterable[object]) -> Self:
        return cls(np.array([str(name) for name in names], dtype=object))

    def __repr__(self) -> str:
        return f"Ids({len(self):,})"

    def __len__(self) -> int:
        return len(self.names)

    def concat(self, others: "Ids") -> "Ids":
        return Ids(np.concatenate([self.names, others.names]))

    @cached_property
    def keys(self) -> Keys:
        """A hash of each id."""
        return pd.util.hash_array(self.names, categorize=False)

    def hash_keys(self, seed: int, purpose: str) -> Keys:
        """A random number for each id that stays the same whatever other ids there are.

        `purpose` is hashed, so rewording one changes figures and breaks stored baselines.
        """
        return combine(self.keys, np.uint64(derive_seed(seed, purpose)))

    def find(self, names: Iterable[str]) -> Indices:
        """The position of each name, or -1."""
        return self._index.get_indexer(pd.Index(list(names), dtype=object))

    def natural_order(self) -> Indices:
        """Positions from the shortest id up, then by text, so that 2 comes before 10."""
        texts = self.names.astype(np.dtypes.StringDType())
        by_text = np.argsort(texts, kind="stable")
        return by_text[np.argsort(np.strings.str_len(texts)[by_text], kind="stable")]

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.names, dtype=object)
