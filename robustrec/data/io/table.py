"""A table of any format, and its cells as text, ids and numbers."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from robustrec.core.errors import InputError
from robustrec.data.arrays import Flags, Floats, Indices
from robustrec.data.dataset import Copy

NUMBER = r"^[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]{1,3})?$"
is_number = re.compile(NUMBER).fullmatch
_FLOATED = r"^$|^\d+\.0+$|^\d(\.\d+)?(e\+(0\d|1[0-5])|E\+0\d)$"
# From 1E+11 up a spreadsheet drops digits, and from 2**53 any float does. Those ids cannot be had back.
ROUNDED = r"^\d([.,]\d+)?(E\+([1-9]\d|00\d)|e\+(1[6-9]|[2-9]\d))$|^(\d{17,}|9\d{15})\.0+$"
_EMAIL = r"^[^@\s]+@[^@\s]+\.\w+$"
FRAME = "a DataFrame"
_SAMPLE_CELLS = 20_000


class Doubt(str):
    """A note that the figures may hang on, and that every command therefore shows."""


class Cells(NamedTuple):
    """A column as its distinct texts and a code for each row, so that each text is worked on once."""

    texts: Any  # an Arrow array of trimmed strings, "" for an empty cell
    codes: Indices
    respelt: int = 0  # how many texts became the same as another

    @classmethod
    def of(cls, column: Any) -> "Cells":
        coded = column.dictionary_encode(null_encoding="encode").combine_chunks()
        texts = _as_text(coded.dictionary).fill_null("")
        if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
            texts = pa.array([unicodedata.normalize("NFC", text) for text in texts.to_pylist()])
            texts = pc.replace_substring(texts, "\N{NO-BREAK SPACE}", " ")
        return cls(texts, coded.indices.to_numpy()).respell(pc.utf8_trim_whitespace(texts))

    def respell(self, texts: Any) -> "Cells":
        """With new texts, of which some may be alike."""
        merged = texts.dictionary_encode()
        spellings = np.bincount(merged.indices)[pc.not_equal(merged.dictionary, "").to_numpy(False)]
        respelt = self.respelt + int((spellings - 1).sum())
        return Cells(merged.dictionary, merged.indices.to_numpy()[self.codes], respelt)

    def at(self, rows: Indices) -> "Cells":
        return self._replace(codes=self.codes[rows])

    def text(self, row: Any) -> str:
        return str(self.texts[self.codes[row]])

    def matching(self, pattern: str) -> Flags:
        """Marks the rows whose text holds the regular expression."""
        return self._spread(pc.match_substring_regex(self.texts, pattern))

    def among(self, texts: Iterable[str]) -> Flags:
        """Marks the rows whose text, in lower case, is one of these."""
        return self._spread(pc.is_in(pc.utf8_lower(self.texts), pa.array([*texts], pa.string())))

    def empty(self) -> Flags:
        return self._spread(pc.equal(self.texts, ""))

    def numbers(self) -> Floats:
        """NaN where a cell holds no finite number. A comma is a decimal point."""
        texts = pc.replace_substring(pc.utf8_normalize(self.texts, "NFKC"), "\N{MINUS SIGN}", "-")
        texts = pc.if_else(pc.match_substring_regex(texts, NUMBER), texts, "nan")
        values = pc.replace_substring(texts, ",", ".").cast(pa.float64()).to_numpy()
        return np.where(np.isfinite(values), values + 0.0, np.nan)[self.codes]

    def as_ids(self) -> "Cells":
        """Whole numbers that went through floating point, as 7.0 or 7e+00, get their digits back.

        Some may have and some not, as when exports are joined. E-mail addresses lose their letter case.
        """
        if pc.match_substring(self.texts, "@").true_count:
            addresses = pc.match_substring_regex(self.texts, _EMAIL)
            return self.respell(pc.if_else(addresses, pc.utf8_lower(self.texts), self.texts))
        if not self._all_match(_FLOATED):
            if pc.ends_with(self.texts, ".0").true_count and self._all_match(r"^$|^-?\d+(\.0)?$"):
                return self.respell(pc.replace_substring_regex(self.texts, r"^(-?\d{1,15})\.0$", r"\1"))
            return self
        digits = [text and f"{float(text):.16g}" for text in self.texts.to_pylist()]
        exact = all(text.isdigit() and int(text) < 2**53 for text in digits if text)
        if len(set(digits)) < len(digits) or not exact:
            return self
        return self._replace(texts=pa.array(digits))

    def strings(self) -> Any:
        return self.texts.to_numpy(zero_copy_only=False)[self.codes]

    def _all_match(self, pattern: str) -> bool:
        parts = (self.texts[:9], self.texts)  # most columns fail at once
        return not any(pc.match_substring_regex(part, pattern).false_count for part in parts)

    def _spread(self, marks: Any) -> Flags:
        if not marks.true_count:
            return np.zeros(len(self.codes), bool)
        return marks.to_numpy(zero_copy_only=False)[self.codes]


@dataclass(frozen=True)
class Places:
    """Where each row of a table stands in its source."""

    label: str
    unit: str = "row"
    first: int = 1
    numbers: Indices | None = None  # where rows do not simply count up from `first`

    def of(self, row: Any) -> str:
        return f"{self.unit} {self.first + row if self.numbers is None else self.numbers[row]}"

    def error(self, row: Any, problem: str) -> InputError:
        return InputError(f"{self.label}, {self.of(row)}: {problem}")


@dataclass
class RawTable:
    """Every row below the header, empty ones too, with each cell as it was written."""

    places: Places
    format: str
    header: list[str] | None
    columns: list[Any]  # Arrow chunked arrays
    copy: Callable[[Flags], Copy]  # the source with only the marked rows
    notes: list[str] = field(default_factory=list)
    selected: Flags | None = None  # the rows that `--where` keeps
    ordered: bool = False  # whether the rows stand in the order in which they happened

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def cells(self, column: int) -> Cells:
        return Cells.of(self.columns[column])

    def release(self, column: int) -> Any:
        """Hands a column over for good, since the text of a large file outweighs its ratings."""
        given, self.columns[column] = self.columns[column], pa.chunked_array([pa.nulls(len(self))])
        return given

    @cached_property
    def samples(self) -> list[list[str]]:
        """Each column's text in some rows spread over the table, or in all of them."""
        size = len(self) if self.selected is None else int(self.selected.sum())
        count = min(size, max(_SAMPLE_CELLS // max(len(self.columns), 10), 20))
        rows = np.linspace(0, size - 1, count).round().astype(int)
        rows = rows if self.selected is None else np.flatnonzero(self.selected)[rows]
        return [Cells.of(_take(column, rows)).strings().tolist() for column in self.columns]

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.places.label}: {problem}")


def text_column(values: Any) -> Any:
    """Python values of mixed types as an Arrow column of text."""
    texts = [value if value is None or type(value) is str else _spell(value) for value in values]
    try:
        return pa.chunked_array([texts], pa.string())
    except UnicodeError:  # half a surrogate pair, as cutting a review short leaves
        return text_column([text and text.encode(errors="backslashreplace").decode() for text in texts])


def csv_copy(header: list[str] | None, columns: list[Any]) -> Copy:
    table = pa.table(columns, names=header or [""] * len(columns))
    options = pyarrow.csv.WriteOptions(include_header=bool(header))
    return ".csv", lambda path: pyarrow.csv.write_csv(table, path, options)


def is_small(text: str, limit: float = 100) -> bool:
    """Whether `text` is a number that could be a rating."""
    return bool(is_number(text)) and abs(float(text.replace(",", "."))) <= limit


def shown(text: object) -> str:
    """A user's text, made short and safe for a terminal."""
    return repr(str(text)[:40])


def pairs(given: str, option: str, example: str) -> dict[str, str]:
    """An option of the form a=1,b=2."""
    parts = [part.partition("=") for part in given.split(",")]
    found = {key.strip(): value.strip() for key, equals, value in parts if equals and key.strip()}
    if len(found) < len(parts):
        raise InputError(f"{option} {shown(given)} must give each name once, as in {option} {example}.")
    return found


def counted(count: Any, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _spell(value: object) -> str:
    if isinstance(value, float):
        return (
            "" if value != value else str(int(value) if value.is_integer() and abs(value) < 2**53 else value)
        )
    if isinstance(value, Decimal):
        return re.sub(r"\.0*$", "", f"{value:f}")
    if isinstance(value, bytes):
        return value.decode() if value.isascii() and value.decode().isprintable() else value.hex()
    return json.dumps(value, default=str, skipkeys=True) if isinstance(value, dict | list) else str(value)


def _as_text(values: Any) -> Any:
    try:
        if pa.types.is_floating(values.type):
            values = pc.if_else(pc.is_nan(values), None, values)
            exact = 2.0 ** (np.finfo(values.type.to_pandas_dtype()).nmant + 1)
            if pc.all(pc.equal(pc.floor(values), values)).as_py():
                whole = values.cast(pa.int64(), safe=False).cast(pa.string())
                beyond = pc.greater_equal(pc.abs(values), exact)
                if not beyond.true_count:
                    return whole
                # As a spreadsheet would write it, so that an id that has lost digits is known by its form.
                spelt = [f"{value or 0:.16E}".replace("E+0", "E+00") for value in values.to_pylist()]
                return pc.if_else(beyond, pa.array(spelt), whole)
        return values.cast(pa.string())
    except pa.ArrowException:
        return text_column(values.to_pylist()).combine_chunks()


def _take(column: Any, rows: Indices) -> Any:
    """Arrow's own `take` would first copy all the chunks into one."""
    starts = np.cumsum([0, *map(len, column.chunks)])
    parts = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    taken = [
        chunk.take(part - start) for chunk, part, start in zip(column.chunks, parts, starts, strict=False)
    ]
    return pa.chunked_array(taken, column.type)
