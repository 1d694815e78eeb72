"""What a folder holds: plain Parquet files, or a table whose log says which of its files count.

Delta Lake, Iceberg and Hudi keep replaced and deleted rows among their files, so those are never read
as plain Parquet.
"""

import posixpath
import re
from contextlib import suppress

from fsspec import AbstractFileSystem

from dcluster.data.files.locations import natural_order
from dcluster.errors import InputError

DELTA, ICEBERG, HUDI = "a Delta Lake table", "an Iceberg table", "a Hudi table"
EXPORT = "Export its current rows as plain Parquet."
METADATA = ".metadata.json"
_PARQUET = (".parquet", ".pq", ".parq")
SUFFIXES = (*_PARQUET, METADATA)
"""Of the files that are read as Parquet. One of an Iceberg table's metadata files stands for the table."""

_LOGS = {  # the log's folder, and the files in it. A table that has two logs is of the first kind.
    HUDI: (".hoodie", ""),
    DELTA: ("_delta_log", r"/\d[^/]*\.(json|parquet)$"),
    ICEBERG: ("metadata", r"/[^/]*\.metadata\.json(\.gz)?$"),
}
# What such tables call their folders: partitions, dates, random prefixes, and a few fixed names.
_INNER_FOLDER = re.compile(r".+=.*|\d+|\w\w|[\da-f]{8}|data|_change_data|_delta_log|_sidecars")


def table_kind(root: str, found: list[str], source: str) -> str | None:
    """The kind of table that the folder `root` is, given all files in it. None if it has no log."""
    tables = [
        (match[1], kind)
        for kind, (folder, files) in _LOGS.items()
        for path in found
        if folder in path and (match := re.match(rf"(.*?)/{re.escape(folder)}{files}", path[len(root) :]))
    ]
    inner, kind = min(tables, key=lambda table: len(table[0]), default=("", None))
    if kind == HUDI:
        raise InputError(f"{source} holds files of {HUDI}, which may include old or deleted rows. {EXPORT}")
    if inner:
        raise InputError(f"{source} holds {kind} in its folder {inner[1:]}. Name that folder.")
    return kind


def refuse_inner_path(fs: AbstractFileSystem, path: str, source: str, *, is_folder: bool) -> None:
    """Refuse a file or folder that is a part of a table with a log."""
    may_be_inner = not is_folder or _INNER_FOLDER.fullmatch(posixpath.basename(path))
    if not may_be_inner or (top := posixpath.dirname(path)) in ("", "/", path):
        return
    for kind, (folder, files) in _LOGS.items():
        with suppress(OSError):  # The user may have no right to look there.
            log = f"{top}/{folder}"
            if fs.isdir(log) and any(re.search(files, each) for each in fs.ls(log, detail=False)):
                remedy = EXPORT if kind == HUDI else f"Name the table's folder, {posixpath.basename(top)}."
                raise InputError(f"{source} is a part of {kind}, and may hold old or deleted rows. {remedy}")
    refuse_inner_path(fs, top, source, is_folder=True)


def plain_files(root: str, found: list[str], source: str) -> list[str]:
    """The Parquet files among those `found` in the folder `root`, in natural order."""
    visible = (path for path in found if not re.search(r"(^|/)[._]", path.removeprefix(root)))
    if not (files := [path for path in visible if path.lower().endswith(_PARQUET)]):
        raise InputError(f"{source} is a folder without Parquet files. Name one file in it.")
    return sorted(files, key=natural_order)


def within(root: str, path: str, *homes: str) -> str:
    """The file in the table's folder `root` that a log calls `path`, relative to one of `homes` or to `root`.

    A file elsewhere is refused, since the user did not name that place.
    """
    for home in (*homes, root):
        if (plain := _plain(path)).startswith(prefix := f"{_plain(home)}/"):
            return f"{root}/{plain.removeprefix(prefix)}"
    raise ValueError(f"its log names a file outside its folder, {path}")


def _plain(path: str) -> str:
    """Without a scheme, which writers spell in several ways: s3 or s3a, file:/ or file:///."""
    return posixpath.normpath(re.sub(r"^(\w\w+:)?/*", "", path))
