"""Improving a bisection by moving vertices: Fiduccia-Mattheyses and Kernighan-Lin.

A vertex's gain is what the cut loses if it changes sides. The gains of each side's free vertices are the
leaves of a tournament tree, whose root is the best of them. Gains are whole numbers, so ties are exact.
"""

import numpy as np

from dcluster.algorithms.graphs.chameleon.graph import Graph
from dcluster.jit import kernel

PASSES = 20
PATIENCE = 40
"""A pass ends after this many moves that do not beat its best cut."""
_ABSENT = -(2**60)


@kernel()
def _enter(tree: np.ndarray, side: int, vertex: int, gain: int) -> None:
    node = tree.shape[1] // 2 + vertex
    while node and tree[side, node] != gain:
        tree[side, node] = gain
        gain = max(gain, tree[side, node ^ 1])
        node //= 2


@kernel()
def _best(tree: np.ndarray, side: int) -> int:
    node, leaves = 1, tree.shape[1] // 2
    while node < leaves:
        node = 2 * node + (tree[side, 2 * node] != tree[side, node])
    return node - leaves


@kernel()
def _start(graph: Graph, side: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The gains, their trees and the cut."""
    starts, neighbours, strengths = graph
    n = len(side)
    gain, tree, cut = np.full(n, 0), np.full((2, 2 * n), _ABSENT), 0
    for vertex in range(n):
        across, total = 0, 0
        for edge in range(starts[vertex], starts[vertex + 1]):
            total += strengths[edge]
            across += strengths[edge] * (side[neighbours[edge]] ^ side[vertex])
        gain[vertex] = tree[side[vertex], n + vertex] = 2 * across - total
        cut += across * side[vertex]
    for s in range(2):
        for node in range(n - 1, 0, -1):
            tree[s, node] = max(tree[s, 2 * node], tree[s, 2 * node + 1])
    return gain, tree, cut


@kernel()
def _flip(graph: Graph, side: np.ndarray, gain: np.ndarray, tree: np.ndarray, vertex: int) -> None:
    """Move a vertex to the other side and lock it."""
    starts, neighbours, strengths = graph
    _enter(tree, side[vertex], vertex, _ABSENT)
    for edge in range(starts[vertex], starts[vertex + 1]):
        other = neighbours[edge]
        gain[other] += 2 * strengths[edge] * (1 if side[other] == side[vertex] else -1)
        if tree[side[other], len(side) + other] != _ABSENT:
            _enter(tree, side[other], np.int64(other), gain[other])
    side[vertex] ^= 1
    gain[vertex] = -gain[vertex]


@kernel()
def fiduccia_mattheyses(graph: Graph, side: np.ndarray, smallest: int) -> None:
    """Move single vertices to lower cut / (n0 n1), leaving at least `smallest` on either side."""
    n = len(side)
    gain, tree, cut = _start(graph, side)
    moved, ones = np.full(n, 0), side.sum()
    for _ in range(PASSES):
        best, kept, count = cut / (ones * (n - ones)), 0, 0
        while count - kept < PATIENCE:
            from_zero = tree[0, 1] if n - ones > smallest else _ABSENT
            from_one = tree[1, 1] if ones > smallest else _ABSENT
            if max(from_zero, from_one) == _ABSENT:
                break
            vertex = moved[count] = _best(tree, 1 if from_one > from_zero else 0)
            cut -= gain[vertex]
            ones += 1 - 2 * side[vertex]
            _flip(graph, side, gain, tree, vertex)
            count += 1
            if cut / (ones * (n - ones)) < best:
                best, kept = cut / (ones * (n - ones)), count
        for i in range(count - 1, -1, -1):
            vertex = moved[i]
            if i >= kept:
                cut -= gain[vertex]
                ones += 1 - 2 * side[vertex]
                _flip(graph, side, gain, tree, vertex)
        for i in range(count):
            _enter(tree, side[moved[i]], moved[i], gain[moved[i]])
        if not kept:
            return


@kernel()
def _best_swap(graph: Graph, gain: np.ndarray, tree: np.ndarray, tried: np.ndarray) -> tuple[int, int]:
    """The free pair with the largest gain(a) + gain(b) - 2 strength(a, b)."""
    starts, neighbours, strengths = graph
    best, pair, count = _ABSENT, (0, 0), 0
    while tree[0, 1] != _ABSENT and tree[0, 1] + tree[1, 1] > best:
        a = tried[count] = _best(tree, 0)
        count += 1
        _enter(tree, 0, a, _ABSENT)
        for penalty in (2, 0):
            for edge in range(starts[a], starts[a + 1]):
                b = np.int64(neighbours[edge])
                if tree[1, len(gain) + b] != _ABSENT:
                    _enter(tree, 1, b, gain[b] - penalty * strengths[edge])
            if penalty and gain[a] + tree[1, 1] > best:
                best, pair = gain[a] + tree[1, 1], (a, _best(tree, 1))
    for i in range(count):
        _enter(tree, 0, tried[i], gain[tried[i]])
    return pair


@kernel()
def kernighan_lin(graph: Graph, side: np.ndarray) -> None:
    """Swap pairs of vertices to lower the cut."""
    moved, tried = np.full(len(side), 0), np.full(len(side), 0)
    for _ in range(PASSES):
        gain, tree, cut = _start(graph, side)
        best, kept, count = cut, 0, 0
        while count - kept < PATIENCE and min(tree[0, 1], tree[1, 1]) != _ABSENT:
            for vertex in _best_swap(graph, gain, tree, tried):
                cut -= gain[vertex]
                _flip(graph, side, gain, tree, vertex)
                moved[count] = vertex
                count += 1
            if cut < best:
                best, kept = cut, count
        for i in range(kept, count):
            side[moved[i]] ^= 1
        if not kept:
            return
