"""Unix times and written dates, as Unix seconds."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from robustrec.core.errors import InputError
from robustrec.data.arrays import Floats
from robustrec.data.io.table import Cells, shown

_DAY = 86_400
_SPREADSHEET_1970 = 25_569
_DAY_AND_MONTH = r"^(\d\d?)[-/.](\d\d?)[-/.]"
_CLOCK = r"\d\d?:[\d:.]+ ?([AaPp][Mm])?"
_MOST_PARSED_SINGLY = 50_000


def read_times(column: Any, dates: str | None) -> Floats | None:
    """NaN where a row has no readable time; None if no row has one, or all are 0 or 1.

    `dates` says whether 01/02/2024 is day-first or month-first, where the column does not show it.
    """
    with warnings.catch_warnings(action="ignore"):  # pandas remarks on formats and time zones
        times = _cast(column)
        times = _parse(Cells.of(column), dates) if times is None else times
    return times if (np.abs(times) > 1).any() else None


def _cast(column: Any) -> Floats | None:
    """The quick way, for a column of nothing but numbers or ISO dates."""
    if pa.types.is_string(column.type) and pc.any(empty := pc.equal(column, "")).as_py():
        column = pc.if_else(empty, None, column)
    for kind in (pa.float64(), pa.timestamp("us"), pa.timestamp("us", "UTC")):
        try:
            column.slice(0, 100).cast(kind, safe=False)  # failing is slow, so fail on a few
            cast = column.cast(kind, safe=False)
        except pa.ArrowException:
            continue
        if kind == pa.float64():
            return _from_numbers(cast.to_numpy())
        return cast.cast(pa.int64()).to_numpy() / 1e6
    return None


def _from_numbers(numbers: Floats) -> Floats:
    """Seconds, from whichever unit their size points to."""
    numbers = np.where(np.abs(numbers) < 1e19, numbers, np.nan)
    known = numbers[numbers > 0]
    if not len(known):
        return numbers
    if known.min() >= 19_000_101 and known.max() <= 21_001_231:
        days, rows = np.unique(numbers, return_inverse=True)
        dates = _seconds(pd.Series([f"{day:.0f}" for day in days]), "%Y%m%d")[rows]
        return dates if np.isfinite(dates).sum() == len(known) else numbers
    if known.min() >= 25_000 and known.max() <= 60_000:
        return np.round((numbers - _SPREADSHEET_1970) * _DAY)
    unit = next(unit for unit in (1e9, 1e6, 1e3, 1, 0) if 2 * (known >= unit * 1e8).sum() > len(known))
    if unit:
        numbers[numbers < unit * 1e7] = np.nan  # among real times, it means "unknown" or was cut short
        numbers /= unit
    return numbers


def _parse(cells: Cells, dates: str | None) -> Floats:
    texts = cells.texts.to_pandas()
    grouped = texts.str.fullmatch(r"\d{1,3}([,. \xa0]\d{3}){2,}([.,]0+)?")
    digits = texts.mask(grouped, texts.str.replace(r"[.,]0{1,2}$|[^0-9]", "", regex=True))
    times = _from_numbers(Cells(pa.array(digits, pa.string()), np.arange(len(texts))).numbers())
    dated = texts.str.contains(r"\d\D+\d") & ~texts.str.fullmatch(_CLOCK)  # pandas would add today's date
    written = _year_first(texts[np.isnan(times) & dated.to_numpy()], dates)
    guess = len(written) and guess_datetime_format(written.max()[:60])
    for form in ("ISO8601", "%Y-%m-%d %I:%M:%S %p", "%Y-%m-%d %I:%M %p", guess or "ISO8601", "mixed"):
        if len(written) and (form != "mixed" or len(written) <= _MOST_PARSED_SINGLY):
            times[written.index] = _seconds(written, form)
            written = written[np.isnan(times[written.index])]
    return times[cells.codes]


def _year_first(texts: Any, order: str | None) -> Any:
    """Rewrites 31/12/24 and 12/31/2024, where some day above 12 tells which of the two the column uses."""
    short = texts[texts.str.match(rf"{_DAY_AND_MONTH}\d\d")]
    day_first = short.str.match(r"1[3-9]|[23]\d" if order else r"1[3-9]|[23]\d|\d+\.").any()
    month_first = short.str.match(r"\d+\D(1[3-9]|[23]\d)").any()
    if order and day_first == month_first:
        day_first = order == "day-first"
    elif len(short) and day_first == month_first:
        raise InputError(
            f"The date {shown(short.iloc[0])} could have the day or the month first. "
            "Add --dates day-first or --dates month-first."
        )
    dates = pa.array(texts, pa.string())
    for year, century in ((r"(\d{4})", ""), (r"([7-9]\d)", "19"), (r"(\d\d)", "20")):
        ordered = century + (r"\3-\2-\1" if day_first else r"\3-\1-\2")
        dates = pc.replace_substring_regex(dates, rf"{_DAY_AND_MONTH}{year}\b", ordered)
    return dates.to_pandas().set_axis(texts.index)


def _seconds(texts: Any, form: str) -> Floats:
    dates = pd.to_datetime(texts.str[:60], utc=True, errors="coerce", format=form)
    return (dates - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds().to_numpy()
