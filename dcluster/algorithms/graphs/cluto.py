"""An approximation of CLUTO's graph partitioning, built from Chameleon's parts."""

import heapq
from math import log
from typing import Self

import numpy as np
from scipy.sparse.csgraph import connected_components

from dcluster.algorithms import partitioners
from dcluster.algorithms.common.clusterer import Clusterer
from dcluster.algorithms.common.copies import capped_count
from dcluster.algorithms.common.validation import check_count, check_rows
from dcluster.algorithms.graphs.chameleon.graph import Graph, directed, distinct_points
from dcluster.algorithms.graphs.chameleon.leaves import Border, Cluster, members_of, sum_by_pair
from dcluster.algorithms.graphs.chameleon.merging import Criterion, join_points, merge
from dcluster.algorithms.graphs.chameleon.partition import BISECTIONS
from dcluster.algorithms.hierarchical.dendrogram import components
from dcluster.aliases import MatrixLike
from dcluster.distances import knn


class ClutoGraph(Clusterer):
    """Graph partitioning in the manner of CLUTO's graph method, "CL-G". CLUTO itself gives other labels.

    Mutual neighbours are linked with the weight 1 / (1 + distance / median distance). METIS bisects the
    part with the smallest normalised cut until there are `n_parts`. The two with the largest mean weight
    between their points then merge, until `n_clusters` remain. Equal rows count as one point.
    It needs the package pymetis.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters.
    n_neighbors : int, default=40
        The neighbours of each of the n points, at most n - 1.
    n_parts : int, default=30
        Where bisection stops, or at `n_clusters` if that is more.
    min_component_size : int, default=5
        Smaller components of the graph are noise, if enough points remain.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row; -1 is noise.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from sklearn.metrics import adjusted_rand_score
    >>> from dcluster.algorithms import ClutoGraph
    >>> X, y = make_moons(400, noise=0.05, random_state=0)
    >>> adjusted_rand_score(y, ClutoGraph(2, n_neighbors=15).fit_predict(X))
    1.0
    """

    def __init__(
        self, n_clusters: int = 2, *, n_neighbors: int = 40, n_parts: int = 30, min_component_size: int = 5
    ) -> None:
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.n_parts = n_parts
        self.min_component_size = min_component_size

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        partitioners.load("pymetis", "ClutoGraph")
        points, point_of_row = distinct_points(check_rows(self, X))
        check_count("n_clusters", self.n_clusters, rows=len(point_of_row))
        for name in ("n_neighbors", "n_parts", "min_component_size"):
            check_count(name, getattr(self, name))
        is_forced = capped_count(self.n_clusters, len(points)) < self.n_clusters or len(points) == 1
        labels = np.arange(len(points), dtype=np.int32) if is_forced else self._cluster(points)
        self.labels_ = labels[point_of_row]
        return self

    def _cluster(self, points: np.ndarray) -> np.ndarray:
        distances, nearest = knn(points, min(self.n_neighbors, len(points) - 1))
        arrows = directed(nearest, np.ceil(100 / (1 + distances / np.median(distances))))
        mutual = arrows.minimum(arrows.T)
        component = connected_components(mutual, directed=False)[1]
        kept = np.flatnonzero(np.bincount(component)[component] >= self.min_component_size)
        if len(kept) < self.n_clusters:
            kept = np.arange(len(points))
        labels = np.full(len(points), -1, dtype=np.int32)
        graph, points = Graph.of(mutual).induced(kept), points[kept]

        part = np.unique(component[kept], return_inverse=True)[1]
        _split(graph, points, part, max(self.n_parts, self.n_clusters))
        edges = graph.edges(points, part, across=True)
        parts = [Cluster([i], size) for i, size in enumerate(np.bincount(part).tolist())]
        merges, _ = merge(
            parts, sum_by_pair(part[edges.a], part[edges.b], edges.strengths), Criterion(_log_mean_weight)
        )
        joins = part[join_points(points, part, merges)]
        labels[kept] = components(joins[: len(parts) - self.n_clusters], len(parts))[part]
        return labels


def _log_mean_weight(a: Cluster, b: Cluster, border: Border) -> float:
    return log(border.weight / (a.size * b.size))


def _split(graph: Graph, points: np.ndarray, part: np.ndarray, n_parts: int) -> None:
    """Bisect parts, the smallest normalised cut first, and renumber `part` in place."""
    candidates: list[tuple[float, int, np.ndarray, np.ndarray]] = []
    new = members_of(part)
    for count in range(len(new), min(n_parts, graph.size)):
        for members in new:
            if len(members) > 1:
                subgraph = graph.induced(members)
                side = BISECTIONS["metis"](subgraph, points[members])
                cut = subgraph.edges(points[members], side, across=True).strengths.sum()
                volumes = np.bincount(side, subgraph.matrix().sum(axis=1))
                cost = float((cut / np.maximum(volumes, 1)).sum())
                heapq.heappush(candidates, (cost, members[0], members[side == 0], members[side == 1]))
        _, _, stay, leave = heapq.heappop(candidates)
        part[leave] = count
        new = [stay, leave]
