"""What a reader needs in order to understand a report, and to repeat its run."""

import json
import tomllib
from collections.abc import Collection, Mapping
from typing import Any, cast

from robustrec.core.declarations import bundled
from robustrec.reporting.assessment.figures import grouped
from robustrec.reporting.document import Block, Bullets, Cell, Section, Table, Terms, Text, words
from robustrec.reporting.sections.reading import describe_reading
from robustrec.reporting.text import counted, listed, percent, shortened
from robustrec.results.schema import Part, Results

_IN_WORDS = ("knows", "catches", "misses")


def method(results: Results) -> Section:
    scenario = results.scenario
    split = _split(results)
    facts = [
        ("Seed", str(results.seed)),
        (
            "Split",
            f"{split}, {counted(results.trials, 'trial')}, {counted(results.scored_users, 'user')} scored",
        ),
        ("Data digest", results.data.digest),
        ("Versions", ", ".join(f"{name} {version}" for name, version in results.versions.items())),
        *(
            (f"Targets to {goal}", listed((shortened(item) for each in sets for item in each.items), most=30))
            for goal, sets in grouped(results.targets, lambda each: each.goal).items()
        ),
    ]
    rows = [
        [Cell(part.name, part.role), *words(_about(part)), Cell("", spelt_settings(part.settings, _IN_WORDS))]
        for part in results.parts
    ]
    blocks: list[Block] = [
        Bullets("How the data was read", describe_reading(results.data)),
        Bullets("Notes on this run", results.notes),
        Table("What was run", ["Name", "What it is", "Settings"], rows, labels=3),
        Terms("To run it again", facts),
        Text(results.rerun, "code"),
        Text("The scenario, as results.json holds it:"),
        Text(json.dumps(_stated(scenario), ensure_ascii=False), "code"),
    ]
    return Section("Data and method", blocks)


def _split(results: Results) -> str:
    scenario = results.scenario
    if results.command == "budget":
        return "none"
    if scenario.get("test"):
        return f"the test file {scenario['test']}"
    words = {
        "k-fold": f"{scenario.get('folds')} folds",
        "time": f"by time, with the last {percent(cast(float, scenario.get('holdout')))} held out",
    }
    return words.get(str(scenario.get("split")), str(scenario.get("split")))


def _stated(value: Any) -> Any:
    """Without the keys that are not set."""
    if isinstance(value, dict):
        return {key: _stated(each) for key, each in value.items() if each is not None}
    return [*map(_stated, value)] if isinstance(value, list) else value


def _about(part: Part) -> str:
    knows = f"The attacker knows: {part.settings['knows']}" if part.settings.get("knows") else ""
    misses = f"It misses: {part.settings['misses']}" if part.settings.get("misses") else ""
    return " ".join(
        filter(None, [part.summary or part.kind, knows, misses, part.source and f"({part.source})"])
    )


def spelt_settings(settings: Mapping[str, Any], left_out: Collection[str]) -> str:
    return ", ".join(
        f"{key} = {json.dumps(value, ensure_ascii=False)}"
        for key, value in settings.items()
        if key not in left_out and value is not None
    )


def glossary(results: Results, *topics: str) -> Section:
    """A topic's terms, and then those that it has for this kind of data."""
    terms = tomllib.loads((bundled("reports/templates") / "glossary.toml").read_text("utf-8"))
    particular = terms[results.data.feedback]
    return Section(
        "Glossary",
        [Terms(topic, list((terms[topic] | particular.get(topic, {})).items())) for topic in topics],
    )


def frameworks(results: Results) -> Section:
    attacks = listed((part.name for part in results.parts if part.role == "attack"), most=30)
    intro = (
        f"The attacks in this report ({attacks}) add fake {results.data.feedback} to the training data. "
        "The findings are evidence relevant to the two entries below. They do not show compliance with "
        "either."
    )
    entries = [
        (
            "MITRE ATLAS AML.T0020",
            "Poison Training Data: an adversary alters the data that a model learns from.",
        ),
        ("OWASP ML02:2023", "Data Poisoning Attack, in the Machine Learning Security Top Ten."),
    ]
    return Section("Security frameworks", [Text(intro), Terms("", entries)])
