"""The one file that says which Parquet files make up the results. Replacing it is the commit."""

import json
from dataclasses import asdict, dataclass, field

import pyarrow as pa
import pyarrow.parquet as pq

from dcluster.errors import DamageError, InputError
from dcluster.store.folder import Folder
from dcluster.store.tables import FORMAT_VERSION

JOURNAL = "_journal"
PARTS = f"{JOURNAL}/parts"
EMPTY = f"{JOURNAL}/empty"
MANIFEST = "dcluster.json"
VERSION_KEY = "dcluster.format_version"
WAY_ON = "To repair the folder, run the command that made it again: only what is lost is computed."


@dataclass(frozen=True)
class Manifest:
    """The committed state of a results folder.

    Attributes:
        commit: Counts the commits.
        parts: For each table of the journal, its files and their sizes in memory.
        published: The files of each table that is up to date. Those of a table without rows are in `EMPTY`.
        plan: A hash of the current job's plan.
        finished: Whether all of that plan is computed, analysed and published.
    """

    format_version: int = FORMAT_VERSION
    commit: int = 0
    parts: dict[str, dict[str, int]] = field(default_factory=dict)
    published: dict[str, list[str]] = field(default_factory=dict)
    plan: str | None = None
    finished: bool = False

    def save(self, folder: Folder) -> None:
        folder.write(MANIFEST, json.dumps(asdict(self), indent=1).encode())


def load_manifest(folder: Folder) -> Manifest | None:
    """The folder's manifest, or None if it holds no results."""
    content = folder.read(MANIFEST)
    if content is None:
        return None
    try:
        fields = json.loads(content)
        version = int(fields["format_version"])
        manifest = Manifest(**fields) if version <= FORMAT_VERSION else Manifest()
    except (ValueError, KeyError, TypeError) as error:
        if folder.names(PARTS):
            raise DamageError(f"{folder.shown}: {MANIFEST} is damaged. {WAY_ON}") from error
        raise InputError(f"{folder.shown}: {MANIFEST} is damaged, or was not written by dcluster.") from error
    check_version(folder, version)
    return manifest


def require_manifest(folder: Folder) -> None:
    """Raise if the folder has a journal, and has lost its manifest."""
    if folder.names(PARTS) and load_manifest(folder) is None:
        raise DamageError(f"{folder.shown}: {MANIFEST} is missing. {WAY_ON}")


def check_version(folder: Folder, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{folder.shown} has format version {version}, and this dcluster reads up to {FORMAT_VERSION}. "
            "Upgrade dcluster."
        )


def parquet_bytes(table: pa.Table) -> bytes:
    """The table as one file of `parquet_writer`."""
    with parquet_writer(sink := pa.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def parquet_writer(sink: pa.NativeFile, schema: pa.Schema) -> pq.ParquetWriter:
    """Writes a file that carries the format version, and a checksum of each page."""
    stamped = schema.with_metadata({VERSION_KEY: str(FORMAT_VERSION)})
    return pq.ParquetWriter(sink, stamped, compression="zstd", write_page_checksum=True)
