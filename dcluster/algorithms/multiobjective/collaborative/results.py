"""The clusterings that collaborate: how alike two are, and the three ways in which one can change."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

from dcluster.algorithms.centroids.kmeans import KMeans
from dcluster.algorithms.multiobjective.members import contingency, refit
from dcluster.distances import distance_block
from dcluster.measures.external import canonical


@dataclass(frozen=True, eq=False)
class MemberResult:
    """A partition of all rows. Equal partitions are one object, so results compare and hash by identity."""

    labels: np.ndarray
    n_clusters: int
    quality: float


def similarity(a: MemberResult, b: MemberResult) -> tuple[np.ndarray, np.ndarray]:
    """S(A, B) for the clusters A of `a` and B of `b`, and S(B, A), each with a row per first argument.

    S(A, B) = rho(A) |A and B| / |B| is in [0, 1], where rho(A), the sum over B of (|A and B| / |A|)^2,
    falls as A is scattered over more clusters.
    """
    table = contingency(a.labels, b.labels, (a.n_clusters, b.n_clusters))
    of_a, of_b = table / table.sum(axis=1, keepdims=True), table / table.sum(axis=0)
    return (of_a**2).sum(axis=1, keepdims=True) * of_b, ((of_b**2).sum(axis=0) * of_a).T


@dataclass
class Workshop:
    """Makes results from one dataset. Conflicts ask for the same change many times, so it remembers them."""

    X: np.ndarray
    quality: Callable[[np.ndarray], float]
    seed: int
    _results: dict[bytes, MemberResult] = field(default_factory=dict)
    _changes: dict[tuple, Any] = field(default_factory=dict)

    def result(self, labels: np.ndarray) -> MemberResult:
        labels = canonical(labels)
        key = labels.astype(np.min_scalar_type(labels.max())).tobytes()
        if key not in self._results:
            compact = np.frombuffer(key, np.min_scalar_type(labels.max()))
            self._results[key] = MemberResult(compact, int(labels.max()) + 1, self.quality(labels))
        return self._results[key]

    def merge(self, result: MemberResult, clusters: np.ndarray) -> MemberResult:
        """Join some clusters into one."""
        key = "merge", result, clusters.tobytes()
        if key not in self._changes:
            self._changes[key] = self.result(
                np.where(np.isin(result.labels, clusters), clusters[0], result.labels)
            )
        return self._changes[key]

    def split(self, result: MemberResult, cluster: int, n_parts: int, estimator: Any) -> MemberResult:
        """Divide a cluster with the estimator, or with k-means if that cannot be told a number of parts."""
        rows = result.labels == cluster
        key = "split", np.packbits(rows).tobytes(), n_parts, id(estimator)
        if key not in self._changes:
            candidates = [KMeans(n_parts, n_init=3)]
            if hasattr(estimator, "get_params") and "n_clusters" in estimator.get_params():
                candidates.insert(0, clone(estimator).set_params(n_clusters=n_parts))
            fits = refit(candidates, self.X[rows], self.seed)
            self._changes[key] = next((p for p in fits if p is not None and p.min() >= 0), 0)
        labels = result.labels.astype(np.int32)
        labels[rows] = result.n_clusters + self._changes[key]
        return self.result(labels)

    def recluster(self, result: MemberResult, cluster: int) -> MemberResult:
        """Delete a cluster, and give each of its rows to the nearest of the other centroids."""
        key = "recluster", result, cluster
        if key not in self._changes:
            labels, rows = result.labels.astype(np.int32), result.labels == cluster
            sums = np.column_stack([np.bincount(labels, column) for column in self.X.T])
            distances = distance_block(self.X[rows], sums / np.bincount(labels)[:, None])
            distances[:, cluster] = np.inf
            labels[rows] = distances.argmin(axis=1)
            self._changes[key] = self.result(labels)
        return self._changes[key]
