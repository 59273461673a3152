"""The one way from a user's bytes to text."""

import codecs
import re

from robustrec.core.errors import InputError

_PIECE = 1 << 16


def as_utf8(data: bytes, label: str, wanted: str = "UTF-8") -> tuple[bytes, str]:
    """Text as UTF-8 with no byte-order mark, and the encoding that it had. `wanted` ends the refusal."""
    encoding = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
    try:
        # In pieces, since a large file as one string could take four times its size.
        for _ in codecs.iterdecode((data[at : at + _PIECE] for at in range(0, len(data), _PIECE)), "utf-8"):
            pass
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes

        # Ids are no prose to tell one code page from the next by, so only the Western ones compete.
        match = from_bytes(data, cp_isolation=["utf_16", "utf_32", "cp1252", "latin_1"], threshold=99).best()
        data, encoding = (str(match).encode(), match.encoding) if match else (bytes(99), "")
    if len(re.findall(rb"[\0-\x08]", data[:512])) > 8:
        raise InputError(f"{label} is not text. Save it as {wanted}.")
    return data.removeprefix(codecs.BOM_UTF8), encoding
