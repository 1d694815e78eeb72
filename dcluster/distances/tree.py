"""A k-d tree: boxes cut across the middle of their longest side."""

from typing import NamedTuple

import numpy as np

from dcluster.distances.lanes import WIDTH, load, padded, store
from dcluster.jit import inline, kernel

START, STOP, CHILD, AXIS = range(4)


class Tree(NamedTuple):
    """Rows in an order that keeps every node's rows together. Node 0 is the root.

    A leaf has at most WIDTH rows, unless they are all the same: equal rows are never parted.
    """

    columns: np.ndarray  # the reordered rows, transposed and padded
    order: np.ndarray  # where each came from
    nodes: np.ndarray  # START, STOP, the first CHILD of two (0 in a leaf), and the AXIS that parts them
    boxes: np.ndarray  # (node, lower or upper corner, feature)

    def leaves(self) -> np.ndarray:
        """The (start, stop) of each leaf, in order."""
        starts = np.sort(self.nodes[self.nodes[:, CHILD] == 0, START])
        return np.column_stack([starts, np.append(starts[1:], len(self.order))])

    def piles(self, *, more_than: int) -> np.ndarray:
        """The (start, stop) of the leaves of equal rows that are larger than both WIDTH and `more_than`."""
        large = self.nodes[:, STOP] - self.nodes[:, START] > max(WIDTH, more_than)
        return self.nodes[large & (self.nodes[:, CHILD] == 0), :CHILD]


def build_tree(X: np.ndarray) -> Tree:
    """The tree of at least one row."""
    n, d = X.shape
    columns, order = padded(X), np.arange(n)
    nodes, boxes = np.empty((n // 4 + 4, 4), np.int64), np.empty((n // 4 + 4, 2, d))
    nodes[0] = 0, n, 0, 0
    pending, n_nodes, n_pending = np.zeros(n + 1, np.int64), 1, 1
    while True:
        n_nodes, n_pending = _grow(Tree(columns, order, nodes, boxes), n_nodes, pending, n_pending)
        if not n_pending:
            return Tree(columns, order, nodes[:n_nodes], boxes[:n_nodes])
        nodes, boxes = np.concatenate([nodes, nodes]), np.concatenate([boxes, boxes])


def boxes_of(X: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """The (block, corner, feature) bounding boxes of the (start, stop) `blocks` of rows."""
    return np.array([[X[start:stop].min(axis=0), X[start:stop].max(axis=0)] for start, stop in blocks])


def box_gaps(box: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """From one box to each of many, a number that no distance between their rows is below."""
    gaps = np.maximum(np.maximum(boxes[:, 0] - box[1], box[0] - boxes[:, 1]), 0)
    # Shrunk, because this sum is not rounded in the same order as the exact one.
    return np.sqrt(np.einsum("ij,ij->i", gaps, gaps)) * (1 - 1e-9) - 1e-150


@kernel()
def _grow(tree: Tree, n_nodes: int, pending: np.ndarray, n_pending: int) -> tuple[int, int]:
    """Split pending nodes until none is left or `nodes` is full."""
    columns, order, nodes, boxes = tree
    misplaced, ends = np.empty(len(order) + 1, np.int64), np.empty((2, WIDTH))
    while n_pending and n_nodes + 2 <= len(nodes):
        n_pending -= 1
        node = pending[n_pending]
        start, stop = nodes[node, START], nodes[node, STOP]
        axis, longest = 0, 0.0
        for feature in range(len(columns)):
            low, high = _extent(columns, feature, start, stop, ends)
            boxes[node, 0, feature], boxes[node, 1, feature] = low, high
            if high - low > longest:
                axis, longest = feature, high - low
        if stop - start <= WIDTH or longest == 0.0:
            continue
        cut = boxes[node, 0, axis] + longest / 2
        if cut >= boxes[node, 1, axis]:  # the two ends are adjacent floats
            cut = boxes[node, 0, axis]
        middle = _partition(tree, start, stop, axis, cut, misplaced)
        nodes[node, CHILD], nodes[node, AXIS] = n_nodes, axis
        nodes[n_nodes, START], nodes[n_nodes, STOP], nodes[n_nodes, CHILD] = start, middle, 0
        nodes[n_nodes + 1, START], nodes[n_nodes + 1, STOP], nodes[n_nodes + 1, CHILD] = middle, stop, 0
        pending[n_pending], pending[n_pending + 1] = n_nodes + 1, n_nodes
        n_nodes, n_pending = n_nodes + 2, n_pending + 2
    return n_nodes, n_pending


@inline
def _extent(
    columns: np.ndarray, feature: int, start: int, stop: int, ends: np.ndarray
) -> tuple[float, float]:
    low = high = columns[feature, start]
    if stop - start < 2 * WIDTH:
        for i in range(np.uint64(start), np.uint64(stop)):
            low, high = min(low, columns[feature, i]), max(high, columns[feature, i])
        return low, high
    lows = highs = load(columns, (feature, stop - WIDTH))
    for i in range(start, stop - WIDTH, WIDTH):
        values = load(columns, (feature, i))
        lows, highs = min(lows, values), max(highs, values)
    store(ends, (0, 0), lows)
    store(ends, (1, 0), highs)
    for lane in range(WIDTH):
        low, high = min(low, ends[0, lane]), max(high, ends[1, lane])
    return low, high


@inline
def _partition(tree: Tree, start: int, stop: int, axis: int, cut: float, misplaced: np.ndarray) -> int:
    """Move the rows at or below `cut` to the front, with no branch that depends on the data."""
    columns, order, middle = tree.columns, tree.order, start
    for i in range(np.uint64(start), np.uint64(stop)):  # unsigned indices need no test for being negative
        middle += columns[axis, i] <= cut
    count = 0
    for i in range(np.uint64(start), np.uint64(stop)):
        misplaced[np.uint64(count)] = i
        count += (columns[axis, i] <= cut) != (i < np.uint64(middle))
    half = count // 2
    for swap in range(half):
        a, b = np.uint64(misplaced[swap]), np.uint64(misplaced[np.uint64(half + swap)])
        order[a], order[b] = order[b], order[a]
    for feature in range(len(columns)):
        for swap in range(half):
            a, b = np.uint64(misplaced[swap]), np.uint64(misplaced[np.uint64(half + swap)])
            columns[feature, a], columns[feature, b] = columns[feature, b], columns[feature, a]
    return middle
