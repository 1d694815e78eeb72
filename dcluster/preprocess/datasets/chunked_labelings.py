"""Clusterings and classes in a large table, as Dask arrays of codes."""

from collections.abc import Collection
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.data import DataRows
from dcluster.data.labels.ids import as_ids, is_row_header, row_numbers, unpadded
from dcluster.data.labels.label_files import clustering_columns
from dcluster.data.labels.label_rows import id_columns, is_named_id
from dcluster.data.labels.labels import NOISE, encode_labels, noise_names
from dcluster.data.large.table import Chunk, LargeTable, chunk_ids
from dcluster.data.tables.columns import as_text
from dcluster.data.tables.sampling import sample_rows
from dcluster.errors import InputError
from dcluster.hashing import digest
from dcluster.preprocess.checksums import checksums

_CHECKED_ROWS = 20_000
MAX_CLASSES = 100_000


def read_large_labelings(
    location: str, data: DataRows, noise: Any = None
) -> tuple[dict[str, Any], list[str]] | None:
    """The clusterings by name, and notes. None if the rows have to be matched by id, which takes memory."""
    table = LargeTable.of_parquet(location, lambda _: ())
    if len(table) != data.n_rows:
        return None
    sample = table.take(sample_rows(len(table), _CHECKED_ROWS), table.columns)
    suspects = id_columns(sample, data)
    ids = [name for name in suspects if is_named_id(sample, name, data) or _is_in_order(table, name, data)]
    names, notes = clustering_columns(sample, ids)
    if {*suspects} & {*names} or (ids and data.match_by != "order" and not _is_in_order(table, ids[0], data)):
        return None
    marks = None if noise is None else noise_names(noise)
    found = {name: list_classes(table, name, two_signs=False, noise=marks) for name in names}
    notes += [f"left out {name!r}, which names the rows" for name in ids]
    notes += [note for classes in found.values() for note in classes.notes]
    return {name: classes.array(table) for name, classes in found.items()}, notes


def _is_in_order(table: LargeTable, name: str, data: DataRows) -> bool:
    """Whether every row of a column has the data's id, its own number, or an id where the data has none."""
    import dask.array as da

    cells = table.array(partial(chunk_ids, name), object)
    for _, ids in data.columns():
        ids = ids if isinstance(ids, da.Array) else da.from_array(as_ids(ids).to_numpy(), cells.chunks)
        if da.map_blocks(_are_equal, cells, ids.rechunk(cells.chunks, method="tasks"), dtype=bool).all():
            return True
    lowest, highest = np.transpose(table.each(partial(_offsets, name), "Checking ids"))
    if (lowest == highest).all() and {*lowest} in ({0}, {1}):
        may_be_ids = any((row_numbers(np.asarray(ids[:1])) >= 0).all() for _, ids in data.columns())
        return name not in dict(data.columns()) and (is_row_header(name) or not may_be_ids)
    return not any(data.columns()) and bool((row_numbers(table.head.column(name)) < 0).all())


def _are_equal(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return unpadded(as_ids(ours)).to_numpy() == unpadded(as_ids(theirs)).to_numpy()


def _offsets(name: str, chunk: Chunk) -> tuple[int, int]:
    """The least and the most by which the cells exceed their rows' numbers."""
    offsets = row_numbers(chunk.column(name)) - np.arange(chunk.start, chunk.stop)
    return offsets.min(), offsets.max()


class Classes(NamedTuple):
    """A column's distinct `cells` as text, the code of each, the classes' names, and the rows without one."""

    column: str
    cells: pa.Array
    codes: np.ndarray
    names: tuple[str, ...]
    n_noise: int
    notes: list[str]

    def encode(self, chunk: Chunk) -> np.ndarray:
        column = pc.dictionary_encode(_cells(chunk, self.column).combine_chunks(), null_encoding="encode")
        return self.codes[pc.index_in(as_text(column.dictionary), self.cells).to_numpy()][column.indices]

    def array(self, table: LargeTable) -> Any:
        return table.array(self.encode, np.int32)

    def digest(self, table: LargeTable) -> str:
        return digest(np.sum(table.each(self._checksum, "Reading classes"), axis=0).tolist())

    def _checksum(self, chunk: Chunk) -> np.ndarray:
        return checksums(self.encode(chunk).astype(np.uint64)[:, None], chunk.start)[0]


def list_classes(
    table: LargeTable, column: str, *, two_signs: bool = True, noise: Collection[str] | None = None
) -> Classes:
    """The classes that `encode_labels` would find in the whole column."""
    found = table.each(partial(_count_cells, column), "Listing classes")
    listed = pa.concat_tables(found, promote_options="permissive")
    aligned = listed.take(np.arange(len(listed)))  # Arrow warns of buffers as they come off the network
    counted = aligned.group_by("values", use_threads=False)
    cells, counts = counted.aggregate([("counts", "sum")]).select(["values", "counts_sum"]).columns
    _check_count(len(cells), column, table.source)
    is_declared = pa.types.is_dictionary(table.head.column(column).type)
    codes, names, notes = encode_labels(
        cells.dictionary_encode() if is_declared else cells, column, noise, two_signs=two_signs
    )
    n_noise = int(counts.to_numpy()[codes == NOISE].sum())
    return Classes(column, as_text(cells).combine_chunks(), codes, names, n_noise, notes)


def _count_cells(column: str, chunk: Chunk) -> pa.Table:
    counts = pa.Table.from_struct_array(_cells(chunk, column).value_counts())
    _check_count(len(counts), column, chunk.source)
    return counts


def _cells(chunk: Chunk, name: str) -> pa.ChunkedArray:
    column = chunk.column(name)
    return as_text(column) if pa.types.is_dictionary(column.type) else column  # Dictionaries vary by chunk.


def _check_count(count: int, column: str, source: str) -> None:
    if count > MAX_CLASSES:
        raise InputError(
            f"{source}: {column!r} has more than {MAX_CLASSES:,} different values. "
            "A target holds classes, not measurements or ids."
        )
