"""Points to leave out of the tree."""

import numpy as np

from dcluster.algorithms.graphs.chameleon.leaves import Leaves
from dcluster.distances import knn

_NEIGHBOURS = 4


def beyond_the_knee(points: np.ndarray) -> np.ndarray:
    """What DBSCAN calls noise, with its radius at the knee of the distances to the fourth neighbour.

    The knee is where the larger half of those distances, sorted, is farthest below its chord.
    """
    if len(points) <= _NEIGHBOURS:
        return np.zeros(len(points), dtype=bool)
    distances, nearest = knn(points, _NEIGHBOURS)
    curve = np.sort(distances[:, -1])[len(points) // 2 :]
    radius = curve[np.argmax(np.linspace(curve[0], curve[-1], len(curve)) - curve)]
    core = distances[:, -1] <= radius
    # A point that is not core has all that lie within the radius among its listed neighbours.
    return ~core & ~(core[nearest] & (distances <= radius)).any(axis=1)


def in_sparse_leaves(leaves: Leaves) -> np.ndarray:
    """The points of leaves whose spacing is over twice the median."""
    spacing = (np.bincount(leaves.leaf, leaves.spacing) / np.bincount(leaves.leaf))[leaves.leaf]
    return spacing > np.median(spacing) + np.log(2)
