"""Parquet: one file, or a folder of parts."""

import fsspec
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet

from dcluster.data.locations import filesystem, natural_order, redact
from dcluster.data.table import Table, by_row
from dcluster.errors import InputError

SUFFIXES = (".parquet", ".pq", ".parq")


def parquet_files(location: str) -> tuple[fsspec.AbstractFileSystem, list[str]]:
    """The file system of `location`, and the files that hold its rows, in order."""
    fs, root = filesystem(location)
    if not fs.isdir(root):
        fs.info(root)  # Raises if there is no such file.
        return fs, [root]
    files = [
        path
        for path in fs.find(root)
        if path.lower().endswith(SUFFIXES)
        and not any(part.startswith((".", "_")) for part in path.removeprefix(root).split("/"))
    ]
    if not files:
        raise InputError(f"{redact(location)} is a folder without Parquet files. Name one file in it.")
    return fs, sorted(files, key=natural_order)


def read(location: str) -> Table:
    """The table in a file or folder."""
    return as_table(open_parts(location).to_table(), redact(location))


def open_parts(location: str) -> pyarrow.dataset.FileSystemDataset:
    """A file or folder, unread, under one schema. Folders named key=value add a column."""
    fs, files = parquet_files(location)
    root = filesystem(location)[1]
    partitioning = None if files == [root] else "hive"
    parts = pyarrow.dataset.dataset(files, filesystem=fs, partitioning=partitioning, partition_base_dir=root)
    schemas = [part.physical_schema for part in parts.get_fragments()]
    for file, schema in zip(files, schemas, strict=True):
        if set(schema.names) != set(schemas[0].names):  # Arrow would fill the gaps with nulls.
            raise InputError(f"{redact(location)}: {file} does not have the same columns as {files[0]}.")
    schema = pa.unify_schemas([parts.schema, *schemas], promote_options="permissive")
    return parts.replace_schema(schema)


def count_values(parts: pyarrow.dataset.FileSystemDataset) -> int:
    """The number of stored values, with each entry of a list as one. Only the files' metadata is read."""
    nested = sum(pa.types.is_nested(each.type) for each in parts.schema)
    count = parts.count_rows() * (len(parts.schema) - nested)
    for file in (part.metadata for part in parts.get_fragments() if nested):
        leaves = [
            i for i in range(file.num_columns) if file.schema.column(i).path != file.schema.column(i).name
        ]
        groups = (file.row_group(i) for i in range(file.num_row_groups))
        count += sum(group.column(i).num_values for group in groups for i in leaves)
    return count


def parse(content: bytes, source: str) -> Table:
    """The table in the bytes of one file."""
    return as_table(pyarrow.parquet.read_table(pa.BufferReader(content)), source)


def as_table(data: pa.Table, source: str) -> Table:
    """Rows read from Parquet, without the row labels that pandas and Dask store beside them."""
    unnamed_indices = [n for n in data.column_names if n.startswith(("__index_level_", "__null_dask_index"))]
    return Table(source, data.drop_columns(unnamed_indices), by_row(source))
