"""`report`."""

from pathlib import Path

from robustrec.api.files import Output
from robustrec.api.publish import REPORT_FILES, report_files
from robustrec.experiment.results import Results, read_results


def report(results: str | Path | Results, out: str | Path) -> Results:
    """Write report.html and report.pdf from stored results, which are returned. No data is needed."""
    stored = results if isinstance(results, Results) else read_results(Path(results))
    Output.checked(out, "run", REPORT_FILES, [results]).write(report_files(stored))
    return stored
