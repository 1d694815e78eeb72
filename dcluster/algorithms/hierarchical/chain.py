"""Single, average, complete and Ward linkage by the nearest-neighbour chain (Müllner, 2011).

It gives SciPy's tree, ties too. SciPy holds the GIL meanwhile, which stalls the other fits of `select`.
"""

import numpy as np
from scipy.spatial.distance import cdist

from dcluster.algorithms.hierarchical.dendrogram import to_linkage
from dcluster.distances.spaces import Points, Space
from dcluster.jit import kernel
from dcluster.parallel import spans

_AVERAGE, _COMPLETE, _WARD, _SINGLE = range(4)
_METHODS = {"average": _AVERAGE, "complete": _COMPLETE, "ward": _WARD, "single": _SINGLE}
_BLOCK_ROWS = 128


def chain_linkage(X: Points, method: str) -> np.ndarray:
    """The tree of X's rows, in SciPy's format. It holds all distances: 8 n^2 bytes."""
    n = len(X)
    distances, joins, heights = np.empty((n, n)), np.zeros((n - 1, 2), np.int64), np.full(n - 1, np.inf)
    for start, stop in spans(n, _BLOCK_ROWS):
        rows, later = slice(start, stop), slice(start, n)
        block = X.between(rows, later) if isinstance(X, Space) else cdist(X[rows], X[later])
        distances[start:stop, start:] = block
        distances[start:, start:stop] = block.T
    _merge(distances, _METHODS[method], joins, heights)
    if not np.isfinite(heights).all():
        raise ValueError("The distances between the rows overflow. Scale the data.")
    order = np.argsort(heights, kind="stable")
    return to_linkage(joins[order], heights[order])


@kernel()
def _merge(distances: np.ndarray, method: int, joins: np.ndarray, heights: np.ndarray) -> None:
    """Follow nearest neighbours until two clusters are each other's, and merge them. Heights are unsorted."""
    n = len(distances)
    live, sizes, chain = np.arange(n), np.ones(n), np.zeros(n + 1, np.int64)
    length = 0
    for step in range(len(joins)):
        if not length:
            chain[0], length = live[0], 1
        while True:
            a, before = chain[length - 1], chain[length - 2] if length > 1 else -1
            b, height = before, distances[a, before] if length > 1 else np.inf
            for other in live:
                if distances[a, other] < height and other != a:
                    b, height = other, distances[a, other]
            if not height < np.inf:
                return
            if b == before:
                break
            chain[length], length = b, length + 1
        a, b, length = min(a, b), max(a, b), length - 2
        joins[step, 0], joins[step, 1], heights[step] = a, b, height
        for at in range(len(live) - 1):
            live[at] = live[at + (live[at] >= a)]
        live = live[:-1]
        for other in live:
            distances[b, other] = distances[other, b] = _updated(
                distances[a, other], distances[b, other], height, sizes[a], sizes[b], sizes[other], method
            )
        sizes[b] += sizes[a]


@kernel()
def _updated(to_a: float, to_b: float, height: float, a: float, b: float, own: float, method: int) -> float:
    """Lance and Williams's distance from a cluster of size `own` to the union of two of sizes a and b."""
    if method == _AVERAGE:
        return (a * to_a + b * to_b) / (a + b)
    if method == _COMPLETE:
        return max(to_a, to_b)
    if method == _SINGLE:
        return min(to_a, to_b)
    t = 1 / (a + b + own)
    return np.sqrt((own + a) * t * to_a * to_a + (own + b) * t * to_b * to_b - own * t * height * height)
