"""Neighbours in low dimensions: packets of nearby queries walk a k-d tree together, one query to a lane.

Mispredicted branches are what a tree search spends its time on. So each packet ranks its candidates in lanes,
with no branch, by squared distance alone. Only a query that finds a tie goes over them again, one at a time.
"""

from typing import NamedTuple

import numpy as np

from dcluster.distances.exact import squared_distances, squared_limit, squared_limits
from dcluster.distances.lanes import WIDTH, Lanes, aligned, full, if_less, load, lowest_bit, spread, store
from dcluster.distances.lists import NOBODY, Lists, offer
from dcluster.distances.tree import AXIS, CHILD, START, STOP, Tree
from dcluster.jit import inline, kernel

OUTSIDER = -1
"""The key of a query that is not in the tree."""

_SUM, _ROW = range(2)


class Queries(NamedTuple):
    """Either rows of the tree, whose lists are overwritten, or outsiders, whose lists are improved."""

    columns: np.ndarray  # padded
    keys: np.ndarray
    homes: np.ndarray  # the position of each one's list


def search_tree(packets: np.ndarray, queries: Queries, tree: Tree, keys: np.ndarray, lists: Lists) -> int:
    """Offer the tree's rows to the lists of some queries. Returns the number of boxes and rows tested.

    `packets` holds the (start, stop) of runs of at most WIDTH queries. `keys` name the tree's rows in its
    order.
    """
    k = lists.keys.shape[1]
    ranked = aligned((k + 2, 2, WIDTH), np.float64)  # the query itself, k neighbours, and one that may tie
    return _search(packets, queries, tree, keys, lists, ranked)


@kernel()
def _search(
    packets: np.ndarray, asking: Queries, tree: Tree, keys: np.ndarray, lists: Lists, ranked: np.ndarray
) -> int:
    (queries, own_keys, homes), (distances, found) = asking, lists
    columns, _, nodes, boxes = tree
    stack, candidates = np.empty(len(nodes) + 1, np.int64), np.empty(len(keys) + 1, np.int64)
    tested, k = 0, found.shape[1]
    for packet in range(len(packets)):
        first, count = packets[packet, 0], packets[packet, 1] - packets[packet, 0]
        outsiders = own_keys[first] == OUTSIDER
        store(ranked, (0, _SUM, 0), full(-1.0))
        for lane in range(count):
            ranked[0, _SUM, lane] = squared_limit(distances[homes[first + lane], -1]) if outsiders else np.inf
        limits = load(ranked, (0, _SUM, 0))
        for slot in range(k + 2):
            store(ranked, (slot, _SUM, 0), limits)

        stack[0], depth, n_candidates = 0, 1, 0
        while depth:
            depth -= 1
            node = np.uint64(stack[np.uint64(depth)])
            tested += 1
            if not _squared_gaps(queries, first, boxes, node) < limits:
                continue
            child = nodes[node, CHILD]
            if child:
                axis = np.uint64(nodes[node, AXIS])
                nearer = queries[axis, first] > boxes[np.uint64(child), 1, axis]
                stack[depth], stack[depth + 1] = child + 1 - nearer, child + nearer
                depth += 2
                continue
            tested += nodes[node, STOP] - nodes[node, START]
            for start in range(nodes[node, START], nodes[node, STOP], WIDTH):
                near = 0
                for i in range(min(WIDTH, nodes[node, STOP] - start)):
                    near |= ((squared_distances(queries, first, columns, start + i) < limits) != 0) << i
                while near:
                    row = candidates[n_candidates] = start + lowest_bit(near)
                    near, n_candidates = near & (near - 1), n_candidates + 1
                    _rank(ranked, squared_distances(queries, first, columns, row), full(float(row)))
            limits = squared_limits(load(ranked, (k, _SUM, 0)))

        clear = 0 if outsiders else -1  # a bit for each query whose ranking is its answer
        for slot in range(k + 1):
            clear &= squared_limits(load(ranked, (slot, _SUM, 0))) < load(ranked, (slot + 1, _SUM, 0))
        for lane in range(count):
            home = homes[first + lane]
            if clear >> lane & 1:
                for slot in range(k):
                    distances[home, slot] = np.sqrt(ranked[slot + 1, _SUM, lane])
                    found[home, slot] = keys[np.uint64(ranked[slot + 1, _ROW, lane])]
            elif not outsiders:
                for slot in range(k):
                    distances[home, slot], found[home, slot] = np.inf, NOBODY
        if not ~clear & ((1 << count) - 1):
            continue
        for i in range(n_candidates):
            row = candidates[i]
            sums = squared_distances(queries, first, columns, row)
            store(ranked, (0, _SUM, 0), sums)
            near = (sums < limits) & ~clear
            while near:
                lane = lowest_bit(near)
                near &= near - 1
                if keys[row] != own_keys[first + lane]:
                    offer(distances, found, homes[first + lane], np.sqrt(ranked[0, _SUM, lane]), keys[row])
    return tested


@inline
def _rank(ranked: np.ndarray, sums: Lanes, rows: Lanes) -> None:
    """In each lane, keep the smaller at each slot and carry the larger on."""
    for slot in range(len(ranked)):
        held, held_rows = load(ranked, (slot, _SUM, 0)), load(ranked, (slot, _ROW, 0))
        store(ranked, (slot, _SUM, 0), min(sums, held))
        store(ranked, (slot, _ROW, 0), if_less(sums, held, rows, held_rows))
        sums, rows = max(held, sums), if_less(sums, held, held_rows, rows)


@inline
def _squared_gaps(queries: np.ndarray, first: int, boxes: np.ndarray, node: int) -> Lanes:
    """From each query to a box. Rounding is monotonic, so no row in the box gets a smaller sum."""
    total = full(0.0)
    for feature in range(len(queries)):
        x = load(queries, (feature, first))
        gap = x - min(max(x, spread(boxes, (node, 0, feature))), spread(boxes, (node, 1, feature)))
        total = total + gap * gap
    return total
