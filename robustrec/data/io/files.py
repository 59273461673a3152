"""Getting at a file's bytes, within limits, and writing bytes back in the same wrapping."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, Self

import numpy as np
import pyarrow as pa

from robustrec.core.errors import InputError
from robustrec.data.dataset import Copy

MAX_BYTES = 4 << 30
MAX_LINE = 8 << 20
MAX_EXPANSION = 200  # ratings compress about tenfold
FREE_EXPANSION = 256 << 20
_COMPRESSIONS: dict[bytes, tuple[str, Any, Callable[[bytes], bytes]]] = {
    b"\x1f\x8b": (".gz", gzip, partial(gzip.compress, compresslevel=4, mtime=0)),
    rb"BZh[1-9]1AY": (".bz2", bz2, bz2.compress),
    b"\xfd7zXZ": (".xz", lzma, partial(lzma.compress, preset=1)),
}
_DAMAGE = (OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


@dataclass(frozen=True)
class File:
    """Bytes that can be read more than once."""

    label: str  # what messages call it
    origin: Path | bytes = field(repr=False)  # the bytes themselves where they came through a pipe
    member: str = ""  # within a zip archive

    @classmethod
    def at(cls, source: str | Path, base: Path = Path()) -> Self:
        if str(source) == "-":
            return cls("standard input", _drain(sys.stdin.buffer, "standard input"))
        if "\0" in str(source):
            raise InputError(f"{str(source)!r:.300} is not the name of a file.")
        path = expanded(source, base)
        try:
            with path.open("rb") as stream:
                return cls(str(path), path if path.is_file() else _drain(stream, str(path)))
        except OSError as error:
            # It may be a database's address that was mistyped, or given where only a file will do.
            name = re.sub(r"(?is)(?<=\w\w:).*(?=@)|(?<=password=).*", "***", f"{path!s:.2000}")
            raise InputError(f"Cannot read {name:.300}: {error.strerror}. Check the name.") from None

    def starts_with(self, magic: bytes) -> bool:
        with self._open() as stream:
            return stream.read(len(magic)) == magic

    def members(self) -> list[str]:
        """The files that a zip archive holds; none for any other file, a workbook included."""
        try:
            with self._open() as stream:
                names = zipfile.ZipFile(stream).namelist() if stream.read(4) == b"PK\x03\x04" else []
        except _DAMAGE as error:
            raise self.damaged(error) from None
        if "xl/workbook.xml" in names:
            return []
        return [name for name in names if not name.endswith("/") and PurePosixPath(name).name[:1] != "."]

    def inside(self, preferred: Collection[str] = ()) -> "File":
        """The table in an archive: the file with a preferred name, or the only one. Otherwise this file."""
        if self.member or not (members := self.members()):
            return self
        tables = [name for name in members if "readme" not in name.lower()]
        tables = [name for name in tables if PurePosixPath(name).name.lower() in preferred] or tables
        if len(tables) != 1:
            raise InputError(f"{self.label} holds several files, {members[:8]}. Unzip it and name one.")
        return File(f"{self.label} ({tables[0]!r})", self.origin, tables[0])

    def read(self) -> bytes:
        try:
            with self._open() as stream:
                size, compression = stream.seek(0, io.SEEK_END), self._compression()
                check_size(size, MAX_BYTES, self.label)
                stream.seek(0)
                if self.member:
                    return _drain(zipfile.ZipFile(stream).open(self.member), self.label, stream)
                if compression:
                    return _drain(compression[1].open(stream), self.label, stream)
                return stream.read()
        except _DAMAGE as error:
            raise self.damaged(error) from None

    @contextmanager
    def streaming(self) -> Iterator[IO[bytes]]:
        """Decompressed as it is read. The reader must check how far, against `room_for`."""
        try:
            with self._open() as stream:
                compression = self._compression()
                yield compression[1].open(stream) if compression else stream
        except _DAMAGE as error:
            raise self.damaged(error) from None

    def rewritten(self, data: bytes, usual_suffix: str) -> Copy:
        """`data` as a file named and compressed like this one. A zip's member comes out unzipped."""
        ending, _, compress = self._compression() or ("", None, bytes)
        name = self.member or (self.origin.name if isinstance(self.origin, Path) else "")
        suffix = PurePosixPath(name.lower().removesuffix(ending)).suffix

        def write(path: Path) -> None:
            path.write_bytes(compress(data))

        return (suffix if suffix[1:].isalpha() else usual_suffix) + ending, write

    @property
    def size(self) -> int:
        return self.origin.stat().st_size if isinstance(self.origin, Path) else len(self.origin)

    def _open(self) -> IO[bytes]:
        return self.origin.open("rb") if isinstance(self.origin, Path) else io.BytesIO(self.origin)

    def _compression(self) -> tuple[str, Any, Callable[[bytes], bytes]] | None:
        with self._open() as stream:
            start = stream.read(8)
        return next((kind for magic, kind in _COMPRESSIONS.items() if re.match(magic, start)), None)

    def damaged(self, error: Exception) -> InputError:
        if isinstance(error, InputError):
            return error
        return InputError(f"{self.label} is damaged, cut short or locked ({error}). Save or fetch it again.")


def expanded(source: Any, base: Path) -> Path:
    return base / os.path.expanduser(source)  # noqa: PTH111 (pathlib's raises for an unknown ~name)


def room_for(packed_size: int) -> int:
    """How far a compressed file may expand."""
    return min(MAX_BYTES, max(FREE_EXPANSION, MAX_EXPANSION * packed_size))


def check_size(size: int, limit: int, label: str) -> None:
    if size > limit:
        fix = "Export fewer rows or columns" if limit == MAX_BYTES else "If that is right, unpack it first"
        raise InputError(f"{label} holds more than the limit of {limit >> 20:,} MiB. {fix}.")


def check_lines(data: bytes, label: str) -> None:
    start = 0
    while len(data) - start > MAX_LINE:
        end = data.rfind(b"\n", start, start + MAX_LINE + 1) + 1
        end = end or data.rfind(b"\r", start, start + MAX_LINE + 1) + 1
        if not end:
            line = data.count(b"\n", 0, start) + 1
            raise InputError(f"{label}, line {line}: longer than the limit of {MAX_LINE >> 20} MiB a line.")
        start = end


def as_one_string(data: bytes | memoryview) -> Any:
    """An Arrow array over the same memory."""
    offsets = pa.py_buffer(np.array([0, len(data)], np.int64))
    return pa.LargeStringArray.from_buffers(1, offsets, pa.py_buffer(data))


def _drain(stream: IO[bytes], label: str, packed: IO[bytes] | None = None) -> bytes:
    """Expansion is judged on what has been read of `packed` so far, so that a bomb is refused early."""
    held = io.BytesIO()
    while chunk := stream.read(1 << 22):
        check_size(held.tell() + held.write(chunk), room_for(packed.tell()) if packed else MAX_BYTES, label)
    return held.getvalue()
