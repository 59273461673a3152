"""Text with one user a line: the id, and then the items in order."""

import re
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from robustrec.core.encoding import as_utf8
from robustrec.data.arrays import Flags
from robustrec.data.dataset import Copy
from robustrec.data.io.contents import MOST_LEVELS, holds_stars
from robustrec.data.io.files import MAX_LINE, File
from robustrec.data.io.headers import FIRST_ROWS
from robustrec.data.io.names import roles_named
from robustrec.data.io.table import Places, RawTable

_SEPARATORS = bytes.maketrans(b",;|", b"   ")


def looks_like_sequences(data: bytes) -> bool:
    """Lines of many lengths, each of a new user, and with ids in them and not ratings or words."""
    lines = data[:MAX_LINE].splitlines()[:FIRST_ROWS]
    rows = [row for line in lines if (row := line.translate(_SEPARATORS).decode(errors="replace").split())]
    items = {item for row in rows for item in row[1:]}
    return (
        len({len(row) for row in rows}) >= 3
        and len({row[0] for row in rows}) == len(rows)
        and len(items) > MOST_LEVELS
        and all(re.fullmatch(r"[\w-]*\d[\w-]*", item) for item in items)
        and not any(re.search(rb"[,;|\t]{2}\w", line) for line in lines)  # the gaps of a wide table
        and not holds_stars([row[2] for row in rows if len(row) > 2])
    )


def read_sequences(file: File, data: bytes, encoding: str) -> RawTable:
    """As a table of user and item, with a row for each item."""
    lines = data.translate(_SEPARATORS).splitlines()
    for k, line in enumerate(lines):
        if line.startswith(b"#") or (
            k == 0 and not re.search(rb"\d", line) and roles_named(line.decode().split()) > 1
        ):
            lines[k] = b""
    words = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(pa.array(lines, pa.large_string())))
    del lines
    items = pc.list_slice(words, 1)
    owners = pc.list_parent_indices(items).to_numpy().astype(np.int32)
    columns = [pa.chunked_array([each]) for each in (pc.list_element(words, 0).take(owners), items.flatten())]

    def copy(keep: Flags) -> Copy:
        lines = as_utf8(file.read(), file.label)[0].splitlines(keepends=True)
        kept = np.bincount(owners[~keep], minlength=len(lines)) == 0
        return file.rewritten(b"".join(compress(lines, kept.tolist())).decode().encode(encoding), ".txt")

    form = "text with one user a line, and then their items in order"
    return RawTable(
        Places(file.label, "line", numbers=owners + 1), form, ["user", "item"], columns, copy, ordered=True
    )
