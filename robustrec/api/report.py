"""`report`."""

from robustrec.api.command import command
from robustrec.api.publish import REPORT_FILES, output_beside, report_files, stored
from robustrec.api.requests import ReportRequest
from robustrec.results.schema import Results


@command(ReportRequest)
def report(request: ReportRequest) -> Results:
    """It writes report.html and report.pdf, and needs no data.

    Returns
    -------
    Results
        The results as they were read.
    """
    results = stored(request.results)
    output_beside(results, request.out, REPORT_FILES, request.results).write(report_files(results))
    return results
