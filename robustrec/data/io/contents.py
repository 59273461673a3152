"""What a column holds, judged by a sample of its cells."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from robustrec.data.arrays import Floats
from robustrec.data.io.table import Cells, is_small, text_column
from robustrec.data.io.times import read_times
from robustrec.data.io.values import BINARY_WORDS, rating_values

Sample = Sequence[str]

NOBODY = (
    r"(?i)^\W*(guest|gast|invité|invitado|anon|anonym(e|ous)?|an[oó]nimo|unknown|deleted|null|none|nan|n/?a|"
    r"undefined|not set|(a|amazon|verified) (buyer|customer))([ _-]?(user|customer))?\W*$"
    r"|^(-1?|\?|\\N|[0-]{32,36})$"
)
is_nobody = re.compile(NOBODY).match
MOST_LEVELS = 21  # of a scale of ratings in steps
ENOUGH_ROWS = 50  # to judge a column by how its values are spread
_is_date = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}(\b|T)|(\w+,? ){2,3}(19|20)\d\d\b").match
_EPOCH = re.compile(r"([3-9]\d{8}|[12]\d{9})(\d{3}){0,3}(\.\d+)?|\d\.\d+[eE]\+?(0?[89]|1[12])")
_is_sentence = re.compile(r"(\S+\s+){6}|(\S+\s+){2,}\S*[a-z][.!?]$").match
_is_nested = re.compile(r"[\[{]\s*['\"{]|\[[\d, ]*\]$").match
_is_phrase = re.compile(r"\S+ [a-z]+ ").match
is_action = re.compile(r"(?i)(?<!re)view|click|cart|basket|purchase|buy(?!er)|order|transaction|^pv$").search


def mostly(sample: Sample, test: Callable[[str], Any]) -> bool:
    """Nine in ten of the texts pass, or all but one."""
    texts = Counter(filter(None, sample))
    passed = sum(count for text, count in texts.items() if test(text))
    return passed >= max(1, min(0.9 * texts.total(), texts.total() - 1))


def levels(sample: Sample) -> set[str]:
    return set(sample) - {""}


def is_free_text(sample: Sample) -> bool:
    phrases = _often(sample, _is_phrase, 0.9) and len(set(sample)) == len(sample) > ENOUGH_ROWS
    return phrases or _often(sample, _is_sentence, 0.3) or holds_lists(sample)


def holds_lists(sample: Sample) -> bool:
    """Such as all the products of an order, in one cell."""
    return _often(sample, _is_nested, 0.3)


def holds_names(sample: Sample) -> bool:
    """Such as "Bo K.", "Blue mug" or "Anna"."""
    return _often(sample, lambda text: " " in text, 0.1) or _often(
        sample, lambda text: len(text) > 1 and text.isalpha() and text.istitle(), 0.9
    )


def could_be_ids(sample: Sample) -> bool:
    flags = {text.lower() for text in levels(sample)} <= {"true", "false", "yes", "no"}
    return not (flags or is_free_text(sample) or holds_dates(sample))


def holds_dates(sample: Sample) -> bool:
    return (
        mostly(sample, lambda text: _is_date(text) and not re.search("[a-z]{10}", text))
        and len(times(sample)) > 0
    )


def holds_times(sample: Sample) -> bool:
    """Written dates or Unix times, which are known without a name."""
    return holds_dates(sample) or mostly(
        sample, lambda text: _EPOCH.fullmatch(re.sub(r"[,. ](?=\d{3}\b)", "", text))
    )


def holds_actions(sample: Sample) -> bool:
    return len(levels(sample)) <= MOST_LEVELS and any(map(is_action, levels(sample)))


def holds_stars(sample: Sample) -> bool:
    return mostly(sample, lambda text: is_small(text, 10))


def ratings(sample: Sample) -> Floats:
    """The cells as ratings; none unless at least half can be read as such."""
    values = (
        rating_values(Cells.of(text_column(filter(None, sample))), None)[0] if any(sample) else np.zeros(0)
    )
    return _if_half(values)


def times(sample: Sample) -> Floats:
    """Each cell as a time, or NaN; none unless at least half of the filled cells can be read as such."""
    found = read_times(text_column(sample), "day-first")
    return (
        found if found is not None and 2 * np.isfinite(found).sum() >= sum(map(bool, sample)) else np.zeros(0)
    )


def could_be_ratings(sample: Sample) -> bool:
    """A few small numbers, or words such as like and dislike."""
    values = ratings(sample)
    return len(set(values)) > 1 and float(np.quantile(np.abs(values), 0.9)) <= 100


def looks_like_stars(sample: Sample) -> bool:
    """Ratings lean to the top of their range, and votes and quantities to the bottom."""
    values = ratings(sample)
    if not (3 <= len(set(values)) <= MOST_LEVELS and holds_stars(sample)):
        return False
    return bool(values.mean() - values.min() >= 0.45 * np.ptp(values))


def looks_like_counts(sample: Sample) -> bool:
    """Most are the lowest value, as with quantities."""
    values = ratings(sample)
    return len(values) >= ENOUGH_ROWS and 0 <= values.min() == np.median(values) and not (values % 1).any()


def describes(sample: Sample, owners: Sample, others: Sample) -> bool:
    """Whether each owner has one value, as an item has a price. Such a column says nothing about a row.

    A pair of an owner and an other counts once, and the agreement must be far beyond chance.
    """
    rows = {row for row in zip(owners, others, sample, strict=True) if all(row)}
    known = {owner for owner, _, _ in rows}
    if not rows or len({(owner, text) for owner, _, text in rows}) > len(known):
        return False
    shares = np.array([*Counter(text for _, _, text in rows).values()]) / len(rows)
    return bool((len(rows) - len(known)) * (1 - shares @ shares) >= ENOUGH_ROWS)


def is_rejection(word: str) -> bool:
    """Whether a kind of event says that the user did not want the item."""
    return BINARY_WORDS.get(word) == 0 or bool(re.search("remov|return|refund|cancel|unlike|skip|hide", word))


def _if_half(values: Floats) -> Floats:
    known = values[np.isfinite(values)]
    return known if 2 * len(known) >= len(values) else known[:0]


def _often(sample: Sample, test: Callable[[str], Any], share: float) -> bool:
    texts = list(filter(None, sample))
    return sum(bool(test(text)) for text in texts) > share * len(texts)
