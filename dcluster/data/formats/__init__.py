"""File formats. Each module reads one of them into a `Table`; this one works out which to call."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, TextIO

from dcluster.data.files.download import download
from dcluster.data.files.locations import STDIN, filesystem, is_http, is_url, reading, redact, split_name
from dcluster.data.formats import arff, delimited, excel, npy, parquet, parquet_folders
from dcluster.data.formats.encoding import as_utf8
from dcluster.data.tables.layout import UNKNOWN, Layout
from dcluster.data.tables.limits import check_bytes, read_within_limit
from dcluster.data.tables.table import Table, join
from dcluster.errors import InputError, suggest

SUFFIXES = (".csv", ".tsv", ".arff", ".parquet", ".pq", ".npy", ".xlsx")
"""What counts as a dataset when a folder is searched."""

_DECOMPRESSORS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_NO_TABLES = {
    rb"(?i)\s*<(!doctype|html|\?xml)": "is a web page, not a table. Use the address of the file itself",
    rb'\s*(\[\s*[\[{]|\{\s*")': "is JSON, not a table. Save it as CSV",
    rb"\s*```": "starts with a code fence (```). Delete the fence's lines",
}


def read_table(
    location: str,
    layout: Layout = UNKNOWN,
    *,
    sha256: str | None = None,
    members: Sequence[str] = (),
    usual: Layout = UNKNOWN,
    n_rows: int | None = None,
) -> Table:
    """The table at a path or URL, or on standard input for '-'.

    `members` are the files to join from a zip archive. `usual` settles what `layout` and the file leave open.
    `n_rows` is the number of rows that a file of labels should have, and settles whether it has a header.
    """
    source = "standard input" if location == STDIN else redact(location)

    def unpack(content: bytes) -> Table:
        if not (members or content.startswith(b"PK\x03\x04")):
            return parse(content, source, layout, usual=usual, n_rows=n_rows)
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if "xl/workbook.xml" in archive.namelist():
                return excel.parse(content, source, layout, usual=usual, n_rows=n_rows)
            chosen = _members(archive, members, source)
            check_bytes(source, sum(archive.getinfo(member).file_size for member in chosen))
            tables = [
                parse(archive.read(m), f"{source}: {m}", layout, usual=usual, n_rows=n_rows) for m in chosen
            ]
        return join(tables, source)

    with reading(location):
        if location == STDIN:
            return unpack(_drain(sys.stdin))
        if is_http(location):
            copy = download(location, sha256=sha256)
            try:
                return unpack(copy.read_bytes())
            except Exception:
                copy.unlink(missing_ok=True)  # It may be an error page, and the next attempt go better.
                raise
        if is_parquet(location):
            return parquet.read(location)
        fs, path = filesystem(location)
        check_bytes(source, (fs.size(path) or 0) if is_url(location) else os.path.getsize(path))
        with fs.open(path) if is_url(location) else open(path, "rb") as stream:  # which may be a pipe
            return unpack(read_within_limit(stream, source))


def is_parquet(location: str) -> bool:
    """Whether a path or an fsspec URL names a Parquet file, or a folder, which can only be one of those."""
    if is_http(location):
        return False
    fs, path = filesystem(location)
    return location.lower().endswith(parquet_folders.SUFFIXES) or fs.isdir(path)


def parse(
    content: bytes,
    source: str,
    layout: Layout = UNKNOWN,
    *,
    usual: Layout = UNKNOWN,
    n_rows: int | None = None,
) -> Table:
    """The table in the bytes of a file. What they start with counts for more than the file's name."""
    for magic, decompressor in _DECOMPRESSORS.items():
        if re.match(magic, content):
            with decompressor(io.BytesIO(content)) as stream:
                content = read_within_limit(stream, source)
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        return parquet.parse(content, source)
    if content.startswith(npy.MAGIC):
        return npy.parse(content, source)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{source} is an old or a password-protected Office file. Save it as xlsx or CSV.")
    content, is_decomposed, encoding, notes = as_utf8(content, source, layout.encoding, usual.encoding)
    if split_name(source)[1] == ".arff" or re.match(rb"(?i)(\s|%[^\n]*\n)*+@(relation|attribute)\s", content):
        table = arff.parse(content.decode(), source)
    else:
        for start, fault in _NO_TABLES.items():
            if re.match(start, content):
                raise InputError(f"{source} {fault}.")
        table = delimited.parse(content, source, layout.but(encoding=encoding), usual=usual, n_rows=n_rows)
    return replace(table, notes=(*notes, *table.notes)).written(is_decomposed=is_decomposed)


@lru_cache(maxsize=1)
def _drain(stdin: TextIO) -> bytes:
    """All of standard input, kept because it cannot be read twice."""
    if stdin.isatty():
        raise InputError("'-' stands for standard input, but nothing is piped in.")
    return read_within_limit(stdin.buffer, "standard input")


def _members(archive: zipfile.ZipFile, wanted: Sequence[str], source: str) -> Sequence[str]:
    names = [name for name in archive.namelist() if not (name.endswith("/") or name.startswith("__MACOSX/"))]
    if "[Content_Types].xml" in names or "mimetype" in names:
        raise InputError(f"{source} is an office document, but no xlsx workbook. Save it as CSV.")
    for member in wanted:
        if member not in names:
            raise InputError(f"{source} has no member {member!r}. {suggest(member, names)}")
    if not wanted and len(names) != 1:
        raise InputError(
            f"{source} holds {len(names)} files. Unpack it, or name some as `members` in a job: "
            f"{', '.join(names[:10])}"
        )
    return wanted or names
