"""From rows to genes: the rooted spanning tree, the full and the reduced encoding, and the first genomes."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import depth_first_order

from dcluster.algorithms.hierarchical.mst import spanning_tree
from dcluster.algorithms.multiobjective.mock.search import Problem, decode
from dcluster.distances import distance_block, knn
from dcluster.jit import kernel
from dcluster.parallel import spans

_MAX_RATE = 0.999  # the reduced encoding's formula can pass 1
ITERATIONS = 10
_TILE = 512


@dataclass(frozen=True)
class Tree:
    """The minimum spanning tree, rooted at row 0, which is its own parent. Arrays have an entry per row."""

    neighbours: np.ndarray  # (rows, L), nearest first
    order: np.ndarray  # the rows depth first, so that a parent comes before its children
    parent: np.ndarray
    length: np.ndarray
    rank: np.ndarray  # the parent's place among the row's neighbours, from 1
    degree: np.ndarray  # the smaller of that and the row's place among the parent's neighbours

    @classmethod
    def of(cls, X: np.ndarray, n_neighbors: int) -> "Tree":
        n = len(X)
        neighbours = knn(X, n_neighbors)[1]
        edges, _ = spanning_tree(X)
        graph = sparse.csr_array((np.ones(n - 1), tuple(edges.T)), shape=(n, n))
        order, parent = depth_first_order(graph, 0, directed=False)
        parent[0] = 0
        rows = np.arange(n)
        rank, back = _listed_rank(neighbours, parent), _listed_rank(neighbours[parent], rows)
        rank[0] = back[0] = 0
        length = np.linalg.norm(X - X[parent], axis=1)
        far = np.flatnonzero((rank > n_neighbors) & (length > 0))
        rank[far] = np.maximum(rank[far], _counted_rank(X, far, parent[far]))
        far = far[back[far] > n_neighbors]
        back[far] = np.maximum(back[far], _counted_rank(X, parent[far], far))
        return cls(neighbours, order, parent, length, rank, np.minimum(rank, back))

    def by_priority(self) -> np.ndarray:
        """The rows but the root, those whose link most likely joins two clusters first."""
        return 1 + np.lexsort((-self.length[1:], -self.degree[1:]))


def _listed_rank(neighbours: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Each other row's place in a list of L neighbours, or L + 1 if it is not there."""
    found = neighbours == others[:, None]
    return 1 + np.where(found.any(axis=1), found.argmax(axis=1), neighbours.shape[1])


def _counted_rank(X: np.ndarray, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    ranks = np.empty(len(rows), dtype=np.int64)
    for start, stop in spans(len(rows), max(1, 2**22 // len(X))):
        block = distance_block(X[rows[start:stop]], X)
        reach = np.take_along_axis(block, others[start:stop, None], axis=1)
        ranks[start:stop] = np.count_nonzero(block < reach, axis=1)  # the row itself is the + 1
    return ranks


@dataclass(frozen=True)
class Encoding:
    """A search problem, and the way between its nodes and the rows."""

    problem: Problem
    node_of: np.ndarray  # for each row
    heads: np.ndarray  # for each node, the row whose link is its gene

    @classmethod
    def of(cls, X: np.ndarray, tree: Tree, free_links: int | None) -> "Encoding":
        """Every row's link is a gene, or only the root's and the `free_links` of highest priority."""
        n, n_neighbors = tree.neighbours.shape
        reduced = free_links is not None
        free = np.zeros(n, dtype=bool)
        free[0] = free[tree.by_priority()[:free_links]] = True
        heads = tree.order[free[tree.order]]
        head_of = np.where(free, np.arange(n), tree.parent)
        while not free[head_of].all():
            head_of = head_of[head_of]
        node_of = np.empty(n, dtype=np.int32)
        node_of[heads] = np.arange(len(heads))
        node_of = node_of[head_of]

        places = np.tile(np.arange(1, n_neighbors + 1), (n, 1))
        links, ranks = [tree.neighbours, tree.parent], [places, tree.rank]
        if reduced:  # a gene may also link its row to itself
            links.insert(1, np.arange(n))
            ranks.insert(1, np.zeros(n))
        genes = len(heads)
        sizes = np.bincount(node_of).astype(np.float64)
        centres = sparse.csr_array((np.ones(n), (node_of, np.arange(n)))) @ X / sizes[:, None]
        ends = np.repeat(node_of, n_neighbors), node_of[tree.neighbours].ravel()
        penalties = sparse.csr_array((1 / places.ravel(), ends), shape=(genes, genes))
        between = sparse.triu(penalties + penalties.T, k=1, format="coo")
        problem = Problem(
            targets=node_of[np.column_stack(links)[heads]],
            rates=np.minimum(1 / genes + (np.column_stack(ranks)[heads] / genes) ** 2, _MAX_RATE),
            centres=np.ascontiguousarray(centres),
            sizes=sizes,
            pairs=np.column_stack([between.row, between.col]).astype(np.uint32),
            penalties=between.data,
            squared=reduced,
            inner_error=float(((X - centres[node_of]) ** 2).sum()),
        )
        return cls(problem, node_of, heads)

    def node_labels(self, genome: np.ndarray) -> np.ndarray:
        labels = np.empty(len(genome), dtype=np.int32)
        decode(self.problem.targets, genome, labels)
        return labels


def initial_genomes(
    X: np.ndarray, tree: Tree, encoding: Encoding, max_clusters: int, rng: np.random.Generator
) -> np.ndarray:
    """About 2 `max_clusters` genomes: the tree without its most interesting links, or cut by k-means.

    The first is the whole tree. A removed link goes to a random other allele, wherever that leads.
    """
    heads, n_neighbors = encoding.heads, tree.neighbours.shape[1]
    place = np.full(len(X), len(X))
    place[tree.by_priority()] = np.arange(len(X) - 1)
    interesting = min(int((tree.degree > n_neighbors).sum()), max_clusters - 1)
    removed = [place[heads] < t for t in range(interesting + 1)]

    # Under the reduced encoding k-means sees only the two ends of each free link.
    rows, ends = np.unique([heads, tree.parent[heads]], return_inverse=True)
    columns, ends = np.ascontiguousarray(X[rows].T), ends.reshape(2, -1)
    for k in range(2, min(2 * max_clusters - interesting, len(rows) // 2) + 1):
        labels = lloyd(columns, X[rng.choice(rows, k, replace=False)])
        removed.append(labels[ends[0]] != labels[ends[1]])

    tree_link = encoding.problem.targets.shape[1] - 1
    redirected = rng.integers(tree_link, size=(len(removed), len(heads)), dtype=np.uint8)
    return np.where(removed, redirected, np.uint8(tree_link))


@kernel()
def lloyd(columns: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The labels of the points, one to a column. It moves `centres`; one that has no points stays put.

    These few k-means iterations seed the search. A fit runs them 400 times, so call overhead matters.
    """
    features, n = columns.shape
    labels = np.zeros(n, np.int64)
    square, nearest = np.zeros(_TILE), np.zeros(_TILE)
    for _ in range(ITERATIONS):
        for start in range(0, n, _TILE):
            tile = labels[start : start + _TILE]
            for i in range(len(tile)):
                nearest[i] = np.inf
            for c in range(len(centres)):
                for f in range(features):
                    column, x = columns[f, start : start + _TILE], centres[c, f]
                    for i in range(len(tile)):
                        square[i] += (column[i] - x) * (column[i] - x)
                for i in range(len(tile)):
                    tile[i] = c if square[i] < nearest[i] else tile[i]
                    nearest[i] = min(square[i], nearest[i])
                    square[i] = 0.0
        sums, sizes = np.zeros(centres.shape), np.zeros(len(centres))
        for i in range(n):
            sizes[labels[i]] += 1
            for f in range(features):
                sums[labels[i], f] += columns[f, i]
        for c in range(len(centres)):
            for f in range(features):
                centres[c, f] = sums[c, f] / sizes[c] if sizes[c] else centres[c, f]
    return labels
