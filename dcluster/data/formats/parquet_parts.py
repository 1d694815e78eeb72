"""The Parquet files of one table, and reading rows from them as the table's columns."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
from fsspec import AbstractFileSystem

from dcluster.parallel import spans

FIELD_ID = b"PARQUET:field_id"

Names = Mapping[int | str, tuple[str, "Names"]]
"""From a field's id or name in the files to its name in the table, and the same for the fields in it."""


@dataclass(frozen=True)
class Part:
    """A file of a table."""

    file: str
    constants: dict[str, Any] = field(default_factory=dict)  # for columns that the file lacks
    kept: pa.BooleanArray | None = None  # false for deleted rows; it may end after the last of them


@dataclass(frozen=True)
class Run:
    """Consecutive rows of one row group. Its length leaves out those that are deleted."""

    part: Part  # whose `kept` covers just these rows
    group: int
    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start - (self.part.kept.false_count if self.part.kept else 0)


@dataclass(frozen=True)
class Columns:
    """A table's columns. `names` is None if the files call them as the table does."""

    schema: pa.Schema
    keys: tuple[str, ...] = ()  # those by which the table is partitioned
    names: Names | None = None

    def read(
        self, fs: AbstractFileSystem, runs: Iterable[Run], columns: Sequence[str], size: int
    ) -> Iterator[pa.RecordBatch]:
        """The rows of `runs`, at most `size` at a time, so that even a huge row group takes little memory."""
        unit = None if self.names is None else "us"  # Spark's times can lie beyond the range of nanoseconds.
        for file, its_runs in groupby(runs, lambda run: run.part.file):
            with fs.open(file) as stream:
                reader = pyarrow.parquet.ParquetFile(
                    stream, buffer_size=2**18, pre_buffer=False, coerce_int96_timestamp_unit=unit
                )
                stored = self._find(reader.schema_arrow, columns)
                for run in its_runs:
                    for batch in _batches(reader, run, [each.name for each in stored.values()], size):
                        cells = [self._cells(batch, name, stored.get(name), run.part) for name in columns]
                        yield pa.record_batch(cells, columns)

    def _find(self, file: pa.Schema, columns: Sequence[str]) -> dict[str, pa.Field]:
        """For those `columns` that a file has: their name there, and their type with the table's names."""
        renamed = file if self.names is None else _renamed(file, self.names)
        found = {new.name: new.with_name(old.name) for old, new in zip(file, renamed, strict=True)}
        return {name: found[name] for name in columns if name in found}

    def _cells(self, batch: pa.RecordBatch, name: str, stored: pa.Field | None, part: Part) -> pa.Array:
        kind = self.schema.field(name).type
        if stored is None:
            return pa.repeat(pa.scalar(part.constants.get(name), kind), len(batch))
        cells = batch[stored.name]
        return (cells if cells.type == stored.type else cells.view(stored.type)).cast(kind, safe=False)


@dataclass(frozen=True)
class Parts:
    """A table, unread: its columns, its files in order, and Arrow's view of those files."""

    columns: Columns
    parts: Sequence[Part]
    dataset: pyarrow.dataset.FileSystemDataset

    @property
    def schema(self) -> pa.Schema:
        return self.columns.schema

    def runs(self, most: int) -> Iterator[Run]:
        """All rows in order, with row groups of over `most` rows cut up."""
        for part, fragment in zip(self.parts, self.dataset.get_fragments(), strict=True):
            first = 0
            for group in fragment.row_groups:
                for start, stop in spans(group.num_rows, most):
                    run = Run(_cut(part, first + start, first + stop), group.id, start, stop)
                    if len(run):
                        yield run
                first += group.num_rows

    def count_rows(self) -> int:
        return self.dataset.count_rows() - sum(part.kept.false_count for part in self.parts if part.kept)


def names_of(fields: Iterable[pa.Field], labels: Callable[[pa.Field], Iterable[int | str]]) -> Names:
    """The `Names` of a table's fields. `labels` gives the ids and names that one may have in the files."""
    return {label: (f.name, names_of(_inner(f.type), labels)) for f in fields for label in labels(f)}


def _inner(kind: pa.DataType) -> Iterable[pa.Field]:
    """The fields of a struct, or of the structs in a list or among a map's values."""
    if pa.types.is_map(kind):
        return _inner(kind.item_type)
    return kind if pa.types.is_struct(kind) else _inner(kind.value_type) if kind.num_fields else ()


def _renamed(fields: Iterable[pa.Field], names: Names) -> Iterator[pa.Field]:
    """A file's fields under the table's names. Those that the table has dropped get an empty name."""
    has_ids = any(isinstance(label, int) for label in names)
    for each in fields:
        number = (each.metadata or {}).get(FIELD_ID) if has_ids else None
        found = names.get(int(number)) if number else names.get(each.name, names.get(each.name.lower()))
        name, inner = found or ("", {})
        yield each.with_name(name).with_type(_retyped(each.type, inner))


def _retyped(kind: pa.DataType, names: Names) -> pa.DataType:
    if not names:
        return kind
    if pa.types.is_struct(kind):
        return pa.struct(_renamed(kind, names))
    if pa.types.is_map(kind):
        return pa.map_(kind.key_field, _retyped(kind.item_type, names))
    entry = _retyped(kind.value_type, names)
    if pa.types.is_large_list(kind):
        return pa.large_list(entry)
    return pa.list_(entry, getattr(kind, "list_size", -1))


def _cut(part: Part, start: int, stop: int) -> Part:
    """With `kept` for those rows alone, and as a copy, since a pickled slice carries the whole array."""
    if part.kept is None:
        return part
    known = part.kept[start:stop]
    return replace(part, kept=pa.concat_arrays([known, pa.array(np.ones(stop - start - len(known), bool))]))


def _batches(reader: Any, run: Run, stored: list[str], size: int) -> Iterator[pa.RecordBatch]:
    row = 0
    for batch in reader.iter_batches(size, [run.group], stored, use_threads=False):
        wanted = batch[max(0, run.start - row) : run.stop - row]
        if run.part.kept and len(wanted):
            wanted = wanted.filter(run.part.kept.slice(max(0, row - run.start), len(wanted)))
        if len(wanted):
            yield wanted
        if (row := row + len(batch)) >= run.stop:
            return
    raise EOFError("it changed while it was being read.")
