"""Ratings that are written as numbers or in words."""

import re
import shlex

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robustrec.core.errors import InputError
from robustrec.data.arrays import Flags, Floats
from robustrec.data.io.table import Cells, counted, is_number, pairs, shown

_OPPOSITES = (
    "true/false, t/f, yes/no, y/n, like/dislike, liked/disliked, up/down, thumbs up/thumbs down, "
    "thumbs_up/thumbs_down, upvote/downvote, positive/negative, recommended/not recommended, 👍/👎"
)
BINARY_WORDS = {word: 1 - k for pair in _OPPOSITES.split(", ") for k, word in enumerate(pair.split("/"))}
_STARS = re.compile(
    r"(?:rated )?(\d+(?:[.,]\d+)?)(?: ?stars?)?(?: ?(?:/|out of|of) ?(5|10|100)(?:\.0)?)?(?: stars?)?"
)
_MOST_WORDS = 1000


def rating_values(cells: Cells, given: str | None) -> tuple[Floats, bool]:
    """Each row's rating, or NaN; and whether they came from words such as like and dislike."""
    numbers = cells._replace(codes=np.arange(len(cells.texts))).numbers()
    unread = np.flatnonzero(np.isnan(numbers))[:_MOST_WORDS]
    words = dict(zip(unread, pc.utf8_lower(cells.texts.take(unread)).to_pylist(), strict=True))
    stars = {code: match for code, word in words.items() if (match := _STARS.fullmatch(word))}
    if len({match[2] for match in stars.values()} - {None}) < 2:  # 4/5 and 4/10 are not the same rating
        numbers[list(stars)] = [float(match[1].replace(",", ".")) for match in stars.values()]
    for code, word in words.items():
        if re.fullmatch("[★⭐\ufe0f]+☆*", word):
            numbers[code] = word.count("★") + word.count("⭐")
    worded = bool(np.isnan(numbers).all())  # among stars, a "no" is not the lowest rating
    meanings = (BINARY_WORDS if worded and not given else {}) | numbers_by_word(
        given, "--values", "like=1,dislike=0"
    )
    if meanings:
        found = pc.index_in(pc.utf8_lower(cells.texts), pa.array(meanings.keys())).fill_null(-1).to_numpy()
        numbers = np.where(found < 0, numbers, np.array([*meanings.values()])[found])
    return numbers[cells.codes], worded


def numbers_by_word(given: str | None, option: str, example: str) -> dict[str, float]:
    """An option such as `--values`, with its words in lower case."""
    texts = pairs(given, option, example) if given else {}
    for word, text in texts.items():
        if not is_number(text) or abs(float(text)) > 1e6:
            raise InputError(f"{option}: {shown(word)} needs a number, as in {option} {example}.")
    return {word.lower(): float(text) for word, text in texts.items()}


def is_declared(cells: Cells, values: Floats, listed: str | None) -> Flags:
    """Marks the cells that a list such as `--missing` names, as text or as a number."""
    marks = [mark.strip() for mark in listed.split(",")] if listed else []
    numbers = [float(mark) for mark in marks if is_number(mark)]
    return cells.among(map(str.lower, marks)) | np.isin(values, numbers)


def not_a_number(cells: Cells, bad: Flags, used: Flags) -> str:
    """What to do about the first of the `bad` cells. Only a lone word or mark can mean "not rated"."""
    text, codes = cells.text(bad.argmax()), np.unique(cells.codes[bad])
    if len(codes) <= 3 and not bad[used].all() and not re.match(r"[^#]*\d", text):  # but #DIV/0! may
        fix = f"Correct it, or use --missing {shown(text)} if it means 'not rated', or --values if it is one."
    elif len(codes) <= 11:
        words = cells.texts.take(np.unique(cells.codes[used])[:21]).to_pylist()
        option = ",".join(
            f"{word[:40]}=NUMBER" for word in words if word.isprintable() and not is_number(word)
        )
        fix = f"Give each word its rating, with --values {shlex.quote(option)}."
    else:
        fix = f"Write ratings as plain numbers, such as 4 or 4.5 ({counted(bad.sum(), 'cell')} to change)."
    return f"the rating {shown(text)} is not a number. {fix}"
