"""What the methods minimise: a cost for each row in each cluster, and a penalty for each constraint."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dcluster.algorithms.pairwise_kmeans.closure import ConstraintGraph
from dcluster.jit import kernel

_OUTERMOST_ROWS = 16


class Terms(NamedTuple):
    """An objective at given centres and metrics.

    Attributes:
        costs: (clusters, rows).
        penalties: (constraints, metrics).
        roots: For each metric A, a matrix W with A = W W', or its diagonal. None if none is learned.
        diameters: For each metric, the difference of the two rows that are farthest apart.
    """

    costs: np.ndarray
    penalties: np.ndarray
    roots: np.ndarray | None = None
    diameters: np.ndarray | None = None


class FixedPenalty:
    """Half of the squared Euclidean distance to the centre, and `weight` for each violated constraint."""

    def __init__(self, X: np.ndarray, graph: ConstraintGraph, weight: float) -> None:
        self._X, self._norms = X, _squared_norms(X)
        self._penalties = np.full((len(graph.pairs), 1), float(weight))

    def start(self, centres: np.ndarray) -> Terms:
        return Terms(_squared_distances(centres, self._X, self._norms) / 2, self._penalties)

    def update(self, centres: np.ndarray, labels: np.ndarray, previous: Terms) -> Terms:
        return self.start(centres)


@dataclass
class LearnedMetric:
    """The objective of MPCK-means, for centred rows X. `MPCKMeans` describes the parameters."""

    X: np.ndarray
    graph: ConstraintGraph
    weight: float
    is_diagonal: bool
    per_cluster: bool
    reg_covar: float

    def __post_init__(self) -> None:
        self._pairs = self.graph.rows[self.graph.pairs]
        self._variances = np.where(np.ptp(self.X, axis=0) > 0, self.X.var(axis=0), 1.0)

    def start(self, centres: np.ndarray) -> Terms:
        return self._terms(centres, np.ones((1, self.X.shape[1])))

    def update(self, centres: np.ndarray, labels: np.ndarray, previous: Terms) -> Terms:
        assert previous.diameters is not None
        violated = self.graph.violated(labels)
        pairs, must = self._pairs[violated], self.graph.must[violated]
        residuals, gaps = self.X - centres[labels], self.X[pairs[:, 0]] - self.X[pairs[:, 1]]
        if not self.per_cluster:
            roots = [self._root(residuals, gaps[must], gaps[~must], previous.diameters[0])]
        else:
            roots = []
            for c, diameter in enumerate(np.broadcast_to(previous.diameters, centres.shape)):
                touches = (labels[pairs] == c).any(axis=1)
                own = residuals[labels == c] if c in labels else self.X
                roots.append(self._root(own, gaps[must & touches] / 2**0.5, gaps[~must & touches], diameter))
        return self._terms(centres, np.array(roots))

    def _root(
        self, residuals: np.ndarray, split: np.ndarray, joined: np.ndarray, diameter: np.ndarray
    ) -> np.ndarray:
        """The best metric for rows, and the differences across violated must-links and cannot-links.

        Where the cannot-links' term would make a variance negative, only its positive part is used.
        """
        scatter = self._scatter(residuals) + self.weight * self._scatter(split)
        shortfall = self.weight * (len(joined) * self._scatter(diameter[None]) - self._scatter(joined))
        if self.is_diagonal:
            covariance = np.where(scatter + shortfall > 0, scatter + shortfall, scatter) / len(residuals)
            return (covariance + self.reg_covar * self._variances) ** -0.5
        spreads = np.sqrt(self._variances)
        units = np.outer(spreads, spreads)
        values, vectors = np.linalg.eigh((scatter + shortfall) / units)
        if values[0] < -self.reg_covar:
            values, vectors = np.linalg.eigh(shortfall / units)
            values, vectors = np.linalg.eigh(scatter / units + (vectors * values.clip(min=0)) @ vectors.T)
        return vectors / spreads[:, None] / np.sqrt(values.clip(min=0) / len(residuals) + self.reg_covar)

    def _scatter(self, rows: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->j", rows, rows) if self.is_diagonal else rows.T @ rows

    def _terms(self, centres: np.ndarray, roots: np.ndarray) -> Terms:
        costs, penalties, diameters = [], [], []
        for root, own in zip(roots, np.split(centres, len(roots)), strict=True):
            Z = _transform(self.X, root)
            norms = _squared_norms(Z)
            costs.append(_squared_distances(_transform(own, root), Z, norms) - _log_determinant(root))
            a, b, longest = _farthest_pair(Z, norms)
            lengths = _squared_lengths(Z, self._pairs)
            penalties.append(np.where(self.graph.must, lengths, (longest - lengths).clip(min=0)))
            diameters.append(self.X[a] - self.X[b])
        return Terms(np.vstack(costs), self.weight * np.column_stack(penalties), roots, np.array(diameters))


Objective = FixedPenalty | LearnedMetric
"""`start` gives the terms before any row is assigned, and `update` those for labels and their means."""


def nearest(X: np.ndarray, centres: np.ndarray, roots: np.ndarray | None) -> np.ndarray:
    """The cluster of least cost for rows that have no constraints."""
    roots = np.ones((1, X.shape[1])) if roots is None else roots
    each = zip(centres, np.broadcast_to(roots, (len(centres), *roots.shape[1:])), strict=True)
    costs = [
        _squared_norms(_transform(X - centre, root)) - (_log_determinant(root) if len(roots) > 1 else 0)
        for centre, root in each
    ]
    return np.argmin(costs, axis=0)


def _transform(X: np.ndarray, root: np.ndarray) -> np.ndarray:
    return X * root if root.ndim == 1 else X @ root


def _log_determinant(root: np.ndarray) -> float:
    """That of the metric, whose root this is."""
    return 2 * (np.log(root).sum() if root.ndim == 1 else np.linalg.slogdet(root)[1])


def _farthest_pair(Z: np.ndarray, norms: np.ndarray) -> tuple[int, int, float]:
    """Two rows and their squared distance: the greatest from any of the rows farthest from the mean."""
    outermost = np.argpartition(norms, max(len(Z) - _OUTERMOST_ROWS, 0))[-_OUTERMOST_ROWS:]
    distances = _squared_distances(Z[outermost], Z, norms)
    a, b = divmod(int(distances.argmax()), len(Z))
    return outermost[a], b, distances[a, b]


def _squared_norms(X: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", X, X)


def _squared_distances(points: np.ndarray, X: np.ndarray, norms: np.ndarray) -> np.ndarray:
    distances = (-2 * points) @ X.T
    distances += norms
    distances += _squared_norms(points)[:, None]
    return distances


@kernel(fastmath=True)
def _squared_lengths(Z: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    lengths = np.empty(len(pairs))
    for at in range(len(pairs)):
        a, b, total = Z[pairs[at, 0]], Z[pairs[at, 1]], 0.0
        for f in range(len(a)):
            total += (a[f] - b[f]) ** 2
        lengths[at] = total
    return lengths
