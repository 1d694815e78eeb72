"""The estimator: a graph, its embedding, and k-means on that."""

import warnings
from typing import Literal, Self

import numpy as np
from scipy import linalg
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from dcluster.algorithms.centroids.lloyd import kmeans, lloyd
from dcluster.algorithms.common.clusterer import Cuttable
from dcluster.algorithms.common.rules import Centres
from dcluster.algorithms.common.validation import check_choice, check_count, check_number, check_rows
from dcluster.algorithms.graphs.spectral.embedding import embed
from dcluster.algorithms.graphs.spectral.graphs import Kernel, join_order, neighbour_graph
from dcluster.algorithms.hierarchical.dendrogram import components
from dcluster.aliases import MatrixLike
from dcluster.errors import InputError

FIRST_TIER = 10
"""Eigenvectors are computed 10, 20, 40, ... at a time, and a cut uses the smallest tier that is enough."""


class Spectral(Cuttable):
    """Normalised spectral clustering (Shi and Malik, 2000): k-means on the eigenvectors of D^-1 W.

    A graph with more connected components than `n_clusters` has them joined, small and near ones first.
    Identical rows always share a cluster.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters, and of eigenvectors.
    affinity : {"knn", "rbf"}, default="knn"
        "knn" links each row to its nearest neighbours. "rbf" links all rows, with the weight exp(-d^2 / 2
        sigma^2).
    n_neighbors : int, default=10
        For "knn". A row is not its own neighbour, so 9 here is scikit-learn's 10.
    width : float, default=0.15
        For "rbf": sigma as a share of the median distance between rows that differ.
    n_landmarks : int, default=2500
        For "rbf". With more rows than this, the graph is built on a uniform sample of this size, and the
        other rows are placed in its embedding by Nystrom's formula.
    n_init : int, default=3
        The number of k-means++ starts that are tried besides one from a pivoted QR factorisation.
    random_state : int or None, default=0
        Seeds those starts and the landmarks.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster.
    details_ : dict
        The graph's numbers of `nodes` and connected `components`.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from sklearn.metrics import adjusted_rand_score
    >>> from dcluster.algorithms import Spectral
    >>> X, y = make_moons(400, noise=0.05, random_state=0)
    >>> model = Spectral(2).prepare(X)
    >>> adjusted_rand_score(y, model.cut())
    1.0
    >>> len(set(model.set_params(n_clusters=4).cut()))  # the same graph
    4
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        affinity: Literal["knn", "rbf"] = "knn",
        n_neighbors: int = 10,
        width: float = 0.15,
        n_landmarks: int = 2500,
        n_init: int = 3,
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.width = width
        self.n_landmarks = n_landmarks
        self.n_init = n_init
        self.random_state = random_state

    def prepare(self, X: MatrixLike) -> Self:
        X = check_rows(self, X)
        if len(X) < 2:
            raise InputError("A graph needs two rows, and there is one (n_samples=1).")
        check_choice("affinity", self.affinity, ("knn", "rbf"))
        check_count("n_neighbors", self.n_neighbors)
        check_number("width", self.width, 1e-6, 1e6)
        check_count("n_landmarks", self.n_landmarks, least=2)
        check_count("n_init", self.n_init, least=0)

        random = check_random_state(self.random_state)
        self._seed = random.randint(2**31)
        if self.affinity == "rbf":
            self._kernel = Kernel(X, np.sort(random.permutation(len(X))[: self.n_landmarks]), self.width)
            self._graph = self._kernel.graph()
        else:
            if self.n_neighbors >= len(X):
                message = f"n_neighbors={self.n_neighbors}, but a row has only {len(X) - 1} neighbours."
                warnings.warn(message, stacklevel=2)
            self._graph = neighbour_graph(X, min(self.n_neighbors, len(X) - 1))

        nodes, components = self._graph.nodes, self._graph.components
        self._others = np.setdiff1d(np.arange(len(X)), nodes)
        _, first, distinct = np.unique(X, axis=0, return_index=True, return_inverse=True)
        self._first_copy = first[distinct.ravel()]
        self._joins = join_order(X[nodes], components)
        self._components = np.empty(len(X), dtype=np.int64)
        self._components[nodes] = components
        if len(self._others):
            nearest = self._kernel.nearest(self._others, nodes) if components.any() else 0
            self._components[self._others] = components[nearest]
        self._tiers: dict[int, np.ndarray] = {}
        self.details_ = {"nodes": len(nodes), "components": len(self._joins) + 1}
        return self

    def cut(self) -> np.ndarray:
        check_count("n_clusters", self.n_clusters, rows=len(self._components))
        if self.n_clusters <= (n_components := len(self._joins) + 1):
            labels = components(self._joins[: n_components - self.n_clusters], n_components)[self._components]
        else:
            labels = self._split()
        found, labels = np.unique(labels[self._first_copy], return_inverse=True)
        if len(found) < self.n_clusters:
            message = f"Only {len(found)} of {self.n_clusters} clusters were found among the distinct rows."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self.labels_ = labels
        return labels

    def _split(self) -> np.ndarray:
        tier = FIRST_TIER
        while tier < self.n_clusters:
            tier *= 2
        if tier not in self._tiers:
            self._tiers[tier] = self._embed(tier)
        embedding = np.ascontiguousarray(self._tiers[tier][:, : self.n_clusters])
        return Centres(self._centres(embedding[self._graph.nodes])).predict(embedding)

    def _embed(self, n_vectors: int) -> np.ndarray:
        values, vectors = embed(self._graph, n_vectors)
        embedding = np.empty((len(self._components), len(values)))
        embedding[self._graph.nodes] = vectors
        if len(self._others):
            scaled = np.divide(vectors, values, out=np.zeros_like(vectors), where=values != 0)
            embedding[self._others] = self._kernel.average(self._others, self._graph.nodes, scaled)
        return embedding

    def _centres(self, points: np.ndarray) -> np.ndarray:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # `cut` gives its own
            runs = [lloyd(points, _qr_centres(points), tol=0)]
            if self.n_init:
                runs.append(kmeans(points, points.shape[1], self.n_init, self._seed, tol=0))
        return min(runs, key=lambda run: run.inertia).centres


def _qr_centres(points: np.ndarray) -> np.ndarray:
    """The means of the clusters that column-pivoted QR finds (Damle, Minden and Ying, 2019)."""
    n_clusters = points.shape[1]
    pivots = linalg.qr(points.T, mode="r", pivoting=True, check_finite=False)[1][:n_clusters]
    left, _, right = linalg.svd(points[pivots].T, check_finite=False)
    is_member = np.abs(points @ (left @ right)).argmax(axis=1) == np.arange(n_clusters)[:, None]
    return is_member @ points / np.maximum(is_member.sum(axis=1, keepdims=True), 1)
