"""Page one of a document, on a terminal or in a log."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from robustrec.reporting import document

_STYLES = {"": "", "good": "bold blue", "warn": "bold yellow", "bad": "bold red", "unknown": "bold magenta"}
_LOG_WIDTH, _SHORT_NAME = 132, 16


def show(blocks: Sequence[document.Block], out: Path | None = None) -> None:
    """`out` is the folder that holds the full report."""
    where = [document.Text(f"Full report: {out / 'report.html'}", "code")] if out else []
    _write(Console(), [*blocks, *where])


def as_text(blocks: Sequence[document.Block]) -> str:
    page = io.StringIO()
    _write(Console(file=page, force_terminal=False), blocks)
    return page.getvalue().strip()


def _write(console: Console, blocks: Sequence[document.Block]) -> None:
    if not console.is_terminal:
        console.width = _LOG_WIDTH
    for block in document.plain(blocks):
        # A command, or a sentence in a log, stays on one line, where it can be copied or searched for.
        whole = block["kind"] != "table" and (not console.is_terminal or block.get("style") == "code")
        for part in _parts(block):
            console.print(part, soft_wrap=whole)


def _parts(block: dict[str, Any]) -> Iterator[Text | Table]:
    """Text objects, in which Rich reads no markup."""
    match block["kind"]:
        case "callout":
            yield Text(f"\n{block['title']}", _STYLES[block["tone"]])
            yield from map(Text, block["lines"])
        case "bullets" if block["lines"]:
            yield Text(f"\n{block['title']}", "bold")
            for number, line in enumerate(block["lines"], 1):
                yield Text(f"{number}. {line}" if block["numbered"] else f"- {line}")
        case "table":
            yield Text(f"\n{block['title']}", "bold")
            yield _table(block)
            if block["note"]:
                yield Text(block["note"], "dim")
        case "text" if block["style"] != "small":
            yield Text(f"\n{block['text']}")


def _table(block: dict[str, Any]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place, name in enumerate(block["columns"]):
        side: Any = "left" if place < block["labels"] else "right"
        short_names = not place and all(len(row[0]["text"]) <= _SHORT_NAME for row in block["rows"])
        table.add_column(Text(name), justify=side, overflow="fold", no_wrap=short_names)
    for row in block["rows"]:
        table.add_row(*map(_cell, row))
    return table


def _cell(cell: dict[str, Any]) -> Text:
    note = f"\n{cell['note']}" if cell["note"] else ""
    return Text.assemble((cell["text"], _STYLES[cell["tone"]]), (note, "dim"))
