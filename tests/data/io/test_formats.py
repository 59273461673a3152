"""Files as people save them: each gives the same ratings, and a copy in the same form."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import sparse

from robustrec.core.errors import InputError
from robustrec.data.dataset import ReadOptions
from robustrec.data.io import files
from robustrec.data.loading import load

ROWS = [
    (user, item, (3 * u + 2 * i) % 10 / 2 + 0.5)
    for u, user in enumerate(["007", "7", "NA", "Zoë", "=1+1", "98765432109876543210"])
    for i, item in enumerate(["10", "2", "0306", "1e5", "null"])
    if (u + i) % 4
]
FRAME = pd.DataFrame(ROWS, columns=["user", "item", "rating"]).assign(note="ok")
CSV = FRAME.to_csv(index=False)
BARE = FRAME.iloc[:, :3].to_csv(index=False, header=False)
WIDE = FRAME.pivot(index="user", columns="item", values="rating")


def zipped(members):
    with zipfile.ZipFile(held := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return held.getvalue()


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["About this export"])
    sheet = book.create_sheet("Ratings")
    for row in [["Reviews"], [], [None, *FRAME], *([None, *row] for row in FRAME.to_numpy())]:
        sheet.append(row)
    for cell in sheet["B"]:
        cell.data_type = "s"
    book.save(held := io.BytesIO())
    return held.getvalue()


FORMS = {
    "plain.csv": CSV,
    "bare.csv": BARE,
    "tabs.tsv": CSV.replace(",", "\t"),
    "colons.dat": BARE.replace(",", "::"),
    "aligned.txt": "".join(f"  {user:22} {item:6} {value}\n" for user, item, value in ROWS),
    "pipes.txt": CSV.replace(",", "|"),
    "german.csv": "sep=;\n" + FRAME.to_csv(index=False, sep=";", decimal=","),
    "bare-german.csv": BARE.replace(",", ";").replace(".", ","),
    "names.csv": FRAME.iloc[:, ::-1].to_csv(
        header=["Review", "Star Rating (1-5)", "productID", "Customer ID"]
    ),
    "unknown-names.csv": "who,what,liking\n" + BARE,
    "titled.csv": "Ratings, all shops, May\n\nRows,22\n" + CSV.replace("\n", "\n\n,,,\n", 3) + "(22 rows)\n",
    "joined.csv": CSV.replace("\nNA", "\nuser,item,rating,note\nNA", 1),
    "printed.txt": CSV.replace(",", " | ").replace("\n", "\n-----+-----\n", 1),
    "totals.csv": CSV + "Total,5,66,\n",
    "windows.csv": CSV.replace("\n", "\r\n").encode("cp1252"),
    "mac.csv": CSV.replace("\n", "\r").rstrip(),
    "marked.csv": BARE.encode("utf-8-sig"),
    "unicode.txt": CSV.replace(",", "\t").encode("utf-16"),
    "spaced.csv": CSV.replace(",", ", "),
    "ragged.csv": CSV.replace(",ok", "", 3).replace("ok\n", "ok,,\n", 2),
    "reviews.csv": FRAME.assign(note='Fine,\n"really"').to_csv(index=False),
    "mysql.csv": CSV.replace("ok", r'"a \"b\", c"'),
    "open-quotes.tsv": CSV.replace(",", "\t").replace("ok", '"so good'),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "packed.csv.bz2": bz2.compress(CSV.encode(), 1),
    "packed.csv.xz": lzma.compress(CSV.encode()),
    "lines.jsonl": FRAME.to_json(orient="records", lines=True).replace('"7"', "7"),
    "array.json": json.dumps(FRAME.to_dict("records"), indent=2),
    "columns.parquet": FRAME.to_parquet(),
    "book.xlsx": workbook(),
    "wide.csv": WIDE.to_csv(),
    "zeros.csv": WIDE.fillna(0).to_csv(),
    "wide-totals.csv": WIDE.assign(Mean=3.21).to_csv(na_rep="NA"),
    "export.zip": zipped({"x/README.txt": "Hello", "__MACOSX/._a.csv": "", "x/a.csv": CSV}),
}


def saved(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def triples(dataset):
    return sorted(dataset.ratings.to_frame().iloc[:, :3].itertuples(index=False, name=None))


@pytest.mark.parametrize("name", FORMS)
def test_every_form_reads_alike_and_is_copied_without_an_account(name, tmp_path):
    dataset = load(saved(tmp_path, name, FORMS[name]))
    assert triples(dataset) == sorted(ROWS)
    assert dataset.paths == (tmp_path / name,)
    assert dataset.summary.rows == len(ROWS) + dataset.summary.unrated
    assert not any(text in " ".join(dataset.summary.notes) for text in ("Zoë", "007", str(tmp_path)))

    suffix, write = pickle.loads(pickle.dumps(dataset)).copy_without(dataset.ratings.user_ids.names == "007")
    write(copy := tmp_path / f"copy{suffix}")
    assert name.endswith(suffix) or name == "export.zip"
    assert triples(load(copy)) == sorted(row for row in ROWS if row[0] != "007")
    assert load(copy).summary.format == dataset.summary.format


@pytest.mark.parametrize("name", ["titled.csv", "windows.csv", "marked.csv", "reviews.csv", "lines.jsonl"])
def test_a_copy_that_drops_nobody_has_the_same_bytes(name, tmp_path):
    dataset = load(path := saved(tmp_path, name, FORMS[name]))
    dataset.copy_without(np.zeros(6, bool))[1](tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == path.read_bytes()


def test_standard_input_is_kept_for_the_copy(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CSV.encode()))))
    dataset = load("-")
    suffix, write = dataset.copy_without(dataset.ratings.user_ids.names != "NA")
    write(tmp_path / "copy")
    assert (suffix, dataset.paths) == (".csv.gz", ())
    assert gzip.decompress((tmp_path / "copy").read_bytes()).decode() == FRAME.query("user == 'NA'").to_csv(
        index=False
    )


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.astype({"user": "category", "rating": "float32"}).iloc[::-1],
        FRAME.replace({"user": {"7": 7}}).assign(note=[{"a": [1]}] * len(FRAME)),
        FRAME.set_index(["user", "item"]),
        pd.DataFrame(ROWS),
        WIDE,
        WIDE.rename_axis(None),
        WIDE.reset_index(),
    ],
)
def test_data_frames_and_their_copies(frame, tmp_path):
    dataset = load(frame)
    assert triples(dataset) == sorted(ROWS)
    dataset.copy_without(dataset.ratings.user_ids.names == "7")[1](tmp_path / "copy")
    assert triples(load(tmp_path / "copy")) == sorted(row for row in ROWS if row[0] != "7")
    assert set(map(str, frame)) <= set(pd.read_csv(tmp_path / "copy"))


def test_ids_that_became_floats_are_whole_again(tmp_path):
    frame = pd.DataFrame({"user": [1.0, 1234567890123.0, None], "item": [3.0, 4.0, 4.0], "rating": [1, 5, 2]})
    for source in (frame, saved(tmp_path, "a.csv", frame.to_csv())):
        assert triples(load(source)) == [("1", "3", 1), ("1234567890123", "4", 5)]


def test_a_sparse_matrix_keeps_its_stored_zeros(tmp_path):
    dataset = load(sparse.csr_array(([0.0, 5.0, 3.0], ([0, 2, 2], [1, 0, 7]))), ReadOptions(scale="0:5"))
    assert triples(dataset) == [("0", "1", 0), ("2", "0", 5), ("2", "7", 3)]
    dataset.copy_without(np.array([False, True]))[1](tmp_path / "copy")
    assert (tmp_path / "copy").read_text().split() == ["user,item,rating", "0,1,0.0"]


def test_a_wide_table_of_numbers(tmp_path):
    values = np.random.default_rng(0).integers(-20, 21, (30, 12)) / 2
    values[np.eye(30, 12, dtype=bool)] = np.nan
    table = pd.DataFrame(values, index=range(1, 31), columns=range(1, 13))
    counted = pd.concat([table.count(axis=1), table.fillna(99)], axis=1)
    texts = [table.to_csv(), table.to_csv(header=False), table.to_csv(index=False)]
    texts += [each.to_csv(header=False, index=False) for each in (table, counted)]
    expected = sorted((str(u), str(i), value) for (u, i), value in table.stack().dropna().items())
    for source in [table, *(saved(tmp_path, f"{k}.csv", text) for k, text in enumerate(texts))]:
        assert triples(load(source)) == expected
    with pytest.raises(InputError, match="--missing=99"):
        load(table.fillna(99))


@pytest.mark.parametrize(
    ("text", "options", "users"),
    [
        ("B000000001,A3EBHHCZO6V2A4,5\nB000000001,AZPWAXJG9OJXV,4", {}, ["AZPWAXJG9OJXV", "A3EBHHCZO6V2A4"]),
        ("item_1,a@b.org,5\nitem_2,c@d.org,4", {}, ["a@b.org", "c@d.org"]),
        ("ann,5,matrix\nbob,4,heat\nbob,1,up", {}, ["ann", "bob"]),
        ("ann,heat,like\nbob,up,dislike\ncat,up,like", {}, ["ann", "bob", "cat"]),
        ("1,70,5,0\n2,70,4,0", {}, ["1", "2"]),
        ("1,70,5\n2,70,4\n3,70,1,881250949\n4,70,1,881250949\n5,70,1,881250949", {}, list("12345")),
        (
            "review_id,user_name,user_id,title,book_id,avg_rating,rating\n1,x,a,T,7,3.3,5\n2,y,b,T,7,3.3,4",
            {},
            ["a", "b"],
        ),
        (",0,1,2\n0,7,70,5\n1,8,70,4", {}, ["7", "8"]),
        ("a,b,c\n1,7,5\n2,8,4", {"columns": ["B", 1, "c"]}, ["7", "8"]),
    ],
)
def test_the_user_column_is_found(text, options, users, tmp_path):
    dataset = load(saved(tmp_path, "a.csv", text), ReadOptions(**options))
    assert list(dataset.ratings.user_ids.names) == users


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no ratings"),
        ("user,item,rating\n", "no ratings"),
        ("user,item,quantity\na,b,1\nc,d,2", "ratings or events.*count=quantity"),
        ("1,2,1\n3,4,1\n5,6,1", "every rating is 1.*clicks"),
        ("1,1,16,5\n2,1,13,4\n2,2,3,1", "--columns 1,2,3 .*\n.*--columns 1,2,4"),
        ("0,196,242,3\n1,186,302,4\n2,186,377,1", "columns begin: 1 '0', 2 '196'"),
        ("".join(f"{k % 5},{k},{k % 4 + 1}\n" for k in range(200)), "--columns 2,1,3.*--columns 1,2,3"),
        ("member_id,customer_id,item,rating\n1,2,3,4\n1,5,3,2\n6,5,3,2", "could be"),
        ("ann,heat,five\nann,up,4\nbob,up,3\nbob,heat,2", "line 1: the rating 'five'"),
        ("u9,i9,five\nu1,i1,4\nu2,i2,3\nu2,i1,2", "line 1: the rating 'five'"),
        ("9,9,n/a\n1,1,4\n2,2,3\n2,1,2", "line 1: the rating 'n/a'"),
        ('Title\n\nuser,item,rating,text\na,b,4,"two\nlines"\n\nc,d,inf,x', "line 7: the rating 'inf'"),
        (BARE + "ann,heat,4,5\n", "line 23: 4 cells where 3"),
        (BARE + "ann\theat\t4\n", "line 23: .* no item"),
        (CSV.replace("ok", '"so good', 2), "line 2: a quote is left open"),
        ('{"user": 1, "item": 2, "rating": 3}\n\n{"user": 1,', "line 3: not valid JSON"),
        (FRAME.to_json(), "one array of them"),
        (FRAME.to_json(orient="values"), "one array of them"),
        (WIDE.T.to_csv(), "Transpose"),
        (gzip.compress(CSV.encode())[:-20], "damaged"),
        (workbook()[:-200], "damaged"),
        (zipped({"a.csv": CSV, "b.csv": CSV}), "several files"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "not text"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_refusals_name_the_file_and_the_cause(content, message, tmp_path):
    with pytest.raises(InputError, match=f"(?s)mine.csv.*{message}"):
        load(saved(tmp_path, "mine.csv", content))


def test_limits_on_expansion_and_line_length(monkeypatch, tmp_path):
    monkeypatch.setattr(files, "FREE_EXPANSION", 1 << 20)
    for packed in (gzip.compress(b"1,2,3\n" * 500_000), zipped({"a.csv": b"1,2,3\n" * 500_000})):
        with pytest.raises(InputError, match="limit of 1 MiB"):
            load(saved(tmp_path, "bomb", packed))
    with pytest.raises(InputError, match="line 23: longer than the limit of 8 MiB"):
        load(saved(tmp_path, "long.csv", BARE + "x" * (files.MAX_LINE + 1)))


def test_a_path_is_not_a_pattern_and_is_relative_to_the_base(tmp_path):
    saved(tmp_path, "g1.csv", "1,2,3\n4,5,1")
    saved(tmp_path, "g[1].csv", CSV)
    assert triples(load("g[1].csv", base=tmp_path)) == sorted(ROWS)
    with pytest.raises(InputError, match=r"Cannot read .*g2\.csv"):
        load("g2.csv", base=tmp_path)


@pytest.mark.parametrize("source", ["", "a\0b", "x" * 5000, "~nobody-here/a.csv", None], ids=range(5))
def test_what_is_no_file_is_refused(source, tmp_path):
    with pytest.raises(InputError):
        load(source, base=tmp_path)
