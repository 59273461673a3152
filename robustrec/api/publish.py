"""Writes the files of a run."""

from pathlib import Path

from robustrec.api.files import Content, Output
from robustrec.experiment.results import Results
from robustrec.reporting.for_ci import to_junit, to_markdown
from robustrec.reporting.pages import to_html, to_pdf
from robustrec.reporting.sheets import budget_csv, metrics_csv
from robustrec.reporting.view import describe

REPORT_FILES = ("report.html", "report.pdf")
GATE_FILES = ("junit.xml", "summary.md")
RUN_FILES = ("metrics.csv", *REPORT_FILES, *GATE_FILES, "budget.csv", "results.json")


def run_output(folder: str | Path | None, *inputs: object) -> Output | None:
    return None if folder is None else Output.checked(folder, "run", RUN_FILES, inputs)


def publish(results: Results, output: Output) -> None:
    files: dict[str, Content] = {"metrics.csv": metrics_csv(results)}
    files |= report_files(results, pdf=results.command != "evaluate")
    files |= gate_files(results)
    if results.command == "budget":
        files["budget.csv"] = budget_csv(results)
    output.write(files | {"results.json": results.to_json()})


def report_files(results: Results, *, pdf: bool = True) -> dict[str, Content]:
    document = describe(results)
    return {"report.html": to_html(document)} | ({"report.pdf": to_pdf(document)} if pdf else {})


def gate_files(results: Results) -> dict[str, Content]:
    if results.judgement is None:
        return {}
    return {"junit.xml": to_junit(results.name, results.judgement), "summary.md": to_markdown(results)}
