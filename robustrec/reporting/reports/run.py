"""Results become one document."""

from collections.abc import Sequence

from robustrec.reporting.assessment.advice import explanations
from robustrec.reporting.assessment.figures import grouped
from robustrec.reporting.assessment.verdicts import Assessment, rules
from robustrec.reporting.document import Block, Bullets, Callout, Cell, Document, Section, Table, Text, words
from robustrec.reporting.reports.budget import budget_details, budget_front
from robustrec.reporting.sections import appendix, attacks, quality
from robustrec.reporting.sections.defences import defence_section
from robustrec.reporting.sections.detection import detection
from robustrec.reporting.sections.front import MOST_VERDICTS, front_page, verdict_table
from robustrec.reporting.sections.winners import winner_section
from robustrec.reporting.text import counted, listed, shortened
from robustrec.results.schema import Failure, Judgement, Results

_NO_ATTACK = (
    "No attack was run, so these figures say nothing about how far fake accounts can bend a recommender."
)


def describe(results: Results) -> Document:
    view, data = Assessment(results), results.data
    subtitle = (
        f"{data.name}: {data.size} by {data.users:,} users of {data.items:,} items. "
        f"Run “{results.name}”: {counted(results.trials, 'trial')}, seed {results.seed}."
    )
    sections = [*_failure_section(results.failures), *_gate_section(results.judgement)]
    if results.command == "budget":
        sections += [budget_details(view), *winner_section(view)]
        sections += [appendix.frameworks(results), appendix.glossary(results, "Attacks")]
    elif view.attacks:
        sections += _attack_sections(view)
    else:
        sections += [quality.clean_quality(view, in_full=True)]
        sections += [*([detection(view)] if view.detectors else []), appendix.glossary(results, "Quality")]
    title = "How far can fake accounts bend the recommender?" if view.attacks else "Recommender quality"
    front = [*_alerts(results, most=1), *_front(view)]
    return Document(title, subtitle, front, [*sections, appendix.method(results)])


def findings(results: Results) -> list[Block]:
    """Page one for a log or a pull request, without what `outcome` gives."""
    return _front(Assessment(results))


def outcome(results: Results) -> list[Block]:
    """What decides the exit code."""
    again = [Text(f"Reproduce with: {results.judgement.rerun}", "code")] if results.judgement else []
    return [*_alerts(results, most=10), *(again if not results.passed else [])]


def _front(view: Assessment) -> list[Block]:
    results = view.results
    remarks = [*results.data.doubts, *results.notes]
    notes = Bullets("Notes on this run", _first([shortened(note, 300) for note in remarks], 3))
    if results.command == "budget":
        return [*budget_front(view), notes]
    if view.attacks:
        return [*front_page(view), notes, Text(rules(view), "small")]
    tables = [*quality.main_quality(view), *quality.main_comparisons(view, 15)]
    return [*tables, Text(_NO_ATTACK), notes]


def _attack_sections(view: Assessment) -> list[Section]:
    crowded = len(view.subjects) > MOST_VERDICTS or len(view.detectors) > 1
    tables = [verdict_table(view, view.subjects, [each]) for each in view.defences[1:] or [None]]
    return [
        *([Section("Every verdict", tables)] if crowded else []),
        *defence_section(view),
        *winner_section(view),
        attacks.heat_maps(view),
        attacks.exposure_by_size(view),
        quality.deterioration(view),
        *([detection(view)] if view.detectors else []),
        attacks.worst_cases(view),
        quality.clean_quality(view, in_full=False),
        appendix.frameworks(view.results),
        appendix.glossary(view.results, "Attacks", "Quality"),
    ]


def _alerts(results: Results, most: int) -> list[Block]:
    alerts: list[Block] = []
    if results.failures:
        causes = [
            f"{listed((each.recommender or each.detector or each.attack or '' for each in group), most=3)}: "
            + shortened(" ".join(message.split()), 200 * most)
            for message, group in grouped(results.failures, lambda each: each.message).items()
        ]
        alerts.append(
            Callout("Part of the run failed, and its figures are missing", _first(causes, most), "bad")
        )
    if judgement := results.judgement:
        failed = [check for check in judgement.checks if check.problems]
        # A problem of each check comes before the second of any.
        ranked = sorted(
            (pair for check in failed for pair in enumerate(check.problems)), key=lambda pair: pair[0]
        )
        causes = list(dict.fromkeys(line for check in failed for line in explanations(results, check)))
        lines = [*causes[:most], *_first([problem for _, problem in ranked], most), *judgement.notes]
        total = counted(len(judgement.checks), "check")
        if failed:
            alerts.append(Callout(f"Gate failed: {len(failed)} of {total}", lines, "bad"))
        else:
            alerts.append(Callout(f"Gate passed: {total}", lines, "good"))
    return alerts


def _first(lines: list[str], most: int) -> list[str]:
    return (
        lines
        if len(lines) <= most
        else [*lines[: most - 1], f"{lines[most - 1]} ({len(lines) - most:,} more.)"]
    )


def _failure_section(failures: Sequence[Failure]) -> list[Section]:
    rows = [words(each.where(), each.trial, shortened(each.message, 1_000)) for each in failures]
    return [Section("What failed", [Table("", ["Where", "Trial", "Why"], rows, labels=3)])] if rows else []


def _gate_section(judgement: Judgement | None) -> list[Section]:
    if judgement is None:
        return []
    checks = sorted(judgement.checks, key=lambda check: not check.problems)
    rows = [
        [
            Cell(check.name),
            Cell("Failed", tone="bad") if check.problems else Cell("Passed", tone="good"),
            Cell(" ".join(_first(list(check.problems), 2)) or check.closest),
            Cell(f"{check.figures:,}" if check.figures else "", order=check.figures),
        ]
        for check in checks
    ]
    table = Table("", ["Check", "Result", "The worst figure", "Figures"], rows, labels=3)
    return [Section("Gate", [*map(Text, judgement.notes), table, Text(judgement.rerun, "code")])]
