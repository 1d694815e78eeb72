"""The assignment step for the constrained rows, whose best clusters depend on each other.

`costs[node, c]` is the cost of a node in cluster c. `penalties[constraint, c]` is that of violating a
constraint there, and has one column if the clusters agree. A violated must-link costs the mean of its two.
"""

import heapq
from typing import NamedTuple

import numpy as np

from dcluster.algorithms.hierarchical.dendrogram import components
from dcluster.algorithms.pairwise_kmeans.closure import ConstraintGraph
from dcluster.jit import inline, kernel

_MOST_SWEEPS = 20


class _Blocks(NamedTuple):
    """Sets of nodes that move as one. Block b has `nodes[starts[b] : starts[b + 1]]`."""

    of_node: np.ndarray
    starts: np.ndarray
    nodes: np.ndarray


class _Edges(NamedTuple):
    """The constraints of node i, and their other ends, are at `starts[i] : starts[i + 1]`."""

    starts: np.ndarray
    partners: np.ndarray
    constraints: np.ndarray
    must: np.ndarray


class Assigner:
    """Finds labels of low cost for the nodes of a graph. The least cost is NP-hard to find."""

    def __init__(self, graph: ConstraintGraph) -> None:
        n_nodes, ends = len(graph.rows), graph.pairs.ravel()
        starts, order = _runs(ends)
        self._edges = _Edges(starts, ends[order ^ 1], order // 2, graph.must)
        self._neighbourhoods = _Blocks(graph.neighbourhood, *_runs(graph.neighbourhood))
        self._singles = _Blocks(np.arange(n_nodes), *_runs(np.arange(n_nodes)))
        self._component = components(graph.pairs, n_nodes)

    def assign(
        self, costs: np.ndarray, penalties: np.ndarray, previous: np.ndarray | None = None
    ) -> tuple[np.ndarray, float]:
        """The labels, and their cost with penalties. It is never more than that of the `previous` labels."""
        if not len(costs):
            return np.empty(0, np.int64), 0.0
        labels = _greedy(costs, penalties, self._edges, self._neighbourhoods)
        paid = self._improve(labels, costs, penalties)
        if previous is not None and not np.array_equal(previous, labels):
            kept = previous.copy()
            paid_if_kept = self._improve(kept, costs, penalties)
            labels = np.where((paid < paid_if_kept)[self._component], labels, kept)
            paid = np.minimum(paid, paid_if_kept)
        return labels, float(paid.sum())

    def _improve(self, labels: np.ndarray, costs: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        """Iterated conditional modes, in place. Gives the cost of each connected component."""
        shares = np.empty(len(labels))
        for _ in range(_MOST_SWEEPS):
            moves = _sweep(labels, costs, penalties, self._edges, self._neighbourhoods, shares, True)
            if not moves + _sweep(labels, costs, penalties, self._edges, self._singles, shares, True):
                break
        else:
            _sweep(labels, costs, penalties, self._edges, self._singles, shares, False)
        return np.bincount(self._component, shares)


def _runs(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each key starts among the sorted keys, and the order that sorts them."""
    return np.concatenate([[0], np.bincount(keys).cumsum()]), keys.argsort(kind="stable")


@inline
def _penalty(penalties: np.ndarray, must: np.ndarray, constraint: int, a: int, b: int) -> float:
    if must[constraint] == (a == b):
        return 0.0
    last = penalties.shape[1] - 1
    return (penalties[constraint, min(a, last)] + penalties[constraint, min(b, last)]) / 2


@inline
def _cheapest(costs: np.ndarray) -> tuple[int, float]:
    """The cheapest cluster, and its lead over the next."""
    best, second = 0, np.inf
    for c in range(1, len(costs)):
        second = min(second, max(costs[c], costs[best]))
        best = c if costs[c] < costs[best] else best
    return best, second - costs[best]


@kernel()
def _greedy(costs: np.ndarray, penalties: np.ndarray, edges: _Edges, blocks: _Blocks) -> np.ndarray:
    """Place the blocks one by one, always the one whose best cluster has the greatest lead.

    Under large penalties, a block with one cluster left therefore goes before any that has a choice.
    """
    n_blocks, n_clusters = len(blocks.starts) - 1, costs.shape[1]
    table, labels = np.zeros((n_blocks, n_clusters)), np.full(len(costs), -1)
    for i in range(len(costs)):
        for c in range(n_clusters):
            table[blocks.of_node[i], c] += costs[i, c]
    queue = [(-_cheapest(table[block])[1], block) for block in range(n_blocks)]
    heapq.heapify(queue)
    last_moved_by = np.full(n_blocks, -1)
    while queue:
        priority, block = heapq.heappop(queue)
        best, lead = _cheapest(table[block])
        members = blocks.nodes[blocks.starts[block] : blocks.starts[block + 1]]
        if labels[members[0]] >= 0 or -priority > lead:  # an outdated entry
            continue
        for i in members:
            labels[i] = best
        affected = []
        for i in members:
            for at in range(edges.starts[i], edges.starts[i + 1]):
                if labels[edges.partners[at]] < 0:
                    other = blocks.of_node[edges.partners[at]]
                    for c in range(n_clusters):
                        table[other, c] += _penalty(penalties, edges.must, edges.constraints[at], c, best)
                    if last_moved_by[other] != block:
                        last_moved_by[other] = block
                        affected.append(other)
        for other in affected:
            heapq.heappush(queue, (-_cheapest(table[other])[1], other))
    return labels


@kernel()
def _sweep(
    labels: np.ndarray,
    costs: np.ndarray,
    penalties: np.ndarray,
    edges: _Edges,
    blocks: _Blocks,
    shares: np.ndarray,
    may_move: bool,
) -> int:
    """Move each block to its best cluster, if that lowers the cost, and count the moves.

    If none moves, `shares` ends as each node's cost plus half of the penalties of its constraints.
    """
    moved, moves = np.empty(costs.shape[1]), 0
    for block in range(len(blocks.starts) - 1):
        members, now = blocks.nodes[blocks.starts[block] : blocks.starts[block + 1]], 0.0
        moved[:] = 0.0
        for i in members:
            shares[i] = costs[i, labels[i]]
            now += shares[i]
            for c in range(len(moved)):
                moved[c] += costs[i, c]
            for at in range(edges.starts[i], edges.starts[i + 1]):
                j, constraint = edges.partners[at], edges.constraints[at]
                paid = _penalty(penalties, edges.must, constraint, labels[i], labels[j])
                shares[i] += paid / 2
                if blocks.of_node[j] == block:
                    now += paid / 2
                    continue
                now += paid
                for c in range(len(moved)):
                    moved[c] += _penalty(penalties, edges.must, constraint, c, labels[j])
        best = _cheapest(moved)[0]
        if may_move and moved[best] < now - 1e-12 * abs(now):
            moves += 1
            for i in members:
                labels[i] = best
    return moves
