"""`load`, which only Python has."""

from robustrec.api.command import command
from robustrec.api.inputs import read_data, read_options
from robustrec.api.requests import LoadRequest
from robustrec.data.dataset import Dataset


@command(LoadRequest)
def load(request: LoadRequest) -> Dataset:
    """Returns
    -------
    Dataset
        Any command takes it as its data. It has `ratings` and `summary`.
    """
    return read_data(request.data, read_options(request))
