"""Commands that run trials."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import robustrec
from robustrec.cli import options as o
from robustrec.cli.stored import conclude


@o.sharing(o.CAP, *o.READING, o.ITEMS, o.SEED_OVERRIDE, o.JOBS, o.SCHEDULER)
def scenario(
    name: Annotated[str, Argument(metavar="[NAME|FILE.toml]", help="See `robustrec list`.")] = "standard",
    data: Annotated[
        str | None, Option("--data", metavar="DATA", help=f"{o.DATA_HELP} Replaces the scenario's.")
    ] = None,
    out: o.Out = Path("robustrec-out"),
    baseline: o.Baseline = None,
    model: o.Models = None,
    **shared: Any,
) -> None:
    """The main job: attack, detect, score and report."""
    results = robustrec.scenario(
        name, data=data, out=out, baseline=baseline, model=model, progress=True, **shared
    )
    conclude(results, out)


@o.sharing(o.CAP, *o.KNN, *o.READING, o.ITEMS, o.SEED, o.JOBS)
def evaluate(
    data: o.Data,
    model: o.Models = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Also write the results to this folder.")] = None,
    top: Annotated[list[int] | None, Option(metavar="N", help="A list length (default 3, 5 and 10).")] = None,
    split: Annotated[
        str | None, Option(metavar="k-fold|leave-one-out", help="How ratings are held out.")
    ] = None,
    folds: Annotated[int | None, Option(metavar="N", help="Default 5.")] = None,
    trials: Annotated[int | None, Option(metavar="N", help="Folds to run, or leave-one-out runs.")] = None,
    sample: Annotated[
        str | None, Option(metavar="N|N%", help="The most users to score (default 10000).")
    ] = None,
    **shared: Any,
) -> None:
    """Score recommenders on clean data."""
    results = robustrec.evaluate(
        data,
        model,
        out=out,
        top=top,
        split=split,
        folds=folds,
        trials=trials,
        sample=sample,
        progress=True,
        **shared,
    )
    conclude(results, out)
