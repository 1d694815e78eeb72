"""A large table's column of classes, as a Dask array of codes."""

from collections.abc import Collection
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.data.labels.labels import NOISE, encode_labels
from dcluster.data.large.table import Chunk, LargeTable
from dcluster.data.tables.columns import as_text
from dcluster.errors import InputError
from dcluster.hashing import digest
from dcluster.preprocess.checksums import checksums

MAX_CLASSES = 100_000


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
