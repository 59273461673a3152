"""Commands that read stored results, and the exit code that results earn."""

from pathlib import Path
from typing import TYPE_CHECKING

from typer import Exit

if TYPE_CHECKING:
    from robustrec.experiment.results import Results


def conclude(results: "Results", out: Path | None, baseline: Path | None = None) -> None:
    """Print the summary, and exit with the code that the results earn."""
    from robustrec.reporting.document import Text
    from robustrec.reporting.terminal import show
    from robustrec.reporting.view import summarise

    show([*summarise(results), *([Text(f"Full report: {out / 'report.html'}")] if out else [])])
    raise Exit(results.exit_code)
