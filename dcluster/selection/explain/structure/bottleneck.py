"""Whether fewer neighbour links cross between clusters than cross any cut of data that has no clusters."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.linalg import eigsh
from scipy.spatial import KDTree
from scipy.special import ndtri
from scipy.stats import rankdata

_NEIGHBOURS = 6
_LEAST_SHARE = 0.05  # of the links, on either side of a cut
_REFERENCES = 10  # of each kind
_MARGIN = 0.8  # The references' cuts are not quite their best, whereas the clusters were the best of many.
_VECTORS = 3
_MOST_TREE_FEATURES = 6


def has_bottleneck(X: np.ndarray, labels: np.ndarray, random: np.random.Generator) -> bool:
    """Whether the clusters cut the neighbour graph more cheaply than any reference's graph can be cut.

    A cut's cost is its normalised cut (Shi and Malik, 2000). It follows clusters of any shape. Each reference
    is searched for its own best cut, which allows for the clusters having been chosen.
    """
    labels = np.unique(labels, return_inverse=True)[1]
    if len(X) <= 2 * _NEIGHBOURS or not labels.any():
        return False
    graph = _graph(X)
    between = coo_array((graph.data, (labels[graph.row], labels[graph.col])), shape=(labels.max() + 1,) * 2)
    own = _cheapest_cut(between, random)
    return own < np.inf and all(
        own < _MARGIN * _cheapest_cut(_graph(R), random) for R in _references(X, random)
    )


def _references(X: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield data without clusters: uniform boxes with X's principal variances, and Gaussian copulas of X."""
    spreads = np.linalg.svd(X - X.mean(axis=0), compute_uv=False)
    scores = np.linalg.qr(ndtri((rankdata(X, axis=0) - 0.5) / len(X)), mode="r")
    ordered = np.sort(X, axis=0)
    for _ in range(_REFERENCES):
        yield random.random((len(X), len(spreads))) * spreads
        copula = random.normal(size=(len(X), len(scores))) @ scores
        np.put_along_axis(copula, copula.argsort(axis=0), ordered, axis=0)
        yield copula


def _graph(X: np.ndarray) -> coo_array:
    """The symmetric nearest-neighbour graph. A link's weight falls linearly with the neighbour's rank."""
    if X.shape[1] <= _MOST_TREE_FEATURES:
        nearest = KDTree(X).query(X, _NEIGHBOURS + 1)[1][:, 1:]
    else:
        X = X - X.mean(axis=0)
        excess = np.einsum("rf,rf->r", X, X) / 2 - X @ X.T
        np.fill_diagonal(excess, np.inf)
        nearest = excess.argpartition(_NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
        nearest = np.take_along_axis(nearest, np.take_along_axis(excess, nearest, 1).argsort(axis=1), 1)
    ends = np.array([np.repeat(np.arange(len(X)), _NEIGHBOURS), nearest.ravel()])
    weights = np.tile(np.arange(_NEIGHBOURS, 0.0, -1), 2 * len(X))
    return coo_array((weights, (ends.ravel(), ends[::-1].ravel())), shape=(len(X), len(X)))


def _cheapest_cut(graph: coo_array, random: np.random.Generator) -> float:
    """The least normalised cut at any threshold on the leading eigenvectors of the graph's random walk."""
    size = graph.shape[0]
    degrees = np.bincount(graph.row, graph.data, size)
    roots, total = np.sqrt(degrees), degrees.sum()
    walk = coo_array((graph.data / (roots[graph.row] * roots[graph.col]), graph.coords), graph.shape).tocsr()
    if size <= 200:
        vectors = np.linalg.eigh(walk.toarray())[1][:, -_VECTORS - 1 :]
    else:
        vectors = eigsh(walk, _VECTORS + 1, which="LA", v0=random.random(size), tol=1e-3)[1]
    least = np.inf
    for vector in vectors.T:
        order = np.argsort(vector / roots, kind="stable")
        places = np.argsort(order)
        steps = graph.data * np.sign(places[graph.col] - places[graph.row])
        cuts = np.cumsum(np.bincount(places[graph.row], steps, size))
        shares = np.cumsum(degrees[order]) / total
        is_fair = np.minimum(shares, 1 - shares) >= _LEAST_SHARE
        least = min(least, (cuts[is_fair] / (total * shares * (1 - shares))[is_fair]).min(initial=np.inf))
    return float(least)
