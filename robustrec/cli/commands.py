"""What each command prints, and the code that it exits with. Slow imports wait until they are needed."""

from pathlib import Path
from typing import Annotated, Any, NoReturn

from typer import Exit, Option

import robustrec
from robustrec.api import requests
from robustrec.cli.parameters import taking
from robustrec.core.declarations import summaries
from robustrec.core.registry import RECOMMENDERS
from robustrec.reporting.text import printable


@taking(requests.ScenarioRequest)
def scenario(**options: Any) -> None:
    _conclude(robustrec.scenario(**options), options["out"])


@taking(requests.AttackRequest)
def attack(**options: Any) -> None:
    poisoned = robustrec.attack(**options)
    _say(poisoned.summary, f"Wrote {', '.join(poisoned.files)} to {options['out']}")


@taking(requests.DetectRequest)
def detect(**options: Any) -> None:
    from robustrec.reporting.render.terminal import show
    from robustrec.reporting.reports.scan import summarise_scan

    scan = robustrec.detect(**options)
    show(summarise_scan(scan), Path(options["out"]))
    raise Exit(0 if scan.passed else 1)


@taking(requests.RecommendRequest)
def recommend(**options: Any) -> None:
    table = robustrec.recommend(**options)
    wrote = f"Wrote {len(table):,} rows for {table['user'].nunique():,} users to {options['out']}"
    _say(*table.attrs.get("notes", ()), wrote)


@taking(requests.ProtectRequest)
def protect(**options: Any) -> None:
    done = robustrec.protect(**options)
    _say(*done.notes, done.rule, f"Wrote lists.csv and caps.csv to {options['out']}")


@taking(requests.EvaluateRequest)
def evaluate(**options: Any) -> None:
    _conclude(robustrec.evaluate(**options), options["out"])


@taking(requests.TuneRequest)
def tune(**options: Any) -> None:
    print(robustrec.tune(**options).toml, end="")
    if options["out"]:
        _say(f"# Wrote best.toml, grid.csv and tuning.html to {options['out']}")


@taking(requests.BudgetRequest)
def budget(**options: Any) -> None:
    _conclude(robustrec.budget(**options), options["out"])


@taking(requests.ReportRequest)
def report(results: str, out: str | None) -> None:
    folder = out or _folder_of(results)
    _conclude(robustrec.report(results, folder), folder)


@taking(requests.GateRequest)
def gate(results: str, out: str | None, **options: Any) -> None:
    from robustrec.reporting.render.terminal import show
    from robustrec.reporting.reports.run import outcome

    judged = robustrec.gate(results, out=out or _folder_of(results), **options)
    show(outcome(judged))
    raise Exit(judged.exit_code)


@taking(requests.InspectRequest)
def inspect(
    *, as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False, **options: Any
) -> None:
    from robustrec.reporting.sections.reading import describe_reading

    summary = robustrec.inspect(**options)
    if as_json:
        print(summary.model_dump_json(indent=2, ensure_ascii=True))
    else:
        _say(*describe_reading(summary))


def list_parts() -> None:
    """List attacks, detectors, recommenders and scenarios."""
    sections = {
        "Attacks": summaries("attacks"),
        "Detectors": summaries("detectors"),
        "Recommenders": {name: listing.summary for name, listing in RECOMMENDERS.items()},
        "Scenarios": summaries("scenarios"),
    }
    width = max(len(name) for section in sections.values() for name in section)
    for title, section in sections.items():
        print(title, *(f"  {name:{width}}  {summary}" for name, summary in section.items()), sep="\n")


ALL = (scenario, attack, detect, recommend, protect, evaluate, tune, budget, report, gate, inspect)


def _say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n")


def _folder_of(results: str) -> Path:
    return Path(results) if Path(results).is_dir() else Path(results).parent


def _conclude(results: "robustrec.Results", out: str | Path | None) -> NoReturn:
    """Print the summary, and exit with the code that the results earn."""
    from robustrec.reporting.render.terminal import show
    from robustrec.reporting.reports.run import findings, outcome

    show([*findings(results), *outcome(results)], None if out is None else Path(out))
    raise Exit(results.exit_code)
