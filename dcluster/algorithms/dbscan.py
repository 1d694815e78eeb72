"""DBSCAN with a radius taken from the data."""

from typing import Any, Self

import numpy as np
from sklearn import cluster
from sklearn.base import BaseEstimator, ClusterMixin

from dcluster.algorithms.validation import check_count, check_number, check_rows, check_space
from dcluster.distances import knn
from dcluster.distances.spaces import Points, Space


class DBSCAN(ClusterMixin, BaseEstimator):
    """scikit-learn's DBSCAN (Ester et al., 1996), with a radius that means the same on any dataset.

    Args:
        eps: The radius, in the units of the metric. If None, it is `eps_factor` times the `eps_quantile`
            quantile of the distances to the (`min_samples` - 1)-th neighbour.
        eps_quantile: The share of rows that are core points, when `eps_factor` is 1.
        eps_factor: Reaches the radii beyond the largest such distance.
        min_samples: The rows, itself included, within the radius of a core point.
        metric: "euclidean", "cosine", "manhattan" or "precomputed".

    Attributes:
        labels_: The cluster of each row; -1 is noise.
        eps_: The radius used.
    """

    def __init__(
        self,
        *,
        eps: float | None = None,
        eps_quantile: float = 0.95,
        eps_factor: float = 1.0,
        min_samples: int = 10,
        metric: str = "euclidean",
    ) -> None:
        self.eps = eps
        self.eps_quantile = eps_quantile
        self.eps_factor = eps_factor
        self.min_samples = min_samples
        self.metric = metric

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the clusters. `y` is ignored."""
        X = check_space(check_rows(self, X), self.metric)
        check_count("min_samples", self.min_samples)
        if self.eps is not None:
            check_number("eps", self.eps, 0, np.inf)
        self.eps_ = self._radius(X) if self.eps is None else float(self.eps)
        self.details_ = {"eps": self.eps_}
        radius, metric = max(self.eps_, float(np.finfo(np.float64).tiny)), self.metric
        if metric == "cosine":
            radius, metric = (2 * radius) ** 0.5, "euclidean"  # between unit rows
        # A tree measures each distance directly, so that rows far from the origin lose no precision.
        search = "brute" if metric == "precomputed" else "kd_tree"
        found = cluster.DBSCAN(radius, min_samples=self.min_samples, metric=metric, algorithm=search)
        self.labels_ = found.fit_predict(X.X if isinstance(X, Space) else X)
        return self

    def _radius(self, X: Points) -> float:
        check_number("eps_quantile", self.eps_quantile, 0, 1)
        check_number("eps_factor", self.eps_factor, 0, np.inf)
        if len(X) == 1:
            return 0.0
        reach = knn(X, min(max(self.min_samples - 1, 1), len(X) - 1))[0][:, -1]
        # On a lattice the quantile is a distance that many pairs share. Rounding must not split them.
        return float(self.eps_factor * np.quantile(reach, self.eps_quantile) * (1 + 1e-9))
