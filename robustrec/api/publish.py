"""Writes the files of a run."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from robustrec.api.files import Content, Output
from robustrec.core.errors import InputError
from robustrec.reporting.render.for_ci import to_junit, to_markdown
from robustrec.reporting.render.pages import to_html, to_pdf
from robustrec.reporting.render.sheets import budget_csv, metrics_csv
from robustrec.reporting.reports.run import describe
from robustrec.results.files import read_results
from robustrec.results.schema import REPLAY_FOLDER, Results

REPORT_FILES = ("report.html", "report.pdf")
GATE_FILES = ("junit.xml", "summary.md")
RUN_FILES = ("metrics.csv", *REPORT_FILES, *GATE_FILES, "budget.csv", "results.json")


def stored(results: str | Path | Results) -> Results:
    return results if isinstance(results, Results) else read_results(Path(results))


def run_output(command: str, folder: str | Path | None, *inputs: object) -> Output | None:
    if folder is None:
        return None
    if (replays := Path(folder, REPLAY_FOLDER)).is_file():
        raise InputError(f"{replays} is a file, and a folder of that name is needed. Choose another --out.")
    return Output.checked(folder, command, RUN_FILES, inputs).with_folder(REPLAY_FOLDER)


def output_beside(
    results: Results, folder: str | Path, names: Iterable[str], source: object, *inputs: object
) -> Output:
    """For files made from stored results, which must not end up beside those of another run."""
    there = Path(folder, "results.json")
    is_source = isinstance(source, str | Path) and there.exists() and there.samefile(source)
    if there.exists() and not is_source and list(read_results(there).rows) != list(results.rows):
        raise InputError(f"{folder} holds the results of another run. Choose another --out.")
    return Output.checked(folder, results.command, names, [source, *inputs])


def publish(results: Results, output: Output, replays: Mapping[str, str]) -> None:
    files: dict[str, Content] = {"metrics.csv": metrics_csv(results), **replays}
    files |= report_files(results, pdf=results.command != "evaluate")
    files |= gate_files(results)
    if results.command == "budget":
        files["budget.csv"] = budget_csv(results)
    replace(output, names=(*output.names, *replays)).write(files | {"results.json": results.to_json()})


def report_files(results: Results, *, pdf: bool = True) -> dict[str, Content]:
    document = describe(results)
    return {"report.html": to_html(document)} | ({"report.pdf": to_pdf(document)} if pdf else {})


def gate_files(results: Results) -> dict[str, Content]:
    if results.judgement is None:
        return {}
    return {"junit.xml": to_junit(results, results.judgement), "summary.md": to_markdown(results)}
