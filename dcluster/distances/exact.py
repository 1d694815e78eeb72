"""The one definition of distance: squared differences added in float64, feature by feature, then the root.

Every faster route only narrows down the pairs. What it reports comes from this sum, so results agree to the
last bit on every route and every chunking.
"""

import numpy as np

from dcluster.distances.lanes import WIDTH, Lanes, full, load, padded, spread, store
from dcluster.jit import inline, kernel

_SLACK, _TINY = 1 + 2.0**-50, 1e-300  # more than squaring a rounded root can lose

_TILE = 256  # columns of a block that stay in the cache while every row meets them


def distance_block(A: np.ndarray, B: np.ndarray, *, squared: bool = False) -> np.ndarray:
    """The Euclidean distance from every row of A to every row of B."""
    if A.shape[1:] != B.shape[1:]:  # the kernel checks no bounds
        raise ValueError(f"Rows of shape {A.shape[1:]} and {B.shape[1:]} have no distance.")
    out = np.empty((len(A), len(B)))
    _fill_block(padded(A), padded(B), out, squared, np.empty(_TILE))
    return out


@kernel()
def _fill_block(
    first: np.ndarray, second: np.ndarray, out: np.ndarray, squared: bool, sums: np.ndarray
) -> None:
    for start in range(0, out.shape[1], _TILE):
        count = min(_TILE, out.shape[1] - start)
        for i in range(len(out)):
            for j in range(0, count, WIDTH):
                store(sums, (j,), squared_distances(second, start + j, first, i))
            row = out[i, start : start + count]
            if squared:
                for j in range(count):
                    row[j] = sums[j]
            else:
                for j in range(count):
                    row[j] = np.sqrt(sums[j])


@inline
def squared_distance(A: np.ndarray, i: int, B: np.ndarray, j: int) -> float:
    """From row i of A to row j of B."""
    total = 0.0
    for feature in range(A.shape[1]):
        difference = A[np.uint64(i), feature] - B[np.uint64(j), feature]
        total += difference * difference
    return total


@inline
def squared_distances(many: np.ndarray, start: int, one: np.ndarray, row: int) -> Lanes:
    """From WIDTH rows of `many` to one row of `one`. Both are `padded`."""
    total = full(0.0)
    for feature in range(len(many)):
        difference = load(many, (feature, start)) - spread(one, (feature, row))
        total = total + difference * difference
    return total


@inline
def squared_limit(distance: float) -> float:
    """A number above every sum of squares whose root rounds to `distance` or less."""
    return distance * distance * _SLACK + _TINY


@inline
def squared_limits(sums: Lanes) -> Lanes:
    """`squared_limit`, given the squares of the distances."""
    return sums * full(_SLACK) + full(_TINY)
