"""Columns with a vector in each cell: lists of numbers, Spark ML's struct, and text such as "[0.1, 0.2]"."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dcluster.data.tables.arrays import LARGEST_VALUE
from dcluster.data.tables.columns import is_number, is_present, is_text, matches, present_text
from dcluster.data.tables.limits import check_shape
from dcluster.data.tables.table import Table
from dcluster.errors import InputError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_SPARK_FIELDS = {"type", "size", "indices", "values"}
_SPARK_SPARSE = 0
_ENTRY = r"([-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan)"
_GAP = r"\s*,\s*|\s+"
_WRITTEN = rf"(?i)^\[\s*({_ENTRY}(({_GAP}){_ENTRY})*\s*)?\]$"


def is_list(kind: pa.DataType) -> bool:
    """Whether a column holds lists of numbers."""
    checks = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
    return any(check(kind) for check in checks) and is_number(kind.value_type)


def is_spark_vector(kind: pa.DataType) -> bool:
    return pa.types.is_struct(kind) and {field.name for field in kind} == _SPARK_FIELDS


def is_vector(kind: pa.DataType) -> bool:
    return is_list(kind) or is_spark_vector(kind)


def is_written_vector(column: pa.ChunkedArray) -> bool:
    """Whether a column is text, most of which is numbers in square brackets."""
    if not is_text(column.type):
        return False
    text = present_text(column)
    return bool(2 * matches(text, _WRITTEN).sum() > is_present(text).sum())


class Vectors:
    """The cells of a column as vectors. A null or an empty list is a missing vector, of length 0."""

    def __init__(self, table: Table, name: str) -> None:
        self._table, self._name = table, name
        column = table.column(name)
        if column.null_count == len(column):
            column = pa.chunked_array([pa.nulls(len(column), pa.list_(pa.float64()))])
        elif is_text(column.type):
            column = self._parsed(present_text(column))
        elif not is_vector(column.type):
            raise InputError(f"{table.source}: column {name!r} is of type {column.type}, not vectors.")
        self._struct = column if is_spark_vector(column.type) else None
        self._lists = column if self._struct is None else self._field("values", pa.large_list(pa.float64()))
        self.lengths = self._counts = _lengths(self._lists)
        self.is_sparse = np.zeros(len(column), bool)
        if self._struct is not None:
            self.is_sparse = self._field("type", pa.int64()).fill_null(-1).to_numpy() == _SPARK_SPARSE
            sizes = self._field("size", pa.int64()).fill_null(0).to_numpy()
            self.lengths = np.where(self.is_sparse, sizes, self._counts)

    def dense(self, width: int) -> np.ndarray:
        """A new float64 matrix, with NaN for missing vectors and entries."""
        self._check_lengths(width)
        check_shape(f"{self._table.source}: column {self._name!r}", len(self.lengths), width)
        if self.is_sparse.any():
            matrix = self.sparse(width).toarray()
        else:
            matrix, start = np.zeros((len(self.lengths), width)), 0
            for chunk in self._lists.chunks:
                rows = slice(start, start := start + len(chunk))
                entries = chunk.flatten().to_numpy(zero_copy_only=False)
                matrix[rows][self.lengths[rows] > 0] = entries.reshape(-1, width)
        self._check_range(matrix.reshape(-1), np.arange(1, len(matrix) + 1) * width)
        matrix[self.lengths == 0] = np.nan
        return matrix

    def sparse(self, width: int) -> "csr_array":
        """A sparse float64 matrix, whose rows for missing vectors are empty."""
        from scipy.sparse import csr_array

        self._check_lengths(width)
        entries = np.array(pc.list_flatten(self._lists).to_numpy(), np.float64)
        ends = np.cumsum(self._counts)
        positions = np.arange(len(entries)) - np.repeat(ends - self._counts, self._counts)
        if self.is_sparse.any():
            indices = self._field("indices", pa.large_list(pa.int64()))
            self._refuse(
                self.is_sparse & (_lengths(indices) != self._counts), "has unequally many indices and values"
            )
            given = pc.list_flatten(indices.filter(self.is_sparse)).fill_null(-1).to_numpy()
            positions[np.repeat(self.is_sparse, self._counts)] = given
            outside = (positions < 0) | (positions >= np.repeat(self.lengths, self._counts))
            self._refuse(outside, "has an index outside its vector", ends)
        self._check_range(entries, ends)
        return csr_array((entries, positions, np.append(0, ends)), shape=(len(ends), width))

    def _field(self, name: str, kind: pa.DataType) -> pa.ChunkedArray:
        try:
            return pc.struct_field(self._struct, name).cast(kind)
        except pa.ArrowException:
            raise InputError(
                f"{self._table.source}: the field {name!r} of column {self._name!r} is not that of a vector."
            ) from None

    def _parsed(self, text: pa.ChunkedArray) -> pa.ChunkedArray:
        self._refuse(is_present(text) & ~matches(text, _WRITTEN), "is no vector such as [0.1, 0.2]")
        inside = pc.utf8_trim_whitespace(pc.utf8_trim(text, "[]"))
        entries = pc.split_pattern_regex(pc.if_else(pc.equal(inside, ""), None, inside), _GAP)
        return entries.cast(pa.large_list(pa.float64()))

    def _check_lengths(self, width: int) -> None:
        odd = (self.lengths != 0) & (self.lengths != width)
        if odd.any():
            length = self.lengths[np.argmax(odd)]
            self._refuse(odd, f"has a vector of length {length:,}, but all must be of length {width:,}")

    def _check_range(self, entries: np.ndarray, ends: np.ndarray) -> None:
        if max(np.fmax.reduce(entries, initial=0), -np.fmin.reduce(entries, initial=0)) > LARGEST_VALUE:
            fault = f"has a value that is infinite or beyond ±{LARGEST_VALUE:g}"
            self._refuse(np.abs(entries) > LARGEST_VALUE, fault, ends)

    def _refuse(self, faulty: np.ndarray, fault: str, ends: np.ndarray | None = None) -> None:
        """Raise for the first faulty row, or for the first faulty entry if the rows' `ends` are given."""
        if faulty.any():
            first = np.argmax(faulty)
            row = int(first if ends is None else np.searchsorted(ends, first, side="right"))
            raise InputError(f"{self._table.locate(row)}: column {self._name!r} {fault}.")


def _lengths(lists: pa.ChunkedArray) -> np.ndarray:
    return pc.list_value_length(lists).fill_null(0).to_numpy().astype(np.int64)
