"""From points to leaves: which points are noise, and the sums over leaves and borders that merging needs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dcluster.algorithms.graphs.chameleon.graph import Edges, Graph, directed
from dcluster.algorithms.graphs.chameleon.partition import Bisection, flood_fill, partition
from dcluster.algorithms.hierarchical.dendrogram import components
from dcluster.algorithms.hierarchical.mst import spanning_tree
from dcluster.distances import knn

FLOOD_NEIGHBOURS = 4
"""The robust flood fill follows only edges to these nearest, so that it stops at narrow gaps."""
DISTANT = 4
"""How many usual neighbour distances a point has to be from the next to count as distant."""
_KNEE_NEIGHBOURS = 4


class Border(NamedTuple):
    """Sums over the edges between two clusters."""

    edges: float
    weight: float
    strength: float = 0.0
    spacing: float = 0.0  # of the log spacing at each edge, times its strength

    def __or__(self, other: "Border") -> "Border":
        return Border(self[0] + other[0], self[1] + other[1], self[2] + other[2], self[3] + other[3])


@dataclass(slots=True)
class Cluster:
    """Sums over a cluster's points and inner edges. All but `bisection` follow from those of its halves."""

    leaves: list[int]
    size: int
    spacing: float = 0.0  # of the log spacing at each point
    edges: float = 0.0
    weight: float = 0.0
    bisection: Border | None = None

    def join(self, other: "Cluster", border: Border) -> "Cluster":
        return Cluster(
            self.leaves + other.leaves,
            self.size + other.size,
            self.spacing + other.spacing,
            self.edges + other.edges + border.edges,
            self.weight + other.weight + border.weight,
        )


@dataclass(frozen=True)
class Leaves:
    """A neighbour graph, cut into leaves.

    Attributes:
        points: The vertices' coordinates.
        graph: The union of the points' neighbour lists.
        leaf: The leaf of each point.
        forest: Edges that span each leaf.
        spacing: The logarithm of each point's mean distance to its neighbours.
        unit: The median distance to a neighbour. An edge weighs `unit` / length.
        full_strength: The strength of an edge from a point to its nearest.
    """

    points: np.ndarray
    graph: Graph
    leaf: np.ndarray
    forest: np.ndarray
    spacing: np.ndarray
    unit: float
    full_strength: int

    def clusters(self, *, with_edges: bool) -> list[Cluster]:
        """One for each leaf. Their inner edges are summed only if asked for."""
        sums = [np.bincount(self.leaf), np.bincount(self.leaf, self.spacing)]
        if with_edges:
            inner = self.graph.edges(self.points, self.leaf, across=False)
            for values in (None, self.unit / inner.lengths):
                sums.append(np.bincount(self.leaf[inner.a], values, minlength=len(sums[0])))
        return [Cluster([i], *row) for i, row in enumerate(zip(*(s.tolist() for s in sums), strict=True))]

    def borders(self) -> dict[tuple[int, int], Border]:
        """Those of each pair of adjacent leaves."""
        edges = self.graph.edges(self.points, self.leaf, across=True)
        return sum_by_pair(self.leaf[edges.a], self.leaf[edges.b], *self.border_terms(edges))

    def border_terms(self, edges: Edges) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What each edge adds to a border's weight, strength and spacing.

        The spacing at an edge is the geometric mean of its length and the spacing at its sparser end.
        """
        spacing = (np.log(edges.lengths) + np.maximum(self.spacing[edges.a], self.spacing[edges.b])) / 2
        strengths = edges.strengths / self.full_strength
        return self.unit / edges.lengths, strengths, strengths * spacing


def sum_by_pair(a: np.ndarray, b: np.ndarray, *values: np.ndarray) -> dict[tuple[int, int], Border]:
    """The borders made of edges between the clusters `a` and `b`: their count, and the sums of `values`."""
    codes, pair = np.unique(np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b), return_inverse=True)
    sums = np.column_stack([np.bincount(pair, column) for column in (None, *values)])
    rows = zip(codes.tolist(), sums.tolist(), strict=True)
    return {divmod(code, 2**32): Border(*row) for code, row in rows}


def grow_leaves(
    points: np.ndarray,
    copies: np.ndarray,
    k: int,
    largest: int,
    bisect: Bisection,
    *,
    flood: bool,
    published: bool,
) -> Leaves:
    """Build the graph of two or more distinct points, partition it, and split parts that are in pieces.

    A distant point with over k times the usual number of `copies` gets no edges, as if they listed each
    other. Counted once, it would pass for an outlier.
    """
    distances, nearest = knn(points, k)
    spacing = np.log(distances.mean(axis=1))
    unit = float(np.median(distances[:, k // 2]))
    apart = (copies > k * np.median(copies)) & (distances[:, 0] > DISTANT * unit)
    del distances
    strengths = np.ones(k, dtype=np.int32) if published else np.arange(k, 0, -1, dtype=np.int32)
    arrows = directed(nearest, strengths * ~(apart[:, None] | apart[nearest]) if apart.any() else strengths)
    nearest = nearest[:, : k if published else FLOOD_NEIGHBOURS].astype(np.int32)
    graph = Graph.of(arrows.maximum(arrows.T) if published else arrows + arrows.T)
    del arrows

    part = partition(graph, points, largest, bisect)
    part = np.unique(np.where(apart, -1 - np.arange(len(part)), part), return_inverse=True)[1]
    if flood:
        forest = flood_fill(nearest, part)
    else:
        forest = np.vstack([members[spanning_tree(points[members])[0]] for members in members_of(part)])
    leaf = components(forest, len(points)).astype(np.int64)
    return Leaves(points, graph, leaf, forest, spacing, unit, 1 if published else k)


def members_of(part: np.ndarray) -> list[np.ndarray]:
    """The points of each part."""
    return np.split(np.argsort(part, kind="stable"), np.cumsum(np.bincount(part))[:-1])


def beyond_the_knee(points: np.ndarray) -> np.ndarray:
    """What DBSCAN calls noise, with its radius at the knee of the distances to the fourth neighbour.

    The knee is where the larger half of those distances, sorted, is farthest below its chord.
    """
    if len(points) <= _KNEE_NEIGHBOURS:
        return np.zeros(len(points), dtype=bool)
    distances, nearest = knn(points, _KNEE_NEIGHBOURS)
    curve = np.sort(distances[:, -1])[len(points) // 2 :]
    radius = curve[np.argmax(np.linspace(curve[0], curve[-1], len(curve)) - curve)]
    core = distances[:, -1] <= radius
    # A point that is not core has all that lie within the radius among its listed neighbours.
    return ~core & ~(core[nearest] & (distances <= radius)).any(axis=1)


def in_sparse_leaves(leaves: Leaves) -> np.ndarray:
    """The points of leaves whose spacing is over twice the median."""
    spacing = (np.bincount(leaves.leaf, leaves.spacing) / np.bincount(leaves.leaf))[leaves.leaf]
    return spacing > np.median(spacing) + np.log(2)
