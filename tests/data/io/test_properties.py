"""Seeded properties of the reader. For a longer run, set FUZZ_EXAMPLES."""

import csv
import io
import json
import os
import unicodedata
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from robustrec.core.errors import InputError
from robustrec.data.dataset import ReadOptions
from robustrec.data.loading import load, read_candidates, read_labels
from tests.data.io.test_formats import FORMS, FRAME, saved, triples

pytestmark = pytest.mark.filterwarnings("error")
fuzz = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", "60")))

letters = st.sampled_from(list("01a,;\t|\"'\\ :\n#é日")) | st.characters(
    codec="utf-8", exclude_characters="\0\xa0"
)
ids = st.text(letters, min_size=1, max_size=5).map(lambda text: f"<{unicodedata.normalize('NFC', text)}>")
ids = ids.filter(lambda text: unicodedata.is_normalized("NFC", text))
names = ids | st.sampled_from(["007", "7", "NA", "user", "1"])
rows = st.lists(st.tuples(names, names, st.integers(1, 5), st.integers(1, 4)), min_size=2, max_size=15)
junk = [
    b"\n",
    b"\r",
    b",",
    b";",
    b'"',
    b"\\",
    b"\0",
    b"\xff",
    b"-",
    b"e99",
    b"[",
    b"{",
    b" ",
    b"::",
    b"0",
    b"\t",
]
edits = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 40), st.sampled_from(junk) | st.binary(max_size=4)),
    min_size=1,
    max_size=3,
)


def written(rows, separator, ending):
    header = ("user", "item", "rating", "time")
    if separator is None:
        return "".join(json.dumps(dict(zip(header, row, strict=True))) + ending for row in rows)
    quoting = csv.QUOTE_MINIMAL if ending == "\r\n" else csv.QUOTE_NONNUMERIC
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=ending, quoting=quoting).writerows(
        [header, *rows]
    )
    return text.getvalue()


@fuzz
@given(
    rows,
    st.sampled_from([",", ";", "\t", "|", None]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.randoms(),
)
def test_what_is_written_is_read_whatever_the_order(tmp_path, rows, separator, ending, encoding, chance):
    assume(len({row[2] for row in rows}) > 1)
    standing = {
        (user, item): value for user, item, value, _ in sorted(rows, key=lambda row: (row[3], -row[2]))
    }
    dataset, shuffled = (
        load(saved(tmp_path, name, written(order, separator, ending).encode(encoding)))
        for name, order in (("a", rows), ("b", chance.sample(rows, len(rows))))
    )
    assert triples(dataset) == sorted((*pair, value) for pair, value in standing.items())
    assert dataset.summary.duplicates == len(rows) - len(standing)
    assert shuffled.summary.digest == dataset.summary.digest

    dataset.copy_without(dataset.ratings.user_ids.names == rows[0][0])[1](tmp_path / "copy")
    others = [row for row in rows if row[0] != rows[0][0]]
    assert (tmp_path / "copy").read_bytes() == written(others, separator, ending).encode(encoding)


@fuzz
@given(st.sampled_from(sorted(FORMS)), edits, st.sampled_from([None, None, "1,2,3", "2,1,3,4", "wide"]))
def test_a_damaged_file_is_read_soundly_or_refused(tmp_path, name, edits, columns):
    data = FORMS[name].encode() if isinstance(FORMS[name], str) else FORMS[name]
    for where, cut, insert in edits:
        at = int(where * len(data))
        data = data[:at] + insert + data[at + (cut if cut % 3 == 0 else len(insert)) :]
    path = saved(tmp_path, name, data)
    for read in (read_labels, read_candidates):
        with suppress(InputError):
            read(path, load(FRAME).ratings)
    with suppress(InputError):
        load(FRAME, ReadOptions(items=path))
    with suppress(InputError):
        dataset = load(path, ReadOptions(columns=columns))
        ratings, summary = dataset.ratings, dataset.summary
        assert ratings.scale.low < ratings.scale.high
        assert (
            np.float32(summary.low)
            <= ratings.values.min()
            <= ratings.values.max()
            <= np.float32(summary.high)
        )
        assert summary.rows == summary.ratings + summary.duplicates + summary.unrated
        assert summary.model_dump_json()
        dataset.copy_without(ratings.user_counts > 3)[1](tmp_path / "copy")


cells = st.sampled_from(
    ["", "0", "1", "5", "-1", "3.5", "99", "1e300", "x", "1600000000", "2024-13-01", "1/2/24"]
)
cells |= st.sampled_from(
    ["user", "item", "rating", "date", "Total", "#", "9999-01-01 25:00", "20240101", "٣"]
)


@fuzz
@given(st.lists(st.lists(cells, max_size=13), max_size=8), st.sampled_from([",", " ", "::"]))
def test_any_grid_of_cells_is_read_or_refused(tmp_path, grid, separator):
    path = saved(tmp_path, "grid", "\n".join(map(separator.join, grid)))
    for options in ({}, {"columns": "wide", "missing": "x"}, {"columns": "1,2,3,4", "scale": "-1:99"}):
        with suppress(InputError):
            ratings = load(path, ReadOptions(**options)).ratings
            assert np.isfinite(ratings.values).all()
            assert ratings.scale.low < ratings.scale.high


@fuzz
@given(st.lists(st.text("0123456789-/.:, TZ+MayPe", max_size=24) | cells, min_size=2, max_size=2))
def test_odd_times_lose_no_rating(times):
    assert load(FRAME.iloc[:2].assign(date=times), ReadOptions(dates="day-first")).summary.ratings == 2
