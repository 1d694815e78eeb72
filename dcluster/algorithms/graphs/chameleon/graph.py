"""The neighbour graph."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dcluster.jit import kernel


class Edges(NamedTuple):
    """Edges, each listed once."""

    a: np.ndarray
    b: np.ndarray
    strengths: np.ndarray
    lengths: np.ndarray


class Graph(NamedTuple):
    """An undirected graph in compressed rows, with each edge stored at both ends."""

    starts: np.ndarray
    neighbours: np.ndarray
    strengths: np.ndarray

    @classmethod
    def of(cls, matrix: csr_array) -> "Graph":
        """The graph of a symmetric matrix of whole numbers."""
        return cls(
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int32, copy=False),
            matrix.data.astype(np.int32, copy=False),
        )

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def matrix(self) -> csr_array:
        return csr_array((self.strengths, self.neighbours, self.starts), shape=(self.size, self.size))

    def induced(self, members: np.ndarray) -> "Graph":
        """The subgraph on `members`, which are numbered from 0 in the order given."""
        local = np.full(self.size, -1, dtype=np.int32)
        local[members] = np.arange(len(members))
        room = (self.starts[members + 1] - self.starts[members]).sum()
        starts = np.zeros(len(members) + 1, dtype=np.int64)
        neighbours, strengths = np.empty((2, room), dtype=np.int32)
        _induce(self, members, local, Graph(starts, neighbours, strengths))
        return Graph(starts, neighbours[: starts[-1]], strengths[: starts[-1]])

    def edges(self, points: np.ndarray, part: np.ndarray, *, across: bool) -> Edges:
        """The edges across parts, or else those within them."""
        return _select_edges(self, points, part.astype(np.int64, copy=False), across)


def distinct_points(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, sorted and in units of their own, and which of them each row of X is.

    Coordinates are rounded to a thousandth of the usual gap between a feature's values, in the feature
    where that is finest. Distances that tie, as on a lattice, then tie exactly whatever the data's units,
    and no two points are less than 1 apart.
    """
    points = np.ldexp(X, -np.frexp(np.abs(X).max())[1])
    points -= points.min(axis=0)
    gaps = (np.diff(np.sort(feature)) for feature in points.T)
    real_gaps = (gap[gap > 2.0**-50] for gap in gaps)  # smaller ones are rounding errors
    usual = min((np.quantile(gap, 0.5, method="lower") for gap in real_gaps if len(gap)), default=1.0)
    points = np.rint(points * (1024 / usual))
    order = np.lexsort(points.T[::-1])
    points = points[order]
    is_new = np.r_[True, (points[1:] != points[:-1]).any(axis=1)]
    point_of_row = np.empty(len(X), dtype=np.int64)
    point_of_row[order] = np.cumsum(is_new) - 1
    return points[is_new], point_of_row


def directed(nearest: np.ndarray, strengths: np.ndarray) -> csr_array:
    """The matrix of the edges from each point to its `nearest`; `strengths` is broadcast to their shape."""
    n, k = nearest.shape
    starts = np.arange(0, n * k + 1, k, dtype=np.int32 if 2 * n * k < 2**31 else np.int64)
    values = np.broadcast_to(strengths, (n, k)).astype(np.int32, order="C")
    return csr_array((values.ravel(), nearest.astype(starts.dtype).ravel(), starts), shape=(n, n))


@kernel()
def _induce(graph: Graph, members: np.ndarray, local: np.ndarray, new: Graph) -> None:
    filled = 0
    for i in range(len(members)):
        for edge in range(graph.starts[members[i]], graph.starts[members[i] + 1]):
            other = local[graph.neighbours[edge]]
            new.neighbours[filled], new.strengths[filled] = other, graph.strengths[edge]
            filled += other >= 0
        new.starts[i + 1] = filled


@kernel()
def _select_edges(graph: Graph, points: np.ndarray, part: np.ndarray, across: bool) -> Edges:
    starts, neighbours, strengths = graph
    ends = 0
    for a in range(len(part)):
        for edge in range(starts[a], starts[a + 1]):
            ends += (part[a] != part[neighbours[edge]]) == across
    found, lengths, filled = np.empty((3, ends // 2), np.int32), np.full(ends // 2, 0.0), 0
    for a in range(len(part)):
        for edge in range(starts[a], starts[a + 1]):
            b = neighbours[edge]
            if (part[a] != part[b]) == across and a < b:
                found[0, filled], found[1, filled], found[2, filled] = a, b, strengths[edge]
                for f in range(points.shape[1]):
                    lengths[filled] += (points[a, f] - points[b, f]) ** 2
                lengths[filled] **= 0.5
                filled += 1
    return Edges(found[0], found[1], found[2], lengths)
