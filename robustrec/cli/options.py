"""The arguments that commands share."""

from collections.abc import Callable
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

DATA_HELP = "A ratings file, - for standard input, demo, or a MovieLens name such as ml-100k."
_READING, _KNN, _RUNNING = "Reading the data", "User-kNN", "Running"

Data = Annotated[str, Argument(metavar="DATA", help=DATA_HELP, show_default=False)]
Out = Annotated[Path, Option(metavar="DIR", help="The folder to write to.")]
Baseline = Annotated[
    Path | None, Option(metavar="results.json", help="Fail if a figure is worse than in these results.")
]
Goal = Annotated[str, Option(metavar="push|nuke", help="Promote the targets, or bury them.")]
Target = Annotated[list[str] | None, Option(metavar="ID", help="An item to go for. Repeat for several.")]
Effort = Annotated[
    int | None,
    Option(metavar="N", help="For auto: the most fits at one size behind one defence (default 40)."),
]
Models = Annotated[
    list[str] | None,
    Option(metavar="M", help="A recommender: a name, FILE.toml or module:Class. Repeat for several."),
]


def _option(name: str, kind: type, metavar: str, text: str, panel: str, **limits: Any) -> Parameter:
    option = Option(metavar=metavar, help=text, rich_help_panel=panel, **limits)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option])


READING = (
    _option(
        "columns", str, "USER,ITEM,RATING", "Names, or positions from 1; a fourth is the time.", _READING
    ),
    _option("scale", str, "LOW:HIGH", "The rating scale.", _READING),
    _option("missing", str, "VALUE", "The rating that means 'not rated'.", _READING),
)
ITEMS = _option("items", Path, "FILE", "Item titles and genres.", _READING)
KNN = (
    _option("similarity", str, "NAME", "pearson (default), cosine, pearson-classic or centred-cosine.", _KNN),
    _option("neighbours", int, "K", "Use the K most similar users (default 200).", _KNN),
    _option("threshold", float, "T", "Use every user more similar than T.", _KNN),
)
CAP = _option(
    "cap", str, "N|auto|tight", "Show an item to at most 3 users, and N more for each supporter.", "Defence"
)
SEED_OVERRIDE = _option("seed", int, "N", "The same seed gives the same result.", _RUNNING, min=0)
SEED = SEED_OVERRIDE.replace(default=0)
JOBS = _option("jobs", int, "N", "Cores to use (default: all).", _RUNNING)
SCHEDULER = _option("scheduler", str, "ADDRESS", "Run on this Dask cluster.", _RUNNING)


def sharing(*options: Parameter) -> Callable[[Any], Any]:
    """Shows Typer these options in place of a command's `**shared`, which then receives them."""

    def extend(command: Any) -> Any:
        *own, _ = signature(command).parameters.values()
        command.__signature__ = signature(command).replace(parameters=[*own, *options])
        return command

    return extend
