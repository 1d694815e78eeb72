"""The bytes of a text file as UTF-8."""

import io
import re
import unicodedata
from itertools import islice

import chardet

from dcluster.data.layout import Unsettled, setting

# With more to choose from, a table with a few Western accents is often taken for another script.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252", "cp1251")
_WORD = re.compile(rb"[A-Za-z\x80-\xff]+")
_SAMPLED_LINES = 2_000


def as_utf8(content: bytes, source: str, encoding: str | None) -> tuple[bytes, list[str]]:
    """The text with composed accents, and a note if it was assumed to be in a Windows encoding."""
    name = encoding or chardet.detect(_sample(content), include_encodings=_ENCODINGS)["encoding"] or "utf-8"
    remedy = f"name its encoding, as with {setting('encoding', 'cp1250')}"
    if not encoding and b"\0" in content and not name.lower().startswith(("utf-16", "utf-32")):
        line = content.count(b"\n", 0, content.index(b"\0")) + 1
        raise Unsettled(
            f"{source} is not text (line {line} has a NUL byte), nor Parquet, xlsx or .npy.",
            f"If it is UTF-16, give {setting('encoding', 'utf-16-le')}.",
        )
    try:
        text = content.decode(name)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Unsettled(f"{source}, line {line}: the text is not {name}.", f"To read it, {remedy}.") from None
    is_assumed = not encoding and name.startswith("Windows")
    notes = [f"read the text as {name}; if letters look wrong, {remedy}"] if is_assumed else []
    return unicodedata.normalize("NFC", text.lstrip("\ufeff")).encode(), notes


def _sample(content: bytes) -> bytes:
    """The words that are not ASCII. chardet expects prose, and a table's numbers would drown them.

    A Latin letter ends each, since a lone letter such as Å is otherwise read as a Russian word.
    """
    if b"\0" in content:  # UTF-16 and UTF-32 cannot be cut at any byte.
        return content
    lines = islice((line for line in io.BytesIO(content) if not line.isascii()), _SAMPLED_LINES)
    words = dict.fromkeys(_WORD.findall(b"".join(lines)))
    return b"".join(word + b"n" for word in words if not word.isascii())
