"""Distances between the rows of a sparse matrix, which stays sparse.

A block follows from the rows' norms and from the features that two rows share. That subtraction loses digits
where rows nearly coincide, so those pairs are measured again by their differences.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from dcluster.data.tables.arrays import as_sparse
from dcluster.distances.spaces import Positions, Space
from dcluster.errors import InputError
from dcluster.jit import inline, kernel

_NEAR = 1e-3  # of two rows' norms: past it, the subtraction keeps 12 digits

_Compressed = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class SparseRows(Space):
    """A CSR matrix, of unit rows for cosine distance, and scaled for Gower's."""

    divisor: float = 1.0

    @classmethod
    def of(cls, X: Any, metric: str) -> "SparseRows":
        """A checked copy of any SciPy sparse matrix, less its empty columns."""
        if metric == "precomputed":
            raise InputError("A precomputed matrix must be dense: a sparse one does not give every distance.")
        X, n_features = as_sparse(X), X.shape[-1]
        used, columns = np.unique(X.indices, return_inverse=True)
        X = sparse.csr_array((X.data, columns, X.indptr), shape=(X.shape[0], max(len(used), 1)))
        if metric == "gower":
            ranges = (X.max(axis=0) - X.min(axis=0)).toarray().ravel()
            X.data /= np.where(ranges > 0, ranges, 1)[X.indices]
            return cls(X, metric, n_features)
        return cls(_directions(X) if metric == "cosine" else X, metric)

    def between(self, rows: Positions, others: Positions) -> np.ndarray:
        every = np.arange(len(self))
        first, second = every[rows], every[others]
        many, few = (first, second) if len(first) >= len(second) else (second, first)
        block, by_feature = np.zeros((len(many), len(few))), _compressed(self.X[few].tocsc())
        _fill_block(self._rows, by_feature, many, few, self._norms, self._is_squared, block)
        return self._finished(block if many is first else np.ascontiguousarray(block.T))

    def paired(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        sums = np.empty(len(first))
        _fill_pairs(self._rows, first, second, self._is_squared, sums)
        return self._finished(sums)

    def euclidean(self) -> Any:
        if self.metric == "cosine":
            return SparseRows(self.X, "euclidean")
        return self if self.metric == "euclidean" else None

    @property
    def _is_squared(self) -> bool:
        return self.metric in ("euclidean", "cosine")

    @cached_property
    def _rows(self) -> _Compressed:
        return _compressed(self.X)

    @cached_property
    def _norms(self) -> np.ndarray:
        if self.metric == "cosine":  # exactly, so that rows that share no feature tie at 1
            return np.ones(len(self))
        return (self.X.power(2) if self._is_squared else abs(self.X)).sum(axis=1)

    def _finished(self, sums: np.ndarray) -> np.ndarray:
        if self.metric == "euclidean":
            return np.sqrt(sums, out=sums)
        return np.divide(sums, 2 if self.metric == "cosine" else self.divisor, out=sums)


def _directions(X: sparse.csr_array) -> sparse.csr_array:
    """`preprocess.metrics.directions`, for a sparse matrix that may be changed."""
    counts = np.diff(X.indptr)
    X.data /= np.repeat(abs(X).max(axis=1).toarray().ravel(), counts)
    X.data /= np.repeat(np.sqrt(X.power(2).sum(axis=1)), counts)
    if not counts.all():
        X = sparse.hstack([X, sparse.csr_array((counts == 0)[:, None] * 1.0)], format="csr")
    return X


def _compressed(X: Any) -> _Compressed:
    """With one type of index, so that each kernel compiles once."""
    return X.indptr.astype(np.int64), X.indices.astype(np.int64), X.data


@kernel()
def _fill_block(
    rows: _Compressed,
    by_feature: _Compressed,
    many: np.ndarray,
    few: np.ndarray,
    norms: np.ndarray,
    squared: bool,
    out: np.ndarray,
) -> None:
    """The summed squared or absolute differences. `by_feature` holds the rows `few`, and `out` zeros."""
    (starts, features, values), (bounds, holders, theirs) = rows, by_feature
    for i in range(len(many)):
        for at in range(starts[many[i]], starts[many[i] + 1]):
            a = values[at]
            for other in range(bounds[features[at]], bounds[features[at] + 1]):
                b = theirs[other]
                out[i, holders[other]] += 2 * (a * b) if squared else abs(a) + abs(b) - abs(a - b)
        for j in range(len(few)):
            apart = norms[many[i]] + norms[few[j]]
            total = apart - out[i, j]
            out[i, j] = total if total > _NEAR * apart else _differences(rows, many[i], few[j], squared)


@kernel()
def _fill_pairs(
    rows: _Compressed, first: np.ndarray, second: np.ndarray, squared: bool, out: np.ndarray
) -> None:
    for at in range(len(out)):
        out[at] = _differences(rows, first[at], second[at], squared)


@inline
def _differences(rows: _Compressed, i: int, j: int, squared: bool) -> float:
    """The summed squared or absolute differences of two rows, feature by feature."""
    starts, features, values = rows
    a, b, a_stop, b_stop, total = starts[i], starts[j], starts[i + 1], starts[j + 1], 0.0
    while a < a_stop or b < b_stop:
        in_a = b == b_stop or (a < a_stop and features[a] <= features[b])
        in_b = a == a_stop or (b < b_stop and features[b] <= features[a])
        difference = (values[a] if in_a else 0.0) - (values[b] if in_b else 0.0)
        total += difference * difference if squared else abs(difference)
        a, b = a + in_a, b + in_b
    return total
