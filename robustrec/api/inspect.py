"""`inspect`."""

from typing import Unpack

from robustrec.api.inputs import Data, Reading, read_quietly
from robustrec.data.dataset import DataSummary


def inspect(data: Data, **reading: Unpack[Reading]) -> DataSummary:
    """How the data is read: its counts and scale, and what is merged or left out."""
    return read_quietly(data, reading).summary
