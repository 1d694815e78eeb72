"""UMAP's neighbour graph, whose weights adapt to the density around each row."""

import numpy as np
from scipy import sparse

from dcluster.distances import knn

_BISECTIONS = 20


def fuzzy_graph(X: np.ndarray, n_neighbors: int) -> sparse.csr_array:
    """Symmetric weights from 0 to 1 between each of two or more rows and its neighbours.

    A row's nearest neighbour weighs 1, and the others fall off so that they all add up to log2(k + 1). The
    two directions of an edge combine as probabilities do (McInnes, Healy and Melville, 2018).
    """
    n, k = len(X), min(n_neighbors, len(X) - 1)
    distances, neighbours = knn(X, k)
    beyond = distances - distances[:, :1]
    beyond /= np.where(beyond[:, -1:] > 0, beyond[:, -1:], 1)
    low, high = np.zeros((n, 1)), np.full((n, 1), 4.0)
    for _ in range(_BISECTIONS):
        width = (low + high) / 2
        is_wide = _falling(beyond / width).sum(axis=1, keepdims=True) > np.log2(k + 1)
        low, high = np.where(is_wide, low, width), np.where(is_wide, width, high)
    directed = sparse.csr_array(
        (_falling(beyond / high).ravel(), neighbours.ravel(), np.arange(n + 1) * k), shape=(n, n)
    )
    return sparse.csr_array(directed + directed.T - directed * directed.T)


def _falling(distances: np.ndarray) -> np.ndarray:
    return np.exp(-np.minimum(distances, 30))  # exp is many times slower on what underflows
