"""Parquet: one file, a folder of parts, or a Delta Lake or Iceberg table."""

import posixpath
import re
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
from fsspec import AbstractFileSystem

from dcluster.data.files.locations import filesystem, redact
from dcluster.data.formats import parquet_folders as folders
from dcluster.data.formats.parquet_parts import FIELD_ID, Columns, Part, Parts
from dcluster.data.tables.layout import setting
from dcluster.data.tables.limits import check_shape
from dcluster.data.tables.table import Table, by_row
from dcluster.errors import InputError

_UNNAMED = ("__index_level_", "__null_dask_index")
_LOG_READERS = {folders.DELTA: "delta", folders.ICEBERG: "iceberg"}


def read(location: str) -> Table:
    """The table in a file or folder."""
    parts, source = open_parts(location), redact(location)
    if parts.columns.names is None:
        data = parts.dataset.to_table()
    else:
        check_shape(source, parts.count_rows(), len(parts.schema))
        batches = [*parts.columns.read(filesystem(location)[0], parts.runs(2**62), parts.schema.names, 2**17)]
        data = pa.Table.from_batches(batches) if batches else parts.schema.empty_table()
    return as_table(data, source, keys=parts.columns.keys)


def open_parts(location: str) -> Parts:
    """A file or folder, unread, under one schema."""
    (fs, root), source = filesystem(location), redact(location)
    root, is_folder = root.rstrip("/"), fs.isdir(root)
    if not is_folder and root.endswith(folders.METADATA):
        return _open_logged(folders.ICEBERG, fs, posixpath.dirname(posixpath.dirname(root)), [root], source)
    found = fs.find(root) if is_folder else []
    if kind := folders.table_kind(root, found, source):
        return _open_logged(kind, fs, root, found, source)
    folders.refuse_inner_path(fs, root, source, is_folder=is_folder)
    return _open_plain(fs, root, folders.plain_files(root, found, source) if is_folder else [root], source)


def _open_plain(fs: AbstractFileSystem, root: str, files: list[str], source: str) -> Parts:
    """Folders named key=value add a column, unless the files have it too, as those of Polars do."""
    keys = re.findall(r"/([^/=]+)=[^/]*(?=/)", files[0].removeprefix(root))
    has_keys = keys and {*keys} <= {*pyarrow.dataset.dataset(files[0], filesystem=fs).schema.names}
    partitioning = None if has_keys or files == [root] else "hive"
    dataset = pyarrow.dataset.dataset(
        files, filesystem=fs, partitioning=partitioning, partition_base_dir=root
    )
    fragments = [*dataset.get_fragments()]
    schemas = [each.physical_schema for each in fragments]
    for file, schema in zip(files, schemas, strict=True):
        if set(schema.names) != set(schemas[0].names):  # Arrow would fill the gaps with nulls.
            raise InputError(f"{source}: {file} does not have the same columns as {files[0]}.")
    schema = pa.unify_schemas([dataset.schema, *schemas], promote_options="permissive")
    keys = [name for name in schema.names if name in keys or name not in schemas[0].names]
    parts = [Part(f.path, pyarrow.dataset.get_partition_keys(f.partition_expression)) for f in fragments]
    return Parts(Columns(schema, tuple(keys)), parts, dataset.replace_schema(schema))


def _open_logged(kind: str, fs: AbstractFileSystem, root: str, found: list[str], source: str) -> Parts:
    try:
        reader = import_module(f"{__package__}.{_LOG_READERS[kind]}")
    except ImportError:
        raise InputError(
            f"{source} is {kind}. Install the deltalake and pyiceberg packages, which are dcluster's extra "
            "'lakes'."
        ) from None
    try:
        columns, parts = reader.read_log(fs, root, found)
        dataset = pyarrow.dataset.dataset([each.file for each in parts], pa.schema([]), filesystem=fs)
        for fragment in dataset.get_fragments():
            is_by_id = all(isinstance(label, int) for label in columns.names)
            if is_by_id and FIELD_ID not in (fragment.physical_schema[0].metadata or {}):
                raise ValueError(f"nothing says which columns {fragment.path} holds")
            fragment.ensure_complete_metadata()
    except (InputError, MemoryError):
        raise
    except FileNotFoundError as error:
        raise InputError(f"{source} is {kind} that lacks its file {error.filename or error}.") from None
    except OSError:
        raise
    except Exception as error:  # Each library has exceptions of its own.
        cause = redact(str(error).partition("\n")[0].rstrip(". "))
        raise InputError(f"{source} is {kind} that cannot be read: {cause}. {folders.EXPORT}") from None
    return Parts(columns, parts, dataset)


def count_values(parts: Parts) -> int:
    """The number of stored values, with each entry of a list as one. Only the files' metadata is read."""
    nested, entries = sum(pa.types.is_nested(each.type) for each in parts.schema), 0
    for file in (part.metadata for part in parts.dataset.get_fragments() if nested):
        leaves = [
            i for i in range(file.num_columns) if file.schema.column(i).path != file.schema.column(i).name
        ]
        groups = (file.row_group(i) for i in range(file.num_row_groups))
        entries += sum(group.column(i).num_values for group in groups for i in leaves)
    n_rows = parts.count_rows()
    return n_rows * (len(parts.schema) - nested) + (
        entries and entries * n_rows // parts.dataset.count_rows()
    )


def parse(content: bytes, source: str) -> Table:
    """The table in the bytes of one file."""
    return as_table(pyarrow.parquet.read_table(pa.BufferReader(content)), source)


def pandas_index(schema: pa.Schema) -> list[Any]:
    """The levels of the index that pandas or Dask stored: each is a column's name, or describes a range."""
    return (schema.pandas_metadata or {}).get("index_columns", [])


def as_table(data: pa.Table, source: str, index: Sequence[Any] = (), keys: Sequence[str] = ()) -> Table:
    """Rows read from Parquet. Partition `keys` are no features, nor is `index`, by default the stored one."""
    levels = [name for name in data.column_names if name.startswith(_UNNAMED)]
    for level in index or pandas_index(data.schema):
        if isinstance(level, dict):
            name, rows = str(level["name"] or "index"), range(level["start"], level["stop"], level["step"])
            is_telling = level["name"] or rows != range(len(data))
            if is_telling and len(rows) == len(data) and name not in data.column_names:
                data = data.append_column(name, pa.array(rows, pa.int64()))
                levels.append(name)
        elif level in data.column_names and level not in levels and _names_rows(data[level]):
            levels.append(level)
    ignored = {
        key: f"is a partition key; to use it, give --numeric {key!r} or {setting('nominal', key)}"
        for key in keys
    }
    ignored |= dict.fromkeys(levels, "is the index that pandas stored")
    row_names = levels[0] if len(levels) == 1 else None
    return Table(source, data, by_row(source), ignored=ignored, row_names=row_names, keys=tuple(keys))


def _names_rows(level: pa.ChunkedArray) -> bool:
    """Measurements and categories do not, although `set_index` makes an index of them too."""
    return len(level.unique()) == len(level) and not pa.types.is_floating(level.type)
