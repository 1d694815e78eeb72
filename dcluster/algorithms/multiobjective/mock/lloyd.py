"""The few k-means iterations that seed the search. A fit runs them 400 times, so call overhead matters."""

import numpy as np

from dcluster.jit import kernel

ITERATIONS = 10
_TILE = 512


@kernel()
def lloyd(columns: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The labels of the points, one to a column. It moves `centres`; one that has no points stays put."""
    features, n = columns.shape
    labels = np.zeros(n, np.int64)
    square, nearest = np.zeros(_TILE), np.zeros(_TILE)
    for _ in range(ITERATIONS):
        for start in range(0, n, _TILE):
            tile = labels[start : start + _TILE]
            for i in range(len(tile)):
                nearest[i] = np.inf
            for c in range(len(centres)):
                for f in range(features):
                    column, x = columns[f, start : start + _TILE], centres[c, f]
                    for i in range(len(tile)):
                        square[i] += (column[i] - x) * (column[i] - x)
                for i in range(len(tile)):
                    tile[i] = c if square[i] < nearest[i] else tile[i]
                    nearest[i] = min(square[i], nearest[i])
                    square[i] = 0.0
        sums, sizes = np.zeros(centres.shape), np.zeros(len(centres))
        for i in range(n):
            sizes[labels[i]] += 1
            for f in range(features):
                sums[labels[i], f] += columns[f, i]
        for c in range(len(centres)):
            for f in range(features):
                centres[c, f] = sums[c, f] / sizes[c] if sizes[c] else centres[c, f]
    return labels
