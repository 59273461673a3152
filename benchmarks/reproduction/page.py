"""The page, from the kept results alone."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template

from reproduction import attacks, moradi, quality, settings, timing
from reproduction.datasets import SOURCES
from reproduction.frames import results_of
from reproduction.runs import PARTS, kept
from reproduction.verdicts import FAILS, HOLDS, MARGARIS, MORADI, UNTESTABLE, Claim
from robustrec import Results


def render(work: Path) -> str:
    records = {part: kept(part, work) for part in PARTS}
    clean = results_of(records["quality"])
    sections = {
        "quality": quality.judge(clean, results_of(records["one-fold"])),
        "tuning": settings.judge_tuning(records["tuning"]),
        "overhead": settings.judge_overhead(records["overhead"]),
        "attack": attacks.judge(results_of(records["attack"])),
        "moradi": moradi.judge(results_of(records["moradi"])),
    }
    tables = {name: table for section in sections.values() for name, table in section.tables.items()}
    verdicts = Counter(
        claim.verdict.partition(":")[0] for section in sections.values() for claim in section.claims
    )
    template = Template(
        Path(__file__).with_name("page.md").read_text(), undefined=StrictUndefined, keep_trailing_newline=True
    )
    return template.render(
        findings=lambda *names: _markdown([_row(claim) for name in names for claim in sections[name].claims]),
        tables={name: _markdown(table) for name, table in (tables | {"datasets": _datasets(clean)}).items()},
        verdicts=[verdicts[each] for each in (HOLDS, FAILS, UNTESTABLE)],
        minutes={part: sum(each["seconds"] for each in records[part].values()) / 60 for part in PARTS},
        missing=[
            edition["name"]
            for paper in (MARGARIS, MORADI)
            for name, edition in paper["datasets"].items()
            if name not in SOURCES
        ],
        timing=timing,
    )


def _row(claim: Claim) -> dict[str, str]:
    verdict = f"**{claim.verdict}**" if claim.verdict == FAILS else claim.verdict
    return {"Claim": claim.says, "Verdict": verdict, "We measure": claim.ours, "Rule": claim.rule}


def _datasets(results: dict[str, Results]) -> list[dict[str, str]]:
    def edition(paper: dict[str, Any], name: str) -> str:
        theirs = paper["datasets"].get(name)
        if theirs is None:
            return ""
        return (
            f"their {theirs['name']}" if theirs["same"] else f"another edition, {theirs['ratings']} ratings"
        )

    return [
        {
            "File": f"`{SOURCES[name].path}`",
            "Ratings": f"{found.data.ratings:,}",
            "Users scored": f"{found.scored_users:,} of {found.data.users:,}",
            "Scale": f"{found.data.low:g} to {found.data.high:g}",
            "Margaris et al.": edition(MARGARIS, name),
            "Moradi and Hamidzadeh": edition(MORADI, name),
            "Credit": SOURCES[name].credit,
        }
        for name, found in results.items()
    ]


def _markdown(rows: Sequence[dict[str, Any]]) -> str:
    lines = [rows[0].keys(), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
