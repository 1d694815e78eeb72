"""Leiden communities of a neighbour graph.

It is written here because the permissively licensed libraries draw from C's global generator, so that a
seed does not fix their result.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state

from dcluster.algorithms.common.clusterer import Cuttable
from dcluster.algorithms.common.copies import distinct_labels, labels_if_too_few
from dcluster.algorithms.common.validation import check_count, check_number, check_rows
from dcluster.algorithms.graphs.fuzzy_graph import fuzzy_graph
from dcluster.aliases import MatrixLike
from dcluster.jit import inline, kernel
from dcluster.measures.external import canonical

_ITERATIONS = 2
_BISECTIONS = 7


class Leiden(Cuttable):
    """Communities of high modularity in UMAP's neighbour graph, by the Leiden algorithm.

    Traag, Waltman and van Eck (2019), From Louvain to Leiden. The refinement step is greedy.

    Parameters
    ----------
    n_clusters : int, default=None
        If it is given, the resolution is searched for that many communities or a few more, of which the
        closest are merged.
    resolution : float, default=1.0
        A higher one gives more communities. Like `n_clusters`, it can change from one `cut` to the next.
    n_neighbors : int, default=15
        The edges of each row.
    n_init : int, default=1
        With more runs, the groups of rows that all keep together are clustered in a last one (the core groups
        of Ovelgönne and Geyer-Schulz, 2013). The result then depends less on the seed.
    random_state : int or None, default=0
        Seeds the order in which rows are visited.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster.
    graph_ : sparse array of shape (n_samples, n_samples)
        The weights of the edges.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from dcluster.algorithms import Leiden
    >>> X, _ = make_blobs(60, centers=[[0, 0], [9, 0], [0, 9]], shuffle=False, random_state=0)
    >>> Leiden().fit_predict(X)[::20].tolist()
    [0, 1, 2]
    >>> model = Leiden().prepare(X)  # one graph for many cuts
    >>> len(set(model.set_params(n_clusters=6).cut()))
    6
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        resolution: float = 1.0,
        n_neighbors: int = 15,
        n_init: int = 1,
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.resolution = resolution
        self.n_neighbors = n_neighbors
        self.n_init = n_init
        self.random_state = random_state

    def prepare(self, X: MatrixLike) -> Self:
        X = check_rows(self, X)
        check_count("n_neighbors", self.n_neighbors)
        check_count("n_init", self.n_init)
        self.graph_ = fuzzy_graph(X, self.n_neighbors) if len(X) > 1 else sparse.csr_array(np.ones((1, 1)))
        self._distinct = distinct_labels(X)
        self._seed = check_random_state(self.random_state).randint(2**31 - 1)
        return self

    def cut(self) -> np.ndarray:
        check_number("resolution", self.resolution, 0, 1e9)
        if self.n_clusters is None:
            self.labels_ = communities(self.graph_, self.resolution, self._seed, self.n_init)
        else:
            check_count("n_clusters", self.n_clusters, rows=self.graph_.shape[0])
            few = labels_if_too_few(self.n_clusters, self._distinct)
            self.labels_ = (
                _exactly(self.graph_, self.n_clusters, self._seed, self.n_init) if few is None else few
            )
        return self.labels_


class _Level(NamedTuple):
    """A graph in compressed rows, with its nodes' degrees and the order in which they are visited."""

    starts: np.ndarray
    ends: np.ndarray
    weights: np.ndarray
    degrees: np.ndarray
    order: np.ndarray


def communities(graph: sparse.csr_array, resolution: float, seed: int, n_init: int = 1) -> np.ndarray:
    """Each node's community in a symmetric graph."""
    if n_init > 1:
        cores = np.zeros(graph.shape[0], np.int64)
        for run in range(n_init):
            cores = np.unique(
                cores * len(cores) + communities(graph, resolution, seed + run), return_inverse=True
            )[1]
        return canonical(communities(_contracted(graph, cores), resolution, seed)[cores])
    rng, labels = np.random.default_rng(seed), np.arange(graph.shape[0])
    price = resolution / graph.sum()
    for _ in range(_ITERATIONS):
        level, node_of = graph, np.arange(graph.shape[0])
        while True:
            edges = level.indptr.astype(np.int64), level.indices.astype(np.int64), level.data
            nodes = _Level(*edges, level.sum(axis=1), rng.permutation(len(labels)))
            parts = np.arange(len(labels))
            _move(nodes, price, labels)
            _refine(nodes, price, labels, parts)
            _, first, parts = np.unique(parts, return_index=True, return_inverse=True)
            if len(first) == len(labels):
                break
            level, node_of = _contracted(level, parts), parts[node_of]
            labels = np.unique(labels[first], return_inverse=True)[1]
        labels = node_of  # whose parts are connected
    return canonical(labels)


def _exactly(graph: sparse.csr_array, count: int, seed: int, n_init: int) -> np.ndarray:
    low, high = 0.0, count / 8
    while (labels := communities(graph, high, seed, n_init)).max() + 1 < count:
        low, high = high, 3 * high
    for _ in range(_BISECTIONS):
        if labels.max() + 1 == count:
            return labels
        fewer = communities(graph, middle := (low + high) / 2, seed, n_init)
        low, high, labels = (middle, high, labels) if fewer.max() + 1 < count else (low, middle, fewer)
    while labels.max() + 1 > count:
        between = _contracted(graph, labels).toarray()
        closeness = (between + 1e-9) / np.outer(between.sum(axis=0), between.sum(axis=0))
        np.fill_diagonal(closeness, -1)
        a, b = divmod(closeness.argmax(), len(closeness))
        labels = canonical(np.where(labels == a, b, labels))
    return labels


def _contracted(graph: sparse.csr_array, labels: np.ndarray) -> sparse.csr_array:
    """The graph with a node for each label."""
    members = sparse.csr_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)))
    return sparse.csr_array(members.T @ (graph @ members))


@kernel()
def _move(level: _Level, price: float, labels: np.ndarray) -> None:
    """Move nodes to the neighbouring community that gains most. A move makes the neighbours due again."""
    starts, ends, _, degrees, order = level
    n = len(labels)
    volumes, ties, is_due = np.zeros(n), np.zeros(n), np.ones(n, np.bool_)
    for node in range(n):
        volumes[labels[node]] += degrees[node]
    has_moved = True
    while has_moved:
        has_moved = False
        for node in order:
            if not is_due[node]:
                continue
            is_due[node], own = False, labels[node]
            volumes[own] -= degrees[node]
            labels[node] = _best(level, node, labels, labels, False, volumes, ties, price * degrees[node])
            volumes[labels[node]] += degrees[node]
            if labels[node] != own:
                has_moved = True
                for edge in range(starts[node], starts[node + 1]):
                    is_due[ends[edge]] |= labels[ends[edge]] != labels[node]


@kernel()
def _refine(level: _Level, price: float, labels: np.ndarray, parts: np.ndarray) -> None:
    """Grow connected parts within each community: a node that is still alone joins the best one."""
    degrees, order = level.degrees, level.order
    volumes, ties, is_alone = degrees.copy(), np.zeros(len(parts)), np.ones(len(parts), np.bool_)
    for node in order:
        if is_alone[node]:
            volumes[node] = 0.0
            parts[node] = _best(level, node, parts, labels, True, volumes, ties, price * degrees[node])
            volumes[parts[node]] += degrees[node]
            is_alone[parts[node]] = parts[node] == node


@inline
def _best(
    level: _Level,
    node: int,
    groups: np.ndarray,
    bounds: np.ndarray,
    is_bounded: bool,
    volumes: np.ndarray,
    ties: np.ndarray,
    price: float,
) -> int:
    """The group that gains most by taking a node, of its own and its neighbours'. `ties` is left at 0."""
    starts, ends, weights, _, _ = level
    for edge in range(starts[node], starts[node + 1]):
        if ends[edge] != node and not (is_bounded and bounds[ends[edge]] != bounds[node]):
            ties[groups[ends[edge]]] += weights[edge]
    best = groups[node]
    most = ties[best] - price * volumes[best] + 1e-9
    for edge in range(starts[node], starts[node + 1]):
        group = groups[ends[edge]]
        if ties[group] > 0 and ties[group] - price * volumes[group] > most:
            best, most = group, ties[group] - price * volumes[group]
        ties[group] = 0.0
    return best
