"""What to do when a graph has more connected components than clusters are wanted.

Every grouping of whole components then has a normalised cut of zero, so the eigenvectors cannot choose.
"""

import numpy as np

from dcluster.algorithms.hierarchical.mst import spanning_tree

_SAMPLE_ROWS = 2000


def join_order(X: np.ndarray, components: np.ndarray) -> np.ndarray:
    """Pairs of components, in the order in which to join them: small and near ones first.

    The pairs are the edges of the components' minimum spanning tree. Joining groups of a and b rows
    across a gap d costs d^2 ab / (a + b), as in Ward's method.
    """
    pairs, gaps = _spanning_tree(X, components)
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


def _spanning_tree(X: np.ndarray, components: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Gaps are measured on an even sample that has a row of every component."""
    by_component = np.argsort(components, kind="stable")
    is_sampled = np.diff(components[by_component], prepend=-1) > 0
    is_sampled[:: -(-len(X) // _SAMPLE_ROWS)] = True
    rows = by_component[is_sampled]
    edges, gaps = spanning_tree(X[rows], groups=components[rows])
    return components[rows][edges], gaps
