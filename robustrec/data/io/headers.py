"""What column names mean, and which row holds them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from robustrec.data.io.table import counted, is_number

FIRST_ROWS = 200  # how many are looked at
# For each role, tiers of names from the surest down.
_NAMES = {
    "user": (
        "user uid",
        "customer reviewer member account rater visitor client profile person reader buyer shopper student "
        "player guest subscriber viewer listener cust usr benutzer nutzer kunde utilisateur usuario cliente",
        "username author email login critic u",
    ),
    "item": (
        "item iid",
        "movie product book asin isbn sku film article business anime game song track recipe hotel app joke "
        "restaurant place content video show course listing beer wine prod artikel produkt produit producto",
        "artist album ean upc mid pid i",
    ),
    "rating": (
        "userrating myrating",
        "rating",
        "ratings stars star starrating overall bewertung sterne calificacion valoracion puntuacion",
        "score",
        "rate grade vote value preference mark note nota voto liked r",
    ),
    "time": (
        "timestamp unixreviewtime unixtime epoch",
        "time date datetime ts tstamp rated ratedat ratedon reviewedat created createdat createdon dateadded",
        "updatedat when datum zeit fecha t",
    ),
    "fake": ("fake", "label spam spammer shill fraud bot attacker malicious", "flagged class"),
    "title": ("title", "name titel titre titulo"),
    "genres": ("genres genre", "categories category", "tags"),
    "rank": ("rank", "position"),
    "score": ("score",),
}
_TIERS = {role: [set(tier.split()) for tier in tiers] for role, tiers in _NAMES.items()}
_KEY_ENDINGS = {"id", "ids", "idx", "index", "no", "nr", "number", "key", "code", "uuid", "hash"}
_AGGREGATES = {"avg", "average", "mean", "num", "n", "total", "count", "predicted", "min", "max", "imdb"}

Row = Sequence[str]


@lru_cache(maxsize=4096)
def fit(name: str, role: str) -> int:
    """How surely a column's name means `role`; 0 if it does not."""
    # A unit or a type may follow: "Rating (1-5)", "user_id:token".
    name = unicodedata.normalize("NFKD", re.sub(r"(?<=.)[(\[:].*", "", name[:80]))
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub("[\u0300-\u036f]", "", name)).lower()
    words = re.findall(r"[a-z]+|[0-9]+", name)
    if role in ("user", "item") and words:
        words = re.sub(
            r"(?<=\w{3})id$", " id", " ".join(words[1:] + words[:1] if words[0] == "id" else words)
        ).split()
    keyed = role in ("user", "item") and len(words) > 1 and words[-1] in _KEY_ENDINGS
    stem = words[:-1] if keyed else words
    if not stem or _AGGREGATES.intersection(stem):
        return 0
    for tier, names in enumerate(_TIERS.get(role, [{role}])):
        if "".join(stem) in names:
            return 50 - 10 * tier + 25 * keyed
        if stem[-1] in names and len(stem[-1]) > 1:
            return 49 - 10 * tier + 15 * keyed
    if role == "rating" and stem[0] == "rating" and stem[-1] in ("value", "val", "given", "5", "10"):
        return 30
    if role in ("user", "item") and stem[-1] in ("name", "title"):
        return int(stem == ["title"] and role == "item") or 2 * bool(fit(" ".join(stem[:-1]), role))
    return 0


def is_plainly_rating(name: str) -> bool:
    """True of "Rating" and "Stars", but not of "Score" or "Seller rating", which may be something else."""
    return fit(name, "rating") in (50, 40, 30)


def roles_named(row: Row) -> int:
    return sum(any(fit(cell, role) for cell in row[:40]) for role in _NAMES)


def filled(row: Row) -> int:
    """The row's width without the empty cells at its end."""
    return next((width for width in range(len(row), 0, -1) if row[width - 1].strip()), 0)


def commonest(values: Sequence[int]) -> int:
    """The largest of the most frequent."""
    return max(Counter(values).items(), key=lambda pair: pair[::-1], default=(0, 0))[0]


def find_start(rows: Sequence[Row], unit: str) -> tuple[int, list[str] | None, list[str]]:
    """From a table's first rows: the index of the first row of data, the header if any, and notes."""
    rows = [[cell.strip() for cell in row] for row in rows]
    used = [index for index, row in enumerate(rows) if any(row)]
    body = [rows[index] for index in used[len(used) // 2 :]]
    least = min(3, commonest([filled(row) for row in body]))
    numeric = [
        column
        for column in range(min(max(map(len, body), default=0), 40))
        if 2 * sum(bool(is_number(cell)) for cell in _column(body, column)) > len(_column(body, column))
    ]

    def is_data(index: int) -> bool:
        row, below = rows[index], rows[index + 1 :]
        if filled(row) < least or re.match(r"(#|%|//)(\s|%|$)", row[0]):
            return False
        recurs = [cell in _column(below, column) for column, cell in enumerate(row[:3])]
        if (names := row[not row[0] :]) == list(map(str, range(max(len(names), 3)))):  # pandas' default names
            return recurs[0]
        if any(_column([row], column) and is_number(row[column]) for column in numeric):
            return roles_named(row) < 2 or all(is_number(row[k]) for k in numeric if k < len(row))
        # No number where the others have one: a header, unless it is a row whose rating is bad.
        digits = [any(map(str.isdigit, cell)) for cell in row if cell]
        if (named := roles_named(row)) > 1 or (named and not any(digits)):
            return False
        return not numeric or any(recurs) or (digits[0] and not all(digits))

    start = next((index for index in used if is_data(index)), len(rows))
    above = [index for index in used if index < start]
    headings = [index for index in above if filled(rows[index]) >= least and rows[index][0][:2] != "# "]
    headings = [
        index for index in above if roles_named(rows[index]) > 1 and filled(rows[index]) > 1
    ] or headings
    best = max(headings, key=lambda index: (roles_named(rows[index]), index), default=None)
    if best is None:
        return start, None, _titles(len(above), unit)
    unnamed = [] if roles_named(rows[best]) else [f"Took the {unit} above the first row of data as a header."]
    # What follows the header is data, whatever it looks like, so that a bad first row is reported.
    return best + 1, list(rows[best]), _titles(above.index(best), unit) + unnamed


def _column(rows: Sequence[Row], column: int) -> list[str]:
    return [row[column] for row in rows if column < len(row) and row[column]]


def _titles(count: int, unit: str) -> list[str]:
    return [f"Left out {counted(count, unit)} of titles or comments above the table."] if count else []
