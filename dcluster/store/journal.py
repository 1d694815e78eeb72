"""Writing results so that a kill at any moment loses no commit and doubles no row."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from dcluster.aliases import TableRows
from dcluster.errors import InputError, RunError
from dcluster.interrupts import uninterrupted
from dcluster.store import layout, sql
from dcluster.store.copies import refuse_copy
from dcluster.store.damage import check_journal, files_of
from dcluster.store.folder import Folder
from dcluster.store.lock import Lease, locked
from dcluster.store.manifest import MANIFEST, PARTS, WAY_ON, Manifest, load_manifest, require_manifest
from dcluster.store.parts import open_part, with_spare, write_part
from dcluster.store.repair import repaired

COMMIT_SECONDS = 1.0
PART_BYTES = 64 * 2**20
MERGE_AT = 16


class Journal:
    """The writer's side of a results folder: immutable parts, made visible by replacing the manifest.

    It deletes only the parts that its own commits replace, and those that it wrote and did not commit.
    """

    def __init__(self, folder: Folder, manifest: Manifest, lease: Lease) -> None:
        self.folder = folder
        self.manifest = manifest
        self.lease = lease
        self._owned = set(files_of(manifest.parts))
        if token := lease.predecessor:  # what the dead run whose lease was taken over left uncommitted
            self._owned |= {f"{PARTS}/{name}" for name in folder.names(PARTS) if token in name}
        self._buffer: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._buffered_bytes = 0
        self._next_commit = 0.0
        self._database: DuckDBPyConnection | None = None
        self._labelings = self._stored_labelings()

    def query(self, query: str, params: object = None) -> pa.Table:
        """SQL over the committed tables of the schema `journal`."""
        with sql.explained(self.folder):
            if self._database is None:
                self._database = sql.connect_journal(self.folder, self.manifest)
            return sql.fetch(self._database, query, params)

    def parts(self, table: str) -> Iterator[pa.Table]:
        """A table's committed parts, one in memory at a time."""
        return (open_part(self.folder, file).read() for file in list(self.manifest.parts.get(table, ())))

    def labelings(self, wanted: Collection[str]) -> dict[str, np.ndarray]:
        """Stored labels by their hashes, each in the smallest integer type that holds it.

        They are read a part at a time, since one Arrow column of lists holds under 2^31 values.
        """
        found: dict[str, np.ndarray] = {}
        hashes = pa.array(list(wanted), pa.string())
        for file in self.manifest.parts.get("labelings", ()) if wanted else ():
            try:
                part = open_part(self.folder, file)
                if len(rows := np.flatnonzero(pc.is_in(part.read(["labeling"])["labeling"], hashes))):
                    table = part.read()
                    for row in rows:
                        found[table["labeling"][row].as_py()] = _small(table["labels"][row].values.to_numpy())
            except (pa.ArrowInvalid, OSError) as error:
                raise RunError(f"{file} in {self.folder.shown} is damaged. {WAY_ON}") from error
        return found

    def add(self, rows: TableRows) -> None:
        """Take rows that belong together. They are committed together, soon."""
        with uninterrupted():
            for table, new in rows.items():
                if table != "labelings":
                    self._buffer[table].extend(new)
                    continue
                for row in new:
                    if row["labeling"] not in self._labelings:
                        self._labelings.add(row["labeling"])
                        self._buffer[table].append(row)
                        self._buffered_bytes += row["labels"].nbytes
        if time.monotonic() >= self._next_commit or self._buffered_bytes >= PART_BYTES:
            self.flush()

    def flush(self) -> None:
        """Commit the rows taken so far."""
        if not any(self._buffer.values()):
            return
        started = time.monotonic()
        with uninterrupted():
            parts = dict(self.manifest.parts)
            for name, rows in self._buffer.items():
                for row in rows:
                    row["attempt"] = self.manifest.commit
                if rows:
                    table = pa.Table.from_pylist(rows, schema=layout.WORK[name])
                    parts[name] = self._merged(name, parts.get(name, {}) | self._write_part(name, table))
            self.commit(parts=parts, published={}, finished=False)
            self._buffer.clear()
            self._buffered_bytes = 0
        # A slow store is written to less often, so that the client keeps feeding the workers.
        now = time.monotonic()
        self._next_commit = now + max(COMMIT_SECONDS, 5 * (now - started))

    def replace(self, tables: Mapping[str, pa.Table], **changes: Any) -> None:
        """Commit new contents for some of the job's tables, with any `changes` to the manifest."""
        written = {name: self._write_part(name, table) for name, table in tables.items()}
        current = {name: files for name, files in self.manifest.published.items() if name not in tables}
        self.commit(**{"parts": self.manifest.parts | written, "published": current} | changes)

    def rewrite(self, tables: Mapping[str, Iterable[pa.Table]]) -> None:
        """Commit these tables, a part for each piece, in place of all that the journal holds."""
        parts: dict[str, dict[str, int]] = {}
        for name, pieces in tables.items():
            for piece in filter(len, pieces):
                parts.setdefault(name, {}).update(self._write_part(name, piece))
        self.commit(parts=parts, published={}, plan=None, finished=False)
        self._labelings = self._stored_labelings()

    def compact(self) -> None:
        """Merge each work table's small parts."""
        parts = self.manifest.parts
        merged = {name: self._merged(name, parts[name], at=2) for name in parts.keys() & layout.WORK.keys()}
        self.commit(parts=parts | merged)

    def commit(self, **changes: Any) -> None:
        """Replace the manifest, then delete the parts that it has ceased to list."""
        with uninterrupted():
            self.lease.check()
            if (load_manifest(self.folder) or Manifest()).commit > self.manifest.commit:
                raise RunError(f"Another run is writing to {self.folder.shown}, so this one stops.")
            manifest = replace(self.manifest, commit=self.manifest.commit + 1, **changes)
            manifest.save(self.folder)
            self.manifest, self._database = manifest, None
        listed = set(files_of(manifest.parts))
        for file in self._owned - listed:
            for each in with_spare(file):
                self.folder.remove(each)
        self._owned = listed

    def _stored_labelings(self) -> set[str]:
        return set(self.query("select labeling from journal.labelings")["labeling"].to_pylist())

    def _write_part(self, name: str, table: pa.Table) -> dict[str, int]:
        entry = write_part(self.folder, self.lease.token, name, table)
        self._owned.update(entry)
        return entry

    def _merged(self, name: str, files: dict[str, int], at: int = MERGE_AT) -> dict[str, int]:
        """`files`, with the smallest ones merged into one once there are `at` that fit in a part."""
        ascending = sorted(files, key=files.__getitem__)
        fitting = int(np.searchsorted(np.cumsum([files[file] for file in ascending]), PART_BYTES))
        if fitting < at:
            return files
        small = [open_part(self.folder, file).read() for file in ascending[:fitting]]
        merged = pa.concat_tables(small, promote_options="default")
        return {file: files[file] for file in ascending[fitting:]} | self._write_part(name, merged)


@contextmanager
def open_journal(folder: Folder, reserved: Collection[str]) -> Iterator[Journal]:
    """Lock a results folder for writing, creating it if need be. Whatever ends the block, rows are saved.

    A damaged folder is repaired. One that holds no results, but does hold something with a `reserved` name,
    is refused.
    """
    refuse_copy(folder)
    is_new = not folder.names(PARTS) and load_manifest(folder) is None
    if is_new and (taken := sorted(set(folder.names()) & set(reserved))):
        raise InputError(
            f"{folder.shown} holds {taken[0]!r}, which is not dcluster's (there is no {MANIFEST}) and would "
            "be mixed up with a result table. Choose another folder."
        )
    with locked(folder) as lease:
        journal = Journal(folder, repaired(folder, lease), lease)
        journal.commit()  # from here on, the folder opens
        try:
            yield journal
        finally:
            journal.flush()


def preview_journal(folder: Folder) -> Journal:
    """What a folder has committed, for reading alone. It takes no lock and creates nothing."""
    refuse_copy(folder)
    require_manifest(folder)
    while True:
        manifest = load_manifest(folder) or Manifest()
        try:
            check_journal(folder, manifest)
            return Journal(folder, manifest, Lease(folder))
        except RunError:
            if (load_manifest(folder) or Manifest()) == manifest:  # or else a run has replaced the parts
                raise


def _small(labels: np.ndarray) -> np.ndarray:
    return labels.astype(np.min_scalar_type(-int(labels.max(initial=0)) - 1))
