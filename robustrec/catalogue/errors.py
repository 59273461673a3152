"""The errors that a user is meant to read."""

import sys
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from traceback import walk_tb


class InputError(ValueError):
    """Bad usage or input. The message names the cause and what to do; the CLI exits with 2."""


class UnknownKeyError(InputError):
    """Its arguments are where the key stands, the key, and the valid ones."""

    def __str__(self) -> str:
        where, key, valid = self.args
        return f"{where}: unknown key {key!r}. {suggest(key, dict.fromkeys(valid))}"


class ReadingWarning(UserWarning):
    """The data was read in a way that the figures hang on, and that the user should check."""


class PluginError(RuntimeError):
    """A recommender, attack or detector broke its contract. Its rows fail; the CLI exits with 3."""


class RunError(RuntimeError):
    """The run could not go on, through no fault of its input. The CLI exits with 3."""


def traced(error: BaseException) -> str:
    """What a plug-in raised, at the last line that ran in its own folder and not in a library below it."""
    places = [
        (Path(frame.f_code.co_filename), line)
        for frame, line in walk_tb(error.__traceback__)
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in sys.stdlib_module_names
        and Path(__file__).parents[1] not in Path(frame.f_code.co_filename).parents
    ]
    own = [f" ({path.name}, line {line})" for path, line in places if path.parent == places[0][0].parent]
    return f"{type(error).__name__}: {error!s:.300}{own[-1] if own else ''}"


def suggest(given: object, valid: Iterable[str]) -> str:
    """A sentence that names the valid choice nearest to `given`, and the rest."""
    choices = list(valid)
    nearest = get_close_matches(str(given).lower(), choices, n=1, cutoff=0.5)
    listing = f"Choose from: {', '.join(choices)}."
    return f"Did you mean {nearest[0]!r}? {listing}" if nearest else listing
