"""The current files and columns of a Delta Lake table, as the deltalake library finds them in its log."""

import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from deltalake import DeltaTable
from fsspec import AbstractFileSystem

from dcluster.data.files.locations import natural_order
from dcluster.data.formats.parquet_folders import within
from dcluster.data.formats.parquet_parts import Columns, Part, names_of


def read_log(fs: AbstractFileSystem, root: str, found: list[str]) -> tuple[Columns, list[Part]]:
    """The columns of the table in the folder `root`, and its files, oldest first.

    The library's own scan has no fixed order and cannot start at a given row, so it is not used. It reads a
    copy of the log, and so needs no keys or endpoints beside those of `fs`.
    """
    with TemporaryDirectory() as folder:
        copy = Path(folder).resolve()
        _copy(fs, root, _recent_log(fs, root, found), copy)
        table = DeltaTable(copy)
        actions = pa.table(table.get_add_actions())
        order = _each(actions, "modification_time")
        files = [_file(root, path) for path in _each(actions, "path")]
        kept = {}
        if vectors := [*filter(None, _each(actions, "deletion_vector"))]:
            if any(each["storageType"] == "p" for each in vectors):
                raise ValueError("its log names deleted rows by an absolute path")
            _copy(fs, root, [path for path in found if re.search(r"/deletion_vector_[^/]*$", path)], copy)
            for batch in pa.RecordBatchReader.from_stream(table.deletion_vectors()):
                for url, rows in zip(batch["filepath"].to_pylist(), batch["selection_vector"], strict=True):
                    kept[within(root, unquote(url), copy.as_posix())] = rows.values
            if len(kept.keys() & files) != len(vectors):
                raise ValueError("its deleted rows do not match its files")
        parts = [
            Part(file, constants or {}, kept.get(file))
            for file, constants in zip(files, _each(actions, "partition"), strict=True)
        ]
        ranks = sorted(range(len(parts)), key=lambda i: (order[i], natural_order(files[i])))
        return _columns(table), [parts[i] for i in ranks]


def _columns(table: DeltaTable) -> Columns:
    schema, keys = pa.schema(table.schema().to_arrow()), tuple(table.metadata().partition_columns)
    mode = table.metadata().configuration.get("delta.columnMapping.mode", "none").lower()

    def labels(field: pa.Field) -> list[int | str]:
        if mode == "none":
            return [field.name.lower()]  # Letter case does not count.
        name = field.metadata[b"delta.columnMapping.physicalName"].decode()
        return [name, int(field.metadata[b"delta.columnMapping.id"])] if mode == "id" else [name]

    return Columns(schema, keys, names_of((each for each in schema if each.name not in keys), labels))


def _each(actions: pa.Table, name: str) -> list[Any]:
    return actions[name].to_pylist() if name in actions.column_names else [None] * len(actions)


def _file(root: str, url: str) -> str:
    return within(root, unquote(url) if re.match(r"\w+:/|/", url) else f"{root}/{unquote(url)}")


def _recent_log(fs: AbstractFileSystem, root: str, found: list[str]) -> list[str]:
    """The log's files, but for those that its last checkpoint sums up."""
    log = f"{root}/_delta_log/"
    first = json.loads(fs.cat_file(hint))["version"] if (hint := f"{log}_last_checkpoint") in found else 0
    names = (path.removeprefix(log) for path in found if path.startswith(log))
    return [log + name for name in names if not name[:20].isdecimal() or int(name[:20]) >= first]


def _copy(fs: AbstractFileSystem, root: str, files: list[str], folder: Path) -> None:
    copies = [folder / within(root, file).removeprefix(f"{root}/") for file in files]
    for parent in {each.parent for each in copies}:
        parent.mkdir(parents=True, exist_ok=True)
    if files:
        fs.get(files, [*map(str, copies)])
