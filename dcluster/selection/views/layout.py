"""A layout of a graph in a few dimensions, by UMAP's method (McInnes, Healy and Melville, 2018).

umap-learn takes longer to import and compile than `select` takes in all. This kernel fixes the similarity of
two points at 1 / (1 + 2 d^2), close to UMAP's for `min_dist=0`, and gives one result on any thread.
"""

import numpy as np
from scipy import sparse

from dcluster.jit import kernel

_EPOCHS, _REPELLERS = 150, 5
_LONGEST_STEP = 4.0


def lay_out(graph: sparse.csr_array, start: np.ndarray) -> np.ndarray:
    """Points that lie close where the graph's weights, from 0 to 1, are high."""
    edges, points = graph.tocoo(), np.array(start, np.float32, order="C")
    others = np.random.default_rng(0).integers(len(points), size=2**16 + 1)
    _descend(points, edges.row.astype(np.int64), edges.col.astype(np.int64), edges.data, others)
    return points


@kernel()
def _descend(
    points: np.ndarray, heads: np.ndarray, tails: np.ndarray, weights: np.ndarray, others: np.ndarray
) -> None:
    """UMAP's gradient descent, in place. `others` are the negative samples, which repel an edge's head."""
    drawn = 0
    for epoch in range(_EPOCHS):
        rate = 1 - epoch / _EPOCHS
        for edge in range(len(heads)):
            if int((epoch + 1) * weights[edge]) == int(epoch * weights[edge]):
                continue
            i = heads[edge]
            for turn in range(1 + _REPELLERS):
                j = others[drawn] if turn else tails[edge]
                drawn = drawn + 1 if drawn + 1 < len(others) else 0
                square = np.float32(0)
                for f in range(points.shape[1]):
                    square += (points[i, f] - points[j, f]) ** 2
                force = (1 / (1e-3 + square) if turn else -2.0) / (1 + 2 * square)
                for f in range(points.shape[1]):
                    step = force * (points[i, f] - points[j, f])
                    step = rate * min(max(step, -_LONGEST_STEP), _LONGEST_STEP)
                    points[i, f] += step
                    if not turn:
                        points[j, f] -= step
