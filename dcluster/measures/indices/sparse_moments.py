"""The centroids of sparse rows, and the spread around them, from the stored values alone."""

import numpy as np
from scipy import sparse

from dcluster.measures.indices.undefined import NEEDS_DENSE, Undefined

_MOST_VALUES = 1 << 24  # in all centroids, which are dense


def sparse_moments(
    X: sparse.csr_array, labels: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The fields of `Moments`. Each cluster is measured from its sparsest row, so equal rows spread by 0."""
    shape = len(sizes), X.shape[1]
    if shape[0] * shape[1] > _MOST_VALUES:
        raise Undefined(NEEDS_DENSE)
    anchors = X[np.lexsort((np.diff(X.indptr), labels))[np.cumsum(sizes) - sizes]]
    steps = (X - anchors[labels]).tocoo()
    cells = labels[steps.row].astype(np.int64) * shape[1] + steps.col

    def by_cell(values: np.ndarray | None) -> np.ndarray:
        return np.bincount(cells, values, shape[0] * shape[1]).reshape(shape)

    means = by_cell(steps.data) / sizes[:, None]
    own = means.ravel()[cells]
    stored = (steps.data - own) ** 2
    squares = by_cell(stored) + (sizes[:, None] - by_cell(None)) * means**2
    by_row = (means**2).sum(axis=1)[labels] + np.bincount(steps.row, stored - own**2, len(labels))
    deviations = np.bincount(labels, np.sqrt(np.maximum(by_row, 0)))
    return means + (anchors.toarray() - X[[0]].toarray()), squares, deviations
