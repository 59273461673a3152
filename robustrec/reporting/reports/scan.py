"""What a detector found in one file, and its report."""

from dataclasses import dataclass
from math import isnan
from typing import Any

import pandas as pd

from robustrec.data.dataset import DataSummary
from robustrec.reporting.document import (
    Block,
    Bullets,
    Callout,
    Cell,
    Document,
    Section,
    Table,
    Text,
    Tiles,
    words,
)
from robustrec.reporting.render.notebook import Displayed
from robustrec.reporting.sections.reading import describe_reading
from robustrec.reporting.text import counted, decimal, item_name, percent, shortened

_MEANS = {"Mean with flagged": "mean_with", "Mean without": "mean_without"}
_ON_PAGE_ONE, _NEXT_IN_LINE, _MOST_LISTED = 5, 10, 1_000


@dataclass(frozen=True, eq=False)
class Scan(Displayed):
    """What a detector found in one file.

    Attributes
    ----------
    accounts : DataFrame
        `user`, `score`, `flagged` and `reasons`, the most suspect first.
    items : DataFrame
        The items that seem to be under attack: `item`, `goal`, `score`, `accounts`, `title`, and then
        `ratings`, `mean_with` and `mean_without`, or for events `users`.
    """

    accounts: pd.DataFrame
    items: pd.DataFrame
    detector: str
    data: DataSummary
    rerun: str
    max_flagged: int | None = None
    false_alarms: float | None = None  # the share of genuine accounts that the detector may flag
    catches: str = ""
    misses: str = ""
    notes: tuple[str, ...] = ()
    action: str = "remove"

    @property
    def flagged(self) -> int:
        return int(self.accounts["flagged"].sum())

    @property
    def passed(self) -> bool:
        return self.max_flagged is None or self.flagged <= self.max_flagged

    def blocks(self) -> list[Block]:
        return summarise_scan(self)


def describe_scan(scan: Scan) -> Document:
    data = scan.data
    tiles = [
        (f"{scan.flagged:,}", "accounts flagged"),
        (percent(scan.flagged / data.users), f"of all {data.users:,} accounts"),
        (f"{len(scan.items):,}", "items that seem to be under attack"),
    ]
    front = [_finding(scan), *_gate(scan), Tiles(tiles), *_advice(scan)]
    shown = min(scan.flagged, _MOST_LISTED)
    accounts = [
        *_accounts(scan, "Flagged, the most suspect first", 0, shown),
        *([Text(f"accounts.csv lists all {scan.flagged:,}.")] if shown < scan.flagged else []),
        *_accounts(scan, "The most suspect of those not flagged", scan.flagged, scan.flagged + _NEXT_IN_LINE),
    ]
    method: list[Block] = [
        Bullets("How the data was read", describe_reading(data)),
        *([Text(f"What {scan.detector} catches: {scan.catches}")] if scan.catches else []),
        Text(scan.rerun, "code"),
    ]
    sections = [Section("Items under attack", _items(scan, "", _MOST_LISTED))] if len(scan.items) else []
    subtitle = f"{data.name}: {data.size} of {data.items:,} items, scanned by {scan.detector}."
    sections += [Section("Accounts", accounts), Section("Data and method", method)]
    return Document("Which accounts look fake?", subtitle, front, sections)


def summarise_scan(scan: Scan) -> list[Block]:
    return [
        _finding(scan),
        *_items(scan, "Items that seem most under attack", _ON_PAGE_ONE),
        *_accounts(scan, "The most suspect accounts", 0, min(scan.flagged, _ON_PAGE_ONE)),
        *_advice(scan),
        *_gate(scan),
    ]


def _gate(scan: Scan) -> list[Block]:
    if scan.max_flagged is None:
        return []
    line = f"{counted(scan.flagged, 'account')} flagged; the maximum is {scan.max_flagged:,}."
    return [Callout("Gate passed", [line], "good") if scan.passed else Callout("Gate failed", [line], "bad")]


def _finding(scan: Scan) -> Callout:
    if not scan.flagged:
        line = f"None of the {scan.data.users:,} accounts was flagged. That does not prove the file clean."
        if len(scan.items):
            each = scan.items.iloc[0]
            doubt = (
                f"But {item_name(each['item'], each['title'])} has an unusual audience. Look at who took it."
            )
            return Callout("No account is flagged, but an item stands out", [line, doubt], "warn")
        return Callout("No account looks fake", [line], "unknown")
    lines = [
        f"The strongest sign is a {each['goal']} of {item_name(each['item'], each['title'])} by "
        f"{counted(each['accounts'], 'account')}. {_effect(each)}"
        for each in scan.items.head(1).to_dict("records")
    ] or ["No item stands out as their target."]
    chance = (scan.false_alarms or 0) * scan.data.users
    if chance:
        lines.append(
            f"The detector is set to flag at most about {percent(scan.false_alarms)} of genuine accounts, "
            f"which is {chance:,.0f} here."
        )
    title = (
        f"{scan.flagged:,} of {scan.data.users:,} accounts {'looks' if scan.flagged == 1 else 'look'} fake"
    )
    return Callout(title, lines, "bad" if scan.flagged > chance else "warn")


def _effect(item: dict[Any, Any]) -> str:
    if "mean_with" not in item:
        return f"It has {counted(item['users'], 'user')} in all."
    return (
        f"Its mean rating is {decimal(item['mean_with'], 2)} with the flagged accounts and "
        f"{_mean(item['mean_without']).text} without them."
    )


def _advice(scan: Scan) -> list[Block]:
    withheld = (
        "accounts" if scan.action == "remove" else f"accounts' {scan.data.feedback} of the items under attack"
    )
    actions = [
        "Check the reasons in accounts.csv before acting on an account: a flag is suspicion, not proof.",
        f"Train on the sanitised copy, which is the input less the flagged {withheld}.",
        "Give the accounts that you have checked to --labels, and scan again.",
    ]
    missed = [
        scan.misses or "Its file does not say what this detector misses.",
        "To measure what gets past it on this data, run robustrec scenario.",
    ]
    return [
        Bullets("What to do", actions if scan.flagged else [], numbered=True),
        Bullets("What it could have missed", missed),
        Bullets("Notes on this run", [*scan.data.doubts, *scan.notes]),
    ]


def _mean(value: float) -> Cell:
    return Cell("none", "no other ratings") if isnan(value) else Cell(decimal(value, 2), order=value)


def _items(scan: Scan, title: str, most: int) -> list[Block]:
    means = _MEANS if scan.data.feedback == "ratings" else {}
    rows = [
        [
            Cell(shortened(each["item"], 200), shortened(each["title"])),
            Cell(each["goal"]),
            Cell(decimal(each["score"], 2), order=each["score"]),
            Cell(f"{each['accounts']:,}", f"of {each['ratings' if means else 'users']:,}", each["accounts"]),
            *(_mean(each[column]) for column in means.values()),
        ]
        for each in scan.items.head(most).to_dict("records")
    ]
    columns = ["Item", "Goal", "Score", "Accounts", *means]
    return [Table(title, columns, rows, labels=2)] if rows else []


def _accounts(scan: Scan, title: str, start: int, stop: int) -> list[Block]:
    labels = ["Account", "Reasons"] if start < scan.flagged else ["Account"]
    rows = [
        [
            *words(shortened(each["user"], 200), each["reasons"])[: len(labels)],
            Cell(decimal(each["score"], 2), order=each["score"]),
        ]
        for each in scan.accounts.iloc[start:stop].to_dict("records")
    ]
    return [Table(title, [*labels, "Score"], rows, labels=len(labels))] if rows else []
