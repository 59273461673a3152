"""A judgement as JUnit XML for a CI server, and as Markdown for a pull request."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from robustrec.reporting.assessment.advice import explanations
from robustrec.reporting.document import plain
from robustrec.reporting.reports.run import findings, outcome
from robustrec.reporting.text import printable
from robustrec.results.schema import Judgement, Results

# Ordinary words and numbers. Anything else could be markup, a link, an emoji or a mention.
_HARMLESS = re.compile(r"=?|[(“]*(?!www\.)[-+]?[^\W_]+(?:[-.,'=][^\W_]+)*[%)”.,:;]*", re.IGNORECASE)


def to_junit(results: Results, judgement: Judgement) -> bytes:
    broken = [check.kind for check in judgement.checks if check.problems]
    counts = {"tests": len(judgement.checks), "errors": broken.count("run")}
    counts["failures"] = len(broken) - counts["errors"]
    totals = {key: str(count) for key, count in counts.items()}
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, name=printable(f"robustrec {results.name}"))
    for check in judgement.checks:
        case = SubElement(suite, "testcase", classname=f"robustrec.{check.kind}", name=printable(check.name))
        if check.problems:
            tag = "error" if check.kind == "run" else "failure"
            lines = [*explanations(results, check), *check.problems, f"Reproduce with: {judgement.rerun}"]
            SubElement(case, tag, message=printable(lines[0])).text = _lines(lines)
        elif check.closest:
            SubElement(case, "system-out").text = printable(check.closest)
    if judgement.notes:
        SubElement(suite, "system-out").text = _lines(judgement.notes)
    indent(root)
    return tostring(root, encoding="utf-8", xml_declaration=True) + b"\n"


def _lines(lines: Iterable[str]) -> str:
    return "\n".join(map(printable, lines))


def to_markdown(results: Results) -> str:
    checks = results.judgement.checks if results.judgement else ()
    limits = [
        f"- **{'Failed' if check.problems else 'Passed'}**: {_escaped(printable(check.name))}"
        for check in checks
        if check.kind == "gate"
    ]
    parts = [*_markdown(plain(outcome(results))), "\n".join(limits), *_markdown(plain(findings(results)))]
    return "\n\n".join(filter(None, parts)) + "\n"


def _markdown(blocks: list[dict[str, Any]]) -> Iterator[str]:
    for block in blocks:
        match block["kind"]:
            case "callout" | "bullets" if block["lines"] or block["kind"] == "callout":
                yield f"### {_escaped(block['title'])}"
                yield "\n".join(f"- {_escaped(line)}" for line in block["lines"])
            case "table":
                rows = [
                    [": ".join(filter(None, [cell["text"], cell["note"]])) for cell in row]
                    for row in block["rows"]
                ]
                head, *body = (
                    "| " + " | ".join(_escaped(text).replace("|", r"\|") for text in row) + " |"
                    for row in [block["columns"], *rows]
                )
                yield "\n".join([head, "|" + " --- |" * len(block["columns"]), *body])
            case "text" if block["style"] == "code":
                yield _code(block["text"])
            case "text" if block["style"] == "body":
                yield _escaped(block["text"])


def _escaped(text: str) -> str:
    """Code spans, since a backslash stops neither a mention nor a link."""

    def guard(match: re.Match[str]) -> str:
        word = match[0].rstrip("”.,;") or match[0]
        return match[0] if _HARMLESS.fullmatch(word) else _code(word) + match[0][len(word) :]

    return re.sub(r"[^ “]+", guard, text)


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
