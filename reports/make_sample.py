"""Writes reports/sample: the report of `standard` on `demo`, and a picture of its first page."""

from pathlib import Path

import robustrec
from robustrec.reporting.render.pages import first_page_png, to_html, to_pdf
from robustrec.reporting.reports.run import describe

if __name__ == "__main__":
    document = describe(robustrec.scenario("standard", progress=True))
    folder = Path(__file__).parent / "sample"
    folder.mkdir(exist_ok=True)
    (folder / "report.html").write_bytes(to_html(document).encode())
    (folder / "report.pdf").write_bytes(to_pdf(document))
    (folder / "page-one.png").write_bytes(first_page_png(document))
