"""Page one of a document, on a terminal."""

from collections.abc import Iterable
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from robustrec.reporting.document import Block, plain

_STYLES = {"": "", "good": "bold blue", "warn": "bold yellow", "bad": "bold red", "unknown": "bold magenta"}
_LOG_WIDTH = 120


def show(blocks: Iterable[Block]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _LOG_WIDTH

    def say(text: str, style: str = "") -> None:
        # In a log a sentence stays on one line, where a search can find it.
        encoded = text.encode(console.encoding, "backslashreplace").decode(console.encoding)
        console.print(Text(encoded, style), soft_wrap=not console.is_terminal)

    for block in plain(list(blocks)):
        match block["kind"]:
            case "callout":
                say(f"\n{block['title']}", _STYLES[block["tone"]])
                say("\n".join(block["lines"]))
            case "bullets" if block["lines"]:
                say(f"\n{block['title']}", "bold")
                for number, line in enumerate(block["lines"], 1):
                    say(f"{number}. {line}" if block["numbered"] else f"- {line}")
            case "table":
                say(f"\n{block['title']}", "bold")
                with console.capture() as drawn:
                    console.print(_table(block))
                console.print(Text.from_ansi(drawn.get()))
            case "text" if block["style"] != "small":
                say(f"\n{block['text']}")


def _table(block: dict[str, Any]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, name in enumerate(block["columns"]):
        table.add_column(Text(name), justify="left" if place < block["labels"] else "right", overflow="fold")
    for row in block["rows"]:
        table.add_row(*map(_cell, row))
    return table


def _cell(cell: dict[str, Any]) -> Text:
    return Text.assemble(
        (cell["text"], _STYLES[cell["tone"]]), (f"\n{cell['note']}" * bool(cell["note"]), "dim")
    )
