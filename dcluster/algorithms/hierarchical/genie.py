"""Genie: single linkage that does not let cluster sizes grow too unequal."""

import numpy as np

from dcluster.algorithms.common.validation import check_number
from dcluster.algorithms.hierarchical.agglomerative import TreeClusterer
from dcluster.algorithms.hierarchical.dendrogram import to_linkage
from dcluster.algorithms.hierarchical.mst import find, spanning_tree
from dcluster.jit import kernel


class Genie(TreeClusterer):
    """Genie (Gagolewski, Bartoszuk and Cena, 2016).

    Clusters merge along the shortest unused edge of the minimum spanning tree. While the Gini index of
    the k cluster sizes, ``sum over i < j of |c_i - c_j| / ((k - 1) n)``, exceeds `gini_threshold`, only
    edges that touch a cluster of the smallest size are eligible. A threshold of 1 gives single linkage.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of clusters.
    gini_threshold : float, default=0.3
        From 0 to 1. A lower one keeps the clusters' sizes more equal.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row.
    linkage_ : ndarray of shape (n_merges, 4)
        The tree, in SciPy's format. A height is the longest edge used so far.

    Examples
    --------
    >>> from dcluster.algorithms import Genie
    >>> X = [[0], [1], [2], [3], [8], [9], [10], [11], [30]]
    >>> Genie(2).fit_predict(X).tolist()
    [0, 0, 0, 0, 1, 1, 1, 1, 1]
    >>> Genie(2, gini_threshold=1).fit_predict(X).tolist()  # the outlier takes a cluster
    [0, 0, 0, 0, 0, 0, 0, 0, 1]
    """

    def __init__(self, n_clusters: int = 2, *, gini_threshold: float = 0.3) -> None:
        self.n_clusters = n_clusters
        self.gini_threshold = gini_threshold

    def _grow(self, X: np.ndarray) -> np.ndarray:
        check_number("gini_threshold", self.gini_threshold, 0, 1)
        edges, lengths = spanning_tree(X)
        order = _merge_order(edges, float(self.gini_threshold))
        return to_linkage(edges[order], np.maximum.accumulate(lengths[order]))


@kernel()
def _tally(sizes: np.ndarray, size: int, change: int) -> int:
    """Add or remove a cluster size, and return the sum of its differences from all the others.

    `sizes` is a Fenwick tree of their count and their sum. Its row 0 holds the totals.
    """
    sizes[0, 0] += change
    sizes[0, 1] += change * size
    i = size
    while i < len(sizes):
        sizes[i, 0] += change
        sizes[i, 1] += change * size
        i += i & -i
    count_below, sum_below, i = 0, 0, size
    while i:
        count_below += sizes[i, 0]
        sum_below += sizes[i, 1]
        i -= i & -i
    return size * (2 * count_below - sizes[0, 0]) + sizes[0, 1] - 2 * sum_below


@kernel()
def _merge_order(edges: np.ndarray, threshold: float) -> np.ndarray:
    """The order in which the edges, given shortest first, are used. It takes O(n log n) time."""
    n = len(edges) + 1
    parent, size = np.arange(n), np.full(n, 1)
    unused = np.arange(n)  # a union-find forest whose roots are the unused edges, and n - 1 for "none"
    order = np.arange(n - 1)
    sizes = np.full((n + 1, 2), 0)
    _tally(sizes, size[0], n)
    # No merge makes a cluster of the smallest size, so the search for one never has to look back.
    smallest, resume, inequality = 1, 0, 0
    for step in range(n - 1):
        forced = inequality > threshold * (n - step - 1) * n
        edge = find(unused, resume if forced else 0)
        while forced:
            if edge == n - 1:
                smallest, edge = smallest + 1, -1
            elif min(size[find(parent, edges[edge, 0])], size[find(parent, edges[edge, 1])]) == smallest:
                resume = edge
                break
            edge = find(unused, edge + 1)
        a, b = find(parent, edges[edge, 0]), find(parent, edges[edge, 1])
        for cluster_size, change in ((size[a], -1), (size[b], -1), (size[a] + size[b], 1)):
            inequality += change * _tally(sizes, cluster_size, change)
        parent[a] = b
        size[b] += size[a]
        unused[edge] = edge + 1
        order[step] = edge
    return order
