"""Commands that search: for an attack's price, and for a recommender's best setting."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import robustrec
from robustrec.cli import options as o
from robustrec.cli.stored import conclude
from robustrec.reporting.text import printable


@o.sharing(o.CAP, *o.KNN, *o.READING, o.ITEMS, o.SEED, o.JOBS, o.SCHEDULER)
def budget(
    data: o.Data,
    out: o.Out,
    target: o.Target = None,
    model: o.Models = None,
    kind: Annotated[
        list[str] | None, Option(metavar="K", help="An attack (default: auto, which searches).")
    ] = None,
    detector: Annotated[
        list[str] | None, Option(metavar="NAME", help="Also measure behind this detector.")
    ] = None,
    goal: o.Goal = "push",
    exposure: Annotated[
        float | None,
        Option(metavar="SHARE", help="To reach (default 0.1); for a nuke, to lose (default 0.5)."),
    ] = None,
    top: Annotated[int, Option(metavar="N", help="The length of a list.")] = 10,
    max_accounts: Annotated[str, Option(metavar="N|N%", help="Where the search gives up.")] = "25%",
    min_accounts: Annotated[
        int | None, Option(metavar="N", help="Fail if fewer accounts are enough.")
    ] = None,
    effort: o.Effort = None,
    **shared: Any,
) -> None:
    """Find the fewest fake accounts that reach an exposure."""
    results = robustrec.budget(
        data,
        target=target,
        model=model,
        kind=kind,
        detector=detector,
        goal=goal,
        exposure=exposure,
        top=top,
        max_accounts=max_accounts,
        min_accounts=min_accounts,
        effort=effort,
        out=out,
        progress=True,
        **shared,
    )
    conclude(results, out)


@o.sharing(*o.KNN, *o.READING, o.SEED, o.JOBS)
def tune(
    data: o.Data,
    out: Annotated[Path | None, Option(metavar="DIR", help="Also write the grid and its plots here.")] = None,
    model: Annotated[str, Option(metavar="weighted|imputation-ds", help="What to tune.")] = "weighted",
    metric: Annotated[
        str | None, Option(metavar="NAME", help="Default: precision, or rmse for imputation-ds.")
    ] = None,
    top: Annotated[int, Option(metavar="N", help="The length of a list.")] = 3,
    folds: Annotated[int | None, Option(metavar="N", help="Default 5.")] = None,
    **shared: Any,
) -> None:
    """Search for a recommender's best setting."""
    tuning = robustrec.tune(
        data, model, out=out, metric=metric, top=top, folds=folds, progress=True, **shared
    )
    print(tuning.toml, end="")
    if out:
        print(printable(f"# Wrote best.toml, grid.csv and tuning.html to {out}"))
