"""The exact Euclidean minimum spanning tree, in memory linear in the number of rows."""

import numpy as np
from sklearn.neighbors import KDTree

from dcluster.jit import kernel

MAX_TREE_FEATURES = 10
"""Beyond this a k-d tree prunes too little to beat comparing all pairs."""


def spanning_tree(X: np.ndarray, *, groups: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The n - 1 edges, as pairs of rows with the lower first, and their lengths, shortest first.

    With `groups`, a code from 0 to g - 1 for each row, rows of one group count as joined already, and
    the result is the g - 1 shortest edges that join the groups.

    It takes about O(n log n) time for up to `MAX_TREE_FEATURES` features (Boruvka's method on a k-d
    tree), and O(n^2) for more (Prim's).
    """
    codes = np.arange(len(X)) if groups is None else np.array(groups, dtype=np.int64)
    if not codes.any():
        return np.empty((0, 2), dtype=np.int64), np.empty(0)
    # A power of two changes no digit, and keeps squared distances from overflowing or vanishing.
    exponent = np.frexp(np.abs(X).max())[1]
    points = np.ldexp(np.ascontiguousarray(X, dtype=np.float64), -exponent)
    edges = np.empty((codes.max(), 2), dtype=np.int64)
    if points.shape[1] > MAX_TREE_FEATURES:
        _prim(points.copy(), codes, edges)
    else:
        _, order, nodes, (low, high) = KDTree(points, leaf_size=12).get_arrays()
        spans = np.column_stack([nodes["idx_start"], nodes["idx_end"]])
        _boruvka(points[order], codes[order], spans, low, high, edges)
        edges = order[edges]
    edges.sort(axis=1)
    lengths = np.ldexp(np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1), exponent)
    ranking = np.lexsort((edges[:, 1], edges[:, 0], lengths))
    return edges[ranking], lengths[ranking]


@kernel()
def find(parent: np.ndarray, item: int) -> int:
    """The root of an item in a union-find forest, whose paths it shortens."""
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@kernel(fastmath={"reassoc"})
def _squared_distance(X: np.ndarray, a: int, b: int) -> float:
    total = 0.0
    for feature in range(X.shape[1]):
        total += (X[a, feature] - X[b, feature]) ** 2
    return total


@kernel()
def _prim(X: np.ndarray, group: np.ndarray, edges: np.ndarray) -> None:
    """Grow one tree. The rows outside it are kept at the front of the arrays, the newest member next."""
    row, source = np.arange(len(X)), np.arange(len(X))
    distance = np.full(len(X), np.inf)
    found = 0
    for newest in range(len(X) - 1, 0, -1):
        best = 0
        for i in range(newest):
            d = -1.0 if group[i] == group[newest] else _squared_distance(X, i, newest)
            if d < distance[i]:
                distance[i], source[i] = d, row[newest]
            if distance[i] < distance[best]:
                best = i
        if distance[best] >= 0:
            edges[found, 0], edges[found, 1] = source[best], row[best]
            found += 1
        last = newest - 1
        for feature in range(X.shape[1]):
            X[best, feature], X[last, feature] = X[last, feature], X[best, feature]
        row[best], row[last] = row[last], row[best]
        group[best], group[last] = group[last], group[best]
        distance[best], source[best] = distance[last], source[last]


@kernel()
def _nearest_outsider(
    X: np.ndarray,
    point: int,
    bound: float,
    group: np.ndarray,
    owner: np.ndarray,
    spans: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    stack: np.ndarray,
) -> tuple[int, float]:
    """The nearest point of another group and its squared distance, or -1 and `bound` if none is nearer."""
    nearest, depth = -1, 1
    stack[0] = 0
    while depth:
        depth -= 1
        node = stack[depth]
        if owner[node] == group[point]:
            continue
        gap = 0.0
        for f in range(X.shape[1]):
            gap += max(low[node, f] - X[point, f], X[point, f] - high[node, f], 0.0) ** 2
        if gap >= bound:
            continue
        left = 2 * node + 1
        if left < len(spans):
            right_first = point >= spans[left, 1]
            stack[depth], stack[depth + 1] = left + 1 - right_first, left + right_first
            depth += 2
            continue
        for other in range(spans[node, 0], spans[node, 1]):
            if group[other] != group[point]:
                d = _squared_distance(X, point, other)
                if d < bound:
                    nearest, bound = other, d
    return nearest, bound


@kernel()
def _boruvka(
    X: np.ndarray, group: np.ndarray, spans: np.ndarray, low: np.ndarray, high: np.ndarray, edges: np.ndarray
) -> None:
    """Join every group to its nearest, round after round. Node i of the tree has children 2i + 1, 2i + 2."""
    parent = np.arange(len(edges) + 1)
    owner = np.arange(len(spans))  # the group of all of a node's points, or -1 if they are mixed
    stack = np.arange(128)
    outsider = np.arange(len(X))
    floor = np.full(len(X), 0.0)  # no outsider is nearer, now or in a later round
    found = 0
    while found < len(edges):
        for node in range(len(spans) - 1, -1, -1):
            left = 2 * node + 1
            if left < len(spans):
                owner[node] = owner[left] if owner[left] == owner[left + 1] else -1
                continue
            owner[node] = group[spans[node, 0]]
            for i in range(spans[node, 0], spans[node, 1]):
                if group[i] != owner[node]:
                    owner[node] = -1
        shortest = np.full(len(parent), np.inf)
        start = np.arange(len(parent))
        for i in range(len(X)):
            if outsider[i] >= 0 and group[outsider[i]] != group[i] and floor[i] < shortest[group[i]]:
                shortest[group[i]], start[group[i]] = floor[i], i
        for i in range(len(X)):
            own = group[i]
            if floor[i] < shortest[own]:
                outsider[i], floor[i] = _nearest_outsider(
                    X, i, shortest[own], group, owner, spans, low, high, stack
                )
                if outsider[i] >= 0:
                    shortest[own], start[own] = floor[i], i
        for own in range(len(parent)):
            if shortest[own] < np.inf:
                i = start[own]
                a, b = find(parent, own), find(parent, group[outsider[i]])
                if a != b:
                    parent[a] = b
                    edges[found, 0], edges[found, 1] = i, outsider[i]
                    found += 1
        for i in range(len(X)):
            group[i] = find(parent, group[i])
