"""How a command's option is declared. The command line reads this, so nothing here is slow to import."""

from dataclasses import MISSING, dataclass, fields
from typing import Any, NamedTuple

REQUIRED: Any = MISSING
_AS_IN_PYTHON = object()


@dataclass(frozen=True)
class Option:
    """What is said of an option once, for Python's docstring, `--help` and the "reproduce with" line."""

    help: str
    metavar: str = "N"
    group: str | None = None  # its heading in `--help`
    python: str = ""  # what else Python may give for it
    minimum: int | None = None
    positional: bool = False  # on the command line
    repeatable: bool = False
    on_command_line: bool = True
    command_line_default: Any = _AS_IN_PYTHON
    changes_results: bool = True  # and so belongs in the "reproduce with" line


class Declaration(NamedTuple):
    name: str
    annotation: Any
    default: Any
    option: Option

    @property
    def command_line_default(self) -> Any:
        stated = self.option.command_line_default
        return self.default if stated is _AS_IN_PYTHON else stated


def declarations(request: Any) -> list[Declaration]:
    """The fields of a request, each annotated with an `Option`. Those of no group come first."""
    found = [
        Declaration(field.name, field.type.__origin__, field.default, field.type.__metadata__[0])  # type: ignore[union-attr]
        for field in fields(request)
    ]
    return sorted(found, key=lambda each: (each.option.group is not None, not each.option.positional))
