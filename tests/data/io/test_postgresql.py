"""A real PostgreSQL server, which these tests start in a temporary folder."""

import os
import pickle
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote

import pytest

import robustrec
from robustrec.core.errors import InputError
from robustrec.data.dataset import ReadOptions
from robustrec.data.loading import load
from tests.data.io.test_sources import DIGEST, SHOP, assert_read_and_copied
from tests.experiment.stand_ins import FRAME
from tests.reporting.runs import command

psycopg = pytest.importorskip("psycopg")
PASSWORD = "hunter2/@secret"
ALL = "SELECT * FROM reviews"


@pytest.fixture(scope="module")
def url():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        (pytest.fail if os.environ.get("ROBUSTREC_NEEDS_POSTGRESQL") else pytest.skip)("needs PostgreSQL")
    owner = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            words = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(words, cwd=folder, user=owner, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        if owner:
            shutil.chown(folder, owner)
        run("initdb", "-U", "shop", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "--no-sync")
        run("pg_ctl", "-o", f"-h 127.0.0.1 -p {port} -k ''", "-l", "log", "-w", "start")
        try:
            address = f"postgresql://shop:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/postgres"
            fill(address)
            yield address
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")


def fill(url):
    with psycopg.connect(url) as connection:
        connection.execute(
            "CREATE TABLE reviews (user_id numeric(38, 9), item_id text, rating numeric(2, 1), "
            "created_at timestamp, body text); CREATE TABLE stars (user_id text, item_id text, rating real);"
            "CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM reviews RETURNING 1' LANGUAGE sql"
        )
        for name, frame in (("reviews", SHOP), ("stars", FRAME.iloc[:, :3])):
            with connection.cursor().copy(f"COPY {name} FROM STDIN (FORMAT csv)") as copy:
                copy.write(frame.to_csv(index=False, header=False))


def refusal(url, query=ALL):
    with pytest.raises(InputError) as error:
        load(url, ReadOptions(query=query))
    assert "hunter" not in str(error.value)
    return str(error.value)


def test_a_query_gives_the_same_digest(url, tmp_path):
    dataset = assert_read_and_copied(url, tmp_path, query=f"{ALL} WHERE item_id LIKE 'mug%';")
    assert b"hunter" not in pickle.dumps(dataset)
    zoned = "SELECT user_id, item_id, rating, created_at AT TIME ZONE 'UTC' AS created_at FROM reviews"
    assert_read_and_copied(f"{url}?options=-cTimeZone%3DAsia/Tokyo", tmp_path, query=zoned)
    assert_read_and_copied(url.replace("postgresql", "postgresql+psycopg"), tmp_path, table="public.reviews")


def test_failures_name_their_cause(url):
    assert "password authentication failed" in refusal(url.replace("hunter2", "hunter3"))
    assert '"nothing" does not exist' in refusal(url, "SELECT * FROM nothing")
    assert "was lost" in refusal(url, "SELECT *, pg_terminate_backend(pg_backend_pid()) FROM reviews")
    assert "--query" in refusal(url, None)
    assert "no ratings" in refusal(url, f"{ALL} LIMIT 0")
    assert "%40" in refusal(url.replace("%40", "@"))
    assert "%25" in refusal(url.replace("%40", "%zz"))
    assert "must look like" in refusal(url.replace("://", ":/"))


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://shop@{}?password=a&hunter",
        "postgresql://shop@{}?pwd=hunter",
        "postgresql://shop@{}?pass%77ord=hunter",
        " postgresql://shop:hunter@{}",
        "shop:hunter@{}",
        "host={} password=hunter",
    ],
)
def test_a_mistyped_address_does_not_show_its_password(url, form):
    refusal(form.format(url.partition("@")[2]))


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM reviews RETURNING *",
        "WITH gone AS (DELETE FROM reviews RETURNING *) SELECT * FROM gone",
        "SELECT 1; COMMIT; DELETE FROM reviews; COMMIT",
        "SELECT wipe()",
    ],
)
def test_a_query_that_writes_changes_nothing(url, query):
    assert "only reads" in refusal(url, query)
    assert load(url, ReadOptions(query=ALL)).summary.digest == DIGEST


def test_the_password_is_in_nothing_that_is_written(url, tmp_path):
    scenario = {
        "data": {"path": url, "table": "stars"},
        "trials": 1,
        "recommender": [{"kind": "popularity"}],
        "attack": [{"kind": "auto", "effort": 8, "size": 5}],
    }
    robustrec.scenario(scenario, out=tmp_path / "run", jobs=1)
    code, printed = command("detect", url, "--table", "stars", "--out", tmp_path / "scan", "--jobs", "1")
    written = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert code == 0
    assert {"results.json", "sanitised.csv"} <= {path.name for path in written}
    assert any(path.suffix == ".toml" for path in written)
    assert "hunter" not in printed + command("scenario", url)[1]
    assert [path.name for path in written if b"hunter" in path.read_bytes()] == []
