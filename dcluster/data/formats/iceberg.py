"""The current files and columns of an Iceberg table, as the pyiceberg library finds them in its metadata."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from fsspec import AbstractFileSystem
from pyiceberg.io import FileIO
from pyiceberg.io.fsspec import FsspecInputFile
from pyiceberg.manifest import DataFile, FileFormat
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import DataScan, FileScanTask
from pyiceberg.table.deletion_vector import deletion_vectors_from_puffin_file
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.name_mapping import MappedField
from pyiceberg.table.puffin import PuffinFile
from pyiceberg.transforms import IdentityTransform

from dcluster.data.files.locations import natural_order
from dcluster.data.formats.parquet_folders import METADATA, within
from dcluster.data.formats.parquet_parts import FIELD_ID, Columns, Part, names_of
from dcluster.errors import InputError


class _Folder(FileIO):
    """Reads a table's files from the folder where it is now, although its metadata says where it was."""

    def __init__(self, fs: AbstractFileSystem, root: str, home: str) -> None:
        super().__init__()
        self._fs, self._root, self._home = fs, root, home

    def new_input(self, location: str) -> FsspecInputFile:
        return FsspecInputFile(within(self._root, location, self._home), self._fs)

    def new_output(self, location: Any) -> NoReturn:
        raise NotImplementedError

    delete = new_output


def read_log(fs: AbstractFileSystem, root: str, found: list[str]) -> tuple[Columns, list[Part]]:
    """The columns of the table in the folder `root`, and its files, oldest first.

    The library's own scan holds a whole file in memory and cannot start at a given row, so it is not used.
    """
    table = _current(fs, root, found)
    folder = _Folder(fs, root, table.location)
    ages = _ages(table, folder)
    tasks = sorted(DataScan(table, folder).plan_files(), key=lambda task: ages[task.file.file_path])
    kept, schema = _kept_rows(tasks, folder), table.schema().as_arrow()
    defaults = {f.field_id: f.initial_default for f in table.schema().fields}
    parts = []
    for file in (task.file for task in tasks):
        values = defaults | {key: file.partition[i] for key, i in _keys(table, file.spec_id).items()}
        constants = {f.name: values[_id(f)] for f in schema if values[_id(f)] is not None}
        parts.append(Part(_parquet(file, folder).location, constants, kept.get(file.file_path)))
    keys, aliases = _keys(table, table.default_spec_id), dict(_aliases(table.name_mapping() or ()))
    names = names_of(schema, lambda field: [_id(field), *aliases.get(_id(field), ())])
    return Columns(schema, tuple(f.name for f in schema if _id(f) in keys), names), parts


def _current(fs: AbstractFileSystem, root: str, found: list[str]) -> TableMetadata:
    """Only a catalog knows which metadata is current. It is taken to be that with the highest number.

    A failed commit, or an earlier table in the same folder, may have left rivals: files that share a number,
    or that no number follows. Each must have a lower number than the current one, and be older.
    """
    versions = defaultdict(list)
    for path in found:
        if match := re.fullmatch(r"/metadata/v?(\d*)[^/]*\.metadata\.json(\.gz)?", path.removeprefix(root)):
            versions[int(match[1] or 0)].append(path)
    numbers = sorted(n for n, paths in versions.items() if len(paths) > 1 or n + 1 not in versions)
    ends = [path for n in numbers for path in sorted(versions[n])]
    *rivals, last = (FromInputFile.table_metadata(FsspecInputFile(path, fs)) for path in ends or found)
    for path, rival in zip(ends, rivals, strict=False):
        if path in versions[max(versions)] or rival.last_updated_ms > last.last_updated_ms:
            raise InputError(
                f"The Iceberg table {posixpath.basename(root)} may be at metadata/{posixpath.basename(path)} "
                f"or metadata/{posixpath.basename(ends[-1])}. Name the {METADATA} file that its catalog does."
            )
    return last


def _ages(table: TableMetadata, folder: _Folder) -> dict[str, tuple]:
    """A sort key for each file. Version 1 of the format has no sequence numbers."""
    times: dict[int | None, int] = {each.snapshot_id: each.timestamp_ms for each in table.snapshots}
    snapshot = table.current_snapshot()
    return {
        (path := entry.data_file.file_path): (
            entry.sequence_number or 0,
            times.get(entry.snapshot_id, 0),
            natural_order(path),
        )
        for manifest in (snapshot.manifests(folder) if snapshot else ())
        for entry in manifest.fetch_manifest_entry(folder)
    }


def _kept_rows(tasks: Sequence[FileScanTask], folder: _Folder) -> dict[str, pa.BooleanArray]:
    """For each file that has deleted rows, which of its rows are not."""
    applies_to: dict[DataFile, dict[str, int]] = defaultdict(dict)
    for task in tasks:
        for deletes in task.delete_files:
            applies_to[deletes][task.file.file_path] = task.file.record_count
    kept: dict[str, pa.BooleanArray] = {}
    for deletes, lengths in applies_to.items():
        for path, rows in _deleted_rows(deletes, folder):
            if path in lengths:
                mask = np.array(kept[path]) if path in kept else np.ones(lengths[path], bool)
                mask[np.asarray(rows, np.int64)] = False
                kept[path] = pa.array(mask)
    return kept


def _deleted_rows(deletes: DataFile, folder: _Folder) -> Iterator[tuple[str, Any]]:
    if deletes.file_format == FileFormat.PUFFIN:
        with folder.new_input(deletes.file_path).open() as stream:
            vectors = deletion_vectors_from_puffin_file(PuffinFile(stream.read()))
        return ((each.referenced_data_file, each.to_vector()) for each in vectors)
    with _parquet(deletes, folder).open() as stream:
        rows = pyarrow.parquet.ParquetFile(stream, read_dictionary=["file_path"]).read(["file_path", "pos"])
    lists = rows.unify_dictionaries().group_by("file_path").aggregate([("pos", "list")])
    return zip(lists["file_path"].to_pylist(), (each.values for each in lists["pos_list"]), strict=True)


def _parquet(file: DataFile, folder: _Folder) -> FsspecInputFile:
    if file.file_format != FileFormat.PARQUET:
        raise ValueError(f"it has files in the format {file.file_format.value}")
    return folder.new_input(file.file_path)


def _keys(table: TableMetadata, spec_id: int) -> dict[int, int]:
    """The ids of the columns whose values name the partitions, each with its place in a partition."""
    fields = enumerate(table.specs()[spec_id].fields)
    return {each.source_id: i for i, each in fields if isinstance(each.transform, IdentityTransform)}


def _aliases(fields: Iterable[MappedField]) -> Iterator[tuple[int | None, list[str]]]:
    """The names of each field in files that were written without ids."""
    for each in fields:
        yield each.field_id, each.names
        yield from _aliases(each.fields)


def _id(field: pa.Field) -> int:
    return int(field.metadata[FIELD_ID])
