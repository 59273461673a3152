"""Folders, nested JSON, Parquet's types and SQLite: the same rows give the same digest."""

import json
import pickle
import sqlite3
import uuid
from contextlib import closing
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from robustrec.core.errors import InputError
from robustrec.data.dataset import ReadOptions
from robustrec.data.loading import load
from tests.data.io.test_formats import saved

ROW = np.arange(60)
SHOP = pd.DataFrame(
    {
        "user_id": 76561197960265700 + ROW // 5,
        "item_id": [f"mug-{k % 7}" for k in ROW],
        "rating": (ROW % 9 + 2) / 2,
        "created_at": pd.Timestamp("2024-03-01") + pd.to_timedelta(ROW, "D"),
        "body": 'Fine,\n"really"',
    }
)
DIGEST = load(SHOP).summary.digest
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "json": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "parquet": lambda frame, path: frame.to_parquet(path, index=False),
}


def assert_read_and_copied(source, folder, **options):
    dataset = load(source, ReadOptions(**options))
    assert dataset.summary.digest == DIGEST
    suffix, write = pickle.loads(pickle.dumps(dataset)).copy_without(np.arange(12) == 0)
    write(copy := folder / f"copy{suffix}")
    assert load(copy).summary.digest == load(SHOP[5:]).summary.digest
    assert load(copy).summary.unused_columns == dataset.summary.unused_columns
    return dataset


def shards(folder, *endings):
    folder.mkdir()
    for name in ("_SUCCESS", ".part-0.crc", "README.md"):
        saved(folder, name, "no data")
    for k, ending in enumerate(endings):
        WRITERS[ending](SHOP[k :: len(endings)].iloc[:, :: -1 if k else 1], folder / f"part-{k}.{ending}")
    return folder


@pytest.mark.parametrize("endings", [*([ending] * 3 for ending in WRITERS), list(WRITERS)], ids=str)
def test_a_folder_or_several_files(endings, tmp_path):
    folder = shards(tmp_path / "export", *endings)
    files = sorted(folder.glob("part*"))
    assert assert_read_and_copied(folder, tmp_path).paths == tuple(files)
    assert assert_read_and_copied(files, tmp_path).source == tuple(files)


def test_a_partition_is_a_column(tmp_path):
    SHOP.to_parquet(tmp_path / "export", partition_cols=["rating"], index=False)
    assert_read_and_copied(tmp_path / "export", tmp_path)


def test_faults_name_the_shard(tmp_path):
    folder = shards(tmp_path / "export", "csv", "csv")
    SHOP[:2].assign(rating=[4, 55]).to_csv(folder / "z.csv", index=False)
    with pytest.raises(InputError, match=r"line 4 of 'z\.csv': the rating 55"):
        load(folder)
    SHOP.rename(columns={"rating": "stars"}).to_csv(folder / "z.csv", index=False)
    with pytest.raises(InputError, match=r"(?s)different columns.*part-0\.csv.*'rating'.*z\.csv.*'stars'"):
        load(folder)
    (folder / "_delta_log").mkdir()
    with pytest.raises(InputError, match="deleted rows"):
        load(folder)


def test_nested_keys_in_a_wrapped_array(tmp_path):
    rows = [
        {
            "reviewer": {"id": {"$oid": str(user)}, "name": "Bo K."},
            "product": {"id": item},
            "rating": rating,
            "createdAt": {"$date": {"$numberLong": str(int(time.timestamp() * 1000))}},
        }
        for user, item, rating, time, _ in SHOP.itertuples(index=False)
    ]
    for indent in (None, 1):
        text = json.dumps({"links": [{"rel": "next"}], "data": {"reviews": rows}}, indent=indent)
        dataset = assert_read_and_copied(saved(tmp_path, "a.json", text), tmp_path)
        assert dataset.summary.columns == ("reviewer.id", "product.id", "rating", "createdAt")
    both = saved(tmp_path, "b.json", json.dumps({"held": rows[:9], "shown": rows}))
    with pytest.raises(InputError, match="--table held or --table shown"):
        load(both)
    assert load(both, ReadOptions(table="shown")).summary.digest == DIGEST


USERS, ITEMS = SHOP["user_id"].tolist(), SHOP["item_id"].tolist()
TYPED = [
    ("user_id", pa.array(map(Decimal, USERS), pa.decimal128(38, 9))),
    ("user_id", pa.array(map(Decimal, USERS), pa.decimal256(76, 38))),
    ("user_id", pa.array(USERS, pa.uint64())),
    *(("item_id", pa.array(ITEMS, kind)) for kind in (pa.string_view(), pa.binary_view(), pa.large_binary())),
    ("item_id", pa.array(ITEMS).dictionary_encode()),
    ("rating", pa.array(SHOP["rating"].to_numpy(np.float16))),
    ("rating", pa.array(map(Decimal, SHOP["rating"]), pa.decimal128(3, 2))),
    ("created_at", pa.array(SHOP["created_at"].dt.to_period("D"))),
    ("created_at", pa.array(SHOP["created_at"].dt.date)),
    ("created_at", pa.array(SHOP["created_at"], pa.timestamp("ns", "UTC"))),
    ("body", pa.array([{"tags": ["a"]}] * 60, pa.struct([("tags", pa.list_(pa.string_view()))]))),
    ("body", pa.array([[("a", 1)]] * 60, pa.map_(pa.string(), pa.int8()))),
    ("body", pa.array([uuid.UUID(int=1).bytes] * 60, pa.uuid())),
    ("body", pa.array(ROW, pa.duration("s"))),
    ("body", pa.array(ROW, pa.time64("us"))),
]


@pytest.mark.parametrize(("name", "column"), TYPED, ids=[str(column.type) for _, column in TYPED])
def test_parquet_types(name, column, tmp_path):
    table = pa.Table.from_pandas(SHOP).replace_schema_metadata()
    pq.write_table(table.set_column(table.column_names.index(name), name, column), tmp_path / "a.parquet")
    assert_read_and_copied(tmp_path / "a.parquet", tmp_path)


@pytest.fixture
def database(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "my shop?.db")) as connection:
        SHOP.to_sql("reviews", connection, index=False)
        SHOP[["item_id"]].to_sql("products", connection, index=False)
    return path


def test_sqlite(database, tmp_path):
    assert assert_read_and_copied(database, tmp_path).paths == (database,)
    assert_read_and_copied(f"sqlite:///{database}", tmp_path, query="SELECT * FROM reviews ORDER BY rating;")
    with pytest.raises(InputError, match="no such table: absent"):
        load(database, ReadOptions(query="SELECT * FROM absent"))


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM reviews RETURNING *",
        "SELECT 1; DROP TABLE reviews",
        "VACUUM INTO '{}'",
        "ATTACH '{}' AS b",
    ],
)
def test_sqlite_is_never_written(query, database, tmp_path):
    before = database.read_bytes()
    with pytest.raises(InputError, match="only reads"):
        load(database, ReadOptions(query=query.format(tmp_path / "new.db")))
    assert (database.read_bytes(), list(tmp_path.iterdir())) == (before, [database])
