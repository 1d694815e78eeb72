"""A column of vectors as features: as they are, or reduced if they are sparse."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from dcluster.data.cells.vectors import Vectors
from dcluster.data.tables.arrays import as_rows, as_sparse, is_sparse
from dcluster.data.tables.limits import check_shape
from dcluster.data.tables.notes import Action, Note, left_out
from dcluster.data.tables.table import Table
from dcluster.preprocess.columns.blocks import BlockKind
from dcluster.preprocess.columns.columns import Fitted
from dcluster.preprocess.columns.svd import MOST_COLUMNS, Svd

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_COMPONENTS = 200

_WIDEST_DENSE = 1024  # Spark stores any row with many zeros as sparse, even of a few measurements.
_USUAL_SHARE = 0.9  # If fewer lists are of one length, they are no vectors with a few faults.


@dataclass(frozen=True, eq=False)
class Embedded:
    """A column that makes a vector of features. `means` are those of the fitted rows."""

    kind: ClassVar[BlockKind] = "vector"
    gaps_are: ClassVar[str] = "missing or incomplete vectors"
    name: str
    means: np.ndarray

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name}[{position}]" for position in range(len(self.means))]

    @property
    def usual(self) -> np.ndarray:
        return self.means


@dataclass(frozen=True, eq=False)
class Vector(Embedded):
    """A column of vectors whose entries are the features."""

    @property
    def length(self) -> int:
        return len(self.means)

    def transform(self, table: Table, name: str) -> tuple[np.ndarray, list[Note]]:
        return Vectors(table, name).dense(self.length), []

    def transform_matrix(self, X: Any) -> np.ndarray:
        """The features of a sparse matrix, or of a float64 matrix, which is not copied."""
        if is_sparse(X):
            check_shape("X", *X.shape)
            X = as_rows(X.toarray())
        return X


@dataclass(frozen=True, eq=False)
class SparseVector(Embedded):
    """A column of sparse vectors, as their leading components.

    Attributes:
        length: That of the vectors.
        unit: Whether each is scaled to length 1 first.
    """

    length: int
    unit: bool
    svd: Svd

    def transform(self, table: Table, name: str) -> tuple[np.ndarray, list[Note]]:
        vectors = Vectors(table, name)
        rows, missing = _complete(vectors.sparse(self.length), vectors.lengths == 0)
        values = self.svd.transform(_at_unit_length(rows) if self.unit else rows)
        values[missing] = np.nan
        return values, []

    def transform_matrix(self, X: Any) -> np.ndarray:
        """The features of a sparse matrix, or of an array with a vector in each row."""
        rows = as_sparse(X)
        return self.svd.transform(_at_unit_length(rows) if self.unit else rows)


def fit_vectors(table: Table, name: str, *, unit: bool = True) -> Fitted | Note:
    """The transformer of a column of vectors, or why it has none."""
    vectors = Vectors(table, name)
    lengths, counts = np.unique(vectors.lengths[vectors.lengths > 0], return_counts=True)
    if not len(lengths):
        return left_out(name, "is empty")
    if counts.max() < _USUAL_SHARE * counts.sum():
        return left_out(name, f"holds lists of different lengths, from {lengths[0]:,} to {lengths[-1]:,}")
    length = int(lengths[np.argmax(counts)])
    if vectors.is_sparse.any() and length > _WIDEST_DENSE:
        return fit_sparse(name, *_complete(vectors.sparse(length), vectors.lengths == 0), unit=unit)
    values = vectors.dense(length)
    gaps = gap_rows(values)
    if len(gaps) == len(values) and np.isnan(values).all():
        return left_out(name, "is empty")
    return Fitted(Vector(name, present_means(values)), values, [])


def fit_sparse(name: str, rows: "csr_array", missing: np.ndarray, *, unit: bool) -> Fitted | Note:
    """The transformer of sparse rows that store no zeros, or why they have none."""
    if not rows.nnz:
        return left_out(name, "holds only zeros")
    scaled = _at_unit_length(rows) if unit else rows
    hashes = _row_hashes(rows)
    svd = Svd.fit(scaled[hashes.argsort()], MOST_COMPONENTS)  # a randomized SVD depends on the rows' order
    values = svd.transform(scaled)
    values[missing] = np.nan
    column = SparseVector(name, present_means(values), rows.shape[1], unit, svd)
    text = f"reduced the {rows.shape[1]:,} sparse columns of {name!r} to {svd.width} by truncated SVD"
    text += ", with each row at length 1" * unit
    text += f"; only the {MOST_COLUMNS:,} commonest columns count" * (len(svd.columns) == MOST_COLUMNS)
    return Fitted(column, values, [Note(text, Action.ENCODED)], cells=hashes)


def gap_rows(values: np.ndarray) -> np.ndarray:
    """The rows that hold a NaN."""
    return np.flatnonzero(np.isnan(values.sum(axis=1)))


def present_means(values: np.ndarray) -> np.ndarray:
    """The mean of each feature's values that are not NaN, or 0 if it has none."""
    if not np.isnan(means := values.mean(axis=0)).any():
        return means
    present = ~np.isnan(values)
    return values.sum(axis=0, where=present) / np.maximum(present.sum(axis=0), 1)


def _complete(rows: "csr_array", missing: np.ndarray) -> tuple["csr_array", np.ndarray]:
    """The rows without their NaN and zeros, and which of them are missing or held a NaN."""
    missing = missing | np.isnan(rows.sum(axis=1))
    rows.data[np.repeat(missing, np.diff(rows.indptr))] = 0
    return as_sparse(rows), missing


def _at_unit_length(rows: "csr_array") -> "csr_array":
    from sklearn.preprocessing import normalize

    return normalize(rows) if rows.shape[0] else rows


def _row_hashes(rows: "csr_array") -> np.ndarray:
    from pandas.util import hash_array

    entries = hash_array(hash_array(rows.data) ^ hash_array(rows.indices.astype(np.int64)))
    return np.diff(np.append(np.uint64(0), np.cumsum(entries))[rows.indptr])
