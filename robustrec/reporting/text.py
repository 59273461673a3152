"""Words and numbers as reports spell them. Users' text stays text: account ids are written by attackers."""

from collections.abc import Iterable

UNDEFINED = "n/a"


def printable(text: str) -> str:
    """With control and direction characters spelt out, so that they move no cursor and reverse no line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def shortened(text: str, longest: int = 60) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def item_name(item: str, title: str = "") -> str:
    return f"item “{shortened(item)}”" + (f" ({shortened(title)})" if title else "")


def percent(share: float | None) -> str:
    """Never rounded to 0% or 100%: those mean nobody and everybody."""
    if share is None:
        return UNDEFINED
    size = abs(share)
    if 0 < size < 0.00005:
        return "<0.01%" if share > 0 else "~0%"
    if 0.99995 <= size < 1:
        return ">99.99%" if share > 0 else "<-99.99%"
    digits = 2 if size < 0.01 or 0.999 < size < 1 else 1 if size < 0.1 or 0.99 < size < 1 else 0
    return f"{round(share * 100, digits) + 0:g}%"


def decimal(value: float | None, digits: int = 3) -> str:
    return UNDEFINED if value is None else f"{round(value, digits) + 0:.{digits}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], most: int = 12) -> str:
    words = list(dict.fromkeys(names))
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join([", ".join(words[:-1]), words[-1]]) if len(words) > 1 else "".join(words)
