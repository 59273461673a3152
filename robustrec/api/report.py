"""`report`."""

from pathlib import Path

from robustrec.api.publish import REPORT_FILES, output_beside, report_files, stored
from robustrec.results.schema import Results


def report(results: str | Path | Results, out: str | Path) -> Results:
    """Write report.html and report.pdf from stored results, which are returned. No data is needed."""
    read = stored(results)
    output_beside(read, out, REPORT_FILES, results).write(report_files(read))
    return read
