"""Coarser and finer labelings in which a given one nests.

Each cluster is cut into small pieces by k-means. A level is a grouping of the pieces by Ward's criterion,
between the two levels next to it.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from dcluster.algorithms.centroids.lloyd import kmeans
from dcluster.algorithms.hierarchical.dendrogram import components
from dcluster.data.tables.sampling import sample_rows, some_of_each
from dcluster.distances.nearest import NearestRows, nearest_rows
from dcluster.measures.external import canonical
from dcluster.parallel import one_native_thread
from dcluster.selection.model.following import Division
from dcluster.selection.views.views import Views

MOST_LEVELS = 5

_ROWS, _OF_EACH = 4000, 8  # that the levels are found on: at random, and of each cluster
_MOST_PIECES, _PIECE_ROWS = 250, 10
_NEIGHBOURS, _WALK_WEIGHT = 40, 4.0
_CLEAR = 2.5  # a number of clusters stands out if one fewer costs this many times as much as the last merge
_APART = 1.5  # the least ratio of two levels' numbers of clusters
_ROUNDS = 10


@one_native_thread()
def nested_labelings(
    views: Views, labels: np.ndarray, is_inside: np.ndarray
) -> tuple[list[np.ndarray], Division]:
    """Two to five strictly nested labelings, the coarsest first. One of them is `labels` itself.

    Each cluster of a finer one has a row that `is_inside`, as outliers and moved rows are not. Also
    returns the division that gives any row its finest cluster, by the pieces' centres.
    """
    everyone = np.arange(len(labels))
    rows = np.union1d(sample_rows(len(labels), _ROWS), some_of_each(everyone, labels, _OF_EACH))
    pieces, guides = _pieces(views.main, labels, rows, is_inside)
    firsts = np.unique(pieces, return_index=True)[1]
    rows, is_embedding = np.union1d(rows, firsts), views.geometry.kind.is_embedding
    sizes = np.bincount(pieces[rows])
    centres = _means(
        _features(views.main[rows], pieces[rows], is_embedding), pieces[rows], np.ones(len(rows))
    )
    own = canonical(labels[firsts])
    levels = {int(own.max()) + 1: own}
    for count in _counts(centres, sizes, own, is_embedding):
        is_new = all(max(count, other) >= _APART * min(count, other) for other in levels)
        if is_new and 2 <= count <= len(sizes) and len(levels) < MOST_LEVELS:
            fine = levels.get(min((n for n in levels if n > count), default=0), np.arange(len(sizes)))
            coarse = levels.get(max((n for n in levels if n < count), default=0), np.zeros_like(own))
            levels[count] = _between(centres, sizes, fine, coarse, count)
    found = [labels if each is own else canonical(each[pieces]) for _, each in sorted(levels.items())]
    division = Division(labels[firsts], found[-1][firsts], guides)
    return found if len(found) > 1 else [np.zeros_like(labels), labels], division


def _pieces(
    X: np.ndarray, labels: np.ndarray, rows: np.ndarray, is_inside: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's piece, and their centres, which are fitted on `rows`. A piece lies in one cluster."""
    wanted = min(4 * math.sqrt(len(rows)), len(rows) / _PIECE_ROWS, _MOST_PIECES)
    pieces, found = np.zeros(len(X), np.int32), list[np.ndarray]()
    for cluster in np.unique(labels):
        own = X[rows[labels[rows] == cluster]].astype(np.float64)
        count = min(max(1, round(wanted * len(own) / len(rows))), len(np.unique(own, axis=0)))
        centres = kmeans(own, count, 1, 0).centres
        members = np.flatnonzero(labels == cluster)
        nearest = nearest_rows(X[members], centres)
        used = np.unique(nearest[is_inside[members]]) if is_inside[members].any() else nearest[:1]
        nearest = nearest if len(used) == count else nearest_rows(X[members], centres[used])
        pieces[members] = len(found) + nearest
        found += [*centres[used]]
    return pieces, np.array(found)


def _features(X: np.ndarray, pieces: np.ndarray, is_embedding: bool) -> np.ndarray:
    """The rows, and for an embedding also where two steps on the neighbour graph lead from each.

    The topics of one theme border on each other, though their centres may be no nearer than any two.
    """
    X = X / (math.sqrt(X.var(axis=0).sum()) or 1.0)
    if not is_embedding:
        return X
    count = min(_NEIGHBOURS, max(2, len(X) // 20))
    neighbours = NearestRows(X).neighbours(X, count)[1].ravel()
    graph = csr_array((np.ones(len(neighbours)), neighbours, np.arange(0, len(neighbours) + 1, count)))
    graph.resize(len(X), len(X))
    graph += graph.T
    reached = np.eye(pieces.max() + 1)[pieces]
    for _ in range(2):
        reached = graph @ reached / graph.sum(axis=1)[:, None]
    return np.hstack([X, _WALK_WEIGHT * np.sqrt(reached)])


def _counts(centres: np.ndarray, sizes: np.ndarray, own: np.ndarray, is_embedding: bool) -> Iterator[int]:
    """Numbers of clusters, the most wanted first: any that stand out, and then evenly spaced ones."""
    n_pieces, n_clusters = len(sizes), int(own.max()) + 1
    inner = _merges(centres, sizes, own)[1]
    outer = _merges(_means(centres, own, sizes), np.bincount(own, sizes), np.zeros(n_clusters))[1]
    costs = np.concatenate([inner, outer])[::-1]  # from i + 2 clusters to i + 1
    ratios = (costs[:-1] / np.maximum(costs[1:], 1e-12))[: max(n_pieces // 2, n_clusters)]
    yield from (int(i) + 2 for i in np.argsort(-ratios, kind="stable") if ratios[i] >= _CLEAR)
    if is_embedding:
        yield from (round(n_pieces**power) for power in (0.5, 1, 0.25, 0.75))
    yield from (round(math.sqrt(n_clusters)), min(2 * n_clusters, n_pieces))


def _between(
    centres: np.ndarray, sizes: np.ndarray, fine: np.ndarray, coarse: np.ndarray, count: int
) -> np.ndarray:
    """A grouping of the pieces into `count` unions of `fine` clusters, each within a `coarse` one."""
    parents = coarse[np.unique(fine, return_index=True)[1]]
    centres, sizes = _means(centres, fine, sizes), np.bincount(fine, sizes)
    groups = components(_merges(centres, sizes, parents)[0][: len(sizes) - count], len(sizes))
    return _improved(centres, sizes, parents, groups)[fine]


def _merges(centres: np.ndarray, sizes: np.ndarray, parents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ward's merges of weighted points that have the same parent, in order, and what each costs."""
    sizes, norms = sizes.astype(float), (centres**2).sum(axis=1)
    costs = (norms[:, None] + norms - 2 * centres @ centres.T).clip(min=0) / (1 / sizes[:, None] + 1 / sizes)
    costs[(parents[:, None] != parents) | np.eye(len(sizes), dtype=bool)] = np.inf
    nearest, everyone, pairs, heights = costs.argmin(axis=1), np.arange(len(sizes)), [], []
    for _ in range(len(sizes) - len(np.unique(parents))):
        a = costs[everyone, nearest].argmin()
        pairs.append((a, b := nearest[a]))
        heights.append(costs[a, b])
        joined = (sizes[a] + sizes) * costs[a] + (sizes[b] + sizes) * costs[b] - sizes * costs[a, b]
        sizes[a] += sizes[b]
        costs[a] = costs[:, a] = joined / (sizes[a] + sizes)
        costs[b] = costs[:, b] = np.inf
        is_stale = (nearest == a) | (nearest == b)
        nearest[is_stale] = costs[is_stale].argmin(axis=1)
    return np.array(pairs, np.int64).reshape(-1, 2), np.array(heights)


def _improved(centres: np.ndarray, sizes: np.ndarray, parents: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The groups after Hartigan's moves of single points, since Ward never takes an early merge back."""
    means, totals = _means(centres, groups, sizes), np.bincount(groups, sizes)
    homes = parents[np.unique(groups, return_index=True)[1]]
    for _ in range(_ROUNDS):
        before = groups.copy()
        for i, (centre, size, old) in enumerate(zip(centres, sizes, before, strict=True)):
            if totals[old] > size:
                change = np.where(np.arange(len(totals)) == old, -size, size)
                costs = ((means - centre) ** 2).sum(axis=1) * totals / (totals + change)
                groups[i] = new = np.where(homes == parents[i], costs, np.inf).argmin()
                for group in (old, new) if new != old else ():
                    totals[group] += change[group]
                    means[group] += (centre - means[group]) * change[group] / totals[group]
        if np.array_equal(before, groups):
            break
    return groups


def _means(X: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    members = csr_array((weights, (labels, np.arange(len(labels)))))
    return members @ X / members.sum(axis=1)[:, None]
