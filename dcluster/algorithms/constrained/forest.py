"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), for a few hundred rows with a class.

They are grown after every answer. scikit-learn's take a millisecond each before they look at a row.
"""

from dataclasses import dataclass

import numpy as np

from dcluster.jit import inline, kernel

_LEAF = -1


@dataclass(frozen=True)
class Forest:
    """Arrays of (fits, trees, nodes), and each fit's `prior`, (fits, clusters), which counts as one tree.

    A row goes on to the node `following`, or to the one after it if its value of the feature is above the
    threshold. In a leaf the feature is -1, and `following` is the cluster.
    """

    features: np.ndarray
    thresholds: np.ndarray
    following: np.ndarray
    prior: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        """The number of fits, and of clusters."""
        return self.prior.shape[0], self.prior.shape[1]

    def memberships(self, Z: np.ndarray) -> np.ndarray:
        votes = self.prior[..., None].repeat(len(Z), axis=2)
        _vote(self.features, self.thresholds, self.following, np.ascontiguousarray(Z, np.float32), votes)
        return votes / np.float32(self.features.shape[1] + 1)


def fit_forest(
    Z: np.ndarray, classes: np.ndarray, n_classes: int, seen: np.ndarray, n_trees: int, seed: int
) -> Forest:
    """A fit for each line of `seen`, (fits, rows), which marks the rows that it learns from."""
    shape = len(seen), n_trees, 2 * len(Z)
    features, following = np.full(shape, _LEAF, np.int32), np.zeros(shape, np.int32)
    thresholds, columns = np.zeros(shape, np.float32), np.ascontiguousarray(Z.T, np.float32)
    classes, n_tried, used = classes.astype(np.uint32), int(np.sqrt(Z.shape[1])) + 1, 1
    rng = np.random.default_rng(seed)
    for fit, is_seen in enumerate(seen):
        rows, trees = (
            np.flatnonzero(is_seen).astype(np.uint32),
            (features[fit], thresholds[fit], following[fit]),
        )
        used = max(used, _grow(columns, classes, n_classes, rows, n_tried, rng.integers(2**31), *trees))
    prior = np.full((len(seen), n_classes), 1 / n_classes, np.float32)
    return Forest(
        features[..., :used].copy(), thresholds[..., :used].copy(), following[..., :used].copy(), prior
    )


@kernel()
def _grow(
    columns: np.ndarray,
    classes: np.ndarray,
    n_classes: int,
    rows: np.ndarray,
    n_tried: int,
    seed: int,
    features: np.ndarray,
    thresholds: np.ndarray,
    following: np.ndarray,
) -> int:
    """Fill in one fit's trees, and return the most nodes that one has. Each node holds a span of `rows`."""
    np.random.seed(seed)  # noqa: NPY002 (in compiled code it is this thread's own generator)
    spans, most = np.zeros((features.shape[1], 2), np.int64), 1
    counts, order = np.zeros((2, n_classes), np.int32), np.arange(len(columns))
    for tree in range(len(features)):
        spans[0, 1], node, n_nodes = len(rows), 0, 1
        while node < n_nodes:
            start, stop = spans[node, 0], spans[node, 1]
            own, commonest, n_commonest = rows[start:stop], 0, 0
            for row in own:
                counts[0, classes[row]] += 1
                if counts[0, classes[row]] > n_commonest:
                    commonest, n_commonest = classes[row], n_commonest + 1
            for row in own:
                counts[0, classes[row]] = 0
            following[tree, node] = commonest
            if n_commonest < len(own):
                feature, threshold = _split(columns, classes, own, counts, order, n_tried)
                if feature != _LEAF:
                    middle = start + _partition(own, columns[feature], threshold)
                    features[tree, node], thresholds[tree, node] = feature, threshold
                    following[tree, node] = n_nodes
                    spans[n_nodes, 0], spans[n_nodes, 1] = start, middle
                    spans[n_nodes + 1, 0], spans[n_nodes + 1, 1] = middle, stop
                    n_nodes += 2
            node += 1
        most = max(most, n_nodes)
    return most


@inline
def _split(
    columns: np.ndarray,
    classes: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
    order: np.ndarray,
    n_tried: int,
) -> tuple[int, float]:
    """Of random cuts of `n_tried` features that vary among the rows, the one of least Gini impurity.

    `counts`, (sides, classes), is scratch space that is all 0 before and after.
    """
    best, feature, threshold = -1.0, _LEAF, 0.0
    for i in range(len(order)):
        drawn = i + int(np.random.random() * (len(order) - i))  # noqa: NPY002
        order[i], order[drawn] = order[drawn], order[i]
        values, low, high = columns[order[i]], np.float32(np.inf), np.float32(-np.inf)
        for row in rows:
            low, high = min(low, values[row]), max(high, values[row])
        cut = np.float32(low + np.random.random() * (high - low))  # noqa: NPY002
        if cut >= high:
            continue
        n_above, squares, squares_above = 0, 0, 0
        for row in rows:
            side = int(values[row] > cut)
            growth = 2 * counts[side, classes[row]] + 1  # of the count's square
            counts[side, classes[row]] += 1
            n_above, squares, squares_above = n_above + side, squares + growth, squares_above + side * growth
        for row in rows:
            counts[0, classes[row]] = counts[1, classes[row]] = 0
        purity = squares_above / n_above + (squares - squares_above) / (len(rows) - n_above)
        if purity > best:
            best, feature, threshold = purity, order[i], float(cut)
        if (n_tried := n_tried - 1) == 0:
            break
    return feature, threshold


@inline
def _partition(rows: np.ndarray, values: np.ndarray, threshold: float) -> int:
    count = 0
    for i, row in enumerate(rows):
        rows[i], rows[count] = rows[count], row
        count += values[row] <= threshold
    return count


@kernel()
def _vote(
    features: np.ndarray, thresholds: np.ndarray, following: np.ndarray, Z: np.ndarray, votes: np.ndarray
) -> None:
    """All rows go down a tree together, a level at a time, so that no step waits for the one before it."""
    nodes, moving = np.zeros(len(Z), np.uint32), np.zeros(len(Z), np.uint32)
    for fit in range(features.shape[0]):
        for tree in range(features.shape[1]):
            feature, threshold, after = features[fit, tree], thresholds[fit, tree], following[fit, tree]
            count = len(Z) * (feature[0] != _LEAF)
            for row in range(len(Z)):
                nodes[row], moving[row] = 0, row
            while count:
                before, count = count, 0
                for i in range(before):
                    row, node = moving[i], nodes[moving[i]]
                    node = np.uint32(after[node] + (Z[row, np.uint32(feature[node])] > threshold[node]))
                    nodes[row], moving[np.uint32(count)] = node, row
                    count += feature[node] != _LEAF
            for row, node in enumerate(nodes):
                votes[fit, np.uint32(after[node]), row] += 1
