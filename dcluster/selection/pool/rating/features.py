"""What the data and a pool of clusterings say about whether two rows belong together."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain
from operator import call

import numpy as np
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import squareform
from scipy.stats import rankdata

from dcluster.distances import distance_block, knn
from dcluster.jit import kernel
from dcluster.measures.indices import score_labelings
from dcluster.parallel import map_threads

_SMOOTHINGS = (4, 12, 36)  # the neighbours that a density is taken over
_GRAPH_NEIGHBORS = 10
_CLIMB = 3
_INDICES = ("silhouette", "wemmert_gancarski", "calinski_harabasz")

_VALLEY = ("depth from the peaks", "mean depth", "mass", "rows", "depth from the pair", "density ratio")
_CUTS = (
    "lower by volume",
    "higher by volume",
    "lower by width",
    "higher by width",
    "widest",
    "excess",
    "quantile",
)

FEATURES = (
    "log rows",
    "log growth of distances",
    "log features",
    "distance quantile",
    *(f"valley over {k} neighbours: {name}" for k in _SMOOTHINGS for name in _VALLEY),
    *(f"cut: {name}" for name in _CUTS),
    "votes",
    "votes quantile",
    *[f"{index}: {name}" for index in _INDICES for name in ("parted against joined", "best")][:-1],
)
"""The names of the columns of `pair_features`."""


def pair_features(
    X: np.ndarray, labelings: np.ndarray, algorithms: Sequence[str], a: np.ndarray, b: np.ndarray
) -> np.ndarray:
    """A row of features for each pair of rows `a[i]`, `b[i]`. None depends on the scale of `X`.

    `X` has at most a few thousand rows, not all equal, and no labeling has noise.
    """
    distances = distance_block(X, X)
    near, neighbors = knn(X, min(_SMOOTHINGS[-1], len(X) - 1))
    # Repeated rows would have infinite density.
    floor = np.median(np.where(distances > 0, distances, np.inf).min(axis=1)) / 2
    near = np.maximum(near, floor)
    growth = np.log(near[:, -1:] / near).mean()  # about 1 / the intrinsic dimension

    columns = [np.log(len(X)), np.log(growth + 0.02), np.log(X.shape[1]), _quantiles(distances[a, b])]
    parts = [
        partial(_votes, X, labelings, algorithms, labelings[:, a] == labelings[:, b]),
        *(partial(_valleys, distances, near[:, :k].mean(axis=1), neighbors, a, b) for k in _SMOOTHINGS),
        partial(_cuts, labelings, neighbors[:, :_GRAPH_NEIGHBORS].copy(), a, b),
    ]
    votes, *others = map_threads(call, parts)
    columns += chain(*others, votes)
    return np.column_stack(np.broadcast_arrays(*columns))


def _quantiles(values: np.ndarray) -> np.ndarray:
    return (rankdata(values) - 0.5) / len(values)


def _valleys(
    distances: np.ndarray, radii: np.ndarray, neighbors: np.ndarray, a: np.ndarray, b: np.ndarray
) -> list:
    """How deep the density falls on the best path between two rows, and how much lies on its two sides.

    The path is read off the single-linkage tree of mutual reachability. Each row first climbs a few steps
    to denser neighbours, since a row on a cluster's fringe joins the tree too late to tell anything.
    """
    n = len(radii)
    steps = neighbors[:, :_GRAPH_NEIGHBORS]
    denser = radii[steps] < radii[:, None]
    uphill = np.where(denser.any(axis=1), steps[np.arange(n), denser.argmax(axis=1)], np.arange(n))
    for _ in range(_CLIMB):
        a, b = uphill[a], uphill[b]

    tree = linkage(
        squareform(np.maximum(np.maximum(distances, radii), radii[:, None]), checks=False), "single"
    )
    levels, log_radii = np.log(tree[:, 2]), np.log(radii)
    peak, total, size = log_radii.tolist(), log_radii.tolist(), [1] * n
    for left, right in tree[:, :2].astype(int).tolist():
        peak.append(min(peak[left], peak[right]))
        total.append(total[left] + total[right])
        size.append(size[left] + size[right])
    tree[:, 2] = np.arange(n - 1)
    merge = squareform(cophenet(tree))[a, b].astype(int)
    sides, level = tree[merge, :2].astype(int), levels[merge, None]
    sizes = np.array(size)[sides]
    depths = level - np.array(total)[sides] / sizes
    features = [
        (level - np.array(peak)[sides]).min(axis=1),
        depths.min(axis=1),
        np.log1p((sizes * np.minimum(depths, 1)).min(axis=1).clip(0)),
        np.log(sizes.min(axis=1)),
        level[:, 0] - np.maximum(log_radii[a], log_radii[b]),
        np.abs(log_radii[a] - log_radii[b]),
    ]
    return [np.where(a == b, 0.0, np.log1p(feature.clip(0, 8))) for feature in features]


def _cuts(labelings: np.ndarray, neighbors: np.ndarray, a: np.ndarray, b: np.ndarray) -> list:
    """Features of the cheapest cut of the neighbour graph by which any labeling separates two rows."""
    cheapest = _cheapest_cuts(labelings, neighbors, a, b).T
    return [*cheapest, cheapest[1] - cheapest[1].min(), _quantiles(cheapest[1])]


@kernel()
def _cheapest_cuts(labelings: np.ndarray, neighbors: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each pair, the least of five costs over the labelings that part it.

    A cluster's cut is its outgoing edges over its size (by volume) or the root of its size (by width). The
    costs are the lower and the higher cut of the pair's clusters, both ways, and the labeling's widest cut.
    """
    cheapest = np.full((len(a), 5), 3.0)
    for labels in labelings:
        sizes, cut = np.zeros(labels.max() + 1), np.full(labels.max() + 1, 2.0)
        for row, own in enumerate(labels):
            sizes[own] += 1
            for other in neighbors[row]:
                if labels[other] != own:
                    cut[own] += 1
                    cut[labels[other]] += 1
        smaller_side = np.maximum(np.minimum(sizes, len(labels) - sizes), 1)
        volume, width = np.log(cut / smaller_side), np.log(cut / np.sqrt(smaller_side)) - 2
        widest = width.max()
        for pair in range(len(a)):
            i, j = labels[a[pair]], labels[b[pair]]
            if i != j:
                by_volume = min(volume[i], volume[j]), max(volume[i], volume[j])
                costs = (*by_volume, min(width[i], width[j]), max(width[i], width[j]), widest)
                for kind in range(5):
                    cheapest[pair, kind] = min(cheapest[pair, kind], costs[kind])
    return cheapest


def _votes(X: np.ndarray, labelings: np.ndarray, algorithms: Sequence[str], together: np.ndarray) -> list:
    """How often the pool joins two rows, and how much each validity index prefers to separate them."""
    # Algorithms count alike, and a labeling by how evenly it splits the pairs.
    counts, joined_share = Counter(algorithms), together.mean(axis=1)
    weights = (joined_share * (1 - joined_share) + 1e-6) / [counts[name] for name in algorithms]
    votes = np.einsum("l,lp->p", weights, together) / weights.sum()
    columns = [votes, _quantiles(votes)]
    values = score_labelings(X, labelings, _INDICES).values
    values[:, 2] /= np.fmax.reduce(values[:, 2], initial=1.0)
    # Setting a few outliers aside pleases the indices, but says nothing of the other rows.
    values[np.isnan(values) | (joined_share > 0.95)[:, None]] = -1.0
    for index in values.T:
        order = np.argsort(-index, kind="stable")
        parted, joined = np.append(index[order], -1.0)[_first_on_each_side(together[order])]
        columns += [np.tanh(5 * (parted - joined)), index.max()]
    return columns[:-1]  # the best Calinski-Harabasz was scaled to 1


@kernel()
def _first_on_each_side(together: np.ndarray) -> np.ndarray:
    """For each pair, the first labeling that parts it and the first that joins it, or else -1."""
    first = np.full((2, together.shape[1]), -1, np.int32)
    for at in range(len(together) - 1, -1, -1):
        for pair, is_joined in enumerate(together[at]):
            first[int(is_joined), pair] = at
    return first
