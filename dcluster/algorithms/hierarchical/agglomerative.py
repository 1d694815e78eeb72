"""Estimators that build a tree once and cut it at any number of clusters."""

from typing import Any, Literal, Self

import numpy as np
from scipy.spatial.distance import cdist

from dcluster.algorithms.common.clusterer import Cuttable
from dcluster.algorithms.common.copies import distinct_labels, labels_if_too_few
from dcluster.algorithms.common.validation import check_choice, check_count, check_rows, check_space
from dcluster.algorithms.hierarchical.dendrogram import cut_linkage, to_linkage
from dcluster.algorithms.hierarchical.mst import spanning_tree
from dcluster.aliases import EstimatorMetric, MatrixLike
from dcluster.distances.spaces import Cosine, Points, Space, chord_to_cosine
from dcluster.errors import InputError
from dcluster.jit import kernel
from dcluster.parallel import spans

_AVERAGE, _COMPLETE, _WARD, _SINGLE = range(4)
_METHODS = {"average": _AVERAGE, "complete": _COMPLETE, "ward": _WARD, "single": _SINGLE}
_BLOCK_ROWS = 128


class TreeClusterer(Cuttable):
    """A `Cuttable` whose `prepare` leaves a tree over all rows in `linkage_`."""

    n_clusters: Any
    linkage_: np.ndarray

    def prepare(self, X: MatrixLike) -> Self:
        X = check_rows(self, X)
        self.linkage_, self._distinct = self._grow(X), distinct_labels(X)
        return self

    def cut(self) -> np.ndarray:
        check_count("n_clusters", self.n_clusters, rows=len(self.linkage_) + 1)
        few = labels_if_too_few(self.n_clusters, self._distinct)
        self.labels_ = cut_linkage(self.linkage_, self.n_clusters) if few is None else few
        return self.labels_

    def _grow(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class Agglomerative(TreeClusterer):
    """Single, average, complete or Ward linkage.

    Single linkage is read off the minimum spanning tree. The others hold all distances: 8 n^2 bytes.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters.
    linkage : {"single", "average", "complete", "ward"}, default="ward"
        The distance between two clusters: that of their nearest rows, the mean over all pairs of rows, that
        of their farthest rows, or the rise in the sum of squares.
    metric : {"euclidean", "cosine", "manhattan", "precomputed"}, default="euclidean"
        Ward's linkage takes only "euclidean". Under "manhattan" and "precomputed", single linkage holds all
        distances too.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row.
    linkage_ : ndarray of shape (n_merges, 4)
        The tree, in SciPy's format.

    Examples
    --------
    >>> from dcluster.algorithms import Agglomerative
    >>> X = [[0], [1], [5], [7], [20], [23]]
    >>> model = Agglomerative(2, linkage="average").prepare(X)
    >>> model.cut().tolist()
    [0, 0, 0, 0, 1, 1]
    >>> model.set_params(n_clusters=3).cut().tolist()  # the same tree
    [0, 0, 1, 1, 2, 2]
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        linkage: Literal["single", "average", "complete", "ward"] = "ward",
        metric: EstimatorMetric = "euclidean",
    ) -> None:
        self.n_clusters = n_clusters
        self.linkage = linkage
        self.metric = metric

    def _grow(self, X: np.ndarray) -> np.ndarray:
        check_choice("linkage", self.linkage, ("single", "average", "complete", "ward"))
        points = check_space(X, self.metric)
        if self.linkage == "ward" and isinstance(points, Space):
            raise InputError(f"Ward's linkage needs the euclidean metric, not {self.metric}.")
        if len(X) == 1 or (self.linkage == "single" and not isinstance(points, Space)):
            return to_linkage(*spanning_tree(X))
        if self.linkage == "single" and isinstance(points, Cosine):
            joins, chords = spanning_tree(points.X)
            return to_linkage(joins, chord_to_cosine(chords))
        return chain_linkage(points, self.linkage)


def chain_linkage(X: Points, method: str) -> np.ndarray:
    """The tree of X's rows by the nearest-neighbour chain (Müllner, 2011), in 8 n^2 bytes.

    It is SciPy's tree, ties too. SciPy holds the GIL meanwhile, which stalls the other fits of `select`.
    """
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
