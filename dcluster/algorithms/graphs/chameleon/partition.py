"""Recursive bisection and flood fill: from a graph to the leaves of the tree."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csgraph
from scipy.sparse.linalg import eigsh

from dcluster.algorithms import partitioners
from dcluster.algorithms.graphs.chameleon.graph import Graph
from dcluster.algorithms.graphs.chameleon.moves import fiduccia_mattheyses, kernighan_lin
from dcluster.algorithms.hierarchical.mst import find
from dcluster.jit import kernel

Bisection = Callable[[Graph, np.ndarray], np.ndarray]
"""Gives each vertex of a graph of two or more, whose coordinates come with it, the side 0 or 1."""


def _halves(values: np.ndarray) -> np.ndarray:
    side = np.zeros(len(values), dtype=np.int8)
    side[np.argpartition(values, len(values) // 2)[len(values) // 2 :]] = 1
    return side


@kernel()
def _along_long_axis(points: np.ndarray) -> np.ndarray:
    """Each point's position along the first principal axis, as a few power iterations find it."""
    n, features = points.shape
    mean, position = np.full(features, 0.0), np.full(n, 0.0)
    for i in range(n):
        for f in range(features):
            mean[f] += points[i, f] / n
    farthest, reach = 0, 0.0
    for i in range(n):
        distance = 0.0
        for f in range(features):
            distance += (points[i, f] - mean[f]) ** 2
        if distance > reach:
            farthest, reach = i, distance
    position[farthest] = 1.0
    for _ in range(4):
        axis = np.full(features, 0.0)
        for i in range(n):
            for f in range(features):
                axis[f] += (points[i, f] - mean[f]) * (position[i] / reach)
        for i in range(n):
            position[i] = 0.0
            for f in range(features):
                position[i] += (points[i, f] - mean[f]) * axis[f]
    return position


def _by_moves(graph: Graph, points: np.ndarray) -> np.ndarray:
    side = _halves(_along_long_axis(points))
    fiduccia_mattheyses(graph, side, max(1, graph.size // 4))
    return side


def _by_swaps(graph: Graph, points: np.ndarray) -> np.ndarray:
    side = _halves(_along_long_axis(points))
    kernighan_lin(graph, side)
    return side


def _by_spectrum(graph: Graph, points: np.ndarray) -> np.ndarray:
    matrix = graph.matrix().astype(np.float64)
    count, component = csgraph.connected_components(matrix, directed=False)
    if count > 1:  # the second eigenvector is then constant on each component
        return (component >= count // 2).astype(np.int8)
    laplacian = csgraph.laplacian(matrix)
    if graph.size <= 200:
        return _halves(np.linalg.eigh(laplacian.toarray())[1][:, 1])
    start = np.random.default_rng(0).random(graph.size)
    # Factorising is quick for the nearly planar graphs of few features, and fills in for the others.
    options = {"sigma": -1e-3} if points.shape[1] <= 3 else {"which": "SA"}
    values, vectors = eigsh(laplacian.tocsc(), 2, v0=start, tol=1e-6, **options)
    return _halves(vectors[:, values.argmax()])


def _by_metis(graph: Graph, points: np.ndarray) -> np.ndarray:
    pymetis = partitioners.load("pymetis", "Bisection by METIS")
    if len(graph.neighbours):
        starts, neighbours, strengths = (array.astype(pymetis.zero_copy_dtype()) for array in graph)
        adjacency, options = pymetis.CSRAdjacency(starts, neighbours), pymetis.Options(seed=0, ufactor=200)
        found = pymetis.part_graph(2, adjacency, eweights=strengths, recursive=True, options=options)
        side = np.array(found.vertex_part, dtype=np.int8)
        if side.any() and not side.all():
            return side
    return _halves(np.arange(graph.size))


BISECTIONS: dict[str, Bisection] = {
    "fm": _by_moves,
    "kl": _by_swaps,
    "spectral": _by_spectrum,
    "metis": _by_metis,
}


def partition(graph: Graph, points: np.ndarray, largest: int, bisect: Bisection) -> np.ndarray:
    """The part of each vertex, after bisecting until no part has more than `largest`."""
    part = np.zeros(graph.size, dtype=np.int64)
    count = 0
    pending = [(graph, np.arange(graph.size))] if graph.size > largest else []
    while pending:
        subgraph, members = pending.pop()
        side = bisect(subgraph, points[members])
        for half in (np.flatnonzero(side), np.flatnonzero(side == 0)):
            if len(half) > largest:
                pending.append((subgraph.induced(half), members[half]))
            else:
                part[members[half]] = count
                count += 1
    return part


@kernel()
def flood_fill(nearest: np.ndarray, part: np.ndarray) -> np.ndarray:
    """Edges that span each connected piece of each part, preferring those to nearer neighbours."""
    parent = np.arange(len(part))
    forest, found = np.full((len(part), 2), 0), 0
    for first, last in ((0, 1), (1, 2), (2, 4), (4, nearest.shape[1])):
        for point in range(len(part)):
            for rank in range(first, min(last, nearest.shape[1])):
                other = np.int64(nearest[point, rank])
                if part[other] == part[point] and parent[other] != parent[point]:
                    a, b = find(parent, point), find(parent, other)
                    if a != b:
                        parent[a] = b
                        forest[found, 0], forest[found, 1] = point, other
                        found += 1
    return forest[:found]
