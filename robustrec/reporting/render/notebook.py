"""Shows what a command returns in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import pandas as pd

from robustrec.reporting.document import Block, Table, words
from robustrec.reporting.render.pages import to_fragment

_ROWS = 5


class Displayed(ABC):
    @abstractmethod
    def blocks(self) -> Sequence[Block]:
        """A summary that fits on a screen."""

    def _repr_html_(self) -> str:
        return to_fragment(self.blocks())


def first_rows(title: str, frame: pd.DataFrame) -> Table:
    rows = [words(*row) for row in frame.head(_ROWS).itertuples(index=False)]
    return Table(title, list(frame.columns), rows, note=f"{len(frame):,} rows in all.")
