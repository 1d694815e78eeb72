"""The two affinity graphs, and the order in which their components are joined."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist

from dcluster.algorithms.hierarchical.mst import spanning_tree
from dcluster.distances import knn
from dcluster.parallel import spans

NEGLIGIBLE = 1e-10
"""A step of the random walk that is less likely than this is none: an eigensolver could not tell."""

_LOG_FLOOR = -200.0  # arithmetic is many times slower on numbers that underflow
_BLOCK_VALUES = 1 << 18
_SAMPLE_ROWS = 2000


@dataclass(frozen=True)
class Graph:
    """A graph on some or all of the rows. No node is without an edge, and none has a loop.

    Attributes:
        nodes: Their rows, ascending.
        normalized: D^-1/2 W D^-1/2 for the weights W and the degrees D; sparse or dense.
        log_degrees: The logarithm of the diagonal of D.
        components: Each node's connected component.
    """

    nodes: np.ndarray
    normalized: Any
    log_degrees: np.ndarray
    components: np.ndarray


def neighbour_graph(X: np.ndarray, n_neighbors: int) -> Graph:
    """Weight 1 between rows that are each other's neighbours, and 1/2 where only one is the other's."""
    n_rows = len(X)
    starts = np.arange(n_rows + 1, dtype=np.int32) * n_neighbors
    neighbours = knn(X, n_neighbors)[1].astype(np.int32).ravel()
    directed = sparse.csr_array((np.full(len(neighbours), 0.5), neighbours, starts), shape=(n_rows, n_rows))
    weights = directed + directed.T
    degrees = weights.sum(axis=1)
    scale = sparse.diags_array(degrees**-0.5)
    components = connected_components(weights, directed=False)[1]
    return Graph(np.arange(n_rows), sparse.csr_array(scale @ weights @ scale), np.log(degrees), components)


class Kernel:
    """The weights exp(-d^2 / 2 sigma^2) to a set of landmark rows.

    Sigma is `width` times the median distance between landmarks that differ. All sums are taken in
    logarithms, so a narrow kernel does not underflow.
    """

    def __init__(self, X: np.ndarray, landmarks: np.ndarray, width: float) -> None:
        self.landmarks = landmarks
        self.points = X - np.median(X[landmarks], axis=0)
        self.points /= np.abs(self.points).max() or 1.0
        self.points /= _median_distance(self.points[landmarks]) * width * np.sqrt(2)

    def graph(self) -> Graph:
        """The complete graph on the landmarks, without the isolated ones: those that no walk steps to."""
        logs = self._log_weights(self.landmarks, self.landmarks)
        np.fill_diagonal(logs, -np.inf)
        log_degrees = _log_row_sums(logs)
        steps = logs > (log_degrees + np.log(NEGLIGIBLE))[:, None]
        is_node = _visited(steps)
        if not is_node.all():
            logs, steps = logs[is_node][:, is_node], steps[is_node][:, is_node]
            log_degrees = _log_row_sums(logs)
        logs -= log_degrees / 2
        logs -= log_degrees[:, None] / 2
        return Graph(self.landmarks[is_node], _exp(logs), log_degrees, _dense_components(steps))

    def average(self, rows: np.ndarray, nodes: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For each of `rows`, the mean of the nodes' `values`, weighted by the kernel."""
        means = [np.empty((0, values.shape[1]))]
        for logs in self._blocks(rows, nodes):
            logs -= logs.max(axis=1, keepdims=True)
            weights = _exp(logs)
            means.append(weights @ values / weights.sum(axis=1, keepdims=True))
        return np.concatenate(means)

    def nearest(self, rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """For each of `rows`, the position in `nodes` of the nearest."""
        return np.concatenate([rows[:0], *(logs.argmax(axis=1) for logs in self._blocks(rows, nodes))])

    def _blocks(self, rows: np.ndarray, nodes: np.ndarray) -> Iterator[np.ndarray]:
        for start, stop in spans(len(rows), max(256, _BLOCK_VALUES // len(nodes))):
            yield self._log_weights(rows[start:stop], nodes)

    def _log_weights(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        a, b = self.points[rows], self.points[others]
        left = np.column_stack([2 * a, -np.square(a).sum(axis=1), np.ones(len(a))])
        return left @ np.column_stack([b, np.ones(len(b)), -np.square(b).sum(axis=1)]).T


def _median_distance(points: np.ndarray) -> float:
    distances = pdist(points)
    distances = distances[distances > 0]
    return float(np.median(distances, overwrite_input=True)) if len(distances) else 1.0


def _exp(logs: np.ndarray) -> np.ndarray:
    """In place."""
    return np.exp(np.maximum(logs, _LOG_FLOOR, out=logs), out=logs)


def _log_row_sums(logs: np.ndarray) -> np.ndarray:
    highest = logs.max(axis=1)
    return highest + np.log(_exp(logs - highest[:, None]).sum(axis=1))


def _visited(steps: np.ndarray) -> np.ndarray:
    """Which nodes remain when those that no other steps to are taken away, again and again."""
    arrivals, remains = steps.sum(axis=0), np.ones(len(steps), dtype=bool)
    while (isolated := remains & (arrivals == 0)).any():
        remains &= ~isolated
        arrivals -= steps[isolated].sum(axis=0)
    return remains


def _dense_components(linked: np.ndarray) -> np.ndarray:
    """Breadth-first search on a Boolean matrix, which SciPy would first copy into a far larger sparse one."""
    linked = linked | linked.T
    components = np.full(len(linked), -1)
    while (unseen := components < 0).any():
        front, component = np.flatnonzero(unseen)[:1], components.max() + 1
        while len(front):
            components[front] = component
            (front,) = np.nonzero(linked[front].any(axis=0) & (components < 0))
    return components


def join_order(X: np.ndarray, components: np.ndarray) -> np.ndarray:
    """Pairs of components, in the order in which to join them: small and near ones first.

    With more components than clusters, every grouping of whole components has a normalised cut of zero, so
    the eigenvectors cannot choose.

    The pairs are the edges of the components' minimum spanning tree. Joining groups of a and b rows
    across a gap d costs d^2 ab / (a + b), as in Ward's method.
    """
    # Gaps are measured on an even sample that has a row of every component.
    by_component = np.argsort(components, kind="stable")
    is_sampled = np.diff(components[by_component], prepend=-1) > 0
    is_sampled[:: -(-len(X) // _SAMPLE_ROWS)] = True
    rows = by_component[is_sampled]
    edges, gaps = spanning_tree(X[rows], groups=components[rows])
    pairs = components[rows][edges]

    sizes = np.bincount(components).astype(np.float64)
    groups = pairs.copy()
    pending = np.arange(len(pairs))
    order = np.empty_like(pending)
    for step in range(len(order)):
        a, b = sizes[groups].T
        cheapest = np.argmin(gaps[pending] * np.sqrt(a * b / (a + b)))
        order[step], (kept, joined) = pending[cheapest], groups[cheapest]
        pending, groups = np.delete(pending, cheapest), np.delete(groups, cheapest, axis=0)
        groups[groups == joined] = kept
        sizes[kept] += sizes[joined]
    return pairs[order]
