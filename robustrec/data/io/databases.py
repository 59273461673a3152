"""The rows of a query, from SQLite or PostgreSQL. Nothing is ever written, and no password is kept."""

import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from robustrec.core.errors import InputError
from robustrec.data.arrays import Flags
from robustrec.data.dataset import Copy, ReadOptions
from robustrec.data.io.headers import choose_table
from robustrec.data.io.table import Places, RawTable, csv_copy, text_column

SQLITE_MAGIC = b"SQLite format 3\0"
_BATCH = 50_000
_CONNECT_SECONDS = 15
# An @ after a parameter is refused, as the end of a password would be taken for the host.
_POSTGRESQL = re.compile(
    r"postgres(?:ql)?(?:\+\w+)?://(?!.*\?\w+=.*@)(?:([^:@/\s]*)(?::([^@/\s]*))?@)?([^@\s;]*)"
)
_TABLES = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)


@dataclass(frozen=True)
class QueryResult:
    """Held in memory, so that a copy has the rows that were scanned and needs no second connection."""

    label: str
    format: str
    header: list[str]
    columns: list[Any]
    notes: list[str]

    def read(self) -> RawTable:
        def copy(keep: Flags) -> Copy:
            return csv_copy(self.header, [column.filter(keep) for column in self.columns])

        return RawTable(Places(self.label), self.format, self.header, [*self.columns], copy, [*self.notes])


def is_url(source: object) -> bool:
    """True of a mistyped one too, whose password must not be repeated as the name of a missing file."""
    return bool(re.match(r"[A-Za-z][\w+:]+://|[A-Za-z][\w+]+:/?[^/]*:.*@", str(source)))


def without_password(url: str) -> str:
    return _split_secrets(url)[0]


def query_sqlite(path: Path, options: ReadOptions) -> QueryResult:
    query, notes = options.query, list[str]()
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            connection.text_factory = lambda text: text.decode(errors="backslashreplace")
            if not query:
                names = [name for (name,) in connection.execute(_TABLES)]
                headers = {
                    name: (_header(connection.execute(f"{_select(name)} LIMIT 0")), 0) for name in names
                }
                name, notes = choose_table(headers, options.table, str(path), "table")
                query = _select(name)
            # Opening it read-only would still let ATTACH and VACUUM INTO make files.
            connection.set_authorizer(
                lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY
            )
            return _fetch(connection.execute(query), str(path), "a SQLite table", notes)
    except (sqlite3.Error, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"{path}: the query failed ({error}). --query must be one SELECT that only reads."
        ) from None


def query_postgresql(url: str, options: ReadOptions) -> QueryResult:
    address, secrets = _split_secrets(url)
    label = address.partition("?")[0]  # a mistyped parameter may be a password, or part of one
    if not (query := options.query or (options.table and _select(*options.table.split(".")))):
        raise InputError(
            f'{label} needs a query, as in --query "SELECT user_id, item_id, rating FROM reviews".'
        )
    try:
        import psycopg
    except ImportError:
        raise InputError("Reading PostgreSQL needs an extra: pip install 'robustrec[database]'.") from None

    def cause(error: Exception) -> str:
        text = " ".join(str(error).partition("\nLINE ")[0].split())
        for secret in filter(None, secrets):
            text = text.replace(secret, "***").replace(unquote(secret), "***")
        return f"{text:.400}"

    try:
        given = psycopg.conninfo.conninfo_to_dict(f"postgresql://{url.partition('://')[2]}")
    except (psycopg.Error, ValueError):  # its text would quote the URL
        raise InputError(f"{label} is not a valid URL. Check its parameters, and write % as %25.") from None
    try:
        settings: dict[str, Any] = {"connect_timeout": _CONNECT_SECONDS, "keepalives_idle": 30, **given}
        connection = psycopg.connect(**settings)
    except (psycopg.Error, ValueError) as error:
        raise InputError(
            f"Cannot connect to {label}: {cause(error)}. Check the host, the user and the password."
        ) from None
    with closing(connection):  # which rolls back
        connection.read_only = True
        # A cursor on the server takes only a single SELECT, so no COMMIT can end the read-only transaction.
        cursor = connection.cursor("robustrec")
        try:
            with cursor:
                return _fetch(cursor.execute(query.encode()), label, "a PostgreSQL query", [])
        except psycopg.Error as error:
            if connection.broken:
                raise InputError(
                    f"The connection to {label} was lost ({cause(error)}). Nothing was read; try again."
                ) from None
            raise InputError(
                f"{label}: the query failed ({cause(error)}). --query must be one SELECT that only reads."
            ) from None


def _split_secrets(url: str) -> tuple[str, list[str]]:
    """The URL without its passwords, and those."""
    if not (match := _POSTGRESQL.fullmatch(url)):
        raise InputError(
            "That URL cannot be read. It must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE or "
            "sqlite:///FILE, with any @, /, ; or space in the password written as %40, %2F, %3B or %20. "
            "From other databases and from the web, save the rows as CSV or Parquet first."
        )
    place, _, query = match[3].partition("?")
    parameters = query.split("&")
    hidden = [each for each in parameters if re.match(r"(?i)\w*(password|secret)=", unquote(each))]
    query = "&".join(each for each in parameters if each not in hidden)
    address = f"postgresql://{f'{match[1]}@' if match[1] else ''}{place}?{query}".rstrip("?")
    return address, [match[2] or "", *(each.partition("=")[2] for each in hidden)]


def _select(*name: str) -> str:
    return "SELECT * FROM " + ".".join('"{}"'.format(part.replace('"', '""')) for part in name)


def _header(cursor: Any) -> list[str]:
    return [column[0] for column in cursor.description or ()]


def _fetch(cursor: Any, label: str, kind: str, notes: list[str]) -> QueryResult:
    header = _header(cursor)
    chunks: list[list[Any]] = [[] for _ in header]
    while rows := cursor.fetchmany(_BATCH):
        for column, values in zip(chunks, zip(*rows, strict=True), strict=False):
            column += text_column(values).chunks
    return QueryResult(label, kind, header, [pa.chunked_array(each, pa.string()) for each in chunks], notes)
