"""Commands that run trials."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import robustrec
from robustrec.cli import options as o
from robustrec.cli.verdicts import conclude


def scenario(
    name: Annotated[str, Argument(metavar="[NAME|FILE.toml]", help="See `robustrec list`.")] = "standard",
    data: o.DataOption = None,
    out: o.Out = o.DEFAULT_OUT,
    baseline: o.Baseline = None,
    model: o.Models = None,
    columns: o.Columns = None,
    scale: o.Scale = None,
    missing: o.Missing = None,
    items: o.Items = None,
    seed: o.SeedOverride = None,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
) -> None:
    """The main job: attack, detect, score and report."""
    reading = o.reading(columns, scale, missing, items)
    results = robustrec.scenario(
        name,
        data=data,
        out=out,
        baseline=baseline,
        model=model,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
        progress=True,
        **reading,
    )
    conclude(results, out)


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
    similarity: o.Similarity = None,
    neighbours: o.Neighbours = None,
    threshold: o.Threshold = None,
    columns: o.Columns = None,
    scale: o.Scale = None,
    missing: o.Missing = None,
    items: o.Items = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = None,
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
        similarity=similarity,
        neighbours=neighbours,
        threshold=threshold,
        seed=seed,
        jobs=jobs,
        progress=True,
        **o.reading(columns, scale, missing, items),
    )
    conclude(results, out)
