"""Parquet files one by one: the names of the journal's parts, and whether a file can be read."""

import re
import uuid

import pyarrow as pa
import pyarrow.parquet as pq

from dcluster.errors import RunError
from dcluster.store.folder import Folder, checksum
from dcluster.store.manifest import JOURNAL, PARTS, VERSION_KEY, check_version, parquet_bytes

SPARES = f"{JOURNAL}/spares"
SPARED = ("runs", "datasets", "constraint_sets", "assigned")
"""The tables that remember earlier runs, and so cannot be computed again. Their parts are stored twice."""

# The table, then the writer's token, a random number and the checksum. Older parts have no checksum.
_NAME = re.compile(r"(?P<table>\w+)-[0-9a-f]+(-[0-9a-f]+(-(?P<checksum>[0-9a-f]{32}))?)?\.parquet")


def write_part(folder: Folder, token: str, name: str, table: pa.Table) -> dict[str, int]:
    """Write a part of the journal's table `name`. Gives its entry for the manifest."""
    content = parquet_bytes(table)
    file = f"{PARTS}/{name}-{token}-{uuid.uuid4().hex[:8]}-{checksum(content)}.parquet"
    for each in with_spare(file):
        folder.write(each, content)
    return {file: table.nbytes}


def with_spare(file: str) -> list[str]:
    """A part of the journal, and then its second copy if its table has those."""
    return [file, file.replace(PARTS, SPARES, 1)] if table_of(file) in SPARED else [file]


def stored_parts(folder: Folder) -> list[str]:
    """The journal's parts that are in the folder, whatever the manifest says."""
    return [f"{PARTS}/{name}" for name in folder.names(PARTS) if _NAME.fullmatch(name)]


def table_of(file: str) -> str:
    return file.rpartition("/")[2].partition("-")[0]


def checksum_in(file: str) -> str | None:
    """The checksum that a part of the journal has in its name."""
    found = _NAME.fullmatch(file.rpartition("/")[2])
    return found["checksum"] if found and file.startswith(JOURNAL) else None


def open_part(folder: Folder, file: str) -> pq.ParquetFile:
    if (content := folder.read(file)) is None:
        raise RunError(f"{folder.shown} has lost {file}. Run the same command again, which repairs that.")
    return pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)


def is_sound(folder: Folder, file: str) -> bool:
    """Whether the file has dcluster's stamp, and all its rows can be read.

    It is fetched first, so that a failure of the store raises, and is not taken for damage.
    """
    content = pa.BufferReader(folder.read(file) or b"")
    try:
        part = pq.ParquetFile(content, page_checksum_verification=True)
        version = int((part.schema_arrow.metadata or {}).get(VERSION_KEY.encode(), b""))
        n_rows = 0
        for batch in part.iter_batches(1024, use_threads=False):
            batch.validate(full=True)
            n_rows += len(batch)
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, ValueError):
        return False
    check_version(folder, version)
    return n_rows == part.metadata.num_rows
