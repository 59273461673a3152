"""The errors that a user is meant to read."""

import sys
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from traceback import walk_tb

_LONGEST_QUOTE = 1_000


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
    """A recommender, attack or detector broke its contract. Its rows fail; the CLI exits with 3.

    `message` is stored in results, which people share. So anything that the plug-in wrote, which may hold
    ratings or passwords, goes into `quoted`, and that is only ever shown.
    """

    def __init__(self, message: str = "", quoted: str = "") -> None:
        super().__init__(message, quoted)
        self.message, self.quoted = message, quoted

    def __str__(self) -> str:
        # As a literal, so that control characters are spelt out.
        return f"{self.message} Details: {self.quoted[:_LONGEST_QUOTE]!r}" if self.quoted else self.message

    @classmethod
    def raised(cls, who: str, error: BaseException, advice: str = "") -> "PluginError":
        return cls(f"{who} raised {type_and_place(error)}. {advice}".strip(), str(error))


class RunError(RuntimeError):
    """The run could not go on, through no fault of its input. The CLI exits with 3."""


def traced(error: BaseException) -> str:
    """With the exception's own text, and so never to be stored."""
    return f"{type_and_place(error)}: {error!s:.300}"


def type_and_place(error: BaseException) -> str:
    """The place is the last line that ran in a plug-in's own folder, and not in a library below it."""
    places = foreign_lines(error)
    own = [f" ({path.name}, line {line})" for path, line in places if path.parent == places[0][0].parent]
    return f"{type(error).__name__}{own[-1] if own else ''}"


def foreign_lines(error: BaseException) -> list[tuple[Path, int]]:
    """The lines of its traceback that are neither ours nor Python's."""
    lines = [
        # Code that came pickled from another process has lost its own file name.
        (Path(frame.f_globals.get("__file__") or frame.f_code.co_filename), line)
        for frame, line in walk_tb(error.__traceback__)
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in sys.stdlib_module_names
    ]
    return [(path, line) for path, line in lines if Path(__file__).parents[1] not in path.parents]


def suggest(given: object, valid: Iterable[str]) -> str:
    """A sentence that names the valid choice nearest to `given`, and the rest."""
    choices = list(valid)
    nearest = get_close_matches(str(given).lower(), choices, n=1, cutoff=0.5)
    listing = f"Choose from: {', '.join(choices)}."
    return f"Did you mean {nearest[0]!r}? {listing}" if nearest else listing
