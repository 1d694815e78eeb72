"""Trees of merges. A tree is built as `joins`: for each merge in turn, one member of either cluster."""

import numpy as np

from dcluster.algorithms.hierarchical.mst import find
from dcluster.jit import kernel


def components(pairs: np.ndarray, n_items: int) -> np.ndarray:
    """The cluster of each item once the pairs are joined, numbered by first appearance."""
    return _components(np.require(pairs, np.int64, ["C", "W"]).reshape(-1, 2), n_items)


def to_linkage(joins: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The tree in the format of `scipy.cluster.hierarchy.linkage`."""
    linkage = np.empty((len(joins), 4))
    linkage[:, 2] = heights
    _name_nodes(np.ascontiguousarray(joins, dtype=np.int64), linkage)
    return linkage


def cut_linkage(linkage: np.ndarray, n_clusters: int) -> np.ndarray:
    """The labels before the last `n_clusters - 1` merges, even where heights tie or fall."""
    n_rows = len(linkage) + 1
    children = linkage[: n_rows - n_clusters, :2].astype(np.int64).ravel()
    parents = n_rows + np.arange(len(children)) // 2
    return components(np.column_stack([children, parents]), 2 * n_rows - n_clusters)[:n_rows]


@kernel()
def _components(pairs: np.ndarray, n_items: int) -> np.ndarray:
    parent = np.arange(n_items)
    for step in range(len(pairs)):
        a, b = find(parent, pairs[step, 0]), find(parent, pairs[step, 1])
        parent[max(a, b)] = min(a, b)
    labels, count = np.empty(n_items, np.int32), 0
    for item in range(n_items):
        is_root = parent[item] == item
        labels[item] = count if is_root else labels[parent[item]]  # a parent comes before its children
        count += is_root
    return labels


@kernel()
def _name_nodes(joins: np.ndarray, linkage: np.ndarray) -> None:
    n_rows = len(joins) + 1
    parent = np.arange(2 * n_rows - 1)
    size = np.full(2 * n_rows - 1, 1.0)
    for step in range(len(joins)):
        a, b = find(parent, joins[step, 0]), find(parent, joins[step, 1])
        parent[a] = parent[b] = n_rows + step
        size[n_rows + step] = size[a] + size[b]
        linkage[step, 0], linkage[step, 1], linkage[step, 3] = min(a, b), max(a, b), size[n_rows + step]
