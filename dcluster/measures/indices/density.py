"""Density-based clustering validation, DBCV (Moulavi, Jaskowiak, Campello, Zimek and Sander 2014).

A row's core distance is (mean of d^-D over the other rows of its cluster)^(-1/D), and the reach between two
rows is the greatest of their distance and their core distances. A cluster's sparseness is the longest
inner edge of its minimum spanning tree under reach; its separation is the least reach from one of its
inner nodes to one of another cluster. Its validity is (separation - sparseness) / the greater of the two.
DBCV is the size-weighted mean, in [-1, 1].

Where the paper is silent: of edges with equal reach the tree takes the shorter; a row's copies add nothing
to the mean; a tree without inner edges or nodes offers all it has; a cluster of one row has validity 0.
"""

import numpy as np

from dcluster.distances.exact import squared_distances
from dcluster.distances.lanes import WIDTH, Lanes, full, if_less, load, lowest_bit, padded_far, spread, store
from dcluster.jit import inline, kernel

# Below, every distance is squared: that keeps their order, and saves the roots.

# What Prim's algorithm knows of a row: the last three describe its best edge into the tree so far.
_ROW, _CORE, _REACH, _LENGTH, _SOURCE = _FIELDS = range(5)


def dbcv(labels: np.ndarray, X: np.ndarray) -> float:
    order = np.lexsort((*X.T, labels))  # by value, so that no tie is decided by the order of the rows
    sizes = np.bincount(labels)
    loosest, nodes, cores = zip(*map(_backbone, np.split(X[order], np.cumsum(sizes)[:-1])), strict=True)
    counts = np.array([len(core) for core in cores])
    ends = np.cumsum(counts)
    nearest = np.full(ends[-1] + WIDTH, np.inf)
    columns, core = padded_far(np.vstack(nodes)), np.concatenate([*cores, np.zeros(WIDTH)])
    _find_bridges(columns, core, ends, np.empty(WIDTH), nearest)
    sparseness, separation = np.sqrt([loosest, np.minimum.reduceat(nearest, ends - counts)])
    scale = np.maximum(separation, sparseness)
    judged = (sizes > 1) & (scale > 0)
    return float((sizes[judged] * (separation - sparseness)[judged] / scale[judged]).sum() / len(X))


def _backbone(cluster: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """A cluster's sparseness, its inner nodes and their core distances."""
    n, columns = len(cluster), padded_far(cluster)
    core = np.zeros(n)
    if n == 1:
        return 0.0, cluster, core
    _fill_core(columns, np.empty(n + WIDTH), np.empty(WIDTH), core)
    state = np.full((len(_FIELDS), n + WIDTH), np.inf)
    state[_ROW, :n], state[_CORE, :n] = np.arange(n), core
    parent, reach = np.zeros(n - 1, dtype=np.int64), np.zeros(n - 1)  # the last row is the root
    _grow_tree(columns, state, np.empty(WIDTH), parent, reach)
    degree = np.bincount(parent, minlength=n)
    degree[:-1] += 1
    inner = degree > 1 if n > 2 else degree > 0
    inner_edges = inner[:-1] & inner[parent]
    return (reach[inner_edges] if inner_edges.any() else reach).max(), cluster[inner], core[inner]


@inline
def _least(lanes: Lanes, scratch: np.ndarray) -> float:
    store(scratch, (0,), lanes)
    least = np.inf
    for lane in range(WIDTH):
        least = min(least, scratch[lane])
    return least


@kernel(error_model="numpy")
def _fill_core(columns: np.ndarray, line: np.ndarray, scratch: np.ndarray, core: np.ndarray) -> None:
    """Each row's core distance. Dividing by its least distance keeps d^-D in range."""
    n, n_features = len(core), len(columns)
    power = n_features if n_features % 2 else n_features // 2
    for i in range(n):
        closest = far = full(np.inf)
        for j in range(0, n, WIDTH):
            squares = squared_distances(columns, j, columns, i)
            squares = if_less(full(0.0), squares, squares, far)
            store(line, (j,), squares)
            closest = min(closest, squares)
        least = _least(closest, scratch)
        if least == np.inf:
            continue
        for j in range(-(-n // WIDTH) * WIDTH):
            line[j] = np.sqrt(least / line[j]) if n_features % 2 else least / line[j]
        terms = full(0.0)
        for j in range(0, n, WIDTH):
            base, term, bits = load(line, (j,)), full(1.0), power
            while bits > 1:
                term = term * base if bits & 1 else term
                base, bits = base * base, bits >> 1
            terms = terms + term * base
        store(scratch, (0,), terms)
        total = 0.0
        for lane in range(WIDTH):
            total += scratch[lane]
        core[i] = least * (total / (n - 1)) ** (-2 / n_features)


@kernel()
def _grow_tree(
    columns: np.ndarray, state: np.ndarray, scratch: np.ndarray, parent: np.ndarray, reach: np.ndarray
) -> None:
    """Prim's algorithm. Rows outside the tree are kept at the front, and the newest row just after them."""
    for last in range(len(parent), 0, -1):
        newest, its_core = spread(state, (_ROW, last)), spread(state, (_CORE, last))
        state[_CORE, last] = state[_REACH, last] = np.inf
        closest = full(np.inf)
        for j in range(0, last, WIDTH):
            length = squared_distances(columns, j, columns, last)
            offer, best = max(length, max(its_core, load(state, (_CORE, j)))), load(state, (_REACH, j))
            # An offer of equal reach has to be shorter.
            to_beat = if_less(
                offer, best, full(np.inf), if_less(best, offer, full(-1.0), load(state, (_LENGTH, j)))
            )
            store(state, (_SOURCE, j), if_less(length, to_beat, newest, load(state, (_SOURCE, j))))
            store(state, (_LENGTH, j), if_less(length, to_beat, length, load(state, (_LENGTH, j))))
            store(state, (_REACH, j), min(offer, best))
            closest = min(closest, min(offer, best))
        least, k = _least(closest, scratch), -1
        for j in range(0, last, WIDTH):
            tied = (full(least) < load(state, (_REACH, j))) ^ ((1 << WIDTH) - 1)
            while tied:
                at, tied = j + lowest_bit(tied), tied & (tied - 1)
                if k < 0 or state[_LENGTH, at] < state[_LENGTH, k]:
                    k = at
        row = int(state[_ROW, k])
        parent[row], reach[row] = int(state[_SOURCE, k]), least
        for table in (state, columns):
            for f in range(len(table)):
                table[f, k], table[f, last - 1] = table[f, last - 1], table[f, k]


@kernel()
def _find_bridges(
    columns: np.ndarray, core: np.ndarray, ends: np.ndarray, scratch: np.ndarray, nearest: np.ndarray
) -> None:
    """Of inner nodes laid end to end, give one in each cluster that cluster's least reach to another."""
    start = 0
    for end in ends:
        closest = full(np.inf)
        for j in range(end, ends[-1], WIDTH):
            best = full(np.inf)
            for i in range(start, end):
                best = min(best, max(squared_distances(columns, j, columns, i), spread(core, (i,))))
            best = max(best, load(core, (j,)))
            store(nearest, (j,), min(best, load(nearest, (j,))))
            closest = min(closest, best)
        nearest[start] = min(nearest[start], _least(closest, scratch))
        start = end
