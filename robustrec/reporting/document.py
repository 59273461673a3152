"""What a report is made of. Every format lays out the same document, so that none can disagree."""

from collections.abc import Sequence
from dataclasses import dataclass, is_dataclass
from typing import Any, Literal

from robustrec.reporting.text import printable

Tone = Literal["", "good", "warn", "bad", "unknown"]


@dataclass(frozen=True)
class Text:
    text: str
    style: Literal["body", "small", "code"] = "body"


@dataclass(frozen=True)
class Callout:
    title: str
    lines: Sequence[str]
    tone: Tone


@dataclass(frozen=True)
class Bullets:
    title: str
    lines: Sequence[str]
    numbered: bool = False


@dataclass(frozen=True)
class Tiles:
    tiles: Sequence[tuple[str, str]]  # a figure, and what it is


@dataclass(frozen=True)
class Terms:
    title: str
    terms: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""  # smaller: an interval, or the grounds of a verdict
    order: float | None = None  # what a column of numbers is sorted by
    tone: Tone = ""
    heat: float | None = None  # 0 to 1


@dataclass(frozen=True)
class Table:
    """The rows that matter most come first, since a PDF prints only the start of a long table."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    labels: int = 1  # how many leading columns hold words and not figures
    note: str = ""


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    low: float | None = None  # an interval around x
    high: float | None = None


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Sequence[tuple[float, str]]  # from one end of the axis to the other


@dataclass(frozen=True)
class Panel:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Sequence[Point]]  # in the order of the legend
    style: Literal["lines", "curves", "intervals"] = "lines"


@dataclass(frozen=True)
class Chart:
    title: str
    legend: Sequence[str]
    panels: Sequence[Panel]
    across: int = 2


Block = Text | Callout | Bullets | Tiles | Terms | Table | Chart


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    front: Sequence[Block]  # page one
    sections: Sequence[Section] = ()


def words(*texts: object) -> list[Cell]:
    return [Cell("" if text is None else str(text)) for text in texts]


def plain(part: Any) -> Any:
    """As JSON values for a template, with each part's `kind`, and all text made printable."""
    if isinstance(part, str):
        return printable(part)
    if isinstance(part, list | tuple):
        return [plain(each) for each in part]
    if is_dataclass(part):
        return {"kind": type(part).__name__.lower()} | {key: plain(each) for key, each in vars(part).items()}
    return part
