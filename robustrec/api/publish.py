"""Writes the files of a run."""

from pathlib import Path

from robustrec.api.files import Content, Output
from robustrec.experiment.results import Results

RUN_FILES = (
    "metrics.csv",
    "report.html",
    "report.pdf",
    "junit.xml",
    "summary.md",
    "budget.csv",
    "results.json",
)


def run_output(folder: str | Path | None, *inputs: object) -> Output | None:
    return None if folder is None else Output.checked(folder, "run", RUN_FILES, inputs)


def publish(results: Results, output: Output, baseline: Results | None = None) -> None:
    files: dict[str, Content] = {"metrics.csv": results.to_frame().to_csv(index=False)}
    output.write(files | {"results.json": results.to_json()})
