"""Writing the current job's rows as one compact folder of plain Parquet per table.

A table without rows gets no folder. A file in `EMPTY` keeps its columns, so queries read it like any other.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice

import pyarrow as pa
import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection, OutOfMemoryException

from dcluster.store import layout, sql
from dcluster.store.journal import Journal
from dcluster.store.manifest import EMPTY, parquet_bytes, parquet_writer
from dcluster.store.tables import TABLES
from dcluster.store.written import OF_TABLES, Written, recorded

FILE_BYTES = 128 * 2**20
ROW_GROUP = 2**16
_PART = re.compile(r"\.?part-\d+(-[0-9a-f]+)?\.parquet(\.tmp)?")


def publish_grid(journal: Journal) -> None:
    """Bring the folders of the grid's tables up to date. It can be repeated, and interrupted."""
    _remove_empty_folders(journal)
    files = {name: each for name, each in journal.manifest.published.items() if _is_whole(journal, each)}
    stale = [name for name in TABLES if name not in files]
    with (
        recorded(journal.folder, OF_TABLES) as written,
        sql.explained(journal.folder),
        sql.connect_journal(journal.folder, journal.manifest) as connection,
    ):
        connection.execute("set threads = 1; set memory_limit = '100MB'")  # large joins spill to disk
        for name in stale:
            pa.default_memory_pool().release_unused()  # DuckDB cannot reuse what Arrow keeps
            pieces = _labels(journal) if name == "labels" else _rows(connection, name)
            files[name] = _write(written, name, TABLES[name], pieces)
    journal.commit(published=files)


def publish_analyses(journal: Journal, tables: Mapping[str, pa.Table]) -> None:
    """Write the analyses' tables, and mark the run as finished."""
    with recorded(journal.folder, OF_TABLES) as written:
        files = {name: _write(written, name, table.schema, [table]) for name, table in tables.items()}
    journal.commit(published=journal.manifest.published | files, finished=True)


def remove_parts(written: Written, table: str, kept: Iterable[str]) -> None:
    """Clear a table's folder of parts and their drafts, but for the `kept` files."""
    folder = written.folder
    for file in {f"{table}/{name}" for name in folder.names(table) if _PART.fullmatch(name)} - {*kept}:
        (folder if file.endswith(".tmp") else written).remove(file)


def _remove_empty_folders(journal: Journal) -> None:
    """Publish again the empty tables to which an earlier release gave a folder."""
    folder, published, empty = journal.folder, journal.manifest.published, {}
    for name, files in published.items():
        if files == [f"{name}/part-00000.parquet"] and _is_whole(journal, files):
            with sql.explained(folder), folder.fs.open(folder.path(files[0])) as stream:
                if not (part := pq.ParquetFile(stream)).metadata.num_rows:
                    empty[name] = part.schema_arrow
    if empty:
        journal.commit(published={name: each for name, each in published.items() if name not in empty})
        with recorded(folder, OF_TABLES) as written:
            moved = {name: _write(written, name, schema, []) for name, schema in empty.items()}
        journal.commit(published=published | moved)


def _is_whole(journal: Journal, files: list[str]) -> bool:
    place = files[0].rpartition("/")[0]
    return set(files) <= {f"{place}/{file}" for file in journal.folder.names(place)}


def _rows(connection: DuckDBPyConnection, name: str) -> Iterator[pa.Table]:
    query = f"{sql.view_sql(name)} order by {layout.ORDER.get(name, 'all')}"
    try:
        batches = connection.sql(query).to_arrow_reader(ROW_GROUP)
        first = list(islice(batches, 1))  # the sort is complete before its first row
    except (OutOfMemoryException, OSError, MemoryError):  # not all of a huge join can spill
        connection.execute("reset memory_limit")
        batches, first = connection.sql(query).to_arrow_reader(ROW_GROUP), []
    return map(pa.table, chain(first, batches))


def _labels(journal: Journal) -> Iterator[pa.Table]:
    """The labels of each fit. Joined here, part by part, since they need not fit in memory."""
    fit_ids = defaultdict(list)
    for row in journal.query("select labeling, fit_id from journal.labelled order by fit_id").to_pylist():
        fit_ids[row["labeling"]].append(row["fit_id"])
    for part in journal.parts("labelings"):
        hashes = part["labeling"].to_pylist()
        uses = [(fit_id, row) for row, labeling in enumerate(hashes) for fit_id in fit_ids.get(labeling, ())]
        for start in range(0, len(uses), len(hashes)):
            ids, rows = zip(*uses[start : start + len(hashes)], strict=True)
            yield pa.table({"fit_id": ids, "labels": part["labels"].take(pa.array(rows))})


def _write(written: Written, name: str, schema: pa.Schema, pieces: Iterable[pa.Table]) -> list[str]:
    files: list[str] = []
    for content in _encoded(schema, pieces):
        files.append(f"{name}/part-{len(files):05d}.parquet")
        written.write(files[-1], content)
    remove_parts(written, name, files)
    if not files:
        written.folder.remove_if_empty(name)
        files.append(f"{EMPTY}/{name}.parquet")
        written.write(files[-1], parquet_bytes(schema.empty_table()))
    return files


def _encoded(schema: pa.Schema, pieces: Iterable[pa.Table]) -> Iterator[bytes]:
    """The rows as Parquet files, each of about FILE_BYTES before compression."""
    pieces = filter(len, pieces)
    piece = next(pieces, None)
    while piece is not None:
        sink, size = pa.BufferOutputStream(), 0
        with parquet_writer(sink, schema) as writer:
            while piece is not None and size < FILE_BYTES:
                writer.write_table(piece.cast(schema))
                size, piece = size + piece.nbytes, next(pieces, None)
        yield sink.getvalue().to_pybytes()
