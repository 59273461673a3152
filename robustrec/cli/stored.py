"""Commands that read stored results, and the exit code that results earn."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

from typer import Argument, Exit, Option

import robustrec
from robustrec.cli import options as o

if TYPE_CHECKING:
    from robustrec.results.schema import Results

Stored = Annotated[
    Path, Argument(metavar="results.json", help="What a run wrote, or its folder.", show_default=False)
]
Beside = Annotated[
    Path | None, Option(metavar="DIR", help="The folder to write to (default: that of the results).")
]


def report(results: Stored, out: Beside = None) -> None:
    """Render stored results as HTML and PDF."""
    folder = out or _folder_of(results)
    conclude(robustrec.report(results, folder), folder)


def gate(
    results: Stored,
    baseline: o.Baseline = None,
    tolerance: Annotated[
        str | None,
        Option(metavar="SHARE", help="How much worse than the baseline is allowed (default 0.02)."),
    ] = None,
    gates: Annotated[
        str | None, Option(metavar="NAME|FILE.toml", help="Also apply the gates of this scenario.")
    ] = None,
    out: Beside = None,
) -> None:
    """Judge stored results by their gates and a baseline."""
    from robustrec.reporting.render.terminal import show
    from robustrec.reporting.reports.run import outcome

    judged = robustrec.gate(
        results, baseline=baseline, gates=gates, tolerance=tolerance, out=out or _folder_of(results)
    )
    show(outcome(judged))
    raise Exit(judged.exit_code)


def _folder_of(results: Path) -> Path:
    return results if results.is_dir() else results.parent


def conclude(results: "Results", out: Path | None) -> NoReturn:
    """Print the summary, and exit with the code that the results earn."""
    from robustrec.reporting.render.terminal import show
    from robustrec.reporting.reports.run import findings, outcome

    show([*findings(results), *outcome(results)], out)
    raise Exit(results.exit_code)
