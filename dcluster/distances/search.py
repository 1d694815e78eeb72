"""Neighbour search among rows held in memory, by the tree or by matrix products, whichever is cheaper."""

from typing import NamedTuple

import numpy as np

from dcluster.distances.lanes import WIDTH, padded
from dcluster.distances.lists import Lists
from dcluster.distances.product_search import BLOCK, Side, search_both_ways, search_one_way
from dcluster.distances.tree import Tree, box_gaps, boxes_of, build_tree
from dcluster.distances.tree_search import OUTSIDER, Queries, search_tree
from dcluster.parallel import map_threads, spans

_TASK_PACKETS = 512
_PROBES = 8
_TREE_FEATURES = 4  # Up to here the tree always wins,
_TREE_WORK = 3e8  # and below this many pairs times features, it is quick anyway.
_TREE_COST = 5  # of testing one row or box against a packet, in products of one row with a panel


class Index(NamedTuple):
    """Searchable rows, and their keys in the order of the tree."""

    tree: Tree
    keys: np.ndarray

    def rows(self) -> np.ndarray:
        return np.ascontiguousarray(self.tree.columns[:, : len(self.keys)].T)


def search_within(
    X: np.ndarray, keys: np.ndarray, k: int, *, label: str = ""
) -> tuple[Index, Lists, np.ndarray]:
    """The index of X, the neighbour list of each row, and each row's stand-in in the index: mostly itself."""
    tree, stand_ins = _thinned_tree(X, k)
    index, packets = Index(tree, keys[tree.order]), tree.leaves()
    queries, lists = Queries(tree.columns, index.keys, tree.order), Lists.blank(len(X), k)
    if (packets[:, 1] - packets[:, 0] > WIDTH).any():  # a leaf of equal rows
        packets = np.array([(i, min(i + WIDTH, b)) for a, b in packets for i in range(a, b, WIDTH)])
    if _tree_is_cheaper(packets, queries, index, lists, uses=2):
        tasks = [packets[start:stop] for start, stop in spans(len(packets), _TASK_PACKETS)]
        map_threads(search_tree, tasks, queries, *index, lists, label=label)
    else:
        side = Side.of(X[tree.order], index.keys, Lists.empty(len(index.keys), k))
        search_both_ways(side, label)
        lists.put(tree.order, side.lists)
    return index, lists if len(index.keys) == len(X) else lists.take(stand_ins), stand_ins


def search_from(points: np.ndarray, lists: Lists, index: Index) -> None:
    """Improve the lists of `points`, which are not in the index. Near points should be adjacent."""
    packets = np.array(spans(len(points), WIDTH))
    queries = Queries(padded(points), np.full(len(points), OUTSIDER), np.arange(len(points)))
    if _tree_is_cheaper(packets, queries, index, lists, uses=1):
        search_tree(packets, queries, *index, lists)
    else:
        rows = Side.of(index.rows(), index.keys, Lists.empty(0, 1))
        search_one_way(Side.of(points, queries.keys, lists), rows)


def _thinned_tree(X: np.ndarray, k: int) -> tuple[Tree, np.ndarray]:
    """A tree that has only the first k + 1 of any pile of equal rows, and the row that stands in for each.

    Later rows of a pile are nobody's neighbours, and have the same neighbours as row k + 1. Without this, a
    pile would cost the square of its size.
    """
    tree, stand_ins = build_tree(X), np.arange(len(X))
    piles = tree.piles(more_than=k + 1)
    if len(piles) == 0:
        return tree, stand_ins
    for start, stop in piles:
        pile = np.sort(tree.order[start:stop])
        stand_ins[pile[k:]] = pile[k]
    kept = np.flatnonzero(stand_ins == np.arange(len(X)))
    tree = build_tree(X[kept])
    return tree._replace(order=kept[tree.order]), stand_ins


def _tree_is_cheaper(packets: np.ndarray, queries: Queries, index: Index, lists: Lists, *, uses: int) -> bool:
    """Try the tree on a few packets. How well it prunes depends on the data, not just on the dimension.

    `uses` is the number of lists that one product would serve.
    """
    n, m, d = len(index.keys), len(queries.keys), len(queries.columns)
    if d <= _TREE_FEATURES or m * n * d < _TREE_WORK:
        return True
    boxes = boxes_of(index.tree.columns.T, np.array(spans(n, BLOCK)))
    tested = multiplied = 0.0
    for start, stop in packets[(2 * np.arange(_PROBES) + 1) * len(packets) // (2 * _PROBES)]:
        rows, trial = queries.columns[:, start:stop].T, lists.take(queries.homes[start:stop])
        probe = Queries(padded(rows), queries.keys[start:stop], np.arange(len(rows)))
        tested += search_tree(np.array([[0, len(rows)]]), probe, *index, trial)
        around = boxes_of(queries.columns.T, np.array([[start, min(start + BLOCK, m)]]))[0]
        reached = np.count_nonzero(box_gaps(around, boxes) <= trial.distances.max())
        multiplied += reached * BLOCK * len(rows) / WIDTH / uses
    return tested * _TREE_COST <= multiplied
