"""The `detect` command."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import robustrec
from robustrec.cli import options as o


def detect(
    data: o.Data,
    out: o.Out,
    detector: Annotated[
        str, Option(metavar="NAME", help="A name from `robustrec list`, FILE.toml or module:Class.")
    ] = "ensemble",
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="Learn from accounts already known: columns user,fake.")
    ] = None,
    max_flagged: Annotated[
        int | None, Option(metavar="N", help="Exit with 1 if more accounts than this are flagged.")
    ] = None,
    false_alarms: Annotated[
        str | None,
        Option(metavar="SHARE", help="The share of genuine accounts that may be flagged, as 0.2%."),
    ] = None,
    device: Annotated[str | None, Option(metavar="cpu|cuda", help="Where a neural detector runs.")] = None,
    columns: o.Columns = None,
    scale: o.Scale = None,
    missing: o.Missing = None,
    items: o.Items = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = None,
) -> None:
    """Look for fake accounts, and write a copy of the data without them."""
    from robustrec.reporting.scan import summarise_scan
    from robustrec.reporting.terminal import show

    scan = robustrec.detect(
        data,
        detector,
        labels=labels,
        max_flagged=max_flagged,
        false_alarms=false_alarms,
        device=device,
        seed=seed,
        jobs=jobs,
        out=out,
        progress=True,
        **o.reading(columns, scale, missing, items),
    )
    show(summarise_scan(scan), out)
    raise Exit(0 if scan.passed else 1)
