"""`report`."""

from pathlib import Path

from robustrec.api.publish import REPORT_FILES, output_beside, report_files
from robustrec.experiment.results import Results, read_results


def report(results: str | Path | Results, out: str | Path) -> Results:
    """Write report.html and report.pdf from stored results, which are returned. No data is needed."""
    stored = results if isinstance(results, Results) else read_results(Path(results))
    output_beside(stored, out, REPORT_FILES, results).write(report_files(stored))
    return stored
