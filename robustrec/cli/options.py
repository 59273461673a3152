"""The arguments that commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from robustrec.api.inputs import Reading

_DATA = "A ratings file, - for standard input, demo, or a MovieLens name such as ml-100k."
_READING, _KNN, _RUNNING = "Reading the data", "User-kNN", "Running"

Data = Annotated[str, Argument(metavar="DATA", help=_DATA, show_default=False)]
DataOption = Annotated[str | None, Option("--data", metavar="DATA", help=f"{_DATA} Replaces the scenario's.")]
Out = Annotated[Path, Option(metavar="DIR", help="The folder to write to.")]
Baseline = Annotated[
    Path | None, Option(metavar="results.json", help="Fail if a figure is worse than in these results.")
]
Goal = Annotated[str, Option(metavar="push|nuke", help="Promote the targets, or bury them.")]
Target = Annotated[list[str] | None, Option(metavar="ID", help="An item to go for. Repeat for several.")]
Models = Annotated[
    list[str] | None,
    Option(metavar="M", help="A recommender: a name, FILE.toml or module:Class. Repeat for several."),
]

Columns = Annotated[
    str | None,
    Option(
        metavar="USER,ITEM,RATING",
        help="Names, or positions from 1; a fourth is the time.",
        rich_help_panel=_READING,
    ),
]
Scale = Annotated[str | None, Option(metavar="LOW:HIGH", help="The rating scale.", rich_help_panel=_READING)]
Missing = Annotated[
    str | None, Option(metavar="VALUE", help="The rating that means 'not rated'.", rich_help_panel=_READING)
]
Items = Annotated[
    Path | None, Option(metavar="FILE", help="Item titles and genres.", rich_help_panel=_READING)
]

Similarity = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="pearson (default), cosine, pearson-classic or centred-cosine.",
        rich_help_panel=_KNN,
    ),
]
Neighbours = Annotated[
    int | None, Option(metavar="K", help="Use the K most similar users (default 200).", rich_help_panel=_KNN)
]
Threshold = Annotated[
    float | None, Option(metavar="T", help="Use every user more similar than T.", rich_help_panel=_KNN)
]

_SEED = Option(metavar="N", min=0, help="The same seed gives the same result.", rich_help_panel=_RUNNING)
Seed = Annotated[int, _SEED]
SeedOverride = Annotated[int | None, _SEED]
Jobs = Annotated[
    int | None, Option(metavar="N", help="Cores to use (default: all).", rich_help_panel=_RUNNING)
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.", rich_help_panel=_RUNNING)
]

DEFAULT_OUT = Path("robustrec-out")


def reading(columns: str | None, scale: str | None, missing: str | None, items: Path | None) -> "Reading":
    return {"columns": columns, "scale": scale, "missing": missing, "items": items}
