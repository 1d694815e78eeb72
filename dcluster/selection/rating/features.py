"""What the data and a pool of clusterings say about whether two rows belong together."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import squareform
from scipy.stats import rankdata

from dcluster.distances import distance_block, knn
from dcluster.measures.indices import score_labelings

_SMOOTHINGS = (4, 12, 36)  # the neighbours that a density is taken over
_GRAPH_NEIGHBORS = 10
_CLIMB = 3
_INDICES = ("silhouette", "wemmert_gancarski", "calinski_harabasz")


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
    for k in _SMOOTHINGS:
        columns += _valleys(distances, near[:, :k].mean(axis=1), neighbors, a, b)
    together = labelings[:, a] == labelings[:, b]
    columns += _cuts(labelings, neighbors[:, :_GRAPH_NEIGHBORS], a, b, together)
    columns += _votes(X, labelings, algorithms, together)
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


def _cuts(
    labelings: np.ndarray, neighbors: np.ndarray, a: np.ndarray, b: np.ndarray, together: np.ndarray
) -> list:
    """How few edges of the neighbour graph the pool has to cut in order to part two rows."""
    n = labelings.shape[1]
    cheapest = np.full((5, len(a)), 3.0)
    for labels, joined in zip(labelings, together, strict=True):
        crossing = labels[neighbors] != labels[:, None]
        sizes = np.bincount(labels)
        cut = np.bincount(labels, crossing.sum(axis=1)) + np.bincount(
            labels[neighbors[crossing]], minlength=len(sizes)
        )
        smaller_side = np.maximum(np.minimum(sizes, n - sizes), 1)
        by_volume = np.log((cut + 2) / smaller_side)[labels]
        by_width = np.log((cut + 2) / np.sqrt(smaller_side))[labels] - 2
        costs = [
            pick(cost[a], cost[b]) for cost in (by_volume, by_width) for pick in (np.minimum, np.maximum)
        ]
        costs.append(np.full(len(a), by_width.max()))
        np.minimum(cheapest, costs, out=cheapest, where=~joined)
    return [*cheapest, cheapest[1] - cheapest[1].min(), _quantiles(cheapest[1])]


def _votes(X: np.ndarray, labelings: np.ndarray, algorithms: Sequence[str], together: np.ndarray) -> list:
    """How often the pool joins two rows; and by each index, how much better it is to part them."""
    # Algorithms count alike, and a labeling by how evenly it splits the pairs.
    counts, joined_share = Counter(algorithms), together.mean(axis=1)
    weights = (joined_share * (1 - joined_share) + 1e-6) / [counts[name] for name in algorithms]
    votes = (together * weights[:, None]).sum(axis=0) / weights.sum()
    columns = [votes, _quantiles(votes)]
    values = score_labelings(X, labelings, _INDICES).values
    values[:, 2] /= np.fmax.reduce(values[:, 2], initial=1.0)
    # Setting a few outliers aside pleases the indices, but says nothing of the other rows.
    values[np.isnan(values) | (joined_share > 0.95)[:, None]] = -1.0
    for index in values.T[:, :, None]:
        parted, joined = (np.where(side, index, -1.0).max(axis=0) for side in (~together, together))
        columns += [np.tanh(5 * (parted - joined)), index.max()]
    return columns[:-1]  # the best Calinski-Harabasz was scaled to 1
