"""`inspect`."""

from robustrec.api.command import command
from robustrec.api.inputs import (
    read_options,
    read_quietly,
)
from robustrec.api.requests import InspectRequest
from robustrec.data.dataset import DataSummary


@command(InspectRequest)
def inspect(request: InspectRequest) -> DataSummary:
    """Returns
    -------
    DataSummary
        The counts and the scale, the columns that were used, and what was merged or left out.
    """
    return read_quietly(request.data, read_options(request)).summary
