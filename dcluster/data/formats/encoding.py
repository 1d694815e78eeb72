"""The bytes of a text file as UTF-8."""

import codecs
import re
import unicodedata
from itertools import islice

import chardet

from dcluster.data.tables.layout import Unsettled, setting

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32")
_WESTERN, _CYRILLIC = "Windows-1252", "Windows-1251"
_SURE = 0.02  # Below this confidence, chardet takes a third of Western tables for Cyrillic.
_FOREIGN_WORD = re.compile(r"[A-Za-z]{0,20}[^\x00-\x7f][^\x00-@\[-`{-\x7f]{0,20}")
_WORDS_SHOWN = 3


def as_utf8(
    content: bytes, source: str, given: str | None, usual: str | None = None
) -> tuple[bytes, bool, str | None, list[str]]:
    """The text with composed accents, whether all were decomposed, its encoding, and any note.

    The encoding is None if it was found to be Unicode.
    Text that is not Unicode is in the `usual` code page, or else in the Western or the Cyrillic one.
    """
    name = given or _detect(content, usual)
    remedy = f"name its encoding, as with {setting('encoding', 'cp1250')} or, for Cyrillic, cp1251"
    if not given and b"\0" in content and not _is_wide(name):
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
    content = unicodedata.normalize("NFC", text.lstrip("\ufeff")).encode()
    is_decomposed = not unicodedata.is_normalized("NFC", text) and unicodedata.is_normalized("NFD", text)
    if given or name.lower() in _UNICODE or content.isascii():
        return content, is_decomposed, given, []
    note = f"read the text as {name}, with {_examples(text)}; if that looks wrong, {remedy}"
    return content, is_decomposed, name, [note]


def _detect(content: bytes, usual: str | None) -> str:
    found = chardet.detect(
        content, max_bytes=len(content) + 1, include_encodings=(*_UNICODE, _WESTERN, _CYRILLIC)
    )
    is_doubtful = found["encoding"] == _CYRILLIC and found["confidence"] < _SURE
    name = _WESTERN if is_doubtful else found["encoding"] or "utf-8"
    if usual and b"\0" in content:
        return usual if _is_wide(usual) and not _is_wide(name) else name
    is_code_page = usual and not codecs.lookup(usual).name.startswith(("utf", "ascii"))
    return usual if usual and is_code_page and name.lower() not in _UNICODE else name


def _is_wide(name: str) -> bool:
    return codecs.lookup(name).name.startswith(("utf-16", "utf-32"))


def _examples(text: str) -> str:
    """The first few words that are not ASCII."""
    lines = islice((line for line in text.split("\n") if not line.isascii()), 100)
    words = dict.fromkeys(word for line in lines for word in _FOREIGN_WORD.findall(line))
    return ", ".join(map(repr, islice(words, _WORDS_SHOWN)))
