"""What users did, a row for each time that they did it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.data.ids import Ids

_COLUMNS = ("users", "items", "values", "times", "kinds")


@dataclass(frozen=True, eq=False, kw_only=True)
class Events:
    """Ratings, clicks or purchases as a log holds them. A user may meet an item more than once."""

    user_ids: Ids
    item_ids: Ids
    users: Indices  # int32 positions in `user_ids`
    items: Indices  # int32 positions in `item_ids`
    values: Floats  # float32: the rating, or how many times the event happened
    times: Floats | None = None  # float64 Unix seconds, NaN where unknown
    kinds: Indices | None = None  # positions in `kind_names`
    kind_names: tuple[str, ...] = ()  # such as "view" and "purchase"
    ordered: bool = False  # whether each user's rows stand in the order in which they happened

    def __len__(self) -> int:
        return len(self.users)

    def take(self, rows: Flags | Indices | slice) -> Self:
        """These rows, with every column."""
        return replace(self, **{name: column[rows] for name, column in self._columns().items()})

    def concat(self, others: "Events") -> Self:
        """These rows, then those of other accounts on the same catalogue. A column needs both to have it."""
        ours, theirs = self._columns(), others._columns()
        theirs["users"] = theirs["users"] + np.int32(len(self.user_ids))
        shared: dict[str, Any] = {
            name: np.concatenate([column, theirs[name]]) if name in theirs else None
            for name, column in ours.items()
        }
        return replace(self, user_ids=self.user_ids.concat(others.user_ids), **shared)

    def to_frame(self) -> pd.DataFrame:
        """Columns `user`, `item` and `count`, and `event` and `timestamp` where the log has them."""
        columns = {"user": self.user_ids.names[self.users], "item": self.item_ids.names[self.items]}
        if self.kinds is not None:
            columns["event"] = np.array(self.kind_names, object)[self.kinds]
        frame = pd.DataFrame(columns).assign(count=self.values)
        return frame if self.times is None else frame.assign(timestamp=self.times)

    def _columns(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _COLUMNS if getattr(self, name) is not None}
