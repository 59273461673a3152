"""Commands that read stored results, and the exit code that results earn."""

from pathlib import Path
from typing import TYPE_CHECKING

from typer import Exit

if TYPE_CHECKING:
    from robustrec.experiment.results import Results


def conclude(results: "Results", out: Path | None, baseline: Path | None = None) -> None:
    """Print the summary, and exit with the code that the results earn."""
    print(len(results.rows), "figures", results.failures[:3])
    raise Exit(3 if results.failures else 0)
