"""Sparse rows as a few dense features, by truncated SVD."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from dcluster.parallel import one_native_thread

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_COLUMNS = 50_000

_NEGLIGIBLE = 1e-6  # of the largest singular value


@dataclass(frozen=True, eq=False)
class Svd:
    """The projection on the leading right singular vectors of a sparse matrix. Nothing is centred.

    Attributes:
        columns: The columns that count, in order: up to `MOST_COLUMNS` that occur in the most fitted rows.
        components: float32, with a row for each of those.
    """

    columns: np.ndarray
    components: np.ndarray

    @classmethod
    def fit(cls, X: "csr_array", most: int) -> Self:
        """At most `most` components of a matrix that stores no zeros. They are the same at every call."""
        from sklearn.utils.extmath import randomized_svd

        occurring, counts = np.unique(X.indices, return_counts=True)
        columns = np.sort(occurring[np.argsort(-counts, kind="stable")[:MOST_COLUMNS]]).astype(np.int64)
        narrow = _take(X, columns)
        narrow.data /= np.abs(narrow.data).max()
        with one_native_thread():
            _, values, vectors = randomized_svd(narrow, min(most, *narrow.shape), n_iter=4, random_state=0)
        return cls(columns, np.ascontiguousarray(vectors[values > _NEGLIGIBLE * values[0]].T, np.float32))

    @property
    def width(self) -> int:
        return self.components.shape[1]

    def transform(self, X: "csr_array") -> np.ndarray:
        return np.ascontiguousarray(_take(X, self.columns) @ self.components, np.float64)


def _take(X: "csr_array", columns: np.ndarray) -> "csr_array":
    """`X[:, columns]`, without SciPy's table of all columns, of which hashed features have billions."""
    from scipy.sparse import csr_array

    positions = np.searchsorted(columns, X.indices).clip(max=len(columns) - 1)
    kept = columns[positions] == X.indices
    starts = np.append(0, np.cumsum(kept))[X.indptr]
    return csr_array((X.data[kept], positions[kept], starts), shape=(X.shape[0], len(columns)))
